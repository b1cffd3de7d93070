//! Campaigns, checked against slow and obvious ways to the same figures.

mod batches;
mod faults;
mod jobs;
mod profiles;
mod windows;

use reweave_campaign::{Campaign, Candidate, Harm, Subject};
use reweave_fabric::{AdapterId, Endpoint, Fabric, Routing, Tables};
use reweave_prove::{Certificate, Scope};
use reweave_shape::Spec;

fn fabric(spec: &str) -> Fabric {
    spec.parse::<Spec>().unwrap().build().unwrap()
}

fn routed(fabric: Fabric) -> Routing {
    let routed = reweave_route::route(&fabric, &Default::default()).unwrap();
    Routing {
        tables: routed.proven.tables().clone(),
        baseline: None,
        fabric,
    }
}

fn subject_of(routing: &Routing) -> Subject {
    Subject::new(routing.clone(), Scope::Adapters).unwrap()
}

fn subject(spec: &str) -> Subject {
    subject_of(&routed(fabric(spec)))
}

fn named(fabric: &Fabric, names: &[&str]) -> Vec<Candidate> {
    let one = |name: &&str| Candidate::of(fabric, name, fabric.parts_named(name).unwrap());
    names.iter().map(|name| one(name).unwrap()).collect()
}

fn conduct(campaign: &Campaign<'_>) -> Vec<Harm> {
    (0..campaign.trials()).map(|n| campaign.trial(n)).collect()
}

/// The ordered pairs of `hosts` that the tables do not deliver, by the slow checker.
fn undelivered(fabric: &Fabric, tables: &Tables, hosts: &[AdapterId]) -> u64 {
    let arrives = |from: AdapterId, to: AdapterId| {
        let (start, _) = fabric.home(Endpoint::Adapter(from)).unwrap();
        let lid = fabric.adapter(to).address.lid;
        fabric.adapter_is_live(from) && reweave_oracle::path(fabric, tables, start, lid).1
    };
    let pairs = hosts
        .iter()
        .flat_map(|&a| hosts.iter().map(move |&b| (a, b)));
    pairs.filter(|&(a, b)| a != b && !arrives(a, b)).count() as u64
}
