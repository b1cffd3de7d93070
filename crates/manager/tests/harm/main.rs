//! The whole manager against a model of the switches and of OpenSM, under seeded misfortune.
//!
//! After every block that anyone writes, no pair of hosts may be lost that worked before it, and the
//! tables may not have gained a dependency cycle. `check.rs` has the few losses that are nobody's
//! fault. Whenever the fabric has been left alone for a while, all that can be mended must be.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `REWEAVE_HARM_EVENTS=N` | Run at least N events |
//! | `REWEAVE_HARM_SEED=S` | Begin with that seed. A failure names its own, and replays from it |

mod check;
mod events;
mod jobs;
mod net;
mod opensm;
mod port;
mod rest;
mod run;
mod wear;
mod world;

use std::env;

use rayon::prelude::*;

use crate::run::{EVENTS, Run};
use crate::world::Tally;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

#[test]
fn no_write_loses_a_pair_and_all_that_can_be_mended_is() {
    let first = setting("REWEAVE_HARM_SEED", 0);
    let seeds = setting("REWEAVE_HARM_EVENTS", 3_000).div_ceil(EVENTS);
    let tell = |failure: &String| println!("{}", failure.lines().last().unwrap_or_default());
    let runs = (first..first + seeds).into_par_iter();
    let runs = runs.map(|seed| Run::play(seed).inspect_err(tell));
    let (mut all, mut failures) = (Tally::new(), Vec::new());
    for run in runs.collect::<Vec<_>>() {
        match run {
            Ok(tally) => tally
                .into_iter()
                .for_each(|(what, n)| *all.entry(what).or_default() += n),
            Err(failure) => failures.push(failure),
        }
    }
    println!("{all:#?}");
    assert!(
        failures.is_empty(),
        "{} of {seeds} runs failed; the first:\n{}",
        failures.len(),
        failures[0]
    );
    // A short run that never got into trouble would show nothing.
    for what in [
        "alarm approval",
        "alarm sight",
        "cold start",
        "fault while a plan waits",
        "journal anchor",
        "journal lids",
        "journal resume",
        "stalled upload",
        "tuning",
        "wrong port refused",
    ] {
        assert!(seeds < 20 || all.contains_key(what), "no {what}");
    }
}

/// Each is a rare case that a long run has found.
#[test]
fn the_seeds_that_once_did_harm_do_none() {
    let seeds = [
        (503, "the manager is cut off while a switch is down"),
        (671, "OpenSM's file wipes the LID of a switch"),
        (
            1232,
            "a stalled sweep undoes the entries for an absent host",
        ),
        (
            1551,
            "the unseen switches have a cycle that no parting removes",
        ),
        (5668, "a new OpenSM stalls before it has answered"),
        (5783, "a drain stays in effect while a plan waits"),
        (6021, "the only cycle is in routes to an absent host"),
        (6887, "a switch returns with fewer entries, and goes again"),
    ];
    for (seed, case) in seeds {
        Run::play(seed).unwrap_or_else(|trace| panic!("{case}:\n{trace}"));
    }
}

#[test]
fn a_run_is_the_same_for_the_same_seed() {
    assert_eq!(Run::play(5), Run::play(5));
}
