//! One seed's run: a fabric comes up, and then has spells of trouble and spells of quiet.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use reweave_fabric::{Fabric, FabricBuilder, Guid, Port, Rate, Routing};
use reweave_manager::sandbox::Sandbox;
use reweave_manager::{Activity, Manager, Parts, Scheduler, Settings, Solo, Via};
use reweave_shape::Spec;

use crate::events::{Event, Named, Order};
use crate::net::{Net, Time};
use crate::opensm::VIRTUAL_LID;
use crate::port::Host;
use crate::rest::unmended;
use crate::world::{Tally, World};

/// The events of one run, at the least.
pub(crate) const EVENTS: u64 = 100;
/// The longest that a manager may take to come to rest.
const PATIENCE: Time = 120_000;

const MOST_APPROVALS: usize = 4;

const FABRICS: [&str; 8] = [
    "fattree:levels=2,radix=4",
    "fattree:levels=3,radix=4",
    "fattree:levels=2,radix=6",
    "torus:4x3",
    "bridge:3x3,hosts=1",
    "random:10,degree=3,hosts=1,seed=1",
    "hypercube:3,hosts=2",
    WEARING,
];
/// This one has faults with no hitless repair.
const WEARING: &str = "bridge:6x4,hosts=1";
/// How often it is worn down in search of one.
const WEARS: usize = 4;
const CONFIG: &str = "damping = { quiet = 1, longest = 4 }\nwatch.tables = 10\n\
                      jobs = { gather = 0.1, interval = 0.5 }";

pub(crate) struct Run {
    world: Arc<Mutex<World>>,
    store: Sandbox,
    settings: Settings,
    manager: Option<Manager>,
}

fn build(spec: &str) -> Fabric {
    spec.parse::<Spec>().unwrap().build().unwrap()
}

