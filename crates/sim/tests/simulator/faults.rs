//! Parts that fail and return while packets fly.

use reweave_fabric::{Fabric, Lid, Part, Port};
use reweave_header::Kind;
use reweave_shape::Seeded;
use reweave_sim::{Change, Experiment, Outcome, Reason, Switching, When};

use crate::{build, by_router, named, refusal, routed, run, switch, trace};

/// Each place of loss as (switch, reason, packets).
fn losses(fabric: &Fabric, outcome: &Outcome) -> Vec<(String, Reason, u64)> {
    let drops = outcome.drops.iter();
    drops
        .map(|d| (fabric.switch(d.switch).name.clone(), d.reason, d.packets))
        .collect()
}

#[test]
fn a_packet_is_lost_before_on_or_not_at_all_after_a_cable_that_fails() {
    let line = build("mesh:4");
    let fate = |cycle| {
        let mut experiment = Experiment::with_router(&line, Kind::Dor);
        experiment.traffic = trace([(0, 0, 3, 8)]);
        experiment
            .events
            .push((When::At(cycle), Change::Fail(named(&line, "(1)~(2)"))));
        losses(&line, &run(&experiment, 0.0)).pop()
    };
    // The head is given the cable in cycle 8, and the tail is over it in cycle 19.
    assert_eq!(fate(8), Some(("(1)".to_owned(), Reason::PortDown, 1)));
    assert_eq!(fate(9), Some(("(1)".to_owned(), Reason::Cut, 1)));
    assert_eq!(fate(19), Some(("(1)".to_owned(), Reason::Cut, 1)));
    assert_eq!(fate(20), None);
}

#[test]
fn losses_start_with_a_fault_and_end_with_its_return() {
    let mesh = build("mesh:4x4");
    let mut experiment = Experiment::with_router(&mesh, Kind::Dor);
    let parts = named(&mesh, "(1,1)");
    experiment.events = vec![
        (When::At(3_000), Change::Fail(parts.clone())),
        (When::After(3_000), Change::Return(parts)),
    ];
    experiment.interval = Some(100);
    let outcome = run(&experiment, 0.3);
    for sample in &outcome.series {
        let expected = (3_000..6_000).contains(&sample.cycle);
        assert!(
            sample.cycle == 6_000 || (sample.dropped > 0) == expected,
            "{sample:?}"
        );
    }
    assert!(outcome.packets.unsent > 0);
    for (place, reason, _) in losses(&mesh, &outcome) {
        assert!(["(1,1)", "(0,1)", "(2,1)", "(1,0)", "(1,2)"].contains(&&*place));
        assert!(matches!(reason, Reason::Cut | Reason::PortDown));
    }
}

#[test]
fn routers_that_see_a_fault_lose_only_what_was_in_it() {
    let cases = [
        ("hypercube:5", Kind::Local, "00000~00100"),
        ("hypercube:5", Kind::Safety, "00000~00100"),
        ("twoway:levels=3,hosts=2", Kind::Turnaround, "root0(2,1)"),
    ];
    for (spec, kind, part) in cases {
        let mut experiment = by_router(spec, kind);
        experiment
            .events
            .push((When::At(3_000), Change::Fail(named(&build(spec), part))));
        let outcome = run(&experiment, 0.1);
        assert!(
            outcome
                .series
                .iter()
                .all(|s| s.dropped == 0 || s.cycle == 3_000),
            "{kind}"
        );
        assert!(outcome.deadlock.is_none() && outcome.accepted > 0.09);
    }
}

