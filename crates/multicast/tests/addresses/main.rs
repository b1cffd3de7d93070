//! Region addresses, from the encoder through every switch to the hosts.

mod corrupt;
mod delivery;
mod growth;
mod shortest;
mod splitting;

use reweave_fabric::{Adapter, AdapterId, Fabric, FabricBuilder, Guid, Port, Rate, Switch};
use reweave_multicast::{Header, Tree};
use reweave_shape::{Seeded, Spec};

fn fabric(spec: &str) -> Fabric {
    spec.parse::<Spec>().unwrap().build().unwrap()
}

fn with_tree(spec: &str) -> (Fabric, Tree) {
    let fabric = fabric(spec);
    let tree = Tree::new(&fabric).unwrap();
    (fabric, tree)
}

/// A tree of uneven switches: `(parent, hosts)` for each, the first being its own parent.
fn uneven(switches: &[(usize, u8)]) -> Fabric {
    let (mut builder, mut nodes, mut hosts) = (FabricBuilder::new(), Vec::new(), 1000..);
    for (index, &(parent, count)) in switches.iter().enumerate() {
        let switch = builder.switch(Switch::new(Guid(index as u64 + 1), "switch", 40));
        nodes.push(switch);
        if parent != index {
            let port = Port(20 + index as u8);
            builder.cable((switch, Port(20)), (nodes[parent], port), Rate::HDR);
        }
        for (port, guid) in (1..=count).zip(&mut hosts) {
            let host = builder.adapter(Adapter::new(Guid(guid), "host"));
            builder.cable((switch, Port(port)), (host, Port(1)), Rate::HDR);
        }
    }
    builder.build().unwrap()
}

/// Eleven hosts at three depths.
fn ragged() -> Fabric {
    uneven(&[(0, 1), (0, 0), (0, 2), (1, 3), (1, 1), (2, 4)])
}

fn subset(set: u32) -> Vec<AdapterId> {
    (0..32)
        .filter(|n| set >> n & 1 == 1)
        .map(AdapterId)
        .collect()
}

/// A few stretches of hosts, each of its own length and density; ascending.
fn some_group(tree: &Tree, random: &mut Seeded) -> Vec<AdapterId> {
    let hosts = tree.hosts();
    let mut group = vec![hosts[random.below(hosts.len())]];
    for _ in 0..random.below(5) {
        let length = (hosts.len() >> random.below(9)).max(1);
        let start = random.below(hosts.len() - length + 1);
        let one_in = [1, 1, 2, 8, 20, 200][random.below(6)];
        let stretch = hosts[start..start + length].iter();
        group.extend(stretch.filter(|_| random.below(one_in) == 0));
    }
    group.sort_unstable();
    group.dedup();
    group
}

/// Who gets a copy, ascending. No header on the way may be longer than the one before it.
fn receivers(fabric: &Fabric, tree: &Tree, source: AdapterId, header: &Header) -> Vec<AdapterId> {
    let mut delivery = tree.deliver(fabric, source, header).unwrap();
    let mut lengths = vec![header.len()];
    for link in &delivery.links {
        lengths.truncate(link.depth + 1);
        assert!(link.header.len() <= lengths[link.depth], "{header} grows");
        lengths.push(link.header.len());
    }
    delivery.received.sort_unstable();
    delivery.received
}

/// Sends to seeded groups from seeded sources: each live member gets one copy, and nobody else.
fn assert_delivers(fabric: &Fabric, tree: &Tree, rounds: usize, random: &mut Seeded) {
    let live = |hosts: &[AdapterId]| -> Vec<_> {
        let live = hosts.iter().filter(|&&host| fabric.adapter_is_live(host));
        live.copied().collect()
    };
    let sources = live(tree.hosts());
    for _ in 0..rounds {
        let (source, group) = (
            sources[random.below(sources.len())],
            some_group(tree, random),
        );
        let header = tree.encode(source, &group).unwrap();
        assert_eq!(receivers(fabric, tree, source, &header), live(&group));
        let mut decoded = tree.decode(source, &header).unwrap().members;
        decoded.sort_unstable();
        assert_eq!(decoded, group);
    }
}
