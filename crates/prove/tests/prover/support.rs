use reweave_fabric::{Fabric, Lid, Part, Port, State, SwitchId, Tables};
use reweave_shape::{Seeded, Spec};

pub(crate) fn build(spec: &str) -> Fabric {
    spec.parse::<Spec>().unwrap().build().unwrap()
}

/// A small random graph in which some switches have lost their hosts.
pub(crate) fn random_fabric(seed: u64, random: &mut Seeded) -> Fabric {
    let switches = 6 + 2 * random.below(5);
    let fabric = build(&format!("random:{switches},degree=3,hosts=1,seed={seed}"));
    let gone = fabric.adapter_ids().filter(|_| random.below(3) == 0);
    reweave_shape::without(&fabric, &gone.map(Part::Adapter).collect::<Vec<_>>())
}

/// Shortest paths, over one spanning tree if `tree`, which has no dependency cycle.
pub(crate) fn shortest_paths(fabric: &Fabric, tree: bool) -> Tables {
    let search = |root: SwitchId, allowed: &dyn Fn(Part) -> bool| {
        let (mut order, mut ways) = (vec![root], Vec::new());
        let mut next = 0;
        while let Some(&at) = order.get(next) {
            for channel in fabric
                .live_channels_from(at)
                .filter(|&c| allowed(fabric.cable(c)))
            {
                if !order.contains(&fabric.channel(channel).to) {
                    order.push(fabric.channel(channel).to);
                    ways.push(fabric.channel(channel).reverse);
                }
            }
            next += 1;
        }
        ways
    };
    let spanning: Vec<_> = search(SwitchId(0), &|_| true)
        .iter()
        .map(|&c| fabric.cable(c))
        .collect();
    let mut tables = Tables::empty(fabric);
    for (lid, owner) in fabric.lids() {
        let (home, port) = fabric.home(owner).unwrap();
        tables.set(home, lid, port);
        for way in search(home, &|cable| !tree || spanning.contains(&cable)) {
            tables.set(fabric.channel(way).from, lid, fabric.channel(way).port);
        }
    }
    tables
}

pub(crate) fn corrupt(
    fabric: &Fabric,
    tables: &Tables,
    entries: usize,
    random: &mut Seeded,
) -> Tables {
    let mut tables = tables.clone();
    let lids: Vec<Lid> = fabric.lids().map(|(lid, _)| lid).collect();
    let mut lid = lids[0];
    for _ in 0..entries {
        // Entries of one LID interact, so often stay with it.
        if random.below(2) == 0 {
            lid = lids[random.below(lids.len())];
        }
        let switch = SwitchId(random.below(fabric.switches().len()) as u32);
        let cabled: Vec<_> = fabric
            .channels_from(switch)
            .map(|c| fabric.channel(c).port)
            .collect();
        let port = match random.below(12) {
            0 => Port::NONE,
            1 => Port(random.below(8) as u8),
            _ => cabled[random.below(cabled.len())],
        };
        tables.set(switch, lid, port);
    }
    tables
}

pub(crate) fn flip_a_part(fabric: &Fabric, random: &mut Seeded) -> Fabric {
    let parts: Vec<_> = fabric.parts().collect();
    let part = parts[random.below(parts.len())];
    let state = if fabric.state(part) == State::Up {
        State::Down
    } else {
        State::Up
    };
    fabric.with_state(&[part], state)
}
