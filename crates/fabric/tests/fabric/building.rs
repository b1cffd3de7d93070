use reweave_fabric::{Adapter, BuildError, FabricBuilder, Guid, Lid, Port, Rate, State, Switch};

use crate::{TRIANGLE, builder, fabric};

#[test]
fn the_order_of_nodes_and_cables_does_not_matter() {
    let reversed: Vec<_> = TRIANGLE.iter().rev().map(|&(a, b)| (b, a)).collect();
    assert_eq!(fabric(&reversed), fabric(&TRIANGLE));
    assert_eq!(fabric(&TRIANGLE).link_count(), 7);
}

#[test]
fn contradictions_are_errors() {
    let error = |extra| {
        builder(&[&TRIANGLE[..], &[extra]].concat(), |g| g as u16)
            .build()
            .unwrap_err()
    };
    assert!(matches!(
        error(((1, 1), (3, 5))),
        BuildError::TwoCables(Port(1), _)
    ));
    assert!(matches!(
        error(((1, 9), (3, 5))),
        BuildError::NoSuchPort(Port(9), _)
    ));
    assert!(matches!(
        error(((1, 0), (3, 5))),
        BuildError::NoSuchPort(Port(0), _)
    ));
    assert!(matches!(
        builder(&TRIANGLE, |_| 7).build(),
        Err(BuildError::SharedLid(Lid(7), _))
    ));
    let mut twins = builder(&TRIANGLE, |g| g as u16);
    twins.switch(Switch::new(Guid(102), "twin", 1));
    assert!(matches!(
        twins.build(),
        Err(BuildError::SharedGuid(Guid(102), _))
    ));
}

#[test]
fn provisional_lids_start_above_the_real_ones() {
    let lid_of = |guid| [40, 0, 0xffff][guid as usize % 3] * u16::from(guid < 100);
    let fabric = builder(&TRIANGLE, lid_of).build().unwrap();
    let lids: Vec<_> = fabric
        .lids()
        .map(|(lid, owner)| (lid.0, fabric.address(owner).provisional))
        .collect();
    assert_eq!(lids[..2], [(40, false), (41, true)]);
    assert_eq!((lids.len(), fabric.top_lid()), (6, Lid(45)));
}

#[test]
fn a_fabric_past_the_lid_limit_builds_but_has_no_lids() {
    let mut builder = FabricBuilder::new();
    for pair in 0..192 {
        let [a, b] = [0, 1].map(|end| {
            let mut adapter = Adapter::new(Guid(2 * pair + end), "");
            adapter.address.lmc = 7;
            (builder.adapter(adapter), Port(1))
        });
        builder.cable(a, b, Rate::HDR);
    }
    assert_eq!(
        builder.build().unwrap().check_lids().unwrap_err().needed,
        49_152
    );
}

#[test]
fn a_dead_switch_takes_its_cables_and_adapters_with_it() {
    let whole = fabric(&TRIANGLE);
    let down = |fabric: &reweave_fabric::Fabric, name| {
        fabric.with_state(&whole.parts_named(name).unwrap(), State::Down)
    };
    let fabric = down(&whole, "sw3");
    assert_eq!(
        fabric
            .channel_ids()
            .filter(|&c| fabric.channel_is_live(c))
            .count(),
        4
    );
    assert_eq!(
        fabric
            .adapter_ids()
            .filter(|&a| fabric.adapter_is_live(a))
            .count(),
        2
    );
    assert!(!fabric.islands().is_split() && down(&fabric, "sw1~sw2").islands().is_split());
    assert_eq!(
        (fabric.out_of_service().count(), fabric.intact()),
        (1, whole)
    );
}
