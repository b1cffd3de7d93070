//! Parts that are down, drained or missing.

use reweave_fabric::{Endpoint, Fabric, Part, State};
use reweave_prove::{Certificate, follow};
use reweave_route::{Engine, Options, Routed, route};
use reweave_shape::{Seeded, shuffled, without};

use crate::variants::{Edit, build, distances, routed_by, switch, with};

fn specimens() -> Vec<Fabric> {
    let specs = [
        "fattree:levels=2,radix=6",
        "fattree:levels=3,radix=6",
        "twoway:levels=3,hosts=2",
        "bridge:4x3,hosts=2",
        "bridge:3x3x2,planes=2",
        "hypercube:4",
        "mesh:4x3",
        "torus:5x3",
        "dragonfly:a=3,h=1",
        "random:16,degree=3,hosts=2",
    ];
    let plain = specs.map(build);
    let rich = plain.iter().map(|fabric| {
        Edit::of(fabric)
            .doubled()
            .aggregation_nodes()
            .lmc(1)
            .build()
    });
    rich.chain(plain.iter().cloned()).collect()
}

fn switches_and_cables(fabric: &Fabric) -> Vec<Part> {
    fabric
        .parts()
        .filter(|part| !matches!(part, Part::Adapter(_)))
        .collect()
}

/// Asserts that every pair of adapters that can keep off drained parts does. Where the rest of the
/// fabric is in pieces without those, adapters on drained switches are exempt.
fn assert_no_needless_transit(routed: &Routed) {
    let (fabric, tables) = (routed.proven.fabric(), routed.proven.tables());
    let rest = fabric.with_states(fabric.out_of_service().map(|(part, _)| (part, State::Down)));
    let judged = if rest.islands().len() > 1 {
        &rest
    } else {
        fabric
    };
    for adapter in fabric.adapter_ids().filter(|&a| judged.adapter_is_live(a)) {
        let (home, _) = fabric.home(Endpoint::Adapter(adapter)).unwrap();
        let open = |channel| fabric.in_service_toward(channel, home);
        let sources = distances(fabric, home, open)
            .into_iter()
            .map(|(source, _)| source);
        for source in sources.filter(|&s| fabric.adapters_on(s).any(|a| judged.adapter_is_live(a)))
        {
            for lid in fabric.adapter(adapter).address.lids() {
                let channels = follow(fabric, tables, source, lid).channels;
                let parts = || {
                    fabric
                        .out_of_service()
                        .map(|(p, s)| (fabric.describe(p), s))
                };
                assert!(
                    channels.into_iter().all(open),
                    "{}: {} to {} with {:?}",
                    routed.reason,
                    fabric.switch(source).name,
                    fabric.switch(home).name,
                    parts().collect::<Vec<_>>()
                );
            }
        }
    }
}

#[test]
fn any_damage_to_any_shape_leaves_every_island_routed() {
    let mut random = Seeded::new(1);
    for fabric in specimens() {
        let mut parts: Vec<_> = fabric.parts().collect();
        for percent in [2, 5, 5, 10, 10, 20, 40, 100] {
            random.shuffle(&mut parts);
            let lost = &parts[..(parts.len() * percent).div_ceil(100)];
            for damaged in [
                fabric.with_state(lost, State::Down),
                shuffled(&without(&fabric, lost), 1),
            ] {
                let routed = route(&damaged, &Options::default()).unwrap();
                assert_eq!(routed.proven.verdict().lost_pairs, 0);
            }
        }
    }
}

#[test]
fn a_tree_is_routed_as_a_tree_whatever_is_down() {
    let mut random = Seeded::new(2);
    let tree = build("fattree:levels=3,radix=6");
    let rich = Edit::of(&tree)
        .aggregation_nodes()
        .hosts_on(&["top(0,0)", "middle(1,1)"])
        .build();
    for fabric in [tree, rich, build("twoway:levels=4")] {
        let mut parts = switches_and_cables(&fabric);
        for count in (0..120).map(|round| 1 + round / 2) {
            random.shuffle(&mut parts);
            routed_by(
                Engine::FatTree,
                &fabric.with_state(&parts[..count], State::Down),
            );
        }
    }
}

#[test]
fn a_bridge_keeps_its_engine_under_any_one_fault_or_drain() {
    for (spec, every) in [
        ("bridge:5x4", 1),
        ("bridge:5x4,planes=2", 1),
        ("bridge:3x3x3", 1),
        ("bridge:3x3x3x3", 17),
    ] {
        let fabric = build(spec);
        for part in switches_and_cables(&fabric).into_iter().step_by(every) {
            routed_by(Engine::Bridge, &fabric.with_state(&[part], State::Down));
            routed_by(Engine::Bridge, &without(&fabric, &[part]));
            let drained = fabric.with_state(&[part], State::Drained);
            assert_no_needless_transit(&routed_by(Engine::Bridge, &drained));
        }
    }
}

#[test]
fn one_pivot_serves_any_two_dead_leaves() {
    let fabric = build("bridge:6x5");
    let leaves: Vec<_> = fabric.switch_ids().take(30).map(Part::Switch).collect();
    for (index, &a) in leaves.iter().enumerate() {
        for &b in &leaves[..index] {
            routed_by(Engine::Bridge, &fabric.with_state(&[a, b], State::Down));
        }
    }
}

#[test]
fn drained_parts_carry_no_transit_that_has_another_way() {
    let mut random = Seeded::new(3);
    for fabric in specimens() {
        let mut parts = switches_and_cables(&fabric);
        for count in [1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 6, 8] {
            random.shuffle(&mut parts);
            let drained = fabric.with_state(&parts[..count], State::Drained);
            assert_no_needless_transit(&route(&drained, &Options::default()).unwrap());
        }
    }
}

#[test]
fn a_drained_switch_carries_the_pairs_that_have_no_other_way_and_no_others() {
    let tree = build("fattree:levels=2,radix=4");
    let cut = with(&tree, &["leaf(0)~top(1)"], State::Down);
    let routed = routed_by(Engine::FatTree, &with(&cut, &["top(0)"], State::Drained));
    assert_no_needless_transit(&routed);
    let through = tree
        .channels_from(switch(&tree, "top(0)"))
        .map(|c| routed.proven.verdict().loads[c.index()]);
    assert_eq!(through.sum::<u32>(), 2 * 2 * 6);
}

#[test]
fn each_side_of_a_split_tree_is_routed_as_a_tree() {
    let tree = build("fattree:levels=3,radix=4");
    let tops = ["top(0,0)", "top(0,1)", "top(1,0)", "top(1,1)"];
    let split = with(&tree, &tops, State::Down);
    for fabric in [without(&split, &[]), split] {
        let routed = routed_by(Engine::FatTree, &fabric);
        assert_eq!(routed.proven.verdict().host_pairs, 4 * 4 * 3);
    }
}
