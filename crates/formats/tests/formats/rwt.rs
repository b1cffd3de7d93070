//! The compact format.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use reweave_fabric::{Fabric, Lid, Part, Routing, State, Tables};
use reweave_formats::rwt;
use reweave_formats::tables::FindingKind;
use reweave_prove::{Scope, verify};
use reweave_shape::{Spec, without};

use crate::support::*;

fn encode(routing: &Routing) -> Vec<u8> {
    rwt::encode(
        &waived(&routing.fabric, &routing.tables),
        routing.baseline.as_ref(),
    )
}

fn parts(fabric: &Fabric, name: &str) -> Vec<Part> {
    fabric.parts_named(name).unwrap()
}

/// The lab with a drained cable, a host that is down, coordinates and a baseline.
fn sample() -> Routing {
    let lab = fabric(LAB).with_coordinates(|s| Some(format!("({s})")));
    let lab = lab.with_state(&parts(&lab, "north:7"), State::Drained);
    let moved = edit(IBROUTE, " 007 :", " 008 :");
    Routing {
        tables: lay(moved, &lab).routing.tables,
        fabric: lab.with_state(&parts(&lab, "node2"), State::Down),
        baseline: Some(lab_tables()),
    }
}

pub(crate) const VERSION_1: &[u8] = include_bytes!("../data/lab-v1.rwt");

#[test]
fn a_file_of_version_1_still_opens() {
    assert_eq!(rwt::decode("sample", VERSION_1).unwrap(), sample());
}

#[test]
fn any_routing_comes_back_whole_and_a_near_baseline_costs_little() {
    let fabric = "fattree:levels=3,radix=12"
        .parse::<Spec>()
        .unwrap()
        .build()
        .unwrap();
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut tables = Tables::empty(&fabric);
    for (lid, _) in fabric.lids() {
        random.fill(tables.column_mut(lid));
    }
    let mut near = tables.clone();
    near.column_mut(Lid(1))[0] ^= 1;
    near.column_mut(fabric.top_lid())[7] ^= 9;
    let sizes = [None, Some(near), Some(Tables::empty(&fabric))].map(|baseline| {
        let routing = Routing {
            fabric: fabric.clone(),
            tables: tables.clone(),
            baseline,
        };
        let bytes = encode(&routing);
        assert_eq!(rwt::decode("tree", &bytes).unwrap(), routing);
        bytes.len()
    });
    assert!(sizes[1] - sizes[0] < 100, "{sizes:?}");
}

#[test]
fn every_flipped_bit_and_every_cut_is_noticed() {
    let bytes = encode(&sample());
    for at in 0..bytes.len() {
        assert!(rwt::decode("cut", &bytes[..at]).is_err());
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(rwt::decode("flipped", &flipped).is_err());
    }
}

#[test]
fn a_later_version_asks_for_a_newer_program() {
    let mut bytes = VERSION_1.to_vec();
    bytes[8] = 2;
    let error = rwt::decode("next", &bytes).unwrap_err();
    assert!(error.message().contains("version 2") && error.message().contains("newer"));
}

#[test]
fn stored_states_and_coordinates_apply_beside_those_of_the_fabric() {
    let lab = fabric(LAB);
    let now = lab.with_state(&parts(&lab, "gateway"), State::Down);
    let laid = lay(gzip(VERSION_1), &now);
    assert_eq!(
        laid.stored,
        sample().fabric.out_of_service().collect::<Vec<_>>()
    );
    assert_eq!(
        laid.routing.fabric,
        sample()
            .fabric
            .with_state(&parts(&lab, "gateway"), State::Down)
    );
    assert!(laid.native && laid.absent.is_empty() && laid.added.is_empty());
}

#[test]
fn parts_that_the_capture_lacks_are_down_and_new_ones_have_no_routes() {
    let lab = fabric(LAB);
    let smaller = without(&lab, &parts(&lab, "gateway"));
    let laid = lay(VERSION_1, &smaller);
    assert_eq!(laid.absent, parts(&lab, "gateway"));
    assert_eq!(laid.routing.fabric.state(laid.absent[0]), State::Down);
    assert_eq!(laid.routing.baseline, Some(lab_tables()));

    let tables = lay(IBROUTE, &smaller).routing.tables;
    let laid = lay(rwt::encode(&waived(&smaller, &tables), None), &lab);
    assert_eq!(laid.added, parts(&lab, "gateway"));
    assert_eq!(laid.routing.tables.column(Lid(14)), [255, 255]);
}

#[test]
fn stored_entries_follow_a_port_to_its_new_lid() {
    let laid = lay(VERSION_1, &fabric(edit(LAB, "lid 11", "lid 30")));
    assert_eq!(
        (laid.findings[0].kind, laid.findings[0].count),
        (FindingKind::MovedLid, 1)
    );
    assert!(verify(&laid.routing.fabric, &laid.routing.tables, Scope::Adapters).holds());

    let stranger = fabric(edit(LAB, "a00000000", "b00000000"));
    assert!(
        try_lay(VERSION_1, &stranger)
            .unwrap_err()
            .message()
            .contains("another fabric")
    );
}
