//! What is hard to time on a real fabric: a crash at every step, and a right to write that lapses.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use reweave_fabric::{Fabric, Lid, Port, State, SwitchId};
use reweave_manager::sandbox::Sandbox;
use reweave_manager::umad::Finding;
use reweave_manager::{Activity, Authority, Manager, Parts, Role, Settings, Via};
use reweave_shape::Spec;

const LEAF: &str = "leaf(2,1)";

struct Run {
    sandbox: Sandbox,
    manager: Manager,
    settings: Settings,
    now: Duration,
}

fn fabric(spec: &str) -> Fabric {
    spec.parse::<Spec>().unwrap().build().unwrap()
}

impl Run {
    fn new(via: Via) -> Self {
        Self::on("bridge:4x4,hosts=4", via)
    }

    fn on(spec: &str, via: Via) -> Self {
        let sandbox = Sandbox::new(&fabric(spec));
        let mut settings = Settings::default();
        (settings.write, settings.via) = (true, via);
        let mut run = Self {
            manager: Manager::new(settings.clone(), sandbox.parts()),
            sandbox,
            settings,
            now: Duration::ZERO,
        };
        run.pass(10);
        assert!(run.manager.status().settled && run.sandbox.verdict().holds());
        run
    }

    fn restart(&mut self, parts: Parts) {
        self.manager = Manager::new(self.settings.clone(), parts);
    }

    fn step(&mut self) {
        self.now = self
            .manager
            .step(self.now)
            .max(self.now + Duration::from_millis(1));
    }

    fn pass(&mut self, seconds: u64) {
        let end = self.now + Duration::from_secs(seconds);
        while self.now < end {
            self.step();
        }
    }

    fn set(&self, name: &str, state: State) {
        let mut world = self.sandbox.world();
        world.fabric = world
            .fabric
            .with_state(&world.fabric.parts_named(name).unwrap(), state);
    }

    fn drain(&mut self) {
        self.manager
            .drain(self.now, &[LEAF.to_owned()], "test")
            .unwrap();
    }

    fn kinds(&self) -> Vec<String> {
        self.sandbox
            .world()
            .journal
            .iter()
            .map(|event| event.kind.clone())
            .collect()
    }
}

#[test]
fn a_crash_at_any_step_of_a_drain_loses_no_pair_and_ends_in_the_same_tables() {
    for via in [Via::Direct, Via::OpenSm] {
        let mut whole = Run::new(via);
        whole.drain();
        let steps = (1..)
            .find(|_| (whole.step(), whole.manager.status().settled).1)
            .unwrap();
        let (expected, mut resumed) = (whole.sandbox.world().tables(), 0);
        for crash in 0..steps {
            let mut run = Run::new(via);
            run.drain();
            (0..crash).for_each(|_| run.step());
            run.restart(run.sandbox.parts());
            for _ in 0..300 {
                run.step();
                assert!(
                    run.sandbox.verdict().holds(),
                    "after a crash at step {crash}"
                );
            }
            let status = run.manager.status();
            assert!(status.settled && status.drains[0].in_effect, "{status:#?}");
            let world = run.sandbox.world();
            assert!(world.tables() == expected && world.file.as_ref().unwrap().1 == expected);
            resumed += world
                .journal
                .iter()
                .filter(|event| event.kind == "resume")
                .count();
        }
        assert!(resumed > 5);
    }
}

#[test]
fn each_stage_is_in_the_journal_and_in_the_file_before_it_is_in_a_switch() {
    let mut run = Run::new(Via::Direct);
    run.sandbox.world().journal.clear();
    run.drain();
    let mut stages = 0;
    for _ in 0..300 {
        let (kinds, before) = (run.kinds(), run.sandbox.world().tables());
        let file = run.sandbox.world().file.clone().unwrap().1;
        run.step();
        let after = run.sandbox.world().tables();
        if after != before {
            stages += 1;
            assert!(kinds.last().unwrap() == "writing" && after == file);
        }
    }
    assert_eq!(
        stages,
        run.kinds().iter().filter(|kind| *kind == "written").count()
    );
    assert!(stages > 1);
}

