//! The flags that say which parts are tried.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use clap::Args;
use reweave_campaign::{Candidate, Kind};
use reweave_fabric::Fabric;

use crate::output;

#[derive(Debug, Args)]
#[command(next_help_heading = "Which parts")]
pub(super) struct Choice {
    /// Any of cables, switches, chassis and hosts [default: cables,switches]
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// Try only this part; repeat the flag for several
    #[arg(long, value_name = "PART", conflicts_with = "kinds")]
    among: Vec<String>,
}

impl Choice {
    /// Whether the user named each part.
    pub(super) fn is_by_name(&self) -> bool {
        !self.among.is_empty()
    }

    /// `implied` are the kinds to take if no flag says.
    pub(super) fn of(&self, fabric: &Fabric, implied: Option<Vec<Kind>>) -> Result<Vec<Candidate>> {
        let mut candidates = if self.is_by_name() {
            self.named(fabric)?
        } else {
            let mut kinds = match &self.kinds[..] {
                [] => implied.unwrap_or(vec![Kind::Cable, Kind::Switch]),
                kinds => kinds.to_vec(),
            };
            kinds.sort_unstable();
            let all = kinds.iter().flat_map(|&kind| Candidate::all(fabric, kind));
            all.collect()
        };
        let mut seen = HashSet::new();
        candidates.retain(|candidate| seen.insert(candidate.parts.clone()));
        ensure!(!candidates.is_empty(), "there is no working part to try");
        Ok(candidates)
    }

    fn named(&self, fabric: &Fabric) -> Result<Vec<Candidate>> {
        let mut candidates = Vec::new();
        for text in &self.among {
            let parts = fabric.parts_named(text).context("--among")?;
            match Candidate::of(fabric, text, parts) {
                Some(candidate) => candidates.push(candidate),
                None => output::note(format_args!("down already, so not tried: {text:?}")),
            }
        }
        Ok(candidates)
    }
}
