//! Whether a manager would be of any use as leader.

use crate::lease::{Time, Timing};

/// A manager may lose sight of the fabric for this many lease times, as when its link retrains.
const BLIND_LEASES: u32 = 2;

#[derive(Debug, Default)]
pub(super) struct Fitness {
    /// When the control loop last called.
    alive: Option<Time>,
    has_seen_fabric: bool,
    saw_it_in_this_step: bool,
    /// Counted in steps that saw nothing, so that one long routing run is not taken for blindness.
    blind_since: Option<Time>,
}

impl Fitness {
    pub(super) fn check_in(&mut self, now: Time) {
        self.alive = Some(now);
    }

    pub(super) fn begin_step(&mut self, now: Time) {
        if !std::mem::take(&mut self.saw_it_in_this_step) {
            self.blind_since.get_or_insert(now);
        }
    }

    pub(super) fn see_fabric(&mut self) {
        (
            self.has_seen_fabric,
            self.saw_it_in_this_step,
            self.blind_since,
        ) = (true, true, None);
    }

    /// What is wrong, as the end of a sentence about the manager.
    pub(super) fn flaw(&self, now: Time, timing: Timing) -> Option<&'static str> {
        let blind = self
            .blind_since
            .is_some_and(|since| now >= since + BLIND_LEASES * timing.lease);
        if blind || !self.has_seen_fabric {
            return Some("cannot see the fabric");
        }
        self.alive
            .is_none_or(|at| now >= at + timing.stall)
            .then_some("hangs")
    }
}
