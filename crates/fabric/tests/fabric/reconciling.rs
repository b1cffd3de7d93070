use reweave_fabric::{Endpoint, Fabric, Guid, Lid, Part, Port, State, SwitchId, Tables};

use crate::{Cable, TRIANGLE, builder, fabric};

fn parts(fabric: &Fabric, names: &[&str]) -> Vec<Part> {
    names
        .iter()
        .flat_map(|name| fabric.parts_named(name).unwrap())
        .collect()
}

fn without(guid: u64) -> Vec<Cable> {
    TRIANGLE
        .into_iter()
        .filter(|(a, b)| a.0 != guid && b.0 != guid)
        .collect()
}

#[test]
fn what_a_capture_lacks_is_put_back_and_listed() {
    let known = fabric(&TRIANGLE);
    let merged = known.reconcile(&fabric(&without(3)[1..4])).unwrap();
    assert_eq!(merged.absent, parts(&known, &["sw3", "sw1:1"]));
    assert_eq!(
        (merged.added.len(), merged.replaced.len(), &merged.fabric),
        (0, 0, &known)
    );
}

#[test]
fn new_parts_are_listed_and_known_states_are_kept() {
    let known = fabric(&TRIANGLE);
    let known = known.with_state(&parts(&known, &["sw2:3"]), State::Drained);
    let seen = fabric(&[&TRIANGLE[..], &[((1, 4), (3, 4)), ((1, 7), (100, 1))]].concat());
    let merged = known.reconcile(&seen).unwrap();
    assert_eq!(merged.added, parts(&seen, &["sw1:4", "node100"]));
    assert_eq!(
        merged.fabric,
        seen.with_state(&parts(&seen, &["sw2:3"]), State::Drained)
    );
}

#[test]
fn columns_follow_their_ports_to_new_lids() {
    let known = fabric(&TRIANGLE);
    let mut tables = Tables::empty(&known);
    tables.set(SwitchId(1), Lid(101), Port(2));
    let seen = builder(&TRIANGLE, |guid| guid as u16 + 1).build().unwrap();
    let carried = known.reconcile(&seen).unwrap().carry(&tables);
    let changes: Vec<_> = Tables::empty(&seen).changes(&carried).collect();
    assert_eq!(
        (changes.len(), changes[0].lid, changes[0].new),
        (1, Lid(102), Port(2))
    );
}

#[test]
fn a_replacement_inherits_state_coordinates_and_entries() {
    let known = fabric(&TRIANGLE).with_coordinates(|s| Some(format!("({s})")));
    let known = known.with_state(&parts(&known, &["sw1"]), State::Drained);
    let mut tables = Tables::empty(&known);
    tables.set(SwitchId(0), Lid(103), Port(3));
    tables.set(SwitchId(2), Lid(1), Port(2));
    // Switch 9 is on the neighbours' old ports, but by other ports of its own.
    let rewired = [
        ((9, 4), (2, 1)),
        ((9, 5), (2, 2)),
        ((3, 2), (9, 6)),
        ((9, 7), (101, 1)),
    ];
    let merged = known
        .reconcile(&fabric(&[&without(1)[..], &rewired].concat()))
        .unwrap();

    let heir = merged.fabric.switch_by_guid(Guid(9)).unwrap();
    assert_eq!(merged.replaced, [(Endpoint::Switch(heir), Guid(1))]);
    assert!(merged.absent.is_empty() && merged.added.is_empty());
    assert_eq!(merged.fabric.state(Part::Switch(heir)), State::Drained);
    assert_eq!(
        merged.fabric.switch(heir).coordinates.as_deref(),
        Some("(0)")
    );
    let carried = merged.carry(&tables);
    assert_eq!(
        (
            carried.get(heir, Lid(103)),
            carried.get(SwitchId(1), Lid(9))
        ),
        (Port(6), Port(2))
    );
}

#[test]
fn provisional_lids_do_not_shift_when_a_port_goes() {
    let provisional = |cables: &[Cable]| builder(cables, |_| 0).build().unwrap();
    let known = provisional(&TRIANGLE);
    assert_eq!(
        known.reconcile(&provisional(&without(101))).unwrap().fabric,
        known
    );
}

#[test]
fn a_recabled_port_is_taken_from_the_capture() {
    let mut cables = TRIANGLE;
    (cables[0], cables[4]) = (((1, 1), (3, 5)), ((2, 7), (101, 1)));
    let merged = fabric(&TRIANGLE).reconcile(&fabric(&cables)).unwrap();
    assert_eq!((merged.absent.len(), merged.fabric), (0, fabric(&cables)));
}
