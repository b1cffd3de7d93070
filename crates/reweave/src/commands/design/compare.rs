//! `reweave compare`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use rayon::prelude::*;
use reweave::traffic::Jobs;
use reweave::{Network, RoutedNetwork};
use reweave_fabric::{AdapterKind, count, printable};
use reweave_formats::prices::Prices;
use serde::Serialize;

use super::draw::{self, Deal, Draw};
use super::result::{Bill, Comparison, Design, Figures, Routes, Sample};
use crate::cli::Globals;
use crate::jobs::JobsFlag;
use crate::output::{self, Answer};
use crate::progress::{self, Progress};
use crate::text::some;
use crate::{csv, input};

const ASSUMES: &str = "the model of `score`: all jobs run at once, flows divide a link's rate \
    evenly, and adaptive switches split each flow evenly over their shortest paths";

#[derive(Debug, Args)]
pub(crate) struct Compare {
    /// A spec, a capture or a graph each, perhaps after a name, as in `small=fattree:levels=2,radix=8`
    #[arg(required = true, value_name = "[NAME=]FABRIC")]
    designs: Vec<String>,
    /// What parts cost: a CSV with the columns part, ports, rate and price
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    /// Machines in each job; the machines are dealt at random to jobs that fill the fabric
    #[arg(long, value_name = "N", default_value_t = 32, conflicts_with = "jobs")]
    #[arg(value_parser = value_parser!(u32).range(2..=65_536))]
    job_size: u32,
    /// Deal the machines in runs of so many neighbours
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "jobs")]
    #[arg(value_parser = value_parser!(u32).range(1..=65_536))]
    run: u32,
    /// What each job sends: ring, tree, all-to-all, or the words of a jobs file (`stride=8`)
    #[arg(
        long,
        value_name = "WORDS",
        default_value = "ring",
        conflicts_with = "jobs"
    )]
    pattern: String,
    #[command(flatten)]
    jobs: JobsFlag,
    /// The share of the cables between switches that fail, at least one; 0% for none
    #[arg(long, value_name = "PERCENT", default_value = "1%", value_parser = percent)]
    cables_down: f64,
    /// Draws of jobs and of faults, over which the intervals are taken
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000))]
    draws: u32,
    /// Fixes the draws
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also write the result into this folder, as designs.csv and results.csv
    #[arg(long, value_name = "DIR")]
    csv: Option<PathBuf>,
}

/// The sign is required, since 0.01 could be meant either way.
fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').or((text == "0").then_some(text));
    let number = number.and_then(|number| number.trim().parse().ok());
    (number.filter(|number| (0.0..=50.0).contains(number)))
        .ok_or("expected from 0% to 50%, with the %")
}

/// A design that is read and priced.
struct Entry {
    bill: Bill,
    network: Network,
    /// For each draw.
    jobs: Vec<Jobs>,
}

impl Compare {
    pub(super) fn run(self, globals: &Globals) -> Result<Answer> {
        let entries = self.entries(globals)?;
        if let Some(folder) = &self.csv {
            output::make_folder(folder)?;
        }
        let conditions = 1 + u64::from(self.cables_down > 0.0);
        let steps = entries.len() as u64 * u64::from(self.draws) * conditions;
        let (bar, mut designs) = (progress::bar("draws", steps), Vec::new());
        for entry in entries {
            let results = self.measure(&entry, &bar);
            designs.push(Design {
                results: results.with_context(|| printable(&entry.bill.name).into_owned())?,
                bill: entry.bill,
            });
        }
        drop(bar);
        if let Some(folder) = &self.csv {
            write_csv(folder, &designs)?;
        }
        let all_arrive = (designs.iter().flat_map(|d| &d.results)).all(|r| r.lost_flows == 0);
        let comparison = Comparison {
            designs,
            jobs: self.jobs_in_words(),
            percent_down: self.cables_down,
            draws: self.draws,
            seed: self.seed,
            assumes: ASSUMES,
        };
        output::emit(globals, &comparison)?;
        Ok(all_arrive.into())
    }

    /// Reads all input first, so that no mistake in it shows only after minutes.
    fn entries(&self, globals: &Globals) -> Result<Vec<Entry>> {
        let prices = self.prices.as_deref().map(Prices::read_file).transpose()?;
        let (mut files, mut entries) = (self.jobs.files()?, Vec::<Entry>::new());
        let words = match self.pattern.contains('=') {
            true => self.pattern.replace(['\n', '\r'], " "),
            false => format!("pattern={}", self.pattern.trim()),
        };
        let deal = Deal {
            job_size: self.job_size as usize,
            run: self.run as usize,
            words: &words,
        };
        for argument in &self.designs {
            let (name, fabric) = named(argument);
            let shown = || printable(name).into_owned();
            let is_new = entries.iter().all(|entry| entry.bill.name != name);
            ensure!(is_new, "two designs are called {}", shown());
            Network::check_routable(fabric)?;
            let network = input::recognised(fabric, globals)?;
            input::warn_if_split(network.fabric());
            let jobs = match self.jobs.paths() {
                [] => (self
                    .each_draw()
                    .map(|draw| draw.jobs(network.fabric(), &deal)))
                .collect::<Result<_>>()?,
                _ => vec![files.lay(network.fabric())?],
            };
            let bill = bill((name, fabric), &network, prices.as_ref()).with_context(shown)?;
            if self.jobs.paths().is_empty() && bill.machines < deal.job_size {
                let (name, machines) = (shown(), some(bill.machines, "machine"));
                output::warn(format_args!(
                    "{name} has only {machines}, so they are its one job"
                ));
            }
            entries.push(Entry {
                bill,
                network,
                jobs,
            });
        }
        let size = |entry: &Entry| (entry.bill.machines, entry.bill.hosts);
        if entries.windows(2).any(|two| size(&two[0]) != size(&two[1])) {
            output::note("the designs differ in their machines or hosts, so their jobs differ too");
        }
        Ok(entries)
    }