#[test]
fn every_flit_is_accounted_for_whatever_fails_whenever() {
    let cases = [
        ("torus:5x3", Kind::Dor),
        ("hypercube:4", Kind::Local),
        ("hypercube:4", Kind::Safety),
        ("fattree:levels=3,radix=4", Kind::UpDown),
        ("twoway:levels=3,hosts=2", Kind::Turnaround),
    ];
    let mut dropped = 0;
    for seed in 0..150 {
        let ((spec, kind), mut seeded) = (cases[seed % 5], Seeded::new(seed as u64));
        let fabric = build(spec);
        let mut experiment = Experiment::with_router(&fabric, kind);
        experiment.cycles = Some(1_500);
        experiment.model.packet = 1 + seeded.below(20) as u32;
        experiment.model.buffer = 1 + seeded.below(24) as u32;
        experiment.model.link_delay = 1 + seeded.below(6) as u16;
        if experiment.model.buffer >= experiment.model.packet && seed % 2 == 0 {
            experiment.model.switching = Switching::CutThrough;
        }
        let (parts, mut down): (Vec<Part>, Vec<Part>) = (fabric.parts().collect(), Vec::new());
        for _ in 0..20 {
            let part = parts[seeded.below(parts.len())];
            let change = match seeded.below(2) == 0 && !down.is_empty() {
                true => Change::Return(vec![down.remove(0)]),
                false if down.contains(&part) => continue,
                false => {
                    down.push(part);
                    Change::Fail(vec![part])
                }
            };
            experiment
                .events
                .push((When::After(seeded.below(70) as u64), change));
        }
        let outcome = run(&experiment, [0.2, 1.0][seeded.below(2)]);
        assert_eq!(
            (&outcome.deadlock, outcome.unfinished_events),
            (&None, 0),
            "seed {seed}"
        );
        dropped += outcome.packets.dropped;
    }
    assert!(dropped > 10_000);
}

#[test]
fn bad_tables_lose_packets_where_they_are_bad() {
    let line = build("mesh:4");
    let at = switch(&line, "(1)");
    let toward = |lid| routed(&line).tables.get(at, Lid(lid));
    let cases = [
        (Port::NONE, Reason::NoRoute),
        (Port(200), Reason::NoCable),
        (Port::SELF, Reason::WrongHost),
        (toward(2), Reason::WrongHost),
        (toward(1), Reason::Loop),
    ];
    for (port, reason) in cases {
        let mut routing = routed(&line);
        routing.tables.set(at, Lid(4), port);
        let mut experiment = Experiment::with_tables(routing);
        experiment.traffic = trace([(0, 1, 3, 8)]);
        experiment.model.vcs = Some(1);
        assert_eq!(
            losses(&line, &run(&experiment, 0.0)),
            [("(1)".to_owned(), reason, 1)]
        );
    }
}

#[test]
fn a_stage_waits_for_its_switches_and_then_for_the_packets_from_before() {
    let line = build("mesh:4");
    let routing = routed(&line);
    let mut other = routing.tables.clone();
    other.set(switch(&line, "(3)"), Lid(1), Port::NONE);
    let stages = Change::Stages(vec![other, routing.tables.clone()]);
    let mut experiment = Experiment::with_tables(routing);
    experiment.events.push((When::At(10), stages));
    (experiment.cycles, experiment.stage_delay) = (Some(1_000), 0);
    let cycles = |experiment: &Experiment| {
        let events = run(experiment, 0.0).events;
        events
            .iter()
            .map(|milestone| milestone.cycle)
            .collect::<Vec<_>>()
    };
    // The first packet arrives in cycle 29 and the second, which is later than stage 1, in 44.
    experiment.traffic = trace([(0, 0, 3, 8), (15, 0, 3, 8), (40, 0, 3, 8)]);
    assert_eq!(cycles(&experiment), [10, 30, 45]);

    experiment.stage_delay = 300;
    let ends = (0..20).map(|seed| {
        experiment.seed = seed;
        cycles(&experiment)[2]
    });
    let ends: std::collections::BTreeSet<_> = ends.collect();
    assert!(ends.len() > 15 && ends.iter().all(|&end| end <= 10 + 2 * 300 + 70));
}

#[test]
fn events_that_cannot_happen_are_refused() {
    let cube = build("hypercube:3");
    let part = || named(&cube, "000");
    let refused = |events: Vec<(When, Change)>| {
        let mut experiment = Experiment::with_router(&cube, Kind::Local);
        experiment.events = events;
        refusal(&experiment)
    };
    let (fail, back) = (Change::Fail(part()), Change::Return(part()));
    assert!(refused(vec![(When::At(5), back.clone())]).contains("not down"));
    assert!(refused(vec![(When::At(5), Change::Repair)]).contains("no tables"));
    assert!(
        refused(vec![(When::At(5), fail), (When::At(4), back)]).contains("event 2 (return 000")
    );
}
