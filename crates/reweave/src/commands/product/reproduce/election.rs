//! The costs of electing a leader on a synchronous ring.

use anyhow::{Context, Result};
use reweave_election::{Algorithm, Base, Ring, elect, lower_bound};
use reweave_fabric::count;

use super::Claim;

const NODES: u64 = 1024;
const SMALLEST_ID: u64 = 10;

pub(super) fn claims() -> Result<Vec<Claim>> {
    let ring: Ring = format!("random:{NODES},from={SMALLEST_ID}").parse()?;
    let known = elect(Algorithm::NonUniform, &ring)?;
    let uniform = elect(Algorithm::Uniform(Base::TWO), &ring)?;
    let hurried = elect(Algorithm::Uniform(Base::new(1.5)?), &ring)?;
    let bound = lower_bound(NODES)?;
    let largest = bound.growth.last().context("no ring was run")?;
    let hs = largest
        .runs
        .iter()
        .find(|run| run.algorithm == Algorithm::Hs.name())
        .context("hs was not run")?;
    let hs_bound = 8 * NODES + 8 * NODES * u64::from(NODES.ilog2());
    let at_most = |result, formula, bound: u64, measured: u64| {
        Claim::new(
            result,
            format!("at most {formula} = {}", count(bound)),
            count(measured),
            measured <= bound,
        )
    };
    let trade = format!(
        "{} rounds for {}; {} messages for {}",
        count(hurried.rounds),
        count(uniform.rounds),
        count(hurried.messages),
        count(uniform.messages)
    );
    Ok(vec![
        Claim::exact(
            "Non-uniform: n messages",
            count(NODES),
            count(known.messages),
        ),
        Claim::exact(
            "Non-uniform: n(i+1) rounds, for i = 10",
            count(NODES * (SMALLEST_ID + 1)),
            count(known.rounds),
        ),
        at_most("Uniform: messages", "4n", 4 * NODES, uniform.messages),
        Claim::new(
            "Uniform: a delay of 1.5^id for 2^id",
            "fewer rounds, more messages",
            trade,
            hurried.rounds < uniform.rounds && hurried.messages >= uniform.messages,
        ),
        at_most(
            "Hirschberg-Sinclair: messages",
            "8n + 8n log n",
            hs_bound,
            hs.messages,
        ),
        Claim::new(
            "Comparing ids on the bit-reversal ring",
            "order n log n messages or more",
            format!(
                "{} forced, {} sent",
                count(largest.forced_messages),
                count(hs.messages)
            ),
            bound.holds(),
        ),
    ])
}
