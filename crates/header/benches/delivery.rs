//! Delivery rate and stretch against the number of faults. Seeded, so the tables never change.

use reweave_fabric::{AdapterId, Endpoint, Fabric, Part, State, SwitchId};
use reweave_header::{Kind, Router};
use reweave_shape::{Seeded, Spec};

const FAULT_SETS: usize = 100;
const SOURCES: usize = 16;

/// Counts over pairs of working hosts.
#[derive(Default)]
struct Tally {
    pairs: u64,
    delivered: u64,
    hops: u64,
    /// The hops that the delivered pairs take with no fault.
    intact_hops: u64,
}

impl Tally {
    fn add(&mut self, hops: Option<usize>, intact_hops: usize) {
        self.pairs += 1;
        if let Some(hops) = hops {
            self.delivered += 1;
            self.hops += hops as u64;
            self.intact_hops += intact_hops as u64;
        }
    }

    fn cells(&self) -> String {
        let rate = 100.0 * self.delivered as f64 / self.pairs as f64;
        match self.delivered {
            0 => "0% | -".to_owned(),
            all if all == self.pairs => format!("all | {:.4}", self.stretch()),
            _ => format!("{rate:.3}% | {:.4}", self.stretch()),
        }
    }

    fn stretch(&self) -> f64 {
        self.hops as f64 / self.intact_hops as f64
    }
}

fn home(fabric: &Fabric, host: AdapterId) -> SwitchId {
    fabric.home(Endpoint::Adapter(host)).expect("on a switch").0
}

fn distances(fabric: &Fabric, from: SwitchId) -> Vec<Option<usize>> {
    let mut distances = vec![None; fabric.switches().len()];
    distances[from.index()] = Some(0);
    let mut queue = std::collections::VecDeque::from([(from, 0)]);
    while let Some((switch, hops)) = queue.pop_front() {
        for next in fabric
            .live_channels_from(switch)
            .map(|c| fabric.channel(c).to)
        {
            if distances[next.index()].is_none() {
                distances[next.index()] = Some(hops + 1);
                queue.push_back((next, hops + 1));
            }
        }
    }
    distances
}

/// One tally for each router, and a last for a shortest path.
fn measure(intact: &Fabric, routers: &[Router], parts: &[Part], faults: usize) -> Vec<Tally> {
    let mut seeded = Seeded::new(faults as u64);
    let mut tallies: Vec<_> = (0..=routers.len()).map(|_| Tally::default()).collect();
    for _ in 0..FAULT_SETS {
        let order = seeded.permutation(parts.len());
        let dead: Vec<_> = order[..faults].iter().map(|&index| parts[index]).collect();
        let fabric = intact.with_state(&dead, State::Down);
        let routers: Vec<_> = routers.iter().map(|router| router.on(&fabric)).collect();
        let hosts: Vec<_> = fabric
            .adapter_ids()
            .filter(|&h| fabric.adapter_is_live(h))
            .collect();
        for _ in 0..SOURCES {
            let from = hosts[seeded.below(hosts.len())];
            let [before, after] = [intact, &fabric].map(|f| distances(f, home(f, from)));
            for &to in hosts.iter().filter(|&&to| to != from) {
                let target = home(intact, to).index();
                let routed = routers.iter().map(|router| {
                    let trace = router.trace(from, to, seeded.below(usize::MAX) as u64);
                    trace.failure.is_none().then(|| trace.hops.len() - 1)
                });
                for (tally, hops) in tallies.iter_mut().zip(routed.chain([after[target]])) {
                    tally.add(hops, before[target].expect("connected"));
                }
            }
        }
    }
    tallies
}

fn table(spec: &str, kinds: &[Kind], what: &str, counts: &[usize]) {
    let fabric = spec
        .parse::<Spec>()
        .expect("a spec")
        .build()
        .expect("in range");
    let fit = |&kind: &Kind| Router::new(kind, &fabric).expect("its shape");
    let routers: Vec<_> = kinds.iter().map(fit).collect();
    let parts = fabric.parts().filter(|part| match part {
        Part::Switch(_) => what == "nodes",
        Part::Cable(_) => what == "cables",
        Part::Adapter(_) => false,
    });
    let parts: Vec<_> = parts.collect();
    let names = kinds
        .iter()
        .map(|kind| format!("`{kind}`"))
        .chain(["Shortest path".to_owned()]);
    let heads: String = names.map(|name| format!(" {name} | Stretch |")).collect();
    println!("\n`{spec}`:\n\n| Dead {what} of {} |{heads}", parts.len());
    println!("|---:|{}", "---:|---:|".repeat(kinds.len() + 1));
    for &faults in counts {
        let tallies = measure(&fabric, &routers, &parts, faults);
        let cells: Vec<_> = tallies.iter().map(Tally::cells).collect();
        println!("| {faults} | {} |", cells.join(" | "));
    }
}

fn main() {
    let cube = [Kind::Local, Kind::Safety];
    table("hypercube:8", &cube, "nodes", &[1, 7, 16, 32, 64, 96, 128]);
    table(
        "hypercube:8",
        &cube,
        "cables",
        &[1, 7, 16, 32, 64, 256, 512],
    );
    table(
        "twoway:levels=6,hosts=4",
        &[Kind::Turnaround],
        "cables",
        &[1, 2, 4, 8, 16, 32],
    );
}
