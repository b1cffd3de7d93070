//! A leaf of a 33x6 bridge is serviced while the hosts of its two lines run an all-to-all.

use reweave_fabric::{AdapterId, Fabric, Routing, count};
use reweave_prove::Certificate;
use reweave_sim::{Change, Experiment, Outcome, Traffic, When};

use crate::{build, run, verdict};

const LOAD: f64 = 0.04;

fn hosts_of(bridge: &Fabric, leaf: impl Fn(&str) -> bool) -> Vec<AdapterId> {
    let leaves = bridge
        .switch_ids()
        .filter(|&id| leaf(&bridge.switch(id).name));
    leaves.flat_map(|id| bridge.adapters_on(id)).collect()
}

fn row(what: &str, outcome: &Outcome, (target, met): (&str, bool)) {
    let (packets, latency) = (outcome.packets, outcome.latency.mean.unwrap_or(f64::NAN));
    println!(
        "| {what} | {} | {} | {} | {latency:.1} | {:.3} | {target} | {} |",
        count(packets.injected),
        count(packets.dropped),
        outcome.hops_max.unwrap_or(0),
        outcome.accepted,
        verdict(met && outcome.deadlock.is_none() && outcome.unfinished_events == 0)
    );
}

pub(crate) fn table() {
    let fabric = build("bridge:33x6,planes=2,hosts=8");
    let routed = reweave_route::route(&fabric, &Default::default()).expect("a bridge routes");
    let leaf = || fabric.parts_named("leaf(13,2)").expect("a leaf");
    let mut experiment = Experiment::with_tables(Routing {
        fabric: fabric.clone(),
        tables: routed.proven.tables().clone(),
        baseline: None,
    });
    experiment.traffic = Traffic::AllToAll;
    experiment.hosts = Some(hosts_of(&fabric, |name| {
        name.starts_with("leaf(13,") != name.ends_with(",2)")
    }));
    (experiment.cycles, experiment.warmup) = (Some(100_000), Some(2_000));
    let through = |experiment: &Experiment, pause, changes: Vec<Change>, load| {
        let mut experiment = experiment.clone();
        experiment.events = changes
            .into_iter()
            .map(|change| (When::After(pause), change))
            .collect();
        run(&experiment, load)
    };

    println!("| | Packets | Lost | Most hops | Latency | Accepted | Target | |");
    println!("|---|---:|---:|---:|---:|---:|---|---|");
    let plain = run(&experiment, LOAD);
    row(
        "All-to-all, undisturbed",
        &plain,
        ("none lost", plain.packets.dropped == 0),
    );
    let service = || {
        vec![
            Change::Fail(leaf()),
            Change::Return(leaf()),
            Change::Restore(leaf()),
        ]
    };
    let shielded = through(
        &experiment,
        20_000,
        [vec![Change::Drain(leaf())], service()].concat(),
        LOAD,
    );
    let met =
        shielded.packets.dropped == 0 && shielded.hops_max <= plain.hops_max.map(|hops| hops + 4);
    row(
        "Shield, off, on, renew",
        &shielded,
        ("none lost, 4 more hops", met),
    );
    let bare = through(&experiment, 20_000, service(), LOAD);
    row(
        "Off, on, with no shield",
        &bare,
        ("some lost", bare.packets.dropped > 0),
    );

    let pair = ["leaf(5,2)", "leaf(13,0)"].map(|leaf| hosts_of(&fabric, |name| name == leaf)[0]);
    experiment.hosts = Some(pair.into());
    let plain = run(&experiment, 1.0);
    row(
        "One pair at full load",
        &plain,
        ("none lost", plain.packets.dropped == 0),
    );
    let shielded = through(
        &experiment,
        0,
        vec![Change::Drain(leaf()), Change::Fail(leaf())],
        1.0,
    );
    let same = (shielded.accepted / plain.accepted - 1.0).abs() < 0.002;
    row(
        "The pair, round the dead leaf",
        &shielded,
        ("same bandwidth", same),
    );
}
