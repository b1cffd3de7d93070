//! Runs a manager on the real clock, and lets other threads see it and give it orders.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use reweave_fabric::Routing;

use crate::{Activity, Error, Event, Manager, Status, Traffic};

/// How often the snapshot is renewed when nothing happens.
const REFRESH: Duration = Duration::from_millis(500);
/// The figures of traffic lag behind a manager that is at work by this many times what they cost,
/// and by `LONGEST_LAG` at most.
const LAG: u32 = 50;
const LONGEST_LAG: Duration = Duration::from_secs(5);

/// A manager as it was after a recent step.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Snapshot {
    /// Its status.
    pub status: Status,
    /// See [`Manager::routing`].
    pub routing: Option<Routing>,
    /// Its last events, oldest first.
    pub events: Vec<Event>,
}

type Reply = Box<dyn FnOnce() + Send>;
type Order = Box<dyn FnOnce(&mut Manager, Duration) -> Reply + Send>;

/// The time since 1970, which never goes back, whatever is done to the system's clock.
pub(crate) struct Clock(Duration, Instant);

impl Clock {
    pub(crate) fn start() -> Self {
        Self(
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            Instant::now(),
        )
    }

    pub(crate) fn now(&self) -> Duration {
        self.0 + self.1.elapsed()
    }
}

/// The other threads' side of a running manager.
#[derive(Clone)]
pub(crate) struct Handle {
    snapshot: Arc<Mutex<(Arc<Snapshot>, Instant)>>,
    orders: Sender<Order>,
}

impl Handle {
    /// The last snapshot, and its age. This never waits for the manager.
    pub(crate) fn snapshot(&self) -> (Arc<Snapshot>, Duration) {
        let (snapshot, taken) = &*self.snapshot.lock().unwrap_or_else(PoisonError::into_inner);
        (Arc::clone(snapshot), taken.elapsed())
    }

    /// Has the manager do something between two steps. A snapshot taken afterwards shows it.
    pub(crate) fn call<T: Send + 'static>(
        &self,
        order: impl FnOnce(&mut Manager, Duration) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, outcome) = mpsc::channel();
        let order: Order = Box::new(move |manager, now| {
            let outcome = order(manager, now);
            Box::new(move || drop(sender.send(outcome)))
        });
        let stopping = || Error::unavailable("the manager is stopping");
        self.orders.send(order).map_err(|_| stopping())?;
        outcome.recv().map_err(|_| stopping())?
    }
}

/// Keeps the figures of traffic up to date. Each costs a proof, which must not hold a repair up.
#[derive(Default)]
struct Meter {
    last: Option<(Routing, Traffic)>,
    /// Since when a manager at work has had other tables, or another fabric, than those measured.
    behind_since: Option<Duration>,
    lag: Duration,
}

impl Meter {
    fn read(&mut self, now: Duration, routing: Option<&Routing>, busy: bool) -> Option<Traffic> {
        let Some(routing) = routing else {
            *self = Self::default();
            return None;
        };
        if let Some((measured, traffic)) = &mut self.last
            && measured == routing
        {
            // An equal copy may share nothing with it, and is then slow to compare.
            measured.clone_from(routing);
            traffic.measured = now.as_secs_f64();
            self.behind_since = None;
        } else if !busy || now >= *self.behind_since.get_or_insert(now) + self.lag {
            let began = Instant::now();
            self.last = Some((routing.clone(), Traffic::measure(now, routing)));
            (self.behind_since, self.lag) = (None, LONGEST_LAG.min(began.elapsed() * LAG));
        }
        self.last.as_ref().map(|last| last.1)
    }
}

/// A manager that is ready to run.
pub struct Service {
    manager: Manager,
    handle: Handle,
    orders: Receiver<Order>,
    meter: Meter,
}

impl Service {
    /// Nothing happens until [`Self::run`].
    #[must_use]
    pub fn new(manager: Manager) -> Self {
        let (sender, orders) = mpsc::channel();
        let mut snapshot = Snapshot {
            status: manager.status(),
            ..Snapshot::default()
        };
        snapshot.status.activity = Activity::Starting;
        let handle = Handle {
            snapshot: Arc::new(Mutex::new((Arc::new(snapshot), Instant::now()))),
            orders: sender,
        };
        Self {
            manager,
            handle,
            orders,
            meter: Meter::default(),
        }
    }

    pub(crate) fn handle(&self) -> Handle {
        self.handle.clone()
    }

    pub(crate) fn manager(&self) -> &Manager {
        &self.manager
    }

    /// Steps the manager until `stop` is set, and shows each event. Any step is a safe last one.
    ///
    /// # Errors
    /// What has stopped the manager for good.
    pub fn run(mut self, stop: &AtomicBool, mut show: impl FnMut(&Event)) -> Result<(), Error> {
        let clock = Clock::start();
        let mut was_busy = true;
        while !stop.load(Ordering::Relaxed) {
            let now = clock.now();
            let next = self.manager.step(now);
            let events = self.manager.take_events();
            if let Some(error) = self.manager.fatal() {
                return Err(error.clone());
            }
            let busy = self.manager.is_busy();
            if busy || was_busy || !events.is_empty() || self.handle.snapshot().1 > REFRESH {
                self.publish(clock.now());
            }
            was_busy = busy;
            events.iter().for_each(&mut show);
            if let Ok(order) = self.orders.recv_timeout(next.saturating_sub(clock.now())) {
                let reply = order(&mut self.manager, clock.now());
                self.publish(clock.now());
                reply();
            }
        }
        Ok(())
    }

    fn publish(&mut self, now: Duration) {
        let (mut status, routing) = (self.manager.status(), self.manager.routing());
        // Any other manager has not read the switches, and gives the tables that are aimed at.
        let has_read =
            status.leader && status.switches > 0 && status.activity != Activity::Starting;
        let held = routing.as_ref().filter(|_| has_read);
        status.traffic = self.meter.read(now, held, self.manager.is_busy());
        let snapshot = Arc::new(Snapshot {
            status: status.summed_up(),
            routing,
            events: self.manager.recent_events(),
        });
        *self
            .handle
            .snapshot
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = (snapshot, Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use reweave_fabric::Tables;
    use reweave_shape::Spec;

    use super::*;

    #[test]
    fn a_manager_that_starts_with_a_repair_tells_of_the_lost_pairs_at_once() {
        let fabric = "mesh:2x2".parse::<Spec>().unwrap().build().unwrap();
        let routing = Routing {
            tables: Tables::empty(&fabric),
            baseline: None,
            fabric,
        };
        let traffic = Meter::default().read(Duration::ZERO, Some(&routing), true);
        assert_eq!(traffic.unwrap().lost_pairs, 12);
    }
}
