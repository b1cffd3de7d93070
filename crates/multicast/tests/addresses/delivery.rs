//! Every member gets exactly one copy, and nobody else any.

use reweave_fabric::{AdapterId, Endpoint, Fabric, Part, State};
use reweave_multicast::{Copies, EncodeError, Tree, TreeError};
use reweave_shape::{Seeded, TwoWay, shuffled, without};

use crate::{assert_delivers, fabric, ragged, receivers, subset, with_tree};

fn assert_all_groups(fabric: &Fabric) {
    let tree = Tree::new(fabric).unwrap();
    for group in (1..1 << tree.hosts().len()).map(subset) {
        for &source in tree.hosts() {
            let header = tree.encode(source, &group).unwrap();
            assert_eq!(receivers(fabric, &tree, source, &header), group);
        }
    }
}

/// The two-way tree with `dead(subtree)` of each subtree's roots down: root 0, root 1 or neither.
fn with_dead_roots(fabric: &Fabric, levels: usize, mut dead: impl FnMut() -> usize) -> Fabric {
    let layout = TwoWay::of(fabric).unwrap();
    let subtrees = (1..=levels).flat_map(|l| (0..1 << (levels - l)).map(move |s| (l, s)));
    let roots = subtrees.filter_map(|(l, s)| layout.roots(l, s).get(dead()).copied());
    fabric.with_states(roots.map(|root| (Part::Switch(root), State::Down)))
}

#[test]
fn all_groups_from_all_sources_of_16_hosts() {
    assert_all_groups(&fabric("twoway:levels=2,hosts=4"));
}

#[test]
fn all_groups_from_all_sources_of_small_odd_trees() {
    assert_all_groups(&ragged());
    assert_all_groups(&fabric("twoway:levels=3,hosts=1"));
    assert_all_groups(&fabric("fattree:levels=2,radix=6,pods=3"));
}

#[test]
fn seeded_groups_up_to_65536_hosts_with_and_without_dead_roots() {
    let mut random = Seeded::new(1);
    for (levels, hosts, rounds) in [(4, 3, 300), (7, 5, 100), (10, 4, 60), (14, 4, 12)] {
        let (fabric, tree) = with_tree(&format!("twoway:levels={levels},hosts={hosts}"));
        assert_eq!(tree.hosts().len(), hosts << levels);
        assert_delivers(&fabric, &tree, rounds, &mut random);
        // The tree is that of the intact wiring: switches see only their own dead ports.
        for choices in [2, 3] {
            let faulty = with_dead_roots(&fabric, levels, || random.below(choices));
            assert!(faulty.out_of_service().count() > 0);
            assert_delivers(&faulty, &tree, rounds, &mut random);
        }
    }
}

#[test]
fn every_set_of_dead_roots_that_leaves_one_to_each_subtree() {
    let (fabric, tree) = with_tree("twoway:levels=3,hosts=2");
    let mut random = Seeded::new(2);
    for mut set in 0..3_usize.pow(7) {
        let faulty = with_dead_roots(&fabric, 3, || {
            let digit = set % 3;
            set /= 3;
            digit
        });
        assert_delivers(&faulty, &tree, 8, &mut random);
    }
}

#[test]
fn a_subtree_without_a_root_is_reported_and_the_rest_is_served() {
    let (fabric, tree) = with_tree("twoway:levels=2,hosts=2");
    let roots = ["root0(1,1)", "root1(1,1)"].map(|name| fabric.parts_named(name).unwrap()[0]);
    let cut = fabric.with_state(&roots, State::Down);
    let header = tree.encode(AdapterId(0), &subset(0xff)).unwrap();
    let delivery = tree.deliver(&cut, AdapterId(0), &header).unwrap();
    assert_eq!((delivery.received, delivery.stuck.len()), (subset(0x0f), 1));
}

#[test]
fn fat_trees_whole_shuffled_and_with_cables_missing() {
    let mut random = Seeded::new(3);
    for spec in [
        "fattree:levels=2,radix=36",
        "fattree:levels=3,radix=12",
        "fattree:levels=3,radix=18,taper=2,pods=5",
        "fattree:levels=3,radix=6,pods=1",
    ] {
        let whole = fabric(spec);
        let cables = whole
            .parts()
            .filter(|part| !matches!(part, Part::Switch(_)));
        let missing: Vec<_> = cables.filter(|_| random.below(25) == 0).collect();
        for fabric in [shuffled(&whole, 1), without(&whole, &missing), whole] {
            assert_delivers(&fabric, &Tree::new(&fabric).unwrap(), 100, &mut random);
        }
    }
}