impl Run {
    /// What has happened, or else the end of the trace with the failure in its last line.
    pub(crate) fn play(seed: u64) -> Result<Tally, String> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let spec = FABRICS[seed as usize % FABRICS.len()];
        let (fabric, mut settings) = (build(spec), Settings::default());
        (settings.write, settings.config) = (true, CONFIG.parse().unwrap());
        settings.via = if rng.random_ratio(1, 4) {
            Via::OpenSm
        } else {
            Via::Direct
        };
        let (lmc, aggregation) = (
            rng.random_ratio(1, 5).into(),
            spec.starts_with("fattree") && rng.random(),
        );
        settings.scheduler = (seed % 2 == 1).then_some(Scheduler::Api);
        let setup = format!(
            "{spec} via {}, LMC {lmc}, aggregation nodes {aggregation}",
            settings.via
        );
        let mut run = Self {
            world: Arc::new(Mutex::new(World::new(
                Net::new(&fabric, lmc, aggregation),
                rng,
            ))),
            store: Sandbox::new(&fabric),
            manager: None,
            settings,
        };
        run.world().queue = run.settings.scheduler.map(|_| Default::default());
        run.come_up();
        while run.world().failure.is_none() && run.world().tally["events"] < EVENTS {
            run.spell_of_trouble();
        }
        run.heal();
        for _ in (0..WEARS).filter(|_| spec == WEARING) {
            let has_waited = run.wear_down();
            run.heal();
            if has_waited {
                break;
            }
        }
        let world = run.world();
        let Some(failure) = &world.failure else {
            return Ok(world.tally.clone());
        };
        let trace = world.trace[world.trace.len().saturating_sub(100)..].join("\n");
        Err(format!(
            "{trace}\nREWEAVE_HARM_SEED={seed} ({setup}): {failure}"
        ))
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.try_lock().unwrap()
    }

    /// One cable is not there yet. A host gets a virtual port, as another subnet manager would give it.
    fn come_up(&mut self) {
        {
            let mut world = self.world();
            let cables = (0..world.net.links.len()).filter(|&l| world.net.is_between_switches(l));
            let last = cables.max().unwrap();
            world.happen(Event::Plug(last, false));
            world.happen(Event::StartManager);
        }
        self.come_to_rest();
        let host = self.world().net.local() + 3;
        if self.world().rng.random() {
            let mut world = self.world();
            let lid = world.net.nodes[host].lid;
            world
                .net
                .nodes
                .iter_mut()
                .for_each(|node| node.table[VIRTUAL_LID] = node.table[lid]);
            drop(world);
            self.pass(11_000);
            self.come_to_rest();
            self.world().virtual_port = Some(host);
        }
    }

    /// Parts that have not come back by its end stay away until the next.
    fn spell_of_trouble(&mut self) {
        let mut time = 0;
        let count = self.world().rng.random_range(1..12);
        for _ in 0..count {
            let mut world = self.world();
            time += world.a_while();
            let at = world.now + time;
            world.schedule.insert((at, Event::Chance));
        }
        self.pass(time + 1);
        let is_part = |event: &Event| {
            matches!(
                event,
                Event::Plug(..) | Event::PlugSwitch(..) | Event::Power(..) | Event::Order(_)
            )
        };
        let schedule = std::mem::take(&mut self.world().schedule);
        let (parts, others): (Vec<_>, Vec<_>) =
            schedule.into_iter().partition(|next| is_part(&next.1));
        self.world().schedule.extend(others);
        self.world().dies_in_upload = false;
        self.come_to_rest();
        let mut world = self.world();
        for (_, event) in parts {
            let at = world.now + world.a_while() + world.a_while();
            world.schedule.insert((at, event));
        }
    }

    /// Switches fail and stay away until a plan waits for approval, and then more goes wrong.
    /// Returns whether it came to that.
    fn wear_down(&mut self) -> bool {
        const MOST_FAULTS: usize = 6;
        for _ in 0..MOST_FAULTS {
            let waits = self.activity() == Activity::Watching;
            let routing = self.manager.as_ref().and_then(Manager::routing);
            let Some(routing) = routing.filter(|_| self.world().failure.is_none()) else {
                break;
            };
            self.world().wear(routing);
            self.come_to_rest();
            if waits {
                self.world().count("fault while a plan waits");
                self.spell_of_trouble();
                return true;
            }
        }
        false
    }

    fn heal(&mut self) {
        let links = self.world().net.links.len();
        let unplugged = |&link: &usize| !self.world().net.links[link].plugged;
        for link in (0..links).filter(unplugged).collect::<Vec<_>>() {
            self.world().happen(Event::Plug(link, true));
        }
        self.come_to_rest();
        // An approval is for one plan, and a hold that ends leads to another.
        for _ in 0..MOST_APPROVALS {
            if self.activity() == Activity::Watching {
                self.world().happen(Event::Order(Order::Approve));
                self.come_to_rest();
            }
        }
        if self.activity() != Activity::Settled {
            self.world()
                .fail("the manager does not settle on a whole fabric".to_owned());
        }
        if self.settings.scheduler.is_some() {
            self.world().queue = Some(Default::default());
            self.world().happen(Event::Jobs);
            self.come_to_rest();
            let routing = self.manager.as_ref().and_then(Manager::routing);
            let is_tuned = |routing: Routing| {
                let baseline = routing.baseline.as_ref();
                routing.fabric == routing.fabric.intact() && baseline != Some(&routing.tables)
            };
            if routing.is_some_and(is_tuned) {
                self.world()
                    .fail("all jobs have ended, and the tables are not the baseline".to_owned());
            }
        }
    }

    fn activity(&self) -> Activity {
        self.manager
            .as_ref()
            .map_or(Activity::Stopped, |manager| manager.status().activity)
    }

    /// Waits until nothing moves, and checks that nothing is left that could be mended.
    fn come_to_rest(&mut self) {
        let (end, mut calm) = (self.world().now + PATIENCE, 0);
        while calm < 3 && self.world().failure.is_none() {
            self.pass(300);
            let activity = self.activity();
            let status = self.manager.as_ref().map(Manager::status);
            let will_tune = status.is_some_and(|status| {
                status.settled && status.out_of_sight == 0 && status.jobs.is_some_and(|j| !j.tuned)
            });
            let mut world = self.world();
            let is_idle = world.opensm.as_ref().is_some_and(|opensm| opensm.is_idle());
            let rests = matches!(activity, Activity::Settled | Activity::Watching) && !will_tune;
            calm = if is_idle && world.schedule.is_empty() && rests {
                calm + 1
            } else {
                0
            };
            if world.now > end {
                world.fail(format!(
                    "the manager does not come to rest, and is {activity:?}"
                ));
            }
        }
        let unmended = |run: &Self| unmended(&run.world(), run.manager.as_ref());
        // One that waits for approval says so even while it plans for a fault that it has just found.
        if self.activity() == Activity::Watching && unmended(self).is_some() {
            self.pass(10_000);
        }
        let has_failed = self.world().failure.is_some();
        let fault = (!has_failed).then(|| unmended(self)).flatten();
        let mut world = self.world();
        world.approved = false;
        world.count("rests checked");
        if let Some(fault) = fault {
            world.fail(fault);
        }
    }

    fn pass(&mut self, time: Time) {
        let end = self.world().now + time;
        while self.world().now < end && self.world().failure.is_none() {
            if !self.world().manager_runs {
                self.manager = None;
            }
            let events = std::mem::take(&mut self.world().for_manager);
            events
                .into_iter()
                .for_each(|event| self.tell_manager(event));
            let now = Duration::from_millis(self.world().now);
            let next = self
                .manager
                .as_mut()
                .map_or(end, |manager| manager.step(now).as_millis() as Time);
            self.note_journal();
            let mut world = self.world();
            let next = next.min(end).max(world.now + 1);
            world.run_until(next, true);
        }
    }

    fn note_journal(&mut self) {
        let events = self.manager.as_mut().map(Manager::take_events);
        let sees_all = |manager: &Manager| manager.status().out_of_sight == 0;
        let has_settled = events.iter().flatten().any(|event| event.kind == "settled");
        let is_finished = has_settled && self.manager.as_ref().is_some_and(sees_all);
        let mut world = self.world();
        world.left_unfinished &= !is_finished;
        for event in events.into_iter().flatten() {
            if world.manager_runs {
                world.count(&format!("journal {}", event.kind));
                if ["plan", "settled"].contains(&&*event.kind) {
                    (world.mid_plan, world.returned_mid_plan) = (event.kind == "plan", false);
                    world.cycle_in_plan &= event.text.contains("can deadlock");
                }
                if ["alarm", "cleared"].contains(&&*event.kind) && event.text.starts_with("lids") {
                    world.has_lids_alarm = event.kind == "alarm";
                }
                world.left_unfinished |= event.kind == "replan";
                if event.kind == "plan" && event.text.contains("tuning for") {
                    world.count("tuning");
                }
                if let Some((alarm, _)) =
                    event.text.split_once(':').filter(|_| event.kind == "alarm")
                {
                    world.count(&format!("alarm {alarm}"));
                }
                world.note(format_args!("    {}: {}", event.kind, event.text));
            }
        }
    }

    fn parts(&self) -> Parts {
        let host = Host::new(&self.world, &self.store);
        Parts {
            io: Box::new(host.clone()),
            file: Box::new(host.clone()),
            store: Box::new(host),
            authority: Arc::new(Solo),
        }
    }

    fn tell_manager(&mut self, event: Event) {
        match event {
            Event::StartManager if self.manager.is_none() => {
                self.manager = Some(Manager::new(self.settings.clone(), self.parts()));
                self.world().manager_runs = true;
            }
            Event::WrongPort => self.start_on_wrong_port(),
            Event::Order(order) => self.obey(order),
            Event::Jobs => {
                let (now, order) = {
                    let world = self.world();
                    (world.now, world.jobs_order())
                };
                let manager = self.manager.as_mut();
                if manager.is_none_or(|m| m.obey(Duration::from_millis(now), order).is_err()) {
                    self.world().schedule.insert((now + 1000, Event::Jobs));
                }
            }
            _ => {}
        }
    }

    fn obey(&mut self, order: Order) {
        let (now, names) = {
            let world = self.world();
            let name = |named| match named {
                Named::Switch(switch) => world.net.nodes[switch].guid.to_string(),
                Named::Link(link) => {
                    let (switch, port) = world.net.links[link].ends[0];
                    format!("{}:{port}", world.net.nodes[switch].guid)
                }
            };
            let names = match order {
                Order::Drain(named) | Order::Force(named) | Order::Restore(named) => {
                    vec![name(named)]
                }
                Order::Approve | Order::Rebalance => Vec::new(),
            };
            (Duration::from_millis(world.now), names)
        };
        let mut given = reweave_manager::Order::new(order.kind(), &names, "test");
        given.force = match order {
            Order::Drain(_) => self.world().rng.random(),
            _ => matches!(order, Order::Force(_)),
        };
        let obeyed = self
            .manager
            .as_mut()
            .map(|manager| manager.obey(now, given));
        self.world().approved |= order == Order::Approve && matches!(obeyed, Some(Ok(_)));
    }

    /// The manager is stopped, and run for a while on another fabric with an empty store.
    fn start_on_wrong_port(&mut self) {
        let other = Sandbox::new(&with_other_guids(&build("torus:4x3")));
        let file = self.parts().file;
        let mut manager = Manager::new(
            self.settings.clone(),
            Parts {
                file,
                ..other.parts()
            },
        );
        self.manager = None;
        self.world().manager_runs = true;
        let start = self.world().now;
        let before = self.world().file.clone();
        while self.world().now < start + 1000 && self.world().failure.is_none() {
            let now = self.world().now;
            let next = manager.step(Duration::from_millis(now)).as_millis() as Time;
            self.world().run_until(next.max(now + 1), false);
        }
        let mut world = self.world();
        let is_same = |(a, b)| Arc::ptr_eq(a, b);
        if before
            .as_ref()
            .zip(world.file.as_ref())
            .is_some_and(is_same)
        {
            world.count("wrong port refused");
        }
        world.manager_runs = false;
        world.happen(Event::StartManager);
    }
}

fn with_other_guids(fabric: &Fabric) -> Fabric {
    let (mut builder, other) = (FabricBuilder::new(), |guid: Guid| Guid(guid.0 ^ 0xff << 32));
    let switches = fabric.switches().iter().cloned().map(|mut switch| {
        (switch.guid, switch.port_guid) = (other(switch.guid), other(switch.port_guid));
        builder.switch(switch)
    });
    let switches: Vec<_> = switches.collect();
    for channel in fabric.channels().iter().filter(|c| c.from < c.to) {
        let end = |switch: reweave_fabric::SwitchId, port: Port| (switches[switch.index()], port);
        builder.cable(
            end(channel.from, channel.port),
            end(channel.to, channel.to_port),
            Rate::HDR,
        );
    }
    builder.build().unwrap()
}
