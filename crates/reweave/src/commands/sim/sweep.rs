//! `reweave sim --sweep`.

use std::fmt;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;
use reweave_fabric::count;
use reweave_sim::{Loads, Simulation, Sweep};
use serde::Serialize;

use super::csv;
use super::result::Setting;
use super::text::{or_dash, tenths};
use crate::cli::Globals;
use crate::output::{self, Answer};
use crate::progress;

#[derive(Serialize)]
struct Swept {
    #[serde(flatten)]
    setting: Setting,
    seconds: f64,
    #[serde(flatten)]
    sweep: Sweep,
}

pub(super) fn run(
    simulation: &Simulation,
    setting: Setting,
    loads: &Loads,
    folder: Option<&Path>,
    globals: &Globals,
) -> Result<Answer> {
    let (start, loads) = (Instant::now(), loads.as_slice());
    let bar = progress::bar("loads", loads.len() as u64);
    let runs = loads.par_iter().with_max_len(1);
    let runs = runs.map(|&load| simulation.point(load).inspect(|_| bar.inc(1)));
    let points = runs.collect::<Result<_, _>>()?;
    drop(bar);
    let busy = progress::spinner("narrowing down saturation");
    let sweep = simulation.find_saturation(points)?;
    drop(busy);
    if let Some(folder) = folder {
        csv::write(&folder.join("sweep.csv"), &sweep.points)?;
    }
    let seconds = start.elapsed().as_secs_f64();
    let result = Swept {
        setting,
        seconds,
        sweep,
    };
    output::emit(globals, &result)?;
    Ok((!result.sweep.deadlock).into())
}

impl fmt::Display for Swept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.setting)?;
        writeln!(
            f,
            " offered  accepted   latency       ±       99%   dropped"
        )?;
        for point in &self.sweep.points {
            let state = match point {
                _ if point.deadlock => "  deadlock",
                _ if point.saturated => "  saturated",
                _ => "",
            };
            let [mean, interval] = [point.latency_mean, point.latency_mean_ci].map(tenths);
            let (p99, dropped) = (or_dash(point.latency_p99), count(point.dropped));
            write!(f, "{:8.4}{:10.4}", point.offered, point.accepted)?;
            writeln!(f, "{mean:>10}{interval:>8}{p99:>10}{dropped:>10}{state}")?;
        }
        let first_failure = self.sweep.points.iter().find(|p| p.saturated || p.deadlock);
        match (self.sweep.saturation, first_failure) {
            (_, Some(point)) if point.deadlock => {
                write!(f, "\ndeadlocks at a load of {}", point.offered)?
            }
            (Some(load), _) => write!(f, "\nsaturates above a load of {load:.4}")?,
            (None, Some(_)) => write!(f, "\nsaturated at every load")?,
            (None, None) => write!(f, "\nnot saturated at any of these loads")?,
        }
        write!(f, "; the most accepted is {:.4}", self.sweep.accepted)
    }
}
