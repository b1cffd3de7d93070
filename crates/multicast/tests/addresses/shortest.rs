//! How long headers are.

use std::collections::HashMap;

use reweave_fabric::{AdapterId, Fabric};
use reweave_multicast::{Flaw, Header, Tree};
use reweave_shape::Seeded;

use crate::{fabric, ragged, some_group, with_tree};

/// Tries every string of bits that starts with `bits`, up to `limit`, and keeps the length of the
/// shortest that names each group. It knows nothing of the layout but that a start can be "cut".
fn search(
    tree: &Tree,
    bits: &mut Vec<bool>,
    limit: usize,
    best: &mut HashMap<Vec<AdapterId>, usize>,
) {
    let header: Header = bits.iter().copied().collect();
    match tree.decode(tree.hosts()[0], &header) {
        Ok(decoded) => {
            let length = best.entry(decoded.members).or_insert(usize::MAX);
            *length = bits.len().min(*length);
        }
        Err(error) if error.flaw == Flaw::Cut && bits.len() < limit => {
            for bit in [false, true] {
                bits.push(bit);
                search(tree, bits, limit, best);
                bits.pop();
            }
        }
        _ => {}
    }
}

fn assert_shortest(fabric: &Fabric) {
    let tree = Tree::new(fabric).unwrap();
    let (source, hosts) = (tree.hosts()[0], tree.hosts());
    let group = |set: u32| -> Vec<_> {
        let chosen = (0..hosts.len()).filter(|n| set >> n & 1 == 1);
        chosen.map(|n| hosts[n]).collect()
    };
    let groups: Vec<_> = (1..1 << hosts.len()).map(group).collect();
    let headers: Vec<_> = groups
        .iter()
        .map(|g| tree.encode(source, g).unwrap())
        .collect();
    let limit = headers.iter().map(Header::len).max().unwrap();

    // Version and Level are given; the search takes every Climb.
    let mut bits: Vec<bool> = headers[0].bits().iter().take(7).collect();
    let mut best = HashMap::new();
    search(&tree, &mut bits, limit, &mut best);
    assert_eq!(best.len(), groups.len());
    for (group, header) in groups.iter().zip(&headers) {
        assert_eq!(header.len(), best[group], "{group:?}");
    }
}

#[test]
fn no_string_of_bits_names_a_group_of_a_two_way_tree_in_fewer() {
    assert_shortest(&fabric("twoway:levels=2,hosts=4"));
    assert_shortest(&fabric("twoway:levels=3,hosts=1"));
    assert_shortest(&fabric("twoway:levels=2,hosts=3"));
}

#[test]
fn nor_of_a_fat_or_an_uneven_tree() {
    assert_shortest(&fabric("fattree:levels=2,radix=6,pods=4"));
    assert_shortest(&fabric("fattree:levels=3,radix=4,pods=3"));
    assert_shortest(&ragged());
}

#[test]
fn clustered_groups_of_4096_hosts_meet_their_means() {
    let (_, tree) = with_tree("twoway:levels=10,hosts=4");
    let mut random = Seeded::new(1);
    for (stretches, length, one_in, most) in [(1, 256, 1, 100), (4, 64, 1, 275), (4, 64, 2, 460)] {
        let mut bits = 0;
        for _ in 0..500 {
            let mut group = Vec::new();
            for _ in 0..stretches {
                let start = random.below(4096 - length + 1);
                let places = random.permutation(length).into_iter().take(length / one_in);
                group.extend(places.map(|place| tree.hosts()[start + place]));
            }
            bits += tree
                .encode(tree.hosts()[random.below(4096)], &group)
                .unwrap()
                .len();
        }
        assert!(bits <= most * 500, "{} bits, not {most}", bits / 500);
    }
}

#[test]
fn no_group_is_far_over_a_plain_bit_string_or_list() {
    let mut random = Seeded::new(2);
    for (spec, slack) in [
        ("twoway:levels=10,hosts=4", 16),
        ("twoway:levels=6,hosts=3", 16),
        ("fattree:levels=3,radix=18", 23),
        ("torus:8x8,hosts=5", 32),
    ] {
        let (_, tree) = with_tree(spec);
        let hosts = tree.hosts().len();
        for round in 0..600 {
            let group = if round % 2 == 0 {
                some_group(&tree, &mut random)
            } else {
                let size = 1 + random.below(hosts >> (round % 7));
                let scattered = random.permutation(hosts).into_iter().take(size);
                scattered.map(|n| tree.hosts()[n]).collect()
            };
            let plain = hosts.min(group.len() * hosts.next_power_of_two().ilog2() as usize);
            let header = tree
                .encode(tree.hosts()[random.below(hosts)], &group)
                .unwrap();
            assert!(header.len() <= plain + slack, "{spec}: {header}");
        }
    }
}
