//! Deadlock is found, shown, and never confused with congestion.

use reweave_fabric::{AdapterId, Fabric, State};
use reweave_header::Kind;
use reweave_sim::{Deadlock, Experiment, Switching};

use crate::{build, by_router, named, refusal, run, trace};

/// Checks that the buffers form a closed walk.
pub(crate) fn assert_closed(fabric: &Fabric, deadlock: &Deadlock) {
    let waiters = &deadlock.waiters;
    assert!(waiters.len() >= 2);
    for (waiter, next) in waiters.iter().zip(waiters.iter().cycle().skip(1)) {
        assert_eq!(
            fabric.channel(waiter.channel).to,
            fabric.channel(next.channel).from
        );
    }
}

fn without_dateline(spec: &str) -> Experiment {
    let mut experiment = by_router(spec, Kind::Dor);
    experiment.model.vcs = Some(1);
    experiment.model.allow_deadlock = true;
    experiment
}

#[test]
fn a_ring_without_its_dateline_deadlocks_all_the_way_round() {
    for (switching, vcs) in [
        (Switching::Wormhole, 1),
        (Switching::CutThrough, 1),
        (Switching::Wormhole, 2),
    ] {
        let mut experiment = without_dateline("torus:8");
        experiment.traffic = "tornado".parse().unwrap();
        experiment.model.switching = switching;
        experiment.model.vcs = Some(vcs);
        let outcome = run(&experiment, 1.0);
        let deadlock = outcome.deadlock.unwrap();
        assert_closed(&build("torus:8"), &deadlock);
        assert!(deadlock.waiters.len().is_multiple_of(8) && !outcome.saturated);
    }
}

#[test]
fn a_deadlock_in_one_ring_is_found_while_another_still_flows() {
    let mut experiment = without_dateline("torus:8x8");
    let jam = (0..8).map(|from| (0, from, (from + 3) % 8, 10_000));
    experiment.traffic = trace(jam.chain([(0, 32, 33, 10_000_000)]));
    let outcome = run(&experiment, 0.0);
    assert!(
        outcome
            .deadlock
            .unwrap()
            .waiters
            .iter()
            .all(|w| w.from < AdapterId(8))
    );
    assert!(outcome.cycles < 1_000_000 && outcome.series.last().unwrap().accepted > 0.0);
}

#[test]
fn the_worst_congestion_is_no_deadlock() {
    let mut experiment = by_router("mesh:6x6", Kind::Dor);
    experiment.traffic = "hotspot:1".parse().unwrap();
    (experiment.model.packet, experiment.model.buffer) = (500, 1);
    experiment.model.link_delay = 20;
    let outcome = run(&experiment, 1.0);
    assert!(outcome.saturated && outcome.deadlock.is_none());
}

#[test]
fn local_routing_gets_the_channels_that_its_faults_need_and_deadlocks_on_fewer() {
    let cube = build("hypercube:4");
    let fabric = cube.with_state(&named(&cube, "0000~0100"), State::Down);
    let mut experiment = Experiment::with_router(&fabric, Kind::Local);
    (experiment.model.packet, experiment.model.buffer) = (16, 2);
    experiment.cycles = Some(100_000);
    let outcome = run(&experiment, 1.0);
    assert_eq!(
        (outcome.vcs, outcome.packets.dropped, outcome.deadlock),
        (3, 0, None)
    );

    experiment.model.vcs = Some(1);
    assert!(refusal(&experiment).contains("needs 3 virtual channels"));
    experiment.model.allow_deadlock = true;
    assert_closed(&fabric, &run(&experiment, 1.0).deadlock.unwrap());
}
