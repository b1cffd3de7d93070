//! `reweave repair`, `drain` and `restore`: plans that change the state of parts.

use std::path::PathBuf;
use std::slice;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use reweave::{Error, RoutedNetwork};
use reweave_manager::OrderKind;

use super::destination::{Destination, no_plan, plan};
use crate::cli::Globals;
use crate::flags::{MulticastFlag, ScopeFlag, load_factor};
use crate::input;
use crate::jobs::JobsFlag;
use crate::live::flags::seconds;
use crate::live::{OrderFlags, Patience};
use crate::output::Answer;

const PARTS: &str = "A switch (GUID, name, or coordinates such as leaf(13,2)), a cable (SWITCH:PORT, \
                     or SWITCH~SWITCH for all between the two), an adapter, or a chassis (its system \
                     image GUID)";

#[derive(Debug, Args)]
struct Subject {
    /// A capture by ibnetdiscover (`-` for standard input), a spec, or `live`
    fabric: String,
    /// The tables that the switches hold: anyone's, or the folder of the last plan
    tables: Option<PathBuf>,
    #[arg(value_name = "PART", help = PARTS)]
    parts: Vec<String>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    scope: ScopeFlag,
    #[command(flatten)]
    jobs: JobsFlag,
}

#[derive(Debug, Args)]
#[command(override_usage = "reweave repair [OPTIONS] FABRIC TABLES [PART]...")]
pub(crate) struct Repair {
    #[command(flatten)]
    subject: Subject,
}

#[derive(Debug, Args)]
#[command(
    override_usage = "reweave drain [OPTIONS] FABRIC TABLES PART...\n       \
                            reweave drain [OPTIONS] --reason TEXT PART...  (a running manager)"
)]
pub(crate) struct Drain {
    #[command(flatten)]
    subject: Subject,
    /// Plan even if switching the parts off would cut other hosts off; have a running manager
    /// drain even past its load factor, by a plan that needs approval, or what it cannot see
    #[arg(long)]
    force: bool,
    /// For a running manager: how many times its usual load a link may carry
    /// [default: drains.load_factor of its configuration]
    #[arg(long, value_name = "FACTOR", value_parser = load_factor)]
    load_factor: Option<f64>,
    #[command(flatten)]
    multicast: MulticastFlag,
    #[command(flatten)]
    order: OrderFlags,
}

#[derive(Debug, Args)]
#[command(
    override_usage = "reweave restore [OPTIONS] FABRIC TABLES [PART]...\n       \
                            reweave restore [OPTIONS] PART...  (a running manager)"
)]
pub(crate) struct Restore {
    #[command(flatten)]
    subject: Subject,
    /// The tables with every part in service, if TABLES does not carry them
    #[arg(long, value_name = "TABLES")]
    baseline: Option<PathBuf>,
    /// For a running manager: wait until parts that are down or held out carry traffic again
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, require_equals = true, value_parser = seconds)]
    wait: Option<Option<Duration>>,
    #[command(flatten)]
    order: OrderFlags,
}

impl Subject {
    /// The parts, if the command is in its form for a running manager, which names nothing else.
    fn ordered(&self, order: &OrderFlags) -> Result<Option<Vec<String>>> {
        let second = self.tables.iter().map(|word| word.display().to_string());
        let words = [self.fabric.clone()].into_iter().chain(second);
        let words: Vec<String> = words.chain(self.parts.iter().cloned()).collect();
        let meant = order.is_meant(&words);
        self.destination.check_for(order, meant)?;
        ensure!(
            !meant || self.jobs.paths().is_empty(),
            "--jobs is for a plan, made from FABRIC and TABLES; a running manager knows its own"
        );
        Ok(meant.then_some(words))
    }

    fn read(&self, globals: &Globals) -> Result<RoutedNetwork> {
        let tables = self.tables.as_ref().context("give TABLES after FABRIC")?;
        let routed = input::routed(
            &self.fabric,
            slice::from_ref(tables),
            self.scope.scope(),
            globals,
        )?;
        Ok(match self.jobs.read(routed.fabric())? {
            Some(jobs) => routed.with_jobs(jobs),
            None => routed,
        })
    }
}

impl Repair {
    pub(crate) fn run(self, globals: &Globals) -> Result<Answer> {
        let routed = self.subject.read(globals)?;
        match plan(|| routed.repair(&self.subject.parts)) {
            Ok(change) => self.subject.destination.present(&change, None, globals),
            Err(error) => no_plan(error, globals),
        }
    }
}

impl Drain {
    pub(crate) fn run(self, globals: &Globals) -> Result<Answer> {
        if let Some(parts) = self.subject.ordered(&self.order)? {
            if self.multicast.is_given() {
                bail!("--multicast is for a plan, made from FABRIC and TABLES");
            }
            ensure!(
                self.order.has_reason() || self.order.dry_run,
                "give --reason TEXT to drain through the running manager, or FABRIC and TABLES to plan a drain"
            );
            let mut order = self.order.order(OrderKind::Drain, &parts);
            (order.force, order.load_factor) = (self.force, self.load_factor);
            return self.order.give(&order, Patience::None, globals);
        }
        ensure!(
            self.load_factor.is_none(),
            "--load-factor is for a running manager"
        );
        let (subject, parts) = (&self.subject, &self.subject.parts);
        // Before the files are read, which can take long.
        if parts.is_empty() {
            bail!(Error::NothingToDrain);
        }
        let routed = subject.read(globals)?;
        let planned = plan(|| {
            if self.force {
                routed.force_drain(parts)
            } else {
                routed.drain(parts)
            }
        });
        let change = match planned {
            Ok(change) => change,
            Err(error) => return no_plan(error, globals),
        };
        let arguments = (&*subject.fabric, subject.tables.as_slice());
        let groups = self.multicast.groups(routed.fabric(), arguments)?;
        subject
            .destination
            .present(&change, groups.as_deref(), globals)
    }
}

impl Restore {
    pub(crate) fn run(self, globals: &Globals) -> Result<Answer> {
        if let Some(parts) = self.subject.ordered(&self.order)? {
            let mut order = self.order.order(OrderKind::Restore, &parts);
            // There is something to wait for even if a part is only down.
            order.force = self.wait.is_some();
            let patience = self.wait.map_or(Patience::None, |time| {
                time.map_or(Patience::Endless, Patience::For)
            });
            return self.order.give(&order, patience, globals);
        }
        ensure!(self.wait.is_none(), "--wait is for a running manager");
        let (subject, fabric) = (&self.subject, &self.subject.fabric);
        let routed = subject.read(globals)?;
        let baseline = self.baseline.map(|path| input::source(&[path]));
        let baseline = baseline.transpose().context("--baseline")?;
        let planned = plan(|| match baseline {
            Some(baseline) => routed.restore_toward(&subject.parts, baseline),
            None => routed.restore(&subject.parts),
        });
        match planned {
            Ok(change) => subject.destination.present(&change, None, globals),
            Err(Error::Absent(part)) => {
                bail!("{part} is not in {fabric}, so it cannot be restored")
            }
            Err(Error::Baseline { source, .. }) => Err(*source).context("--baseline"),
            Err(error) => no_plan(error, globals),
        }
    }
}
