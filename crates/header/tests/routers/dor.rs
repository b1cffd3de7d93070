use reweave_fabric::AdapterId;
use reweave_header::{Failure, Kind, Router};
use reweave_shape::{shuffled, without};

use crate::{all_traces, build, distance, down, has_cycle, lanes};

#[test]
fn paths_are_shortest_and_free_of_cycles_however_the_capture_is_numbered() {
    for spec in [
        "mesh:5x4",
        "mesh:3x3x3,hosts=2",
        "torus:6x5",
        "torus:8x3",
        "torus:4x4",
        "hypercube:5",
    ] {
        for fabric in [build(spec), shuffled(&build(spec), 3)] {
            let traces = all_traces(&Router::new(Kind::Dor, &fabric).unwrap(), &fabric);
            for (from, to, trace) in &traces {
                assert_eq!(trace.failure, None);
                let hops = lanes(&fabric, *to, trace).len();
                assert_eq!(Some(hops), distance(&fabric, *from, *to), "{spec}");
            }
            assert!(!has_cycle(&fabric, &traces, true), "{spec}");
        }
    }
}

#[test]
fn a_torus_needs_its_dateline() {
    let torus = build("torus:6x5");
    let router = Router::new(Kind::Dor, &torus).unwrap();
    assert_eq!(router.classes(&[]), 2);
    assert!(has_cycle(&torus, &all_traces(&router, &torus), false));
}

#[test]
fn a_fault_on_the_one_path_loses_the_packet_there() {
    let mesh = build("mesh:6x6");
    let cable = "(0,1)~(0,2)";
    let absent = without(&mesh, &mesh.parts_named(cable).unwrap());
    for (fabric, why) in [
        (down(&mesh, &[cable]), Failure::PortDown),
        (absent, Failure::NoCable),
    ] {
        let trace = Router::new(Kind::Dor, &fabric)
            .unwrap()
            .trace(AdapterId(0), AdapterId(3), 0);
        assert_eq!(trace.failure, Some(why));
        assert_eq!(
            fabric.switch(trace.hops[trace.hops.len() - 1].switch).name,
            "(0,1)"
        );
    }
}

#[test]
fn a_router_on_the_wrong_shape_says_what_it_needs() {
    let error = Router::new(Kind::Local, &build("mesh:5x4")).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the router local needs a hypercube, but the fabric's shape is: 5x4 mesh"
    );
    for &kind in Kind::ALL {
        assert!(
            Router::new(kind, &build("dragonfly:a=4,h=2,hosts=2")).is_err(),
            "{kind}"
        );
    }
}
