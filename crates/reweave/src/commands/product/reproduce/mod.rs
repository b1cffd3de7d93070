//! `reweave reproduce`: each published result beside what Reweave measures now.

mod bridge;
mod election;
mod headers;

use std::fmt;

use anyhow::Result;
use rayon::prelude::*;
use reweave_fabric::Fabric;
use reweave_shape::Spec;
use serde::Serialize;

use crate::cli::Globals;
use crate::output::{self, Answer};
use crate::progress;

type Topic = (&'static str, fn() -> Result<Vec<Claim>>);

const TOPICS: [Topic; 5] = [
    (
        "K-ary N-bridge, 33x6, `leaf(13,2)` shielded",
        bridge::claims,
    ),
    (
        "Hypercube routing from local information",
        headers::hypercube,
    ),
    ("Two-way fat tree", headers::two_way_tree),
    ("Multi-region multicast, 4,096 hosts", headers::multicast),
    ("Ring elections, 1,024 nodes", election::claims),
];

#[derive(Serialize)]
struct Claim {
    result: String,
    published: String,
    measured: String,
    /// `None` where the published figure belongs to hardware that the simulator does not model.
    agrees: Option<bool>,
}

impl Claim {
    fn new(result: &str, published: impl ToString, measured: impl ToString, agrees: bool) -> Self {
        Self {
            result: result.to_owned(),
            published: published.to_string(),
            measured: measured.to_string(),
            agrees: Some(agrees),
        }
    }

    /// A result that must come out exactly as it was published.
    fn exact(result: &str, published: impl ToString, measured: impl ToString) -> Self {
        let agrees = published.to_string() == measured.to_string();
        Self::new(result, published, measured, agrees)
    }
}

#[derive(Serialize)]
struct Section {
    topic: &'static str,
    claims: Vec<Claim>,
}

#[derive(Serialize)]
struct Reproduced {
    agrees: bool,
    topics: Vec<Section>,
}

pub(super) fn run(globals: &Globals) -> Result<Answer> {
    let busy = progress::spinner("measuring");
    let topics = TOPICS.par_iter().map(|&(topic, claims)| {
        Ok(Section {
            topic,
            claims: claims()?,
        })
    });
    let topics: Vec<_> = topics.collect::<Result<_>>()?;
    drop(busy);
    let agrees = topics
        .iter()
        .flat_map(|section| &section.claims)
        .all(|claim| claim.agrees != Some(false));
    output::emit(globals, &Reproduced { agrees, topics })?;
    Ok(agrees.into())
}

fn build(spec: &str) -> Result<Fabric> {
    Ok(spec.parse::<Spec>()?.build()?)
}

impl fmt::Display for Reproduced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Section { topic, claims } in &self.topics {
            writeln!(
                f,
                "## {topic}\n\n| Result | Published | Measured | |\n|---|---|---|---|"
            )?;
            for claim in claims {
                let verdict = match claim.agrees {
                    Some(true) => "agrees",
                    Some(false) => "DIFFERS",
                    None => "other hardware",
                };
                writeln!(
                    f,
                    "| {} | {} | {} | {verdict} |",
                    claim.result, claim.published, claim.measured
                )?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
