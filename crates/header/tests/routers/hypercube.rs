use reweave_fabric::{AdapterId, Fabric, Part, State, SwitchId};
use reweave_header::{Failure, Kind, Router, Step, Trace};
use reweave_shape::{Seeded, shuffled, without};

use crate::{all_traces, build, down, has_cycle, lanes, live_hosts, switches_and_cables};

/// Each node of the path, with the header that it receives.
fn steps(fabric: &Fabric, kind: Kind, from: u32, to: u32) -> Vec<String> {
    let trace = Router::new(kind, fabric)
        .unwrap()
        .trace(AdapterId(from), AdapterId(to), 0);
    let hops = trace.hops.iter();
    hops.map(|hop| format!("{} {}", fabric.switch(hop.switch).name, hop.header))
        .collect()
}

/// Calls `visit` with every set of at most `most` parts.
fn each_set(parts: &[Part], most: usize, set: &mut Vec<Part>, visit: &mut impl FnMut(&[Part])) {
    visit(set);
    for (index, &part) in parts.iter().enumerate().filter(|_| most > 0) {
        set.push(part);
        each_set(&parts[index + 1..], most - 1, set, visit);
        set.pop();
    }
}

fn classes_used(trace: &Trace) -> u8 {
    let class = |hop: &reweave_header::Hop| match hop.step {
        Step::Forward { class, .. } => class,
        _ => 0,
    };
    trace.hops.iter().map(class).max().unwrap_or(0) + 1
}

fn extra_hops(from: AdapterId, to: AdapterId, trace: &Trace) -> usize {
    trace.hops.len() - 1 - (from.0 ^ to.0).count_ones() as usize
}

fn some(parts: &[Part], count: usize, seeded: &mut Seeded) -> Vec<Part> {
    (0..count)
        .map(|_| parts[seeded.below(parts.len())])
        .collect()
}

#[test]
fn the_published_examples_go_hop_for_hop() {
    let cube = build("hypercube:4");
    assert_eq!(
        steps(&cube, Kind::Local, 0b0010, 0b0111)[0],
        "0010 (2,[1,3],m,0000)"
    );
    assert_eq!(
        steps(&cube, Kind::Local, 0b0110, 0b1001),
        [
            "0110 (4,[1,2,3,4],m,0000)",
            "0111 (3,[2,3,4],m,0000)",
            "0101 (2,[3,4],m,0000)",
            "0001 (1,[4],m,0000)",
            "1001 (0,[],m,0000)",
        ]
    );
    let cut = down(&cube, &["0001~0101", "1001~1101", "1000~1001"]);
    assert_eq!(
        steps(&cut, Kind::Local, 0b0110, 0b1001),
        [
            "0110 (4,[1,2,3,4],m,0000)",
            "0111 (3,[2,3,4],m,0000)",
            "0101 (2,[3,4],m,0000)",
            "1101 (1,[3],m,0000)",
            "1100 (2,[3,1],m,0101)",
            "1000 (1,[1],m,0101)",
            "1010 (2,[1,2],m,0111)",
            "1011 (1,[2],m,0111)",
            "1001 (0,[],m,0111)",
        ]
    );
}

#[test]
fn every_set_of_fewer_than_n_faults_is_delivered_on_the_classes_that_were_promised() {
    for (n, sets, most_classes) in [(3, 211, 4), (4, 18_473, 5)] {
        let cube = build(&format!("hypercube:{n}"));
        let intact = Router::new(Kind::Local, &cube).unwrap();
        let (mut seen, mut worst) = (0, 0);
        each_set(
            &switches_and_cables(&cube),
            n - 1,
            &mut Vec::new(),
            &mut |faults| {
                let fabric = cube.with_state(faults, State::Down);
                let router = intact.on(&fabric);
                let mut used = 1;
                for (from, to, trace) in all_traces(&router, &fabric) {
                    assert_eq!(trace.failure, None, "{faults:?}");
                    assert!(
                        extra_hops(from, to, &trace) <= 2 * faults.len(),
                        "{faults:?}"
                    );
                    used = used.max(classes_used(&trace));
                }
                assert_eq!(router.classes(&live_hosts(&fabric)), used, "{faults:?}");
                (seen, worst) = (seen + 1, worst.max(used));
            },
        );
        assert_eq!((seen, worst), (sets, most_classes));
    }
}

#[test]
fn half_of_the_single_faults_close_a_cycle_on_one_channel_and_none_on_the_classes() {
    let cube = build("hypercube:4");
    let mut cyclic = 0;
    for part in switches_and_cables(&cube) {
        let fabric = cube.with_state(&[part], State::Down);
        let traces = all_traces(&Router::new(Kind::Local, &fabric).unwrap(), &fabric);
        cyclic += usize::from(has_cycle(&fabric, &traces, false));
        assert!(!has_cycle(&fabric, &traces, true));
    }
    assert_eq!(cyclic, 24);
}

