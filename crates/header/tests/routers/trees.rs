use reweave_fabric::{AdapterId, Fabric, Part, State};
use reweave_header::{Failure, Kind, Router};
use reweave_shape::{Seeded, TwoWay, shuffled};

use crate::{all_traces, build, distance, down, has_cycle, lanes};

fn pairs_of_roots(fabric: &Fabric) -> Vec<[Part; 2]> {
    let tree = TwoWay::of(fabric).unwrap();
    let subtrees =
        (1..=tree.levels()).flat_map(|l| (0..1 << (tree.levels() - l)).map(move |s| (l, s)));
    subtrees
        .map(|(l, s)| [0, 1].map(|root| Part::Switch(tree.roots(l, s)[root])))
        .collect()
}

fn assert_all_delivered_by_shortest_paths(kind: Kind, fabric: &Fabric) {
    let traces = all_traces(&Router::new(kind, fabric).unwrap(), fabric);
    for (from, to, trace) in &traces {
        assert_eq!(trace.failure, None);
        assert_eq!(
            Some(lanes(fabric, *to, trace).len()),
            distance(fabric, *from, *to)
        );
    }
    assert!(!has_cycle(fabric, &traces, false));
}

#[test]
fn turnaround_delivers_under_every_set_of_switch_faults_that_leaves_each_subtree_a_root() {
    let tree = build("twoway:levels=3,hosts=2");
    let (pairs, intact) = (
        pairs_of_roots(&tree),
        Router::new(Kind::Turnaround, &tree).unwrap(),
    );
    assert_eq!(pairs.len(), 7);
    for choice in 0..3usize.pow(7) {
        let dead = (0..)
            .zip(&pairs)
            .filter_map(|(n, pair)| pair.get(choice / 3usize.pow(n) % 3));
        let fabric = tree.with_state(&dead.copied().collect::<Vec<_>>(), State::Down);
        for (from, to, trace) in all_traces(&intact.on(&fabric), &fabric) {
            assert_eq!(trace.failure, None);
            let levels = (u32::BITS - ((from.0 / 2) ^ (to.0 / 2)).leading_zeros()) as usize;
            assert_eq!(lanes(&fabric, to, &trace).len(), 2 * levels);
        }
    }
}

#[test]
fn turnaround_needs_neither_names_nor_a_power_of_two_of_hosts() {
    let mut seeded = Seeded::new(2);
    for spec in [
        "twoway:levels=1,hosts=1",
        "twoway:levels=4,hosts=3",
        "twoway:levels=6,hosts=1",
    ] {
        let tree = shuffled(&build(spec), 4);
        let dead: Vec<_> = pairs_of_roots(&tree)
            .iter()
            .map(|pair| pair[seeded.below(2)])
            .collect();
        assert_all_delivered_by_shortest_paths(Kind::Turnaround, &tree);
        assert_all_delivered_by_shortest_paths(
            Kind::Turnaround,
            &tree.with_state(&dead, State::Down),
        );
    }
}

#[test]
fn a_header_is_the_same_in_a_tree_of_any_size() {
    let headers = |spec| {
        let router = Router::new(Kind::Turnaround, &build(spec)).unwrap();
        let hops = router.trace(AdapterId(1), AdapterId(14), 0).hops;
        hops.iter()
            .map(|hop| hop.header.to_string())
            .collect::<Vec<_>>()
    };
    let small = headers("twoway:levels=2,hosts=4");
    assert_eq!(small[0], "distance 2, to 0b1110, level 0");
    assert_eq!(small[2], "distance 0, to 0b1110, level 2");
    assert_eq!(small, headers("twoway:levels=7,hosts=4"));
}

#[test]
fn below_a_cut_cable_a_packet_is_dropped_at_the_root_that_it_chose() {
    let fabric = down(&build("twoway:levels=2,hosts=1"), &["leaf(3)~root0(1,1)"]);
    let router = Router::new(Kind::Turnaround, &fabric).unwrap();
    let mut dropped = 0;
    for coins in 0..16 {
        let trace = router.trace(AdapterId(0), AdapterId(3), coins << 60);
        if trace.failure.is_some() {
            assert_eq!(trace.failure, Some(Failure::NoWayDown));
            assert_eq!(fabric.switch(trace.hops[3].switch).name, "root0(1,1)");
            dropped += 1;
        }
        assert_eq!(
            router
                .trace(AdapterId(3), AdapterId(0), coins << 60)
                .failure,
            None
        );
    }
    assert_eq!(dropped, 8);
}

#[test]
fn updown_takes_shortest_paths_round_what_was_down_at_the_start() {
    let tree = build("fattree:levels=3,radix=6");
    let damaged = down(&tree, &["leaf(0,0)~middle(0,1)", "middle(2,0)", "top(2,1)"]);
    for fabric in [
        shuffled(&tree, 1),
        damaged,
        build("twoway:levels=3,hosts=2"),
    ] {
        assert_all_delivered_by_shortest_paths(Kind::UpDown, &fabric);
    }
}

#[test]
fn updown_spreads_one_pair_evenly_over_the_top() {
    let tree = build("fattree:levels=3,radix=6");
    let (router, mut seeded) = (Router::new(Kind::UpDown, &tree).unwrap(), Seeded::new(1));
    let mut tops = std::collections::BTreeMap::new();
    for _ in 0..9_000 {
        let trace = router.trace(AdapterId(0), AdapterId(50), seeded.below(usize::MAX) as u64);
        *tops.entry(trace.hops[2].switch).or_insert(0) += 1;
    }
    assert_eq!(tops.len(), 9);
    assert!(
        tops.values().all(|count| (880..1_120).contains(count)),
        "{tops:?}"
    );
}

#[test]
fn of_a_later_fault_only_its_own_switches_know() {
    let tree = build("fattree:levels=2,radix=8");
    let cut = tree.with_state(&[tree.cable(reweave_fabric::ChannelId(0))], State::Down);
    let traces = all_traces(&Router::new(Kind::UpDown, &tree).unwrap().on(&cut), &cut);
    let failures: Vec<_> = traces
        .iter()
        .filter_map(|(.., trace)| trace.failure)
        .collect();
    assert!(!failures.is_empty() && failures.iter().all(|&f| f == Failure::NoWayDown));
}
