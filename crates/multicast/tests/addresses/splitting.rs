//! Groups under a cap on the header.

use reweave_fabric::AdapterId;
use reweave_multicast::{EncodeError, Tree};
use reweave_shape::Seeded;

use crate::{receivers, some_group, with_tree};

/// The fewest packets for `rest` beside `packets`, by trying every partition.
fn fewest(tree: &Tree, cap: usize, rest: &[AdapterId], packets: &mut Vec<Vec<AdapterId>>) -> usize {
    let Some((&member, rest)) = rest.split_first() else {
        let fits = |packet: &Vec<_>| tree.encode(AdapterId(0), packet).unwrap().len() <= cap;
        return if packets.iter().all(fits) {
            packets.len()
        } else {
            usize::MAX
        };
    };
    packets.push(vec![member]);
    let mut best = fewest(tree, cap, rest, packets);
    packets.pop();
    for index in 0..packets.len() {
        packets[index].push(member);
        best = best.min(fewest(tree, cap, rest, packets));
        packets[index].pop();
    }
    best
}

#[test]
fn the_packets_fit_and_together_reach_each_member_once() {
    let mut random = Seeded::new(1);
    for spec in [
        "twoway:levels=8,hosts=4",
        "fattree:levels=3,radix=10",
        "torus:6x6,hosts=4",
    ] {
        let (fabric, tree) = with_tree(spec);
        for cap in [32, 48, 64, 128, 300].repeat(8) {
            let source = tree.hosts()[random.below(tree.hosts().len())];
            let group = some_group(&tree, &mut random);
            let packets = tree.split(source, &group, cap).unwrap();
            let fits_one = tree.encode(source, &group).unwrap().len() <= cap;
            assert_eq!(packets.len() == 1, fits_one);
            let mut reached = Vec::new();
            for mut packet in packets {
                assert!(packet.header.len() <= cap);
                packet.members.sort_unstable();
                assert_eq!(
                    receivers(&fabric, &tree, source, &packet.header),
                    packet.members
                );
                reached.extend(packet.members);
            }
            reached.sort_unstable();
            assert_eq!(reached, group);
        }
    }
}

#[test]
fn a_small_group_gets_the_fewest_packets_that_exist() {
    let (_, tree) = with_tree("twoway:levels=5,hosts=2");
    let mut random = Seeded::new(2);
    for cap in (22..42).cycle().take(60) {
        let members = random.permutation(64).into_iter().take(7);
        let group: Vec<_> = members.map(|n| AdapterId(n as u32)).collect();
        let packets = tree.split(AdapterId(0), &group, cap).unwrap();
        assert_eq!(packets.len(), fewest(&tree, cap, &group, &mut Vec::new()));
    }
}

#[test]
fn a_cap_that_no_header_meets_names_the_one_that_does() {
    let (_, tree) = with_tree("twoway:levels=10,hosts=4");
    let split = |cap| tree.split(AdapterId(0), &[1, 4000].map(AdapterId), cap);
    let needed = 28;
    assert_eq!(split(27), Err(EncodeError::Cap { cap: 27, needed }));
    assert_eq!(split(needed).unwrap().len(), 2);
}
