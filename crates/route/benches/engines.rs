//! The load that each engine achieves, as a Markdown table.

use reweave_fabric::{Fabric, Part, count};
use reweave_route::{Options, Routed, route};
use reweave_shape::{Seeded, Spec, shuffled, without};
use reweave_testkit::shared_fabric;

const SHUFFLES: u64 = 5;

fn build(spec: &str) -> Fabric {
    spec.parse::<Spec>()
        .and_then(|spec| spec.build())
        .expect("a valid spec")
}

fn routed(fabric: &Fabric) -> Routed {
    route(fabric, &Options::default()).expect("a routable fabric")
}

fn met(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

fn main() {
    let mut fabrics = Vec::new();
    for (spec, target) in [
        ("fattree:levels=3,radix=24", 3444),
        ("fattree:levels=3,radix=36", 11_646),
        ("bridge:33x6,planes=2,hosts=8", 6144),
        ("hypercube:8,hosts=4", 2048),
        ("random:128,degree=8,hosts=8", 4000),
        ("dragonfly:a=8,h=4,hosts=4", 2100),
        ("torus:6x6x6,hosts=4", 4500),
    ] {
        fabrics.push((format!("`{spec}`"), build(spec), target));
    }
    let tree = &fabrics[0].1;
    let mut cables: Vec<_> = tree
        .parts()
        .filter(|part| matches!(part, Part::Cable(_)))
        .collect();
    Seeded::new(1).shuffle(&mut cables);
    let damaged = without(tree, &cables[..cables.len() / 100]);
    fabrics.insert(
        2,
        ("radix 24, 1% of cables missing".to_owned(), damaged, 5000),
    );
    for (name, target) in [
        ("selene-compute-hdr.topo", 11_010),
        ("director-hdr-putty-log.topo", 2800),
        ("avakas.ports.txt", 270),
        ("sx6036-stage.topo", 450),
    ] {
        let captures = shared_fabric(name).map(|path| reweave_formats::capture::read_file(&path));
        fabrics.extend(
            captures.map(|c| (name.to_owned(), c.expect("a valid capture").fabric, target)),
        );
    }
    println!("| Fabric | Engine | Bound | `max_load` | Target | | `p99_load` | `mean_hops` |");
    println!("|---|---|--:|--:|--:|---|--:|--:|");
    for (name, fabric, target) in fabrics {
        load_row(&name, &fabric, target);
    }
}

/// The loads and hops are the worst over the fabric as it is and shuffled.
fn load_row(name: &str, fabric: &Fabric, target: u32) {
    let first = routed(fabric);
    let others =
        (1..=SHUFFLES).map(|seed| routed(&shuffled(fabric, seed)).proven.verdict().clone());
    let verdicts: Vec<_> = others.chain([first.proven.verdict().clone()]).collect();
    let max = verdicts.iter().fold(0, |worst, v| v.max_load.max(worst));
    println!(
        "| {name} | {} | {} | {} | {} | {} | {} | {:.3} |",
        first.engine,
        count(first.proven.verdict().load_bound()),
        count(max),
        count(target),
        met(max <= target),
        count(verdicts.iter().fold(0, |worst, v| v.p99_load.max(worst))),
        verdicts.iter().fold(0.0, |worst, v| v.mean_hops.max(worst)),
    );
}
