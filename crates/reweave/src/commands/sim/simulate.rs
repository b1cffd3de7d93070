//! `reweave sim`: from flags to an experiment, and one run of it.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, ValueEnum};
use reweave::traffic::Jobs;
use reweave_fabric::{Fabric, Hosts, Tables};
use reweave_results::sim::{JobRate, JobTime, Run, Setting};
use reweave_sim::{Experiment, Loads, Method, Multicast, Simulation, Traffic, Units};

use super::model::ModelArgs;
use super::routes::{RouteArgs, Routes};
use super::text::Printed;
use super::workload::{self, StepArgs};
use super::{events, sheets, sweep};
use crate::cli::Globals;
use crate::forwarding::ForwardingFlags;
use crate::jobs::JobsFlag;
use crate::output::{self, Answer};
use crate::progress;
use crate::split::Split;

const DEFAULT_LOAD: f64 = 0.1;

#[derive(Debug, Args)]
#[command(after_help = events::HELP)]
pub(crate) struct Simulate {
    /// A capture by ibnetdiscover (`-` for standard input), a spec, or `live`
    fabric: String,
    #[command(flatten)]
    routes: RouteArgs,
    #[command(flatten)]
    forwarding: ForwardingFlags,
    /// Flits that each host creates in a cycle, from 0 to 1 [default: 0.1, or 1 with --jobs]
    #[arg(long, allow_negative_numbers = true)]
    load: Option<f64>,
    /// uniform, transpose, bitcomp, bitrev, shuffle, tornado, neighbor, randperm, shift:N,
    /// `hotspot[:SHARE]`, all-to-all, `all-reduce[:FLITS]`, or trace:FILE (CSV with the columns cycle or time_us,
    /// from, to, and perhaps flits or bytes)
    #[arg(
        long,
        value_name = "PATTERN",
        default_value = "uniform",
        conflicts_with = "jobs"
    )]
    traffic: String,
    #[command(flatten)]
    jobs: JobsFlag,
    #[arg(long, value_name = "HOSTS", conflicts_with = "jobs", help = format!("The hosts that take part. {}", crate::flags::HOSTS))]
    hosts: Option<String>,
    /// Cycles in which hosts send; the run then goes on until the network is empty [default: 10000]
    #[arg(long, value_name = "N")]
    cycles: Option<u64>,
    /// The first cycles, which are not measured [default: a fifth]
    #[arg(long, value_name = "N")]
    warmup: Option<u64>,
    /// Fixes the result
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// A fault or a plan during the run (see below); repeat the flag for several
    #[arg(long, value_name = "CYCLE:ACTION")]
    at: Vec<String>,
    /// The most cycles that a stage takes to reach a switch
    #[arg(long, value_name = "N", default_value_t = 100)]
    stage_delay: u64,
    /// Run at each of these loads, and find saturation
    #[arg(long, value_name = "FROM:TO:STEP", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "0.05:1:0.05", conflicts_with_all = ["load", "interval", "multicast"])]
    sweep: Option<Loads>,
    /// Print the time series, with this many cycles in a slice
    #[arg(long, value_name = "N")]
    interval: Option<u64>,
    /// Also write the results into this folder, as CSV files
    #[arg(long, value_name = "DIR")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    steps: StepArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    multicast: MulticastArgs,
    #[command(flatten)]
    split: Split,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Multicast beside the traffic")]
struct MulticastArgs {
    /// The group, written as for --hosts
    #[arg(long, value_name = "HOSTS")]
    multicast: Option<String>,
    /// The senders, which all start at once [default: the first of the group]
    #[arg(long, value_name = "HOSTS", requires = "multicast")]
    from: Option<String>,
    /// Who makes the copies
    #[arg(long, value_enum, default_value_t, requires = "multicast")]
    method: MethodArg,
    /// Cycles from one multicast to the next [default: 1000, or more for a large group]
    #[arg(long, value_name = "N", requires = "multicast")]
    every: Option<u64>,
    /// Cycles that a member's software takes before it passes a packet on
    #[arg(long, value_name = "N", default_value_t = 0, requires = "multicast")]
    overhead: u64,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum MethodArg {
    /// The switches, by a multi-region header
    #[default]
    Switches,
    /// The members, along a binomial tree
    Tree,
    /// The sender, one for each member
    Unicasts,
}

impl Simulate {
    pub(super) fn run(self, globals: &Globals) -> Result<Answer> {
        if self.split.is_asked() && self.sweep.is_none() {
            bail!("--journal, --shard, --merge and --slurm need --sweep");
        }
        let (experiment, fabric, tables) = self.switches(globals)?;
        let jobs = self.jobs.read(&fabric)?;
        let experiment = self.experiment(experiment, &fabric, jobs.as_ref())?;
        if let Some(folder) = &self.csv {
            output::make_folder(folder)?;
        }
        let busy = progress::spinner("preparing");
        let simulation = experiment.prepare()?;
        drop(busy);
        let is_static = self.forwarding.options().needs_tables();
        let router = if is_static {
            &self.routes.router
        } else {
            "adaptive"
        };
        let setting = Setting::new(router, &experiment, &simulation);
        match &self.sweep {
            Some(loads) => {
                let work = sweep::Work {
                    experiment: &experiment,
                    tables: &tables,
                    simulation: &simulation,
                    loads,
                };
                sweep::run(&work, setting, &self.split, self.csv.as_deref(), globals)
            }
            None => self.run_once((&experiment, &simulation), setting, &fabric, jobs, globals),
        }
    }

