//! Header lengths, the time to encode, the time of a switch's step, and the time to find a tree.

use std::hint::black_box;
use std::time::{Duration, Instant};

use reweave_fabric::{AdapterId, Endpoint, Fabric, Part, Port, State, count};
use reweave_multicast::{Copies, Group, Header, Mlid, Ports, Tree, check, mend, step};
use reweave_prove::{Certificate, Ledger, Scope};
use reweave_route::{Options, route};
use reweave_shape::{Seeded, Spec};

const HOSTS: usize = 4096;
const SAMPLES: usize = 1000;

/// `members` hosts from each of `stretches` stretches of `length`, and the target for the mean bits.
const PATTERNS: [(&str, usize, usize, usize, Option<f64>); 6] = [
    ("one run of 256", 1, 256, 256, Some(100.0)),
    ("four runs of 64", 4, 64, 64, Some(275.0)),
    ("four regions of 64, half full", 4, 64, 32, Some(460.0)),
    ("16 scattered", 1, HOSTS, 16, None),
    ("256 scattered", 1, HOSTS, 256, None),
    ("half of all, scattered", 1, HOSTS, HOSTS / 2, None),
];

fn main() {
    headers();
    trees();
}

fn fabric(spec: &str) -> Fabric {
    let spec: Spec = spec.parse().expect("a spec");
    spec.build().expect("a fabric")
}

/// The mean nanoseconds for each of `items`. Each slice of them counts with its quickest pass, which
/// leaves out the time that other processes take.
fn time<T>(items: &[T], mut work: impl FnMut(&T)) -> f64 {
    let slices = items.chunks(items.len().div_ceil(50));
    let (mut best, started) = (vec![Duration::MAX; slices.len()], Instant::now());
    while started.elapsed() < Duration::from_millis(600) {
        for (slice, best) in slices.clone().zip(&mut best) {
            let pass = Instant::now();
            slice.iter().for_each(&mut work);
            *best = pass.elapsed().min(*best);
        }
    }
    best.iter().sum::<Duration>().as_secs_f64() * 1e9 / items.len() as f64
}

fn against(value: f64, decimals: usize, target: Option<f64>) -> String {
    match target {
        Some(target) if value <= target => format!("{value:.decimals$} ({target}: met)"),
        Some(target) => format!("{value:.decimals$} ({target}: MISSED)"),
        None => format!("{value:.decimals$}"),
    }
}

fn headers() {
    let fabric = fabric("twoway:levels=10,hosts=4");
    let tree = Tree::new(&fabric).expect("a tree");
    let mut random = Seeded::new(1);
    println!("| Group | Bits | Most over plain | Encoding, us | Step, ns | First fork, ns |");
    println!("|---|---|---|---|---|---|");
    for (name, stretches, length, members, target) in PATTERNS {
        let draw = |_| {
            let mut group = Vec::new();
            for _ in 0..stretches {
                let start = random.below(HOSTS - length + 1);
                let places = random.permutation(length).into_iter().take(members);
                group.extend(places.map(|place| AdapterId((start + place) as u32)));
            }
            (AdapterId(random.below(HOSTS) as u32), group)
        };
        let groups: Vec<_> = (0..SAMPLES).map(draw).collect();
        let encode = |(source, group): &(_, Vec<_>)| tree.encode(*source, group).expect("a header");
        let headers: Vec<_> = groups.iter().map(encode).collect();
        let bits = headers.iter().map(Header::len).sum::<usize>() as f64 / SAMPLES as f64;
        let over = groups
            .iter()
            .zip(&headers)
            .map(|((_, group), header)| header.len() as f64 - HOSTS.min(12 * group.len()) as f64);
        let encoding = time(&groups, |group| drop(black_box(encode(group)))) / 1e3;

        let (mut steps, mut forks) = (Vec::new(), Vec::new());
        for ((source, _), header) in groups.iter().zip(&headers) {
            let all = steps_of(&fabric, &tree, *source, header);
            forks.extend(all.iter().find(|(.., copies)| *copies > 1).cloned());
            steps.extend(if steps.len() < 50_000 {
                all
            } else {
                Vec::new()
            });
        }
        let mut copies = Copies::with_room(2 * HOSTS);
        let mut take = |(ports, header, _): &(Ports, Header, usize)| {
            let live = |port: Port| black_box(port).0 > 0;
            step(tree.geometry(), ports, live, header.bits(), 7, &mut copies).expect("a step");
            black_box(&copies);
        };
        println!(
            "| {name} | {} | {} | {} | {} | {:.0} |",
            against(bits, 0, target),
            against(over.fold(f64::MIN, f64::max), 0, Some(32.0)),
            against(encoding, 1, Some(100.0)),
            against(time(&steps, &mut take), 0, target.and(Some(100.0))),
            time(&forks, &mut take)
        );
    }
}

