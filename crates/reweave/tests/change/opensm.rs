//! Plans from and to the tables of the real OpenSM.

use reweave_testkit::{Ibsim, OpenSm, Reweave};
use serde_json::json;

use crate::routed;

/// Puts the tables of one of OpenSM's engines in `theirs.lfts`.
fn route_by_opensm(reweave: &Reweave, engine: &str, more: &[&str]) {
    let sim = Ibsim::start(reweave.read("f.topo"));
    let opensm = sim.opensm(&[&["-R", engine], &OpenSm::DUMP[..], more].concat());
    assert_eq!(opensm.engine().as_deref(), Some(engine));
    std::fs::copy(opensm.file("opensm-lfts.dump"), reweave.path("theirs.lfts")).unwrap();
}

#[test]
fn a_regular_tree_moves_off_opensm_and_back_in_three_hitless_stages() {
    let reweave = routed("fattree:levels=3,radix=8");
    let text = reweave.read("f.topo");
    let tops = text
        .lines()
        .filter(|line| line.starts_with("Switch") && line.contains("top("));
    let guids = tops.map(|line| format!("0x{}\n", &line.split_once("S-").unwrap().1[..16]));
    reweave.write("roots", guids.collect::<String>());
    let roots = reweave.path("roots");
    for (engine, more) in [
        ("ftree", vec![]),
        ("updn", vec!["-a", roots.to_str().unwrap()]),
    ] {
        route_by_opensm(&reweave, engine, &more);
        // OpenSM may leave some switches without a route to others, and that fails the proof.
        let theirs = reweave.run("verify f.topo theirs.lfts").status.unwrap();
        for (line, status) in [
            ("theirs.lfts t.rwt", 0),
            ("t.rwt theirs.lfts --force", theirs),
        ] {
            let plan = reweave
                .run(&format!("plan f.topo {line} -o p --json"))
                .exits(status)
                .json();
            assert!(
                plan["hitless"] == json!(true) && plan["stages"].as_u64() <= Some(3),
                "{engine}, {line}: {plan}"
            );
        }
        let repair = reweave
            .run("repair f.topo theirs.lfts leaf(0,0)~middle(0,0) --json")
            .exits(0)
            .json();
        assert_eq!(repair["method"], "local");
        assert!(repair["changed_entries"].as_u64() <= repair["broken_entries"].as_u64());
    }
}

#[test]
fn tables_with_a_cycle_are_left_with_a_word_and_returned_to_only_by_force() {
    let reweave = routed("torus:5x5");
    route_by_opensm(&reweave, "minhop", &[]);
    let away = reweave.run("plan f.topo theirs.lfts t.rwt -o p").exits(0);
    away.prints("already have a dependency cycle; it is gone after stage");
    reweave.run("verify f.topo p theirs.lfts").exits(0);
    reweave
        .run("plan f.topo t.rwt theirs.lfts -o back")
        .exits(1)
        .complains("--force");
    assert!(!reweave.path("back").exists());
    reweave
        .run("plan f.topo t.rwt theirs.lfts -o back --force")
        .exits(1)
        .prints("can deadlock");
    reweave.run("verify f.topo back").exits(1);
}