    fn run_once(
        &self,
        (experiment, simulation): (&Experiment, &Simulation),
        setting: Setting,
        fabric: &Fabric,
        jobs: Option<Jobs>,
        globals: &Globals,
    ) -> Result<Answer> {
        if self.load.is_some() && !simulation.takes_load() {
            output::warn(
                "a trace, an all-reduce or a job in steps sets its own pace, so --load has no effect",
            );
        }
        let (what, total) = match simulation.flits() {
            Some(flits) => ("flits", flits),
            None => ("cycles", simulation.cycles()),
        };
        let (bar, mut shown) = (progress::bar(what, total), 0);
        let mut show = |done: u64| {
            let done = done.min(total);
            bar.inc(done - std::mem::replace(&mut shown, done));
        };
        let start = Instant::now();
        let usual_load = if jobs.is_some() { 1.0 } else { DEFAULT_LOAD };
        let outcome = simulation.run_counted(self.load.unwrap_or(usual_load), &mut show)?;
        let seconds = start.elapsed().as_secs_f64();
        drop(bar);
        if outcome.unfinished_events > 0 && outcome.deadlock.is_none() {
            let left = outcome.unfinished_events;
            output::warn(format_args!(
                "the traffic ended before {left} of the events had; give more --cycles"
            ));
        }
        let run = &mut Run::new(fabric, setting, outcome, seconds);
        let mut rates = &run.outcome.flow_rates[..];
        for job in jobs.iter().flat_map(Jobs::all) {
            let own = rates.split_off(..job.flows().len()).unwrap_or_default();
            run.jobs.extend(JobRate::new(job.name(), own));
        }
        let units = Units::new(fabric, experiment.model.flit_bits);
        run.convert(units);
        if let Traffic::Jobs(jobs) = &experiment.traffic {
            let each = jobs.iter().zip(&run.outcome.jobs);
            run.job_times = each
                .map(|(job, times)| JobTime::new(job, times, units))
                .collect();
        }
        if let Some(folder) = &self.csv {
            sheets::write(folder, run)?;
        }
        let with_series = self.interval.is_some();
        output::emit(globals, &Printed { run, with_series })?;
        Ok((!run.deadlock).into())
    }

    /// An experiment that has nothing but its switches yet, their fabric, and any static tables.
    fn switches(&self, globals: &Globals) -> Result<(Experiment, Fabric, Vec<Tables>)> {
        if !self.forwarding.options().is_static() {
            let routes = self
                .routes
                .forwarding(&self.fabric, &self.forwarding, globals)?;
            let (fabric, sets) = (routes.fabric(), routes.sets().clone());
            let experiment = Experiment::with_sets(fabric, sets, routes.lanes().cloned());
            return Ok((experiment, fabric.clone(), Vec::new()));
        }
        let restores = self.at.iter().any(|event| events::is_restore(event));
        let routes = self.routes.load(&self.fabric, restores, globals)?;
        let (fabric, tables) = (routes.fabric().clone(), routes.tables());
        let experiment = match routes {
            Routes::Tables(routing) => Experiment::with_tables(routing),
            Routes::Header(_, kind) => Experiment::with_router(&fabric, kind),
        };
        Ok((experiment, fabric, tables))
    }

    fn experiment(
        &self,
        mut experiment: Experiment,
        fabric: &Fabric,
        jobs: Option<&Jobs>,
    ) -> Result<Experiment> {
        let in_steps = jobs.is_some_and(|jobs| self.steps.apply_to(jobs));
        experiment.model = self.model.model(fabric, in_steps)?;
        experiment.bit_errors = self.model.bit_errors(fabric)?;
        experiment.multicast = self.multicast.multicast(fabric)?;
        // A size that is out of range is refused with the rest of the model.
        let units = Units::new(fabric, experiment.model.flit_bits.max(8));
        experiment.traffic = match (jobs, self.traffic.strip_prefix("trace:")) {
            (Some(jobs), _) => self.steps.traffic(jobs, units)?,
            (None, Some(path)) => workload::recorded(Path::new(path), fabric, units)?,
            (None, None) => {
                (self.traffic.parse()).map_err(|cause| anyhow!("--traffic: {cause}"))?
            }
        };
        if let Some(text) = &self.hosts {
            experiment.hosts = Some(Hosts::of(fabric).parse(text).context("--hosts")?);
        }
        for text in &self.at {
            let event = events::parse(text, fabric);
            experiment
                .events
                .push(event.with_context(|| format!("--at {text:?}"))?);
        }
        experiment.cycles = self.cycles;
        experiment.warmup = self.warmup;
        experiment.interval = self.interval;
        experiment.stage_delay = self.stage_delay;
        experiment.seed = self.seed;
        Ok(experiment)
    }
}

impl MulticastArgs {
    fn multicast(&self, fabric: &Fabric) -> Result<Option<Multicast>> {
        let Some(text) = &self.multicast else {
            return Ok(None);
        };
        let hosts = Hosts::of(fabric);
        let group = hosts.parse(text).context("--multicast")?;
        let from = self
            .from
            .as_deref()
            .map(|text| hosts.parse(text).context("--from"));
        let mut multicast = Multicast::new(from.transpose()?.unwrap_or(vec![group[0]]), group);
        multicast.method = match self.method {
            MethodArg::Switches => Method::Switches,
            MethodArg::Tree => Method::Tree,
            MethodArg::Unicasts => Method::Unicasts,
        };
        multicast.every = self.every;
        multicast.overhead = self.overhead;
        Ok(Some(multicast))
    }
}