/// Every step of a delivery: the switch's ports, its header, and the number of copies.
fn steps_of(
    fabric: &Fabric,
    tree: &Tree,
    source: AdapterId,
    header: &Header,
) -> Vec<(Ports, Header, usize)> {
    let links = tree
        .deliver(fabric, source, header)
        .expect("a delivery")
        .links;
    let mut copies = Copies::default();
    let steps = links.into_iter().filter_map(|link| {
        let Endpoint::Switch(switch) = link.to else {
            return None;
        };
        tree.forward(fabric, switch, link.header.bits(), 0, &mut copies)
            .ok()?;
        Some((tree.ports(switch).clone(), link.header, copies.iter().len()))
    });
    steps.collect()
}

fn trees() {
    println!("\n| Fabric | Hosts | Build 16 groups, ms | Prove, ms | Mend, ms |");
    println!("|---|---|---|---|---|");
    for spec in [
        "fattree:levels=3,radix=36",
        "bridge:33x6,planes=2,hosts=8",
        "hypercube:8,hosts=4",
        "torus:6x6x6,hosts=4",
        "dragonfly:a=8,h=4,hosts=4",
        "random:128,degree=8,hosts=8,seed=1",
    ] {
        let (fabric, mut random) = (fabric(spec), Seeded::new(1));
        let group = |(mlid, number): (Mlid, usize)| {
            let members = fabric
                .adapter_ids()
                .filter(|_| random.below(number * number) == 0);
            Group::new(
                mlid,
                members.filter_map(|host| fabric.home(Endpoint::Adapter(host))),
            )
        };
        let groups: Vec<_> = Mlid::all().zip(1..=16_usize).map(group).collect();
        let hosts = count(fabric.adapters().len());
        let Some((trees, build, prove)) = find(&fabric, &groups) else {
            println!("| `{spec}` | {hosts} | none found | | |");
            continue;
        };
        let entries = trees[0].ports().chunk_by(|a, b| a.0 == b.0);
        let busiest = entries.max_by_key(|entry| entry.len()).expect("a switch")[0].0;
        let mended = find(
            &fabric.with_state(&[Part::Switch(busiest)], State::Down),
            &trees,
        );
        let mend = mended.map_or("none found".to_owned(), |(_, mend, _)| format!("{mend:.1}"));
        println!("| `{spec}` | {hosts} | {build:.1} | {prove:.1} | {mend} |");
    }
}

/// The trees beside fresh routes, and the milliseconds to find and to prove them.
fn find(fabric: &Fabric, groups: &[Group]) -> Option<(Vec<Group>, f64, f64)> {
    let routed = route(fabric, &Options::default()).expect("routes");
    let ledger = Ledger::new(fabric, routed.proven.tables().clone(), Scope::Adapters);
    let started = Instant::now();
    let trees = mend(fabric, ledger.turns(), groups).ok()?;
    let found = started.elapsed();
    assert!(check(fabric, ledger.turns(), &trees).proven().is_some());
    let [find, prove] = [found, started.elapsed() - found].map(|time| time.as_secs_f64() * 1e3);
    Some((trees, find, prove))
}
