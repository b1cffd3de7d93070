//! Replication in the switches, beside the two methods in software.

use reweave_fabric::{AdapterId, Fabric, State};
use reweave_header::Kind;
use reweave_shape::Seeded;
use reweave_sim::{Change, Experiment, Method, Multicast, Multicasts, Reason, Switching, When};

use crate::{build, named, refusal, routed, run};

const METHODS: [Method; 3] = [Method::Switches, Method::Tree, Method::Unicasts];

fn cast(
    fabric: &Fabric,
    from: u32,
    to: impl IntoIterator<Item = u32>,
    method: Method,
) -> Experiment {
    let mut multicast = Multicast::new(
        vec![AdapterId(from)],
        to.into_iter().map(AdapterId).collect(),
    );
    multicast.method = method;
    let mut experiment = Experiment::with_router(fabric, Kind::UpDown);
    experiment.multicast = Some(multicast);
    experiment
}

/// Runs, and checks that each member got each multicast once and nobody else any.
#[track_caller]
fn exactly_once(experiment: &Experiment, load: f64) -> Multicasts {
    let outcome = run(experiment, load);
    let multicasts = outcome.multicast.unwrap();
    assert_eq!((outcome.deadlock, outcome.packets.dropped), (None, 0));
    assert_eq!(
        (multicasts.completed, multicasts.missed, multicasts.stray),
        (multicasts.sent, 0, 0)
    );
    assert!(multicasts.sent > 0);
    multicasts
}

#[test]
fn at_no_load_each_method_takes_the_time_and_the_links_that_it_must() {
    let tree = build("twoway:levels=3,hosts=2");
    let [switches, binomial, unicasts] =
        METHODS.map(|m| exactly_once(&cast(&tree, 0, 0..16, m), 0.0));
    // As fast as one packet over the top, through 7 switches. It crosses the source's link, 3
    // links up, 14 down and the links of 15 members.
    assert_eq!(
        (switches.latency_mean, switches.link_flits),
        (Some(5.0 * 7.0 + 9.0), 8.0 * 33.0)
    );
    // Four packets one after another, through 7, 5, 3 and 1 switches.
    assert_eq!(binomial.latency_mean, Some(5.0 * 16.0 + 4.0 * 9.0));
    assert_eq!(
        binomial.link_flits,
        8.0 * (8.0 + 2.0 * 6.0 + 4.0 * 4.0 + 8.0 * 2.0)
    );
    assert_eq!(
        unicasts.link_flits,
        8.0 * (2.0 + 2.0 * 4.0 + 4.0 * 6.0 + 8.0 * 8.0)
    );
    assert!(unicasts.latency_mean.unwrap() >= 14.0 * 8.0 + 44.0);
    assert_eq!(
        [switches, binomial, unicasts].map(|m| m.source_packets),
        [1, 4, 15]
    );

    let mut slow = cast(&tree, 0, 0..16, Method::Tree);
    slow.multicast.as_mut().unwrap().overhead = 100;
    assert_eq!(exactly_once(&slow, 0.0).latency_mean, Some(116.0 + 300.0));
}

#[test]
fn a_long_header_costs_flits_and_splits_the_group_when_it_overfills_a_buffer() {
    let tree = build("twoway:levels=6,hosts=4");
    let scattered = Seeded::new(1).permutation(256).into_iter().take(100);
    let mut experiment = cast(
        &tree,
        0,
        scattered.map(|host| host as u32),
        Method::Switches,
    );
    experiment.model.flit_bits = 1_024;
    let wide = exactly_once(&experiment, 0.0);
    experiment.model.flit_bits = 32;
    let narrow = exactly_once(&experiment, 0.0);
    experiment.model.buffer = 9;
    let split = exactly_once(&experiment, 0.0);
    assert_eq!((wide.source_packets, narrow.source_packets), (1, 1));
    assert!(wide.header_bits > 200 && split.source_packets > 3);
    assert!(wide.link_flits < narrow.link_flits && narrow.link_flits < split.link_flits);
    assert!(wide.latency_mean < narrow.latency_mean);
    experiment.model.buffer = 7;
    assert!(refusal(&experiment).contains("a buffer that holds a packet"));
}

