//! `reweave elect` as a user runs it.

use reweave_testkit::{Reweave, Run};
use serde_json::json;

fn elect(arguments: &str) -> Run {
    Reweave::new(env!("CARGO_BIN_EXE_reweave")).run(&format!("elect {arguments}"))
}

#[test]
fn every_algorithm_gives_the_leader_the_messages_and_the_rounds() {
    for (algorithm, messages, rounds) in [
        ("nonuniform", 3, 12),
        ("uniform", 5, 17),
        ("lcr", 5, 3),
        ("hs", 23, 9),
    ] {
        let run = elect(&format!("--algorithm {algorithm} --ids 5,3,9 --json"))
            .exits(0)
            .json();
        assert_eq!(
            json!([run["leader"], run["messages"], run["rounds"]]),
            json!([3, messages, rounds])
        );
    }
}

#[test]
fn the_trace_is_the_one_in_the_manual() {
    let run = elect("--ids 5,0,9 --wake 1,-,1 --trace").exits(0);
    assert!(run.stdout.starts_with("round 1:"));
    assert!(
        include_str!("../../../docs/election.md").contains(&run.stdout),
        "{}",
        run.stdout
    );
}

#[test]
fn several_bases_give_a_table_and_the_lower_bound_holds() {
    let table = elect("--ids random:1024,from=10 --base 1.5,2").exits(0);
    table.prints("2,973").prints("1,047,553");
    let study = elect("--lower-bound 64 --json").exits(0).json();
    assert_eq!(
        (&study["holds"], &study["growth"][3]["forced_messages"]),
        (&json!(true), &json!(64))
    );
    elect("--lower-bound 64")
        .exits(0)
        .prints("yes, in all 15 rounds");
}

#[test]
fn rounds_beyond_64_bits_are_printed_exactly() {
    elect("--ids 100,101 --json")
        .exits(0)
        .prints("\"rounds\": 1267650600228229401496703205377,");
}

#[test]
fn bad_input_exits_2_with_the_cause() {
    for (arguments, cause) in [
        ("--ids 5,3,5", "duplicate id 5"),
        ("--ids 4294967295,4294967294", "too large"),
        ("--ids 1,2 --base 1", "above 1"),
        (
            "--ids 1,2 --algorithm hs --base 2",
            "only --algorithm uniform",
        ),
        ("--ids 1,2 --wake -,-", "no node wakes"),
        (
            "--ids sorted:2000 --algorithm lcr --trace",
            "at most 1,000,000",
        ),
        ("--lower-bound 100", "power of two"),
    ] {
        elect(arguments).exits(2).complains(cause);
    }
}
