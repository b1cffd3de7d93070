//! Against BookSim 2's results for the same router. The benchmark adds the 4,096-host tree.

use reweave_header::Kind;
use reweave_sim::Experiment;

use crate::{assert_near, build, by_router, routed, run, trace};

const TREE: &str = "fattree:levels=3,radix=8,pods=4";

fn check(mut experiment: Experiment, latencies: &[(f64, f64)], overloaded: f64) {
    experiment.cycles = Some(20_000);
    for &(load, latency) in latencies {
        let outcome = run(&experiment, load);
        assert_near(outcome.latency.mean.unwrap(), latency, 0.03);
        assert_near(outcome.accepted, load, 0.03);
        assert!(!outcome.saturated);
    }
    let outcome = run(&experiment, 1.0);
    assert_near(outcome.accepted, overloaded, 0.05);
    assert!(outcome.saturated && outcome.deadlock.is_none());
}

#[test]
fn at_zero_load_a_packet_takes_five_cycles_for_each_router_and_nine() {
    let cases = [
        ("mesh:8x8", Kind::Dor, 15),
        ("torus:8x8", Kind::Dor, 9),
        ("hypercube:6", Kind::Dor, 7),
        (TREE, Kind::UpDown, 5),
    ];
    for (spec, kind, most_routers) in cases {
        let mut experiment = by_router(spec, kind);
        let routers = (0..64).map(|to| {
            experiment.traffic = trace([(7, 0, to, 8)]);
            let outcome = run(&experiment, 0.0);
            let routers = u64::from(outcome.hops_max.unwrap()) + 1;
            assert_eq!(outcome.latency.max, Some(5 * routers + 9));
            assert_eq!(outcome.flit_hops, 8 * routers);
            routers
        });
        assert_eq!(routers.max(), Some(most_routers));
    }
}

#[test]
fn the_mesh_matches() {
    check(
        by_router("mesh:8x8", Kind::Dor),
        &[(0.1, 43.0), (0.2, 47.7)],
        0.385,
    );
}

#[test]
fn the_mesh_matches_on_reweaves_own_tables() {
    let experiment = Experiment::with_tables(routed(&build("mesh:8x8")));
    check(experiment, &[(0.1, 43.0), (0.2, 47.7)], 0.385);
}

#[test]
fn the_mesh_matches_on_one_virtual_channel() {
    let mut experiment = by_router("mesh:8x8", Kind::Dor);
    experiment.model.vcs = Some(1);
    check(experiment, &[(0.2, 55.2)], 0.279);
}

#[test]
fn the_torus_matches() {
    check(
        by_router("torus:8x8", Kind::Dor),
        &[(0.1, 36.5), (0.2, 40.7)],
        0.394,
    );
}

#[test]
fn the_cube_matches() {
    check(
        by_router("hypercube:6", Kind::Dor),
        &[(0.1, 30.4), (0.2, 32.1)],
        0.851,
    );
}

#[test]
fn the_tree_matches() {
    check(
        by_router(TREE, Kind::UpDown),
        &[(0.1, 33.0), (0.2, 35.8)],
        0.617,
    );
}
