//! A manager's lease in etcd, and how long it may be relied on.
//!
//! etcd starts a lease's time when a renewal *arrives*, which is after it was sent. Counting from the
//! sending, and taking off an allowance for clock drift, gives a moment before which the lease cannot
//! have ended. Writing stops one margin before that, so the last batch has that long to land.

use std::time::Duration;

use crate::etcd::{EtcdError, LeaseCall, LeaseId, LeaseReply};

/// A reading of this host's monotonic clock.
pub(crate) type Time = Duration;

/// This host's clock may run this much slower than etcd's.
const DRIFT_PERCENT: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Timing {
    /// How long etcd keeps a lease that is not renewed.
    pub(crate) lease: Duration,
    /// The longest that may pass between the check of the lease and the landing of a batch.
    pub(crate) margin: Duration,
    /// A manager whose control loop is silent for this long is not fit to lead.
    pub(crate) stall: Duration,
}

impl Timing {
    pub(crate) const DEFAULT: Self = Self {
        lease: Duration::from_secs(3),
        margin: Duration::from_secs(1),
        stall: Duration::from_secs(60),
    };

    /// How long after sending a renewal a batch may still start.
    pub(crate) fn reliable(self) -> Duration {
        self.lease * (100 - DRIFT_PERCENT) / 100 - self.margin
    }

    /// The margin by a clock that may be fast.
    pub(crate) fn settling(self) -> Duration {
        self.margin * (100 + DRIFT_PERCENT) / 100
    }

    /// Short enough that one hung endpoint does not interrupt the right to write.
    pub(crate) fn request_timeout(self) -> Duration {
        self.reliable() / 2
    }

    pub(crate) fn renewal_period(self) -> Duration {
        self.lease / 10
    }
}

/// Gets a lease, keeps it alive, gets another if it is lost, and gives it back. One request at a time.
#[derive(Debug)]
pub(crate) struct Lease {
    timing: Timing,
    /// The lease, and when the last renewal that succeeded was sent.
    held: Option<(LeaseId, Time)>,
    in_flight: Option<Time>,
    next_call: Time,
    return_at: Option<Time>,
    returned: bool,
    trouble: Option<EtcdError>,
}

impl Lease {
    pub(crate) fn new(timing: Timing) -> Self {
        Self {
            timing,
            held: None,
            in_flight: None,
            next_call: Time::ZERO,
            return_at: None,
            returned: false,
            trouble: None,
        }
    }

    pub(crate) fn poll(&mut self, now: Time) -> Option<LeaseCall> {
        let returning = self.return_at.is_some_and(|at| now >= at);
        if self.in_flight.is_some() || self.returned || (now < self.next_call && !returning) {
            return None;
        }
        let call = match self.held {
            _ if returning => {
                self.returned = true;
                LeaseCall::Revoke(self.held.take()?.0)
            }
            Some((id, _)) => LeaseCall::Renew(id),
            None => LeaseCall::Grant {
                seconds: self.timing.lease.as_secs(),
            },
        };
        self.in_flight = Some(now);
        self.next_call = now + self.timing.renewal_period();
        Some(call)
    }

    pub(crate) fn handle(&mut self, reply: Result<LeaseReply, EtcdError>) {
        let Some(sent) = self.in_flight.take() else {
            return;
        };
        self.trouble = None;
        match reply {
            Ok(LeaseReply::Alive { id, seconds }) if seconds >= self.timing.lease.as_secs() => {
                self.held = Some((id, sent));
            }
            Ok(LeaseReply::Alive { seconds, .. }) => {
                self.trouble = Some(EtcdError(format!(
                    "etcd grants a lease of only {seconds} s"
                )));
            }
            Ok(LeaseReply::Gone) => {
                self.held = None;
                self.next_call = sent;
            }
            Err(error) => self.trouble = Some(error),
        }
    }

    /// The lease, if a batch may start under it now.
    pub(crate) fn reliable(&self, now: Time) -> Option<LeaseId> {
        let (id, renewed) = self.held?;
        (now < renewed + self.timing.reliable()).then_some(id)
    }

    pub(crate) fn trouble(&self) -> Option<&EtcdError> {
        self.trouble.as_ref()
    }

    /// Revokes the lease at `time`, with one try: failing that, it runs out.
    pub(crate) fn give_back(&mut self, time: Time) {
        self.return_at.get_or_insert(time);
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.return_at.is_some()
    }

    pub(crate) fn has_left(&self) -> bool {
        self.returned && self.in_flight.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: LeaseId = LeaseId(7);
    const ALIVE: LeaseReply = LeaseReply::Alive { id: ID, seconds: 3 };

    fn ms(milliseconds: u64) -> Time {
        Time::from_millis(milliseconds)
    }

    #[test]
    fn a_renewal_counts_from_when_it_was_sent() {
        let mut lease = Lease::new(Timing::DEFAULT);
        assert_eq!(lease.poll(ms(1000)), Some(LeaseCall::Grant { seconds: 3 }));
        assert_eq!(
            (lease.poll(ms(2500)), lease.reliable(ms(2500))),
            (None, None)
        );
        lease.handle(Ok(ALIVE));
        assert_eq!(lease.reliable(ms(2849)), Some(ID));
        assert_eq!(lease.reliable(ms(2850)), None);
    }

    #[test]
    fn a_failed_renewal_extends_nothing_and_a_lost_lease_is_replaced() {
        let mut lease = Lease::new(Timing::DEFAULT);
        lease.poll(ms(0));
        lease.handle(Ok(ALIVE));
        assert_eq!(lease.poll(ms(1000)), Some(LeaseCall::Renew(ID)));
        lease.handle(Err(EtcdError("away".into())));
        assert_eq!(lease.reliable(ms(1850)), None);
        assert_eq!(lease.poll(ms(1300)), Some(LeaseCall::Renew(ID)));
        lease.handle(Ok(LeaseReply::Gone));
        assert_eq!(lease.reliable(ms(1301)), None);
        assert_eq!(lease.poll(ms(1301)), Some(LeaseCall::Grant { seconds: 3 }));
    }

    #[test]
    fn a_lease_shorter_than_asked_for_is_not_relied_on() {
        let mut lease = Lease::new(Timing::DEFAULT);
        lease.poll(ms(0));
        lease.handle(Ok(LeaseReply::Alive { id: ID, seconds: 2 }));
        assert_eq!(lease.reliable(ms(1)), None);
        assert!(lease.trouble().is_some());
    }
}
