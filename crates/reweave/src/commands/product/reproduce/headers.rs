//! Routing and multicast from a packet's header.

use anyhow::{Context, Result};
use reweave_fabric::{AdapterId, Fabric, Part, State, count};
use reweave_header::{Kind, Router};
use reweave_multicast::Tree;
use reweave_shape::Seeded;
use reweave_sim::{Experiment, Method, Multicast};

use super::{Claim, build};

/// The pairs of live hosts that arrive, and all of them.
fn delivery(router: &Router, fabric: &Fabric) -> (usize, usize) {
    let router = router.on(fabric);
    let hosts = fabric
        .adapter_ids()
        .filter(|&host| fabric.adapter_is_live(host));
    let pairs = hosts
        .clone()
        .flat_map(|from| hosts.clone().map(move |to| (from, to)));
    let arrive = pairs
        .filter(|(from, to)| from != to)
        .map(|(from, to)| router.trace(from, to, 0).failure.is_none());
    arrive.fold((0, 0), |(arrived, all), arrives| {
        (arrived + usize::from(arrives), all + 1)
    })
}

fn all_arrive(result: &str, deliveries: impl Iterator<Item = (usize, usize)>) -> Claim {
    let (arrived, all) = deliveries.fold((0, 0), |sum, next| (sum.0 + next.0, sum.1 + next.1));
    let measured = format!("{} of {} arrive", count(arrived), count(all));
    Claim::new(result, "all arrive", measured, arrived == all)
}

pub(super) fn hypercube() -> Result<Vec<Claim>> {
    let cube = build("hypercube:4")?;
    let path = |cables: &[&str]| -> Result<String> {
        let cables: Result<Vec<_>, _> =
            cables.iter().map(|cable| cube.parts_named(cable)).collect();
        let router = Router::new(
            Kind::Local,
            &cube.with_state(&cables?.concat(), State::Down),
        )?;
        let hops = router.trace(AdapterId(0b0110), AdapterId(0b1001), 0).hops;
        let names: Vec<_> = hops
            .iter()
            .skip(1)
            .map(|hop| cube.switch(hop.switch).name.as_str())
            .collect();
        Ok(names.join(" "))
    };
    let router = Router::new(Kind::Local, &cube)?;
    let parts: Vec<Part> = cube
        .parts()
        .filter(|part| !matches!(part, Part::Adapter(_)))
        .collect();
    let n = parts.len();
    // With repeats, these are the sets of one and two too.
    let triples = (0..n).flat_map(|a| (a..n).flat_map(move |b| (b..n).map(move |c| [a, b, c])));
    let sets = triples
        .filter(|&[a, b, c]| a < b || b == c)
        .map(|set| set.map(|index| parts[index]));
    Ok(vec![
        Claim::exact("0110 to 1001", "0111 0101 0001 1001", path(&[])?),
        Claim::exact(
            "The same with three links down",
            "0111 0101 1101 1100 1000 1010 1011 1001",
            path(&["0001~0101", "1001~1101", "1000~1001"])?,
        ),
        all_arrive(
            "Every set of up to 3 faults on the 4-cube",
            sets.map(|set| delivery(&router, &cube.with_state(&set, State::Down))),
        ),
    ])
}

pub(super) fn two_way_tree() -> Result<Vec<Claim>> {
    let tree = build("twoway:levels=5,hosts=2")?;
    let router = Router::new(Kind::Turnaround, &tree)?;
    let mut twins = Vec::new();
    for switch in tree.switch_ids() {
        if let Some(place) = tree.switch(switch).name.strip_prefix("root0") {
            twins.push([
                Part::Switch(switch),
                tree.endpoint_named(&format!("root1{place}"))?.into(),
            ]);
        }
    }
    let mut random = Seeded::new(1);
    let trials = (0..100).map(|_| {
        let dead: Vec<Part> = twins.iter().map(|roots| roots[random.below(2)]).collect();
        delivery(&router, &tree.with_state(&dead, State::Down))
    });
    Ok(vec![all_arrive(
        "One root of every subtree dead, 64 hosts, 100 draws",
        trials,
    )])
}

pub(super) fn multicast() -> Result<Vec<Claim>> {
    let (fabric, doubled) = (
        build("twoway:levels=10,hosts=4")?,
        build("twoway:levels=11,hosts=4")?,
    );
    let (source, runs) = (AdapterId(0), [100, 1_111, 2_050, 3_900]);
    let group: Vec<_> = runs
        .into_iter()
        .flat_map(|first| first..first + 64)
        .map(AdapterId)
        .collect();
    let header = Tree::new(&fabric)?.encode(source, &group)?;
    let mut received = Tree::new(&doubled)?
        .deliver(&doubled, source, &header)?
        .received;
    received.sort_unstable();

    let latency = |method| -> Result<f64> {
        let mut multicast = Multicast::new(vec![source], group.clone());
        multicast.method = method;
        let mut experiment = Experiment::with_router(&fabric, Kind::Turnaround);
        (experiment.multicast, experiment.cycles) = (Some(multicast), Some(20_000));
        let outcome = experiment.prepare()?.run(0.0)?;
        outcome
            .multicast
            .and_then(|sent| sent.latency_mean)
            .context("no multicast was completed")
    };
    let [switches, tree, unicasts] = [
        latency(Method::Switches)?,
        latency(Method::Tree)?,
        latency(Method::Unicasts)?,
    ];
    let (bits, hosts) = (header.len(), fabric.adapters().len());
    let copies = format!("{} copies for {} members", received.len(), group.len());
    Ok(vec![
        Claim::new(
            "Header for four runs of 64",
            "shorter than a bit string",
            format!("{bits} bits against {}", count(hosts)),
            bits < hosts,
        ),
        Claim::new(
            "That header after the machine is doubled",
            "still valid",
            copies,
            received == group,
        ),
        Claim::new(
            "Latency by switches, a binomial tree, unicasts",
            "in that order",
            format!("{switches:.0}, {tree:.0}, {unicasts:.0} cycles"),
            switches < tree && tree < unicasts,
        ),
    ])
}
