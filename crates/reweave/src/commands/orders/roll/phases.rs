//! Takes one window through its phases. Whatever goes wrong stops the roll with the window drained.

use std::collections::HashSet;
use std::io;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use reweave_fabric::State;
use reweave_manager::api::{Client, Effect};
use reweave_manager::{Activity, Error, ErrorKind, Event, Order, OrderKind, OutOfService, Status};

use super::progress::{Phase, ProgressFile};
use super::window::{Switch, Window};
use crate::live::flags::seconds;
use crate::output;
use crate::text::some;

const POLL_PERIOD: Duration = Duration::from_millis(200);
/// The least time between two lines on how far a plan has come.
const BETWEEN_NOTES: Duration = Duration::from_secs(5);
/// The end of the journal that is searched for a window's reboots.
const EVENTS: usize = 5000;

#[derive(Debug, Args)]
#[command(next_help_heading = "Each window")]
pub(super) struct Procedure {
    /// The shell command that upgrades and reboots the switches of a window, once they are drained
    #[arg(long, value_name = "COMMAND", required_unless_present = "dry_run")]
    run: Option<String>,
    /// A shell command for when the window is back in service
    #[arg(long, value_name = "COMMAND")]
    after: Option<String>,
    /// Why, for the manager's journal and its status
    #[arg(long, value_name = "TEXT", default_value = "roll")]
    reason: String,
    /// How long after the command a switch may still go down, and after its return its hosts come up
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    grace: Duration,
    /// How long to wait for the switches to return, or for the manager
    #[arg(long, value_name = "SECONDS", default_value = "1800", value_parser = seconds)]
    timeout: Duration,
    /// Go on after --grace although some cables of a switch have not come back
    #[arg(long)]
    allow_missing_cables: bool,
}

pub(super) struct Roller<'a> {
    pub(super) procedure: &'a Procedure,
    pub(super) client: &'a Client,
    pub(super) file: &'a ProgressFile,
    /// In place of the manager's own.
    pub(super) load_factor: Option<f64>,
}

impl Procedure {
    /// Asks again while the manager is away or starting, as after a restart.
    pub(super) fn patiently<T>(&self, ask: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
        let started = Instant::now();
        loop {
            match ask() {
                Err(e)
                    if e.kind() == ErrorKind::Unavailable && started.elapsed() < self.timeout => {}
                other => return other,
            }
            sleep(POLL_PERIOD);
        }
    }
}