#[test]
fn a_new_plan_waits_until_the_packets_of_the_last_have_left() {
    let mut run = Run::new(Via::Direct);
    run.settings.pause = Some(Duration::from_secs(5));
    run.restart(run.sandbox.parts());
    run.pass(10);
    run.drain();
    while !run.manager.status().settled {
        run.step();
    }
    let writes = run.sandbox.world().writes;
    run.manager
        .restore(run.now, &[LEAF.to_owned()], "")
        .unwrap();
    run.pass(4);
    assert_eq!(run.sandbox.world().writes, writes);
    run.pass(2);
    assert!(run.sandbox.world().writes > writes);
}

#[test]
fn on_a_tree_no_host_waits_for_the_packets_of_the_last_repair() {
    let mut run = Run::on("fattree:levels=3,radix=6", Via::Direct);
    run.pass(10);
    for part in [
        "middle(3,0)",
        "leaf(4,0):5",
        "top(1,1)",
        "middle(0,2):4",
        "middle(2,1)",
    ] {
        run.set(part, State::Down);
        assert!(run.sandbox.verdict().lost_pairs > 0, "{part}");
        run.pass(2);
        let lost = run.sandbox.verdict().lost_pairs;
        assert_eq!(lost, 0, "{part}: {:#?}", run.sandbox.world().journal);
    }
}

#[test]
fn a_stage_waits_for_the_masters_host_and_for_a_sweep_on_an_older_file() {
    let mut run = Run::new(Via::Direct);
    let (writes, stages) = (
        run.sandbox.world().writes,
        run.manager.status().totals.stages,
    );
    run.sandbox.world().uptake.in_place = false;
    run.drain();
    run.pass(5);
    assert_eq!(run.sandbox.world().writes, writes);

    let fabric = run.sandbox.world().fabric.clone();
    let older = run.sandbox.world().tables();
    run.sandbox.world().uptake.in_place = true;
    run.sandbox.world().uptake.reading = true;
    run.pass(5);
    assert!(run.sandbox.world().writes > writes);
    let status = run.manager.status();
    assert_eq!(status.totals.stages, stages);
    let text = status.to_string();
    assert!(text.contains(", unconfirmed until the plan"), "{text}");

    run.sandbox.world().load(&fabric, &older);
    run.sandbox.world().uptake.reading = false;
    for _ in 0..300 {
        run.step();
        assert!(run.sandbox.verdict().holds());
    }
    assert!(run.manager.status().drains[0].in_effect);
}

/// Leads, and permits a number of writes.
struct Permits(AtomicUsize);

impl Authority for Permits {
    fn role(&self) -> Role {
        Role::Leader { term: 2 }
    }

    fn may_write(&self, _term: u64) -> bool {
        let take = |left: usize| left.checked_sub(1);
        self.0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
            .is_ok()
    }
}

#[test]
fn writing_stops_when_the_right_to_write_lapses() {
    let mut run = Run::new(Via::Direct);
    let permits = Arc::new(Permits(AtomicUsize::new(6)));
    let (authority, writes) = (permits.clone(), run.sandbox.world().writes);
    run.set(LEAF, State::Down);
    run.restart(Parts {
        authority,
        ..run.sandbox.parts()
    });
    run.pass(10);
    assert!((1..6).contains(&(run.sandbox.world().writes - writes)));
    assert_eq!(run.manager.status().activity, Activity::Stopped);

    permits.0.store(usize::MAX, Ordering::Relaxed);
    run.pass(30);
    assert!(run.manager.status().settled && run.sandbox.verdict().holds());
}

struct Standby;

impl Authority for Standby {
    fn role(&self) -> Role {
        let (leader, why) = (Some("other".to_owned()), "other leads".to_owned());
        Role::Standby { leader, why }
    }

    fn may_write(&self, _term: u64) -> bool {
        true
    }
}

#[test]
fn a_standby_follows_the_store_and_changes_nothing() {
    let mut run = Run::new(Via::Direct);
    run.drain();
    let authority = Arc::new(Standby);
    run.restart(Parts {
        authority,
        ..run.sandbox.parts()
    });
    run.set("leaf(3,3)", State::Down);
    let before = format!("{:?}", run.sandbox.world());
    run.pass(10);
    let status = run.manager.status();
    assert_eq!(
        (
            status.activity,
            status.drains.len(),
            status.out_of_service.len()
        ),
        (Activity::Standby, 1, 2)
    );
    let refusal = run
        .manager
        .restore(run.now, &[LEAF.to_owned()], "")
        .unwrap_err();
    assert!(refusal.to_string().contains("other is"));
    assert!(before == format!("{:?}", run.sandbox.world()));
}

