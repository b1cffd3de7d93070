//! Whether a stored order has reached the switches.

use std::thread::sleep;
use std::time::Duration;

use reweave_fabric::State;

use super::Client;
use crate::{Activity, Error, OrderKind, OutOfService, Status};

const POLL_PERIOD: Duration = Duration::from_millis(50);

/// What came of an order, once the manager had nothing more to plan or write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effect {
    /// Why the switches do not hold tables that follow the order. `None` if they do.
    pub why_not: Option<String>,
    /// The parts of the order that are down, in words.
    pub down: Vec<String>,
}

impl Client {
    /// Waits for the end of a drain, given the keys that [`Self::drain`] returned. It is in effect
    /// when no transit is left on any of the parts.
    pub fn wait_for_drain(&self, keys: &[String]) -> Result<Effect, Error> {
        self.wait_for(OrderKind::Drain, keys)
    }

    /// Waits for the end of a restore, given the keys that [`Self::restore`] returned. It is in
    /// effect when all the parts are in service.
    pub fn wait_for_restore(&self, keys: &[String]) -> Result<Effect, Error> {
        self.wait_for(OrderKind::Restore, keys)
    }

    /// Waits until the manager has nothing more to plan or write, and says what has come of an
    /// order for the parts with these keys.
    pub fn wait_for(&self, kind: OrderKind, keys: &[String]) -> Result<Effect, Error> {
        Ok(Effect::of(kind, keys, &self.status_at_rest()?))
    }

    /// The status, once the manager has nothing more to plan or write.
    pub fn status_at_rest(&self) -> Result<Status, Error> {
        self.follow_to_rest(|_| {})
    }

    /// As [`Self::status_at_rest`], and shows `observer` each status until then.
    pub fn follow_to_rest(&self, mut observer: impl FnMut(&Status)) -> Result<Status, Error> {
        loop {
            let status = self.status()?;
            observer(&status);
            match status.activity {
                _ if status.is_hung() => return Err(Error::unavailable("the manager hangs")),
                Activity::Starting | Activity::Planning | Activity::Writing => sleep(POLL_PERIOD),
                _ => return Ok(status),
            }
        }
    }
}

impl Effect {
    /// What a status at rest says of an order for the parts with these keys.
    #[must_use]
    pub fn of(kind: OrderKind, keys: &[String], status: &Status) -> Self {
        let out = status.out_of_service.iter();
        let out: Vec<&OutOfService> = out.filter(|out| keys.contains(&out.key)).collect();
        let is_drained = |key: &String| {
            let mut drains = status.drains.iter();
            drains.any(|drain| drain.key == *key && drain.in_effect)
        };
        let why_not = match kind {
            OrderKind::Restore | OrderKind::Forget if !out.is_empty() => Some(
                out.iter()
                    .map(|out| still_out(out))
                    .collect::<Vec<_>>()
                    .join("; "),
            ),
            OrderKind::Forget => None,
            OrderKind::Drain if !keys.iter().all(is_drained) => {
                Some(match out.iter().find(|out| out.out_of_sight) {
                    Some(out) => format!("{}, and may still carry traffic", still_out(out)),
                    None => why_not(status),
                })
            }
            // The plan that waits for approval is for something else.
            OrderKind::Drain if status.activity == Activity::Watching => None,
            _ => (!status.settled).then(|| why_not(status)),
        };
        let down = out.iter().filter(|out| out.state == State::Down);
        Self {
            why_not,
            down: down.map(|out| out.part.clone()).collect(),
        }
    }
}

fn still_out(out: &OutOfService) -> String {
    let state = match out.state {
        _ if out.out_of_sight => "out of sight",
        State::Down => "down",
        _ if out.held_until.is_some() => "held out until it has been quiet",
        _ => "drained",
    };
    format!("{} is {state}", out.part)
}

fn why_not(status: &Status) -> String {
    match status.activity {
        Activity::Watching if !status.write => "the manager runs without --write".to_owned(),
        Activity::Standby => "the manager no longer leads".to_owned(),
        _ if status.alarms.is_empty() => status.summary.clone(),
        _ => {
            let alarms = status.alarms.iter().map(|alarm| alarm.text.as_str());
            alarms.collect::<Vec<_>>().join("; ")
        }
    }
}