impl Roller<'_> {
    /// Does one phase, and returns the next. `None` is the end.
    pub(super) fn step(
        &self,
        window: &Window,
        number: usize,
        phase: Phase,
    ) -> Result<Option<Phase>> {
        let say = |what: &str| output::note(format_args!("window {number}: {what}"));
        Ok(Some(match phase {
            Phase::Drain => {
                say(&format!("draining {window}"));
                self.drain(window, number)?;
                Phase::Run
            }
            Phase::Run => {
                // Here and not after the drain, since a stopped roll may resume much later.
                self.in_effect(OrderKind::Drain, window, number)?;
                say("running the command");
                self.run(self.procedure.run.as_deref(), window, number)?;
                Phase::AwaitReturn
            }
            Phase::AwaitReturn => {
                say("waiting for the switches to return");
                self.await_reboot(window)?;
                self.await_return(window)?;
                Phase::Restore
            }
            Phase::Restore => {
                say("restoring");
                self.restore(window, number)?;
                say("back in service");
                Phase::After
            }
            Phase::After => {
                self.run(self.procedure.after.as_deref(), window, number)?;
                return Ok(None);
            }
        }))
    }

    fn order(&self, kind: OrderKind, window: &Window, number: usize) -> Order {
        let reason = format!("{} (window {number})", self.procedure.reason);
        Order::new(kind, &window.keys(), &reason)
    }

    /// Why the manager would refuse to drain the window now, if it would.
    pub(super) fn objection(&self, window: &Window) -> Result<Option<Error>> {
        let mut order = self.order(OrderKind::Drain, window, 0);
        (order.load_factor, order.dry_run) = (self.load_factor, true);
        match self.procedure.patiently(|| self.client.order(&order)) {
            Ok(_) => Ok(None),
            Err(refusal) if refusal.kind() == ErrorKind::Refused => Ok(Some(refusal)),
            Err(error) => Err(error.into()),
        }
    }

    fn drain(&self, window: &Window, number: usize) -> Result<()> {
        let mut order = self.order(OrderKind::Drain, window, number);
        order.load_factor = self.load_factor;
        let receipt = self.procedure.patiently(|| self.client.order(&order));
        receipt
            .map(drop)
            .context("the manager has not taken the drain")
    }

    fn restore(&self, window: &Window, number: usize) -> Result<()> {
        let mut order = self.order(OrderKind::Restore, window, number);
        order.force = true;
        self.procedure.patiently(|| self.client.order(&order))?;
        self.in_effect(OrderKind::Restore, window, number)
    }

    fn in_effect(&self, kind: OrderKind, window: &Window, number: usize) -> Result<()> {
        let at_rest = || self.client.follow_to_rest(stage_notes(number));
        let status = self.procedure.patiently(at_rest)?;
        match Effect::of(kind, &window.keys(), &status).why_not {
            Some(why) => bail!("the {} is not in effect: {why}", kind.word()),
            None => Ok(()),
        }
    }

    /// Names reach the command only as variables, so no name is ever read as shell code. Its output
    /// goes to standard error, which leaves standard output to the result.
    fn run(&self, line: Option<&str>, window: &Window, number: usize) -> Result<()> {
        let Some(line) = line else {
            return Ok(());
        };
        let each = |word: fn(&Switch) -> String| Vec::from_iter(window.switches.iter().map(word));
        let status = Command::new("sh")
            .args(["-c", line])
            .env("REWEAVE_WINDOW", number.to_string())
            .env("REWEAVE_GUIDS", window.keys().join(" "))
            .env("REWEAVE_LIDS", each(|s| s.lid.0.to_string()).join(" "))
            .env("REWEAVE_NAMES", each(|s| s.name.clone()).join("\n"))
            .env("REWEAVE_MACHINES", &window.machines)
            .stdin(self.file.shared_lock()?)
            .stdout(io::stderr())
            .status();
        let status = status.context("cannot start sh")?;
        ensure!(status.success(), "the command ended with {status}");
        Ok(())
    }

    /// A command may return before the reboot that it has set off. Restoring then would put
    /// traffic on a switch that is about to go down.
    fn await_reboot(&self, window: &Window) -> Result<()> {
        let started = Instant::now();
        loop {
            let journal = self.procedure.patiently(|| self.client.journal(EVENTS))?;
            let has_gone = |switch: &&Switch| {
                let key = switch.guid.to_string();
                let events = journal
                    .iter()
                    .rev()
                    .filter(|event| event.parts.contains(&key));
                let mut since_drain = events.take_while(|event| event.kind != "drain");
                since_drain.any(|event| matches!(&*event.kind, "down" | "up"))
            };
            let unseen: Vec<&Switch> = window.switches.iter().filter(|s| !has_gone(s)).collect();
            // Its own switch takes the manager's sight along, and is never seen to go down.
            let is_only_own = window.cuts_off_manager && unseen.len() == 1;
            if unseen.is_empty() || is_only_own && has_lost_sight(&journal) {
                return Ok(());
            }
            if started.elapsed() >= self.procedure.grace {
                let (switches, first) = (some(unseen.len(), "switch"), unseen[0]);
                output::warn(format_args!("{switches} did not go down, such as {first}"));
                return Ok(());
            }
            sleep(POLL_PERIOD);
        }
    }

    /// A part counts as back once its hold is over, since a switch may reboot twice.
    fn await_return(&self, window: &Window) -> Result<()> {
        let Procedure { grace, timeout, .. } = *self.procedure;
        let (switches, started) = (window.keys(), Instant::now());
        let mut all_up: Option<Instant> = None;
        loop {
            let status = self.procedure.patiently(|| self.client.status())?;
            let [switch, cable, adapter] =
                [&switches, &window.cables, &window.adapters].map(|keys| missing(&status, keys));
            let sees_all = status.settled && status.out_of_sight == 0;
            all_up = (sees_all && switch.is_none()).then(|| all_up.unwrap_or_else(Instant::now));
            if let Some(since) = all_up {
                let may_lack = cable.is_none() || self.procedure.allow_missing_cables;
                match cable.or(adapter) {
                    None => return Ok(()),
                    Some(out) if may_lack && since.elapsed() >= grace => {
                        output::warn(format_args!("going on without {}", out.part));
                        return Ok(());
                    }
                    Some(_) => {}
                }
            }
            if started.elapsed() >= timeout {
                return Err(match (switch, cable) {
                    (None, Some(cable)) => anyhow!(
                        "{} has not come back; mend it, or give --allow-missing-cables",
                        cable.part
                    ),
                    _ => match switch.or(adapter) {
                        Some(out) => anyhow!("{} has not come back", out.part),
                        None => anyhow!("the manager has not settled: {}", status.summary),
                    },
                });
            }
            sleep(POLL_PERIOD);
        }
    }
}

/// Whether the manager's port has failed, or its sight, since the last drain.
fn has_lost_sight(journal: &[Event]) -> bool {
    let since_drain = journal
        .iter()
        .rev()
        .take_while(|event| event.kind != "drain");
    let mut alarms = since_drain.filter(|event| event.kind == "alarm");
    alarms.any(|alarm| matches!(alarm.text.split_once(':'), Some(("sight" | "fabric", _))))
}

/// Says now and then which stage the manager writes. A plan for a whole plane takes minutes.
fn stage_notes(number: usize) -> impl FnMut(&Status) {
    let mut last = (Instant::now(), None);
    move |status| {
        let plan = status.plan.as_ref();
        let plan = plan.filter(|_| status.activity == Activity::Writing);
        let stage = plan.map(|plan| (plan.stages.min(plan.stages_done + 1), plan.stages));
        if let Some((at, stages @ 1..)) = stage
            && stage != last.1
            && last.0.elapsed() >= BETWEEN_NOTES
        {
            output::note(format_args!("window {number}: stage {at} of {stages}"));
            last = (Instant::now(), stage);
        }
    }
}

/// The first of the parts with these keys that is down or held out.
fn missing<'a>(status: &'a Status, keys: &[String]) -> Option<&'a OutOfService> {
    let keys: HashSet<&String> = keys.iter().collect();
    let mut out = status.out_of_service.iter();
    out.find(|out| {
        (out.state == State::Down || out.held_until.is_some()) && keys.contains(&out.key)
    })
}