#[test]
fn one_wrong_entry_is_found_within_a_round_and_put_right() {
    let mut run = Run::new(Via::Direct);
    let fabric = run.sandbox.world().fabric.clone();
    let good = run.sandbox.world().tables();
    let mut bad = good.clone();
    bad.set(SwitchId(20), Lid(70), Port(200));
    run.sandbox.world().load(&fabric, &bad);
    let writes = run.sandbox.world().writes;
    run.pass(32);
    assert!(run.sandbox.world().tables() == good);
    assert_eq!(run.sandbox.world().writes, writes + 1);
}

#[test]
fn tables_that_fail_the_proof_reach_the_file_once_they_are_checked_against_the_switches() {
    let mut run = Run::new(Via::OpenSm);
    let fabric = run.sandbox.world().fabric.clone();
    let good = run.sandbox.world().tables();
    let mut bad = good.clone();
    bad.set(SwitchId(20), Lid(70), Port(200));
    run.sandbox.world().load(&fabric, &bad);
    assert!(!run.sandbox.verdict().holds());
    run.pass(32);
    let kinds = run.kinds();
    assert!(kinds.contains(&"anchor".to_owned()) && !kinds.contains(&"stopped".to_owned()));
    assert!(run.sandbox.world().tables() == good);
}

#[test]
fn adaptive_routing_that_is_switched_on_later_stops_the_writing() {
    let mut run = Run::new(Via::Direct);
    run.sandbox.world().features.adaptive_routing = Finding::Yes;
    run.pass(40);
    let writes = run.sandbox.world().writes;
    run.set(LEAF, State::Down);
    run.pass(10);
    assert_eq!(
        (run.manager.status().activity, run.sandbox.world().writes),
        (Activity::Stopped, writes)
    );

    run.restart(run.sandbox.parts());
    run.pass(10);
    assert!(
        run.manager
            .fatal()
            .unwrap()
            .to_string()
            .contains("adaptive routing: DETECTED")
    );
    run.settings.assume_static = true;
    run.restart(run.sandbox.parts());
    run.pass(10);
    assert!(run.sandbox.verdict().holds());
}

#[test]
fn a_store_that_makes_no_sense_stops_the_manager_before_it_writes() {
    for (record, bytes, complaint) in [
        ("ledger", &b"{\"version\": 1"[..], "damaged"),
        ("ledger", b"{\"version\": 2}", "version 2"),
        ("routing", b"rubbish", "the store's tables"),
    ] {
        let mut run = Run::new(Via::Direct);
        run.sandbox
            .world()
            .records
            .insert(record.to_owned(), bytes.to_vec());
        run.set(LEAF, State::Down);
        let before = format!("{:?}", run.sandbox.world());
        run.restart(run.sandbox.parts());
        run.pass(10);
        assert!(run.manager.fatal().unwrap().to_string().contains(complaint));
        assert!(before == format!("{:?}", run.sandbox.world()));
    }
}

#[test]
fn roles_weigh_in_a_managers_routes_and_outlast_a_restart_without_them() {
    let sandbox = Sandbox::new(&fabric("fattree:levels=2,radix=8"));
    let mut roles = reweave_fabric::Roles::default();
    let storage = reweave_fabric::Role::Storage;
    roles.add(storage, "host[0-7]").unwrap();
    let mut settings = Settings::default();
    settings.write = true;
    let mut with_roles = settings.clone();
    with_roles.roles = Some(Arc::new(roles));
    let mut run = Run {
        manager: Manager::new(with_roles, sandbox.parts()),
        sandbox,
        settings,
        now: Duration::ZERO,
    };
    for _ in 0..2 {
        run.pass(10);
        let status = run.manager.status();
        assert!(status.settled && run.sandbox.verdict().holds());
        // Four hosts of a leaf send to one on each of the five other leaves that compute.
        assert_eq!((status.hosts, status.max_load), (32, Some(20)));
        run.restart(run.sandbox.parts());
    }
}
