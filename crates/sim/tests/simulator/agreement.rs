//! The simulator and the prover agree: tables with a cycle deadlock, and proved ones never do.

use reweave_fabric::{Fabric, Routing, State, SwitchId};
use reweave_prove::{Scope, verify};
use reweave_sim::{Experiment, Switching};

use crate::deadlock::assert_closed;
use crate::{build, named, routed, run, switch, tabulate};

/// The setting in which a cycle closes soonest: one lane, and worms much longer than a buffer.
pub(crate) fn harsh(routing: Routing) -> Experiment {
    let mut experiment = Experiment::with_tables(routing);
    experiment.model.vcs = Some(1);
    (experiment.model.packet, experiment.model.buffer) = (16, 4);
    experiment
}

fn assert_both_see_a_deadlock(experiment: &Experiment, routing: &Routing) {
    let verdict = verify(&routing.fabric, &routing.tables, Scope::default());
    assert!(verdict.cycle.is_some());
    let outcome = run(experiment, 1.0);
    assert_eq!(outcome.packets.dropped, 0);
    let deadlock = outcome.deadlock.expect("a deadlock");
    assert_closed(&routing.fabric, &deadlock);
    // Each wait is a turn that the prover's slow twin finds in the tables.
    let turns = reweave_oracle::check(&routing.fabric, &routing.tables).dependencies;
    for pair in deadlock.waiters.windows(2) {
        assert!(turns.contains(&(pair[0].channel, pair[1].channel)));
    }
}

#[test]
fn shortest_paths_on_a_ring_deadlock() {
    let ring = build("torus:7");
    let routing = tabulate(&ring, |at, to| {
        let ahead = (to.0 + 7 - at.0) % 7;
        Some(SwitchId((at.0 + if ahead <= 3 { 1 } else { 6 }) % 7))
    });
    assert_both_see_a_deadlock(&harsh(routing.clone()), &routing);
    let mut default = Experiment::with_tables(routing.clone());
    default.cycles = Some(200_000);
    default.traffic = "tornado".parse().unwrap();
    assert_both_see_a_deadlock(&default, &routing);
}

/// Dimension 1 first, but dimension 0 first for the pairs that would turn at the dead leaf.
fn swapped_detour(fabric: &Fabric, (dead_y, dead_x): (u32, u32)) -> Routing {
    let place = |id: SwitchId| {
        let name = &fabric.switch(id).name;
        let (y, x) = name[name.find('(').unwrap() + 1..name.len() - 1]
            .split_once(',')
            .unwrap();
        (y.parse::<u32>().ok(), x.parse::<u32>().ok())
    };
    tabulate(fabric, |at, to| {
        let (Some(to_y), Some(to_x)) = place(to) else {
            return None;
        };
        let next = match place(at) {
            (Some(y), Some(x)) if y == to_y || (to_y, x) == (dead_y, dead_x) => {
                format!("root0({y},*)")
            }
            (Some(_), Some(x)) => format!("root0(*,{x})"),
            (Some(y), None) => format!("leaf({y},{to_x})"),
            (None, x) => format!("leaf({to_y},{})", x?),
        };
        Some(switch(fabric, &next))
    })
}

#[test]
fn the_swapped_dimension_detour_deadlocks_and_reweaves_detour_does_not() {
    let bridge = build("bridge:4x3,planes=1,hosts=2");
    for dead in [(0, 0), (1, 2), (3, 1)] {
        let leaf = named(&bridge, &format!("leaf({},{})", dead.0, dead.1));
        let fabric = bridge.with_state(&leaf, State::Down);
        let swapped = swapped_detour(&fabric, dead);
        let [mut cyclic, mut proved] = [swapped.clone(), routed(&fabric)].map(harsh);
        (cyclic.cycles, proved.cycles) = (Some(300_000), Some(300_000));
        assert_both_see_a_deadlock(&cyclic, &swapped);
        let outcome = run(&proved, 1.0);
        assert_eq!((outcome.deadlock, outcome.packets.dropped), (None, 0));
    }
}

#[test]
fn proved_tables_survive_overload_on_one_lane() {
    let specs = [
        "torus:7",
        "torus:4x5",
        "hypercube:4",
        "dragonfly:a=4,h=2,hosts=1",
        "hyperx:4x4",
        "random:24,degree=4,hosts=2,seed=3",
        "fattree:levels=3,radix=4",
        "twoway:levels=3,hosts=2",
        "bridge:3x3x3,planes=2,hosts=1",
    ];
    for spec in specs {
        let intact = build(spec);
        let cut = [intact.cable(reweave_fabric::ChannelId(1))];
        for fabric in [intact.with_state(&cut, State::Down), intact] {
            let mut experiment = harsh(routed(&fabric));
            for (switching, packet) in [(Switching::Wormhole, 16), (Switching::CutThrough, 4)] {
                (experiment.model.switching, experiment.model.packet) = (switching, packet);
                let outcome = run(&experiment, 1.0);
                assert_eq!(
                    (outcome.deadlock, outcome.packets.dropped),
                    (None, 0),
                    "{spec}"
                );
                assert!(outcome.saturated);
            }
        }
    }
}