#[test]
fn seeded_faults_fewer_than_n_are_delivered_up_to_the_16_cube() {
    let mut seeded = Seeded::new(5);
    for n in [5, 6, 8, 10, 13, 16] {
        let cube = build(&format!("hypercube:{n}"));
        let intact = Router::new(Kind::Local, &cube).unwrap();
        let mut detours = 0;
        for _ in 0..6 {
            // Faults scattered over a large cube meet no packet, so they crowd round one node.
            let center = SwitchId(seeded.below(1 << n) as u32);
            let around = |switch| cube.channels_from(switch).map(|c| cube.channel(c));
            let mut near: Vec<_> = around(center).map(|c| cube.cable(c.reverse)).collect();
            near.extend(around(center).map(|c| Part::Switch(c.to)));
            near.extend(
                around(center)
                    .flat_map(|c| around(c.to).take(2))
                    .map(|c| cube.cable(c.reverse)),
            );
            let fabric = cube.with_state(&some(&near, n - 1, &mut seeded), State::Down);
            let (router, hosts) = (intact.on(&fabric), live_hosts(&fabric));
            let hub = AdapterId(center.0);
            let neighbors = (0..n).map(|d| AdapterId(hub.0 ^ 1 << d));
            let others = (0..500).map(|_| hosts[seeded.below(hosts.len())]);
            for other in neighbors
                .chain(others)
                .filter(|&host| fabric.adapter_is_live(host))
            {
                for (from, to) in [(hub, other), (other, hub)] {
                    let trace = router.trace(from, to, 0);
                    assert_eq!(trace.failure, None);
                    assert!(extra_hops(from, to, &trace) <= 2 * (n - 1));
                    detours += extra_hops(from, to, &trace);
                }
            }
        }
        assert!(detours > 0, "the faults were in nobody's way");
    }
}

#[test]
fn under_any_number_of_faults_a_message_arrives_or_fails_with_a_reason() {
    let cube = build("hypercube:5");
    let (parts, mut seeded) = (switches_and_cables(&cube), Seeded::new(1));
    for (kind, reason) in [
        (Kind::Local, Failure::NoSpareDimension),
        (Kind::Safety, Failure::NoSafeNeighbor),
    ] {
        let mut failures = 0;
        for count in (0..60).flat_map(|count| [count / 10, count]) {
            let fabric = cube.with_state(&some(&parts, count, &mut seeded), State::Down);
            let router = Router::new(kind, &fabric).unwrap();
            let traces = all_traces(&router, &fabric);
            for (_, to, trace) in &traces {
                assert!(lanes(&fabric, *to, trace).len() <= 3 * 5);
                assert!(trace.failure.is_none_or(|failure| failure == reason));
                failures += usize::from(trace.failure.is_some());
            }
            let used = traces.iter().map(|(.., trace)| classes_used(trace)).max();
            assert_eq!(Some(router.classes(&live_hosts(&fabric))), used);
            assert!(!has_cycle(&fabric, &traces, true));
        }
        assert!(failures > 0);
    }
}

#[test]
fn safety_levels_decide_at_the_source_and_cost_at_most_two_hops() {
    let cube = build("hypercube:4");
    let intact = Router::new(Kind::Safety, &cube).unwrap();
    each_set(
        &switches_and_cables(&cube),
        3,
        &mut Vec::new(),
        &mut |faults| {
            let fabric = cube.with_state(faults, State::Down);
            let only_nodes = faults.iter().all(|part| matches!(part, Part::Switch(_)));
            if !only_nodes && faults.len() == 3 {
                return;
            }
            for (from, to, trace) in all_traces(&intact.on(&fabric), &fabric) {
                match trace.failure {
                    None => assert!(extra_hops(from, to, &trace) <= 2),
                    Some(_) => assert!(trace.hops.len() == 1 && !only_nodes, "{faults:?}"),
                }
            }
        },
    );
}

#[test]
fn a_node_beside_two_dead_ones_has_level_one() {
    let fabric = down(&build("hypercube:3"), &["001", "010"]);
    assert_eq!(
        steps(&fabric, Kind::Safety, 0b000, 0b011),
        [
            "000 to cross 011, safety level 1",
            "100 to cross 111, safety level 3",
            "101 to cross 110, safety level 3",
            "111 to cross 100, safety level 3",
            "011 to cross 000, safety level 1",
        ]
    );
}

#[test]
fn a_capture_that_lacks_parts_routes_as_if_they_were_down() {
    let cube = build("hypercube:5");
    let parts = ["00110", "00000~00001"]
        .map(|name| cube.parts_named(name).unwrap())
        .concat();
    for fabric in [without(&cube, &parts), shuffled(&cube, 9)] {
        for kind in [Kind::Local, Kind::Safety] {
            for (_, to, trace) in all_traces(&Router::new(kind, &fabric).unwrap(), &fabric) {
                assert_eq!(trace.failure, None, "{kind}");
                assert!(lanes(&fabric, to, &trace).len() <= 5 + 4);
            }
        }
    }
}
