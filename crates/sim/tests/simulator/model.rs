//! Links, buffers and the figures that a run reports.

use reweave_fabric::{Adapter, AdapterId, Fabric, FabricBuilder, Guid, Port, Rate, Switch};
use reweave_header::Kind;
use reweave_sim::{Experiment, Switching};

use crate::{assert_near, build, by_router, named, refusal, routed, run, trace};

/// Two switches with a host each, and these rates for the first host's cable and the middle one.
fn pair(first: &str, middle: &str) -> Fabric {
    let mut builder = FabricBuilder::new();
    let [left, right] = [1, 2].map(|n| builder.switch(Switch::new(Guid(n), "switch", 2)));
    let [a, b] = [3, 4].map(|n| builder.adapter(Adapter::new(Guid(n), "host")));
    builder.cable((left, Port(1)), (a, Port(1)), first.parse().unwrap());
    builder.cable((left, Port(2)), (right, Port(2)), middle.parse().unwrap());
    builder.cable((right, Port(1)), (b, Port(1)), Rate::HDR);
    builder.build().unwrap()
}

/// The flits in a cycle at which a long message gets from host 0 to host 1.
fn bandwidth(mut experiment: Experiment) -> f64 {
    experiment.traffic = trace([(0, 0, 1, 20_000)]);
    20_000.0 / run(&experiment, 0.0).cycles as f64
}

#[test]
fn a_slow_link_carries_its_share_of_the_fastest() {
    let cases = [
        ("4xHDR", "4xHDR", 1.0),
        ("4xHDR", "1xHDR", 0.25),
        ("4xEDR", "4xHDR", 0.5),
        ("4xHDR", "4xFDR", 0.2727),
    ];
    for (first, middle, share) in cases {
        let experiment = Experiment::with_tables(routed(&pair(first, middle)));
        assert_near(bandwidth(experiment), share, 0.01);
    }
}

#[test]
fn a_long_cable_adds_its_delay_and_needs_a_buffer_to_match() {
    let fabric = build("mesh:3");
    let mut experiment = Experiment::with_router(&fabric, Kind::Dor);
    experiment.model.cable_delays = vec![(named(&fabric, "(0)~(1)")[0], 200)];
    experiment.traffic = trace([(0, 0, 1, 8)]);
    assert_eq!(run(&experiment, 0.0).latency.max, Some(19 + 199));
    // Two buffers of 16 flits for each round trip of a credit.
    assert_near(bandwidth(experiment.clone()), 32.0 / 405.0, 0.02);
    experiment.model.buffer = 512;
    assert_near(bandwidth(experiment), 1.0, 0.02);
}

#[test]
fn a_seed_fixes_the_result_and_another_gives_another() {
    let mut experiment = by_router("fattree:levels=2,radix=8", Kind::UpDown);
    let first = run(&experiment, 0.3);
    assert_eq!(first, run(&experiment, 0.3));
    experiment.seed += 1;
    assert_ne!(first.latency, run(&experiment, 0.3).latency);
}

#[test]
fn the_confidence_intervals_cover_the_long_run_about_19_times_in_20() {
    let mut experiment = by_router("mesh:4x4", Kind::Dor);
    experiment.cycles = Some(400_000);
    let truth = run(&experiment, 0.3).latency.mean.unwrap();
    experiment.cycles = Some(5_000);
    let (mut latency, mut accepted) = (0, 0);
    for seed in 100..200 {
        experiment.seed = seed;
        let outcome = run(&experiment, 0.3);
        let off = (outcome.latency.mean.unwrap() - truth).abs();
        latency += u32::from(off <= outcome.latency.mean_ci.unwrap());
        accepted += u32::from((outcome.accepted - 0.3).abs() <= outcome.accepted_ci.unwrap());
    }
    assert!(
        (87..100).contains(&latency) && (87..100).contains(&accepted),
        "{latency} {accepted}"
    );
}

#[test]
fn percentiles_are_those_of_the_packets() {
    let mut experiment = by_router("mesh:8x8", Kind::Dor);
    let to = |n| match n {
        0 => 63,
        1..5 => 7,
        _ => 1,
    };
    experiment.traffic = trace((0..200).map(|n| (n * 100, 0, to(n), 8)));
    let latency = run(&experiment, 0.0).latency;
    assert_eq!(
        [latency.p50, latency.p99, latency.max],
        [19, 49, 84].map(Some)
    );
}

#[test]
fn channel_loads_are_what_dimension_order_predicts() {
    let fabric = build("mesh:4x4");
    let mut experiment = Experiment::with_router(&fabric, Kind::Dor);
    experiment.cycles = Some(100_000);
    let outcome = run(&experiment, 0.2);
    let load = |cable| match named(&fabric, cable)[0] {
        reweave_fabric::Part::Cable(channel) => outcome.channel_loads[channel.index()],
        _ => unreachable!(),
    };
    // Two hosts send half of their load over the middle of a row, one three quarters over its end.
    assert_near(load("(0,1)~(0,2)"), 0.2, 0.06);
    assert_near(load("(0,0)~(0,1)"), 0.15, 0.06);
    let carried: f64 = outcome.channel_loads.iter().sum();
    assert_near(
        carried,
        outcome.accepted * 16.0 * outcome.hops_mean.unwrap(),
        0.001,
    );
}

#[test]
fn idle_cycles_cost_nothing_and_the_series_stays_short() {
    let mut experiment = by_router("mesh:8x8", Kind::Dor);
    experiment.traffic = trace([(0, 0, 1, 8), (900_000_000_000, 0, 1, 8)]);
    let outcome = run(&experiment, 0.0);
    assert_eq!(
        (outcome.cycles, outcome.packets.delivered),
        (900_000_000_020, 2)
    );
    assert!(outcome.series.len() <= 200);
    experiment.traffic = trace([(0, 0, 1, 100_000)]);
    assert!((100..=200).contains(&run(&experiment, 0.0).series.len()));
}

#[test]
fn settings_that_make_no_sense_are_refused_by_name() {
    type Spoil = fn(&mut Experiment);
    let cases: [(Spoil, &str); 8] = [
        (|e| e.model.buffer = 0, "buffer is 0"),
        (|e| e.model.packet = 0, "packet is 0"),
        (|e| e.model.vcs = Some(0), "vcs is 0"),
        (|e| e.model.vcs = Some(1), "needs 2 virtual channels"),
        (|e| e.model.link_delay = 0, "link-delay is 0"),
        (|e| e.warmup = Some(10_000), "warmup is 10000"),
        (|e| e.hosts = Some(vec![AdapterId(1); 2]), "listed twice"),
        (
            |e| (e.model.switching, e.model.packet) = (Switching::CutThrough, 17),
            "cut-through needs",
        ),
    ];
    let torus = by_router("torus:5x5", Kind::Dor);
    for (spoil, message) in cases {
        let mut experiment = torus.clone();
        spoil(&mut experiment);
        assert!(
            refusal(&experiment).contains(message),
            "{}",
            refusal(&experiment)
        );
    }
    for load in [-0.1, 1.5, f64::NAN] {
        assert!(torus.prepare().unwrap().run(load).is_err());
    }
}
