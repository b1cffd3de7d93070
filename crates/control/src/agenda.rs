//! The changes that no plan covers yet, and when to plan for them.
//!
//! Changes come in bursts, as when a rack loses power, and one plan is made for each burst.

use std::time::Duration;

use reweave_fabric::PartKey;

use crate::config;
use crate::planning::Aim;
use crate::{PlanStatus, RETRY};

/// The longest wait before a plan that failed is tried again.
const LONGEST_BACKOFF: Duration = Duration::from_secs(16);

/// The times of the first and the last change of a burst.
#[derive(Clone, Copy, Debug, Default)]
struct Burst {
    first: Duration,
    last: Duration,
}

#[derive(Debug, Default)]
pub(crate) struct Agenda {
    burst: Option<Burst>,
    /// When the oldest change that the switches do not reflect was noticed.
    noticed: Option<Duration>,
    /// Whether the policy must be asked again which parts it wants in service.
    policy_changed: bool,
    /// Whether the doubted blocks must be read before the next plan.
    reads_first: bool,
    /// Whether tables that differ from the goal may be kept if they are proved.
    may_adopt: bool,
    /// What a plan is to aim at once the switches hold tables for the fabric as it is.
    aim: Aim,
    /// Whether the plan under way leaves something for the next.
    more_to_come: bool,
    /// When the last change was noticed, or the last plan ended. Tunings do not count, or on a busy
    /// cluster it would never be quiet.
    quiet_since: Duration,
    is_tuning: bool,
    /// Whether a plan has moved paths since the load was last looked into.
    load_unchecked: bool,
    /// The id of the plan that an operator has allowed to interrupt pairs that work.
    approved: Option<String>,
    failures: u32,
    retry_at: Duration,
    /// The plan that waits for `--write` or for approval.
    unwritten: Option<PlanStatus>,
    /// The parts that the switches keep transit off while it waits.
    avoided: Vec<PartKey>,
}

impl Agenda {
    /// A new leader plans once, whether anything has changed or not.
    pub(crate) fn begin_term(&mut self, now: Duration, plan_unfinished: bool) {
        self.change(now);
        self.may_adopt = !plan_unfinished;
    }

    /// Something has changed that needs a plan.
    pub(crate) fn change(&mut self, now: Duration) {
        let first = self.burst.map_or(now, |burst| burst.first);
        self.burst = Some(Burst { first, last: now });
        self.noticed.get_or_insert(now);
        (self.failures, self.retry_at, self.quiet_since) = (0, now, now);
    }

    pub(crate) fn note_policy_change(&mut self) {
        self.policy_changed = true;
    }

    pub(crate) fn take_policy_change(&mut self) -> bool {
        std::mem::take(&mut self.policy_changed)
    }

    /// The next plan waits until all doubted blocks have been read.
    pub(crate) fn read_first(&mut self) {
        self.reads_first = true;
    }

    pub(crate) fn reads_first(&self) -> bool {
        self.reads_first
    }

    pub(crate) fn aim(&self) -> Aim {
        self.aim
    }

    pub(crate) fn aim_at(&mut self, now: Duration, aim: Aim) {
        self.aim = aim;
        self.change(now);
    }

    pub(crate) fn aim_at_jobs(&mut self, now: Duration) {
        let quiet_since = self.quiet_since;
        self.aim_at(now, Aim::Jobs);
        self.quiet_since = quiet_since;
    }

    /// The aim is taken up again only after the plan for some later change.
    pub(crate) fn put_aim_off(&mut self) {
        self.more_to_come = false;
    }

    /// Whether nothing has happened for `time`, and nothing waits.
    pub(crate) fn is_quiet_for(&self, now: Duration, time: Duration) -> bool {
        !self.is_pending() && self.unwritten.is_none() && now >= self.quiet_since + time
    }

    pub(crate) fn take_load_unchecked(&mut self) -> bool {
        std::mem::take(&mut self.load_unchecked)
    }

    /// Allows the plan that waits. It is made again, and written if it is still the same.
    pub(crate) fn approve(&mut self, now: Duration) {
        self.approved = self.unwritten.take().map(|plan| plan.id);
        self.change(now);
    }

    pub(crate) fn is_approved(&self, id: &str) -> bool {
        self.approved.as_deref() == Some(id)
    }

    pub(crate) fn may_adopt(&self) -> bool {
        self.may_adopt
    }

    pub(crate) fn is_pending(&self) -> bool {
        self.burst.is_some() || self.policy_changed
    }

    /// When the burst counts as over. `None` if there is none, or a failed plan must wait longer.
    pub(crate) fn plan_at(&self, now: Duration, limits: &config::Burst) -> Option<Duration> {
        let burst = self.burst.filter(|_| now >= self.retry_at)?;
        Some((burst.last + limits.quiet).min(burst.first + limits.longest))
    }

    /// The plan has to wait until an anchor has been written.
    pub(crate) fn begin_anchor(&mut self) {
        self.burst = None;
    }

    /// The plan comes next, with no wait for a burst to end.
    pub(crate) fn finish_anchor(&mut self) {
        self.burst = Some(Burst::default());
    }

    /// A plan for `aim` will be written. Unless it is `whole`, another must follow.
    pub(crate) fn begin_plan(&mut self, aim: Aim, whole: bool, stages: usize) {
        self.clear_changes();
        if aim == self.aim {
            self.aim = Aim::Needed;
        }
        self.more_to_come = !whole || self.aim != Aim::Needed;
        self.is_tuning = aim == Aim::Jobs;
        self.load_unchecked |= aim == Aim::Needed && stages > 0;
        (self.unwritten, self.may_adopt) = (None, false);
    }

    /// A plan covers all changes so far, and may not be written.
    pub(crate) fn leave_unwritten(&mut self, plan: PlanStatus, avoided: Vec<PartKey>) {
        self.clear_changes();
        (self.unwritten, self.noticed, self.avoided) = (Some(plan), None, avoided);
    }

    /// Whether a plan waits, and the switches may have transit through a part until it is written.
    pub(crate) fn waits_to_clear(&self, part: PartKey) -> bool {
        self.unwritten.is_some() && !self.avoided.contains(&part)
    }

    fn clear_changes(&mut self) {
        (self.burst, self.reads_first, self.approved) = (None, false, None);
    }

    pub(crate) fn unwritten(&self) -> Option<&PlanStatus> {
        self.unwritten.as_ref()
    }

    /// The switches hold the plan's end. Returns how long ago its first change was noticed.
    pub(crate) fn finish_plan(&mut self, now: Duration) -> Duration {
        self.failures = 0;
        if !self.is_tuning {
            self.quiet_since = now;
        }
        if std::mem::take(&mut self.more_to_come) {
            self.burst.get_or_insert_default();
        }
        now - self.noticed.take().unwrap_or(now)
    }

    /// The same changes need another plan, later with each failure.
    pub(crate) fn retry(&mut self, now: Duration) {
        self.burst.get_or_insert(Burst {
            first: now,
            last: now,
        });
        self.retry_at = now + (RETRY / 4 * (1 << self.failures.min(8))).min(LONGEST_BACKOFF);
        self.failures += 1;
    }

    pub(crate) fn has_failed_twice(&self) -> bool {
        self.failures > 1
    }
}