#[test]
fn other_shapes_get_a_spanning_tree() {
    let mut random = Seeded::new(4);
    for spec in [
        "torus:6x6,hosts=2",
        "bridge:4x3,planes=2,hosts=3",
        "dragonfly:a=4,h=2",
    ] {
        let (fabric, tree) = with_tree(spec);
        assert_delivers(&fabric, &tree, 100, &mut random);
    }
    let too_long = Tree::new(&fabric("mesh:70x2")).unwrap_err();
    assert_eq!(too_long, TreeError::TooTall(37));
}

#[test]
fn switches_that_are_told_of_distant_faults_keep_the_same_headers_working() {
    let mut random = Seeded::new(5);
    for spec in ["fattree:levels=3,radix=8", "twoway:levels=3,hosts=2"] {
        let (fabric, tree) = with_tree(spec);
        for part in fabric.parts() {
            let faulty = fabric.with_state(&[part], State::Down);
            assert_delivers(&faulty, &tree.avoiding(&faulty), 12, &mut random);
        }
    }
}

#[test]
fn a_drained_root_carries_nothing() {
    let (fabric, tree) = with_tree("fattree:levels=3,radix=8");
    let parts = fabric.parts_named("middle(2,1)").unwrap();
    let drained = fabric.with_state(&parts, State::Drained);
    let crossings = |tree: &Tree| {
        let links = tree.hosts().iter().flat_map(|&source| {
            let header = tree.encode(source, tree.hosts()).unwrap();
            tree.deliver(&drained, source, &header).unwrap().links
        });
        links.filter(|link| Part::from(link.to) == parts[0]).count()
    };
    assert!(crossings(&tree) > 0);
    assert_eq!(crossings(&tree.avoiding(&drained)), 0);
}

#[test]
fn the_sources_of_a_fat_tree_use_all_of_its_top_switches() {
    let (fabric, tree) = with_tree("fattree:levels=3,radix=8");
    let turn = |&source| {
        let header = tree.encode(source, tree.hosts()).unwrap();
        tree.deliver(&fabric, source, &header).unwrap().links[2].to
    };
    let tops: std::collections::BTreeSet<_> = tree.hosts().iter().map(turn).collect();
    assert_eq!(tops.len(), 16);
}

#[test]
fn any_switch_of_a_level_takes_the_same_step() {
    let (fabric, tree) = with_tree("twoway:levels=5,hosts=4");
    let layout = TwoWay::of(&fabric).unwrap();
    let header = tree.encode(AdapterId(127), &subset(0x7f3c_10f5)).unwrap();
    let step = |switch, header: &reweave_multicast::Header| {
        let mut copies = Copies::default();
        tree.forward(&fabric, switch, header.bits(), 7, &mut copies)
            .unwrap();
        let owned = copies.iter().map(|(port, bits)| (port, bits.to_header()));
        owned.collect::<Vec<_>>()
    };
    for link in tree
        .deliver(&fabric, AdapterId(127), &header)
        .unwrap()
        .links
    {
        let Endpoint::Switch(switch) = link.to else {
            continue;
        };
        let level = |switch| layout.place(switch).0;
        for other in fabric.switch_ids().filter(|&s| level(s) == level(switch)) {
            assert_eq!(step(other, &link.header), step(switch, &link.header));
        }
    }
}

#[test]
fn a_group_may_repeat_members_but_not_be_empty_or_name_a_stranger() {
    let (_, tree) = with_tree("twoway:levels=1,hosts=2");
    let encode = |hosts: &[u32]| {
        let members: Vec<_> = hosts.iter().copied().map(AdapterId).collect();
        tree.encode(AdapterId(0), &members)
    };
    assert_eq!(encode(&[3, 1, 3]), encode(&[1, 3]));
    assert_eq!(encode(&[]), Err(EncodeError::Empty));
    assert_eq!(encode(&[4]), Err(EncodeError::NotAHost(AdapterId(4))));
}