    fn each_draw(&self) -> impl Iterator<Item = Draw> {
        let seed = self.seed;
        (0..self.draws).map(move |number| Draw { seed, number })
    }

    fn measure(&self, entry: &Entry, bar: &Progress) -> Result<Vec<Figures>> {
        let routed = entry.network.route()?;
        output::notes(routed.notes());
        let cables = draw::cables(routed.fabric()).len();
        let down = ((cables as f64 * self.cables_down / 100.0).round() as usize).max(1);
        let mut results = self.figures(&routed, &entry.jobs, 0, bar)?;
        if self.cables_down > 0.0 && cables > 0 {
            results.extend(self.figures(&routed, &entry.jobs, down, bar)?);
        }
        Ok(results)
    }

    fn figures(
        &self,
        routed: &RoutedNetwork,
        jobs: &[Jobs],
        down: usize,
        bar: &Progress,
    ) -> Result<Vec<Figures>> {
        // Given jobs on a healthy fabric leave nothing to draw.
        let count = if down == 0 {
            jobs.len()
        } else {
            self.draws as usize
        };
        bar.inc(u64::from(self.draws) - count as u64);
        let draws = Vec::from_iter(self.each_draw().take(count));
        let samples = draws.par_iter().map(|draw| {
            let damaged = (down > 0).then(|| draw.damage(routed, down)).transpose()?;
            let routed = damaged.as_ref().unwrap_or(routed);
            let jobs = &jobs[draw.number as usize % jobs.len()];
            let samples = Routes::ALL.map(|routes| draw::sample(routed, jobs, routes));
            bar.inc(1);
            samples.into_iter().collect()
        });
        let samples: Vec<Vec<Sample>> = samples.collect::<Result<_>>()?;
        let each = Routes::ALL.into_iter().enumerate().map(|(index, routes)| {
            Figures::new(
                routes,
                down,
                &Vec::from_iter(samples.iter().map(|s| s[index])),
            )
        });
        Ok(each.collect())
    }

    fn jobs_in_words(&self) -> String {
        let dealt = match self.run {
            _ if !self.jobs.paths().is_empty() => return "the jobs of --jobs".to_owned(),
            1 => "singly".to_owned(),
            run => format!("in runs of {}", count(run)),
        };
        let (size, pattern) = (some(self.job_size, "machine"), printable(&self.pattern));
        format!("jobs of {size} ({pattern}), dealt {dealt}")
    }
}

/// A spec has `=` too, but only after its colon.
fn named(argument: &str) -> (&str, &str) {
    let is_name = |name: &str| !name.is_empty() && !name.contains([':', '/']);
    let split = (argument.split_once('=')).filter(|(name, _)| is_name(name));
    (split.filter(|_| !Path::new(argument).exists())).unwrap_or((argument, argument))
}

fn bill((name, source): (&str, &str), network: &Network, prices: Option<&Prices>) -> Result<Bill> {
    let (fabric, adapters) = (network.fabric(), network.fabric().adapters().iter());
    let hosts = adapters.clone().filter(|host| host.computes()).count();
    let cost = prices.map(|prices| prices.cost_of(fabric)).transpose()?;
    Ok(Bill {
        name: name.to_owned(),
        fabric: source.to_owned(),
        shape: network.shape().to_string(),
        machines: draw::machines(fabric).len(),
        hosts,
        switches: fabric.switches().len(),
        cables: fabric.channels().len() / 2,
        host_cables: adapters
            .filter(|a| a.kind != AdapterKind::Aggregation)
            .count(),
        cost,
        cost_per_host: cost.map(|cost| cost / hosts.max(1) as f64),
    })
}

fn write_csv(folder: &Path, designs: &[Design]) -> Result<()> {
    #[derive(Serialize)]
    struct Row<'a> {
        design: &'a str,
        #[serde(flatten)]
        figures: &'a Figures,
    }
    let rows = designs.iter().flat_map(|Design { bill, results }| {
        let design = &bill.name;
        results.iter().map(|figures| Row { design, figures })
    });
    csv::write(&folder.join("designs.csv"), designs)?;
    csv::write(&folder.join("results.csv"), &Vec::from_iter(rows))
}
