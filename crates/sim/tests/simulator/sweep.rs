//! Finding saturation.

use reweave_header::Kind;
use reweave_sim::{Experiment, Loads, Sweep};

use crate::{assert_near, by_router};

fn sweep(experiment: &Experiment, loads: &str, backward: bool) -> Sweep {
    let (simulation, loads) = (
        experiment.prepare().unwrap(),
        loads.parse::<Loads>().unwrap(),
    );
    let mut loads = loads.as_slice().to_vec();
    if backward {
        loads.reverse();
    }
    let points = loads.iter().map(|&load| simulation.point(load).unwrap());
    simulation.find_saturation(points.collect()).unwrap()
}

#[test]
fn a_sweep_finds_the_load_that_fills_the_busiest_channel() {
    // Under the complement, the four hosts of half a row share its middle channel.
    let mut experiment = by_router("mesh:8", Kind::Dor);
    experiment.traffic = "bitcomp".parse().unwrap();
    experiment.cycles = Some(40_000);
    let found = sweep(&experiment, "0.1:1:0.3", false);
    assert_near(found.saturation.unwrap(), 0.25, 0.06);
    assert!(!found.deadlock && found.points.is_sorted_by_key(|point| point.offered));
    assert_eq!(found, sweep(&experiment, "0.1:1:0.3", true));

    assert_near(
        sweep(&experiment, "0.9:1:0.1", false).saturation.unwrap(),
        0.25,
        0.06,
    );
    assert_eq!(sweep(&experiment, "0.05:0.1:0.05", false).saturation, None);
}

#[test]
fn loads_are_what_was_typed() {
    assert_eq!(
        "0.1:0.3:0.1".parse::<Loads>().unwrap().as_slice(),
        [0.1, 0.2, 0.3]
    );
    for bad in [
        "",
        "0.1",
        "0:1:0.1",
        "0.5:0.1:0.1",
        "0.1:2:0.1",
        "0.1:1:0",
        "0.1:1:0.00001",
        "a:b:c",
    ] {
        assert!(bad.parse::<Loads>().is_err(), "{bad}");
    }
}