#[test]
fn replication_never_deadlocks_even_among_rival_senders_in_an_overloaded_network() {
    let fabrics = [
        "twoway:levels=4,hosts=2",
        "fattree:levels=3,radix=4",
        "fattree:levels=2,radix=8",
    ]
    .map(build);
    for seed in 0..90 {
        let (fabric, mut seeded) = (&fabrics[seed % 3], Seeded::new(seed as u64));
        let hosts = seeded.permutation(fabric.adapters().len());
        let group = hosts[1..2 + seeded.below(hosts.len() - 1)]
            .iter()
            .map(|&host| host as u32);
        let method = if seed < 75 {
            Method::Switches
        } else {
            METHODS[1 + seed % 2]
        };
        let mut experiment = cast(fabric, hosts[0] as u32, group, method);
        experiment.cycles = Some(1_000);
        let multicast = experiment.multicast.as_mut().unwrap();
        multicast.every = Some(5 + seeded.below(100) as u64);
        let rivals = hosts[2..].iter().rev().take(seeded.below(12));
        multicast
            .from
            .extend(rivals.map(|&host| AdapterId(host as u32)));
        let model = &mut experiment.model;
        model.vcs = Some(1 + seeded.below(2) as u8);
        model.packet = 1 + seeded.below(12) as u32;
        model.buffer = model.packet + seeded.below(4) as u32;
        model.flit_bits = 32;
        model.link_delay = 1 + seeded.below(3) as u16;
        model.switching = [Switching::Wormhole, Switching::CutThrough][seeded.below(2)];
        exactly_once(&experiment, [0.1, 1.0][seed % 2]);
    }
}

#[test]
fn dead_roots_cost_no_member_its_copy() {
    let tree = build("twoway:levels=3,hosts=2");
    let dead =
        ["root0(3,0)", "root1(2,0)", "root0(2,1)", "root1(1,3)"].map(|root| named(&tree, root));
    let fabric = tree.with_state(&dead.concat(), State::Down);
    for method in METHODS {
        exactly_once(&cast(&fabric, 5, 0..16, method), 0.1);
        // The same faults, found out by each switch for itself between two multicasts.
        let mut experiment = Experiment::with_router(&tree, Kind::Turnaround);
        experiment.multicast = cast(&tree, 5, 0..16, method).multicast;
        experiment
            .events
            .push((When::At(2_900), Change::Fail(dead.concat())));
        exactly_once(&experiment, 0.0);
    }
}

#[test]
fn a_dead_member_costs_the_binomial_tree_its_subtree_and_the_others_only_itself() {
    let tree = build("twoway:levels=3,hosts=2");
    let fabric = tree.with_state(&named(&tree, "host8"), State::Down);
    let missed = METHODS.map(|method| {
        let outcome = run(&cast(&fabric, 0, 0..16, method), 0.0);
        assert!(matches!(
            outcome.drops[0].reason,
            Reason::NoBranch | Reason::HostDown
        ));
        let multicasts = outcome.multicast.unwrap();
        multicasts.missed / multicasts.sent
    });
    assert_eq!(missed, [1, 8, 1]);
}

#[test]
fn a_fault_at_any_moment_of_a_multicast_leaves_no_stray_copy_and_no_stuck_flit() {
    let tree = build("twoway:levels=2,hosts=2");
    let (routing, mut hit) = (routed(&tree), 0);
    for (part, cycle) in tree
        .parts()
        .flat_map(|part| (0..45).step_by(2).map(move |c| (part, c)))
    {
        let mut experiment = Experiment::with_tables(routing.clone());
        experiment.multicast = cast(&tree, 0, [1, 2, 5, 6, 7], Method::Switches).multicast;
        (experiment.cycles, experiment.warmup) = (Some(60), Some(0));
        experiment
            .events
            .push((When::At(cycle), Change::Fail(vec![part])));
        let outcome = run(&experiment, 0.0);
        let multicasts = outcome.multicast.unwrap();
        assert_eq!((outcome.deadlock, multicasts.stray), (None, 0));
        let lost = outcome.packets.dropped + outcome.packets.unsent;
        assert_eq!(multicasts.missed > 0, lost > 0, "{part:?} at {cycle}");
        hit += u64::from(lost > 0);
    }
    assert!(hit > 100);
}
