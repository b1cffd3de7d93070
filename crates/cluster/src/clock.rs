//! The clock that leases are timed by.

use rustix::time::{ClockId, clock_gettime};

use crate::lease::Time;

/// A lease runs out in etcd while this host is suspended, so that time has to count. On Linux,
/// `Instant` leaves it out.
#[cfg(target_os = "linux")]
const CLOCK: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const CLOCK: ClockId = ClockId::Monotonic;

pub(crate) fn now() -> Time {
    let now = clock_gettime(CLOCK);
    Time::new(now.tv_sec as u64, now.tv_nsec as u32)
}
