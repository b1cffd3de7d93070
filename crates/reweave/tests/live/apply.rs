//! `reweave apply`.

use std::fs;
use std::process::Command;

use reweave_fabric::State;
use reweave_repair::Planner;
use reweave_testkit::{Daemon, wait_until};

use crate::lab::{Lab, SMALL};

pub(crate) const APPLY: &str =
    "--write --pause 0.05 --tables tables.lfts --opensm-pidfile opensm.pid";
const LEAF: &str = "leaf(2,1)";

fn planned() -> Lab {
    let lab = Lab::routed(SMALL);
    let plan = lab
        .run(&format!("drain live live {LEAF} -o plan --json"))
        .exits(0)
        .json();
    assert!(plan["stages"].as_u64().unwrap() > 1);
    lab
}

/// Starts an `apply` that cannot get past its first stage, since OpenSM is stopped.
fn stuck_in_the_first_stage(lab: &mut Lab) -> Daemon {
    let file = fs::read(lab.path("tables.lfts")).unwrap();
    lab.opensm().process().signal("STOP");
    let apply = lab.reweave(&format!("apply plan --via opensm {APPLY}"));
    let apply = Daemon::spawn(&apply, &lab.path("apply.log"));
    wait_until("the first stage's file", || {
        (fs::read(lab.path("tables.lfts")).unwrap() != file).then_some(())
    });
    apply
}

#[test]
fn either_way_writes_the_plan_and_only_with_write() {
    for via in ["direct", "opensm"] {
        let mut lab = planned();
        let before = lab.proved();
        assert!(before.transit(LEAF) > 0);
        let apply = format!("apply plan --via {via} {APPLY}");
        lab.run(&apply.replace("--write", ""))
            .exits(0)
            .prints("with --write it would");
        lab.sweep();
        assert_eq!(lab.proved().routing, before.routing);

        assert_eq!(
            lab.run(&format!("{apply} --json")).exits(0).json()["complete"],
            true
        );
        let after = lab.proved();
        assert_eq!(after.transit(LEAF), 0);
        lab.run(&apply).exits(0).prints("already hold");

        // A new OpenSM writes every block from the file.
        lab.start_opensm_on_file().wait_for("SUBNET UP", 1);
        assert_eq!(lab.proved().routing, after.routing);
    }
}

#[test]
fn a_plan_for_other_tables_or_another_fabric_is_refused() {
    let lab = planned();
    lab.run("drain live live leaf(1,3) -o other").exits(0);
    lab.run(&format!("apply other {APPLY}")).exits(0);
    let before = lab.proved().routing;
    lab.run(&format!("apply plan {APPLY}"))
        .exits(1)
        .prints("neither what the plan starts from");
    assert_eq!(lab.proved().routing, before);

    lab.run("restore live other leaf(1,3) -o back").exits(0);
    lab.tell("Unlink", "leaf(3,3)", "");
    lab.run(&format!("apply back {APPLY}"))
        .exits(1)
        .prints("nothing written")
        .prints("leaf(3,3)");
}

#[test]
fn a_killed_apply_resumes() {
    let mut lab = planned();
    let mut apply = stuck_in_the_first_stage(&mut lab);
    lab.run(&format!("apply plan {APPLY}"))
        .exits(2)
        .complains("another `reweave serve` or `apply`");
    apply.kill();
    lab.opensm().process().signal("CONT");
    lab.sweep();
    assert!(lab.proved().transit(LEAF) > 0);

    let resumed = lab
        .run(&format!("apply plan {APPLY} --json"))
        .exits(0)
        .json();
    assert_eq!(
        (&resumed["stages_found"], &resumed["complete"]),
        (&1.into(), &true.into())
    );
    assert_eq!(lab.proved().transit(LEAF), 0);
}

#[test]
fn a_switch_that_does_not_answer_stops_the_plan_and_is_named() {
    let mut lab = planned();
    let routing = lab.proved().routing;
    let drained = routing.fabric.with_state(&[lab.part(LEAF)], State::Drained);
    let plan = Planner::new(routing).plan(&drained).unwrap();
    let last = plan.stages().last().unwrap().changes().next().unwrap();
    let deaf = lab.fabric.switch(last.switch).name.clone();

    let mut apply = stuck_in_the_first_stage(&mut lab);
    lab.tell("Error", &deaf, "100 25");
    lab.opensm().process().signal("CONT");
    assert_eq!(
        wait_until("apply to stop", || apply.ended()).code(),
        Some(1)
    );
    let output = apply.output();
    assert!(
        output.contains(&format!("no answer from {deaf}")) && output.contains("safe point"),
        "{output}"
    );

    lab.tell("Error", &deaf, "0");
    assert!(lab.proved().transit(LEAF) > 0);
    lab.run(&format!("apply plan {APPLY}")).exits(0);
    assert_eq!(lab.proved().transit(LEAF), 0);
}

#[test]
fn lost_packets_are_sent_again() {
    let lab = planned();
    let roots = || {
        lab.fabric
            .switches()
            .iter()
            .filter(|switch| switch.name.starts_with("root"))
    };
    roots().for_each(|root| lab.tell("Error", &root.name, "25 25"));
    lab.run(&format!("apply plan {APPLY}")).exits(0);
    roots().for_each(|root| lab.tell("Error", &root.name, "0"));
    assert_eq!(lab.proved().transit(LEAF), 0);
}

#[test]
fn no_signal_goes_to_a_process_that_is_not_opensm() {
    let lab = planned();
    let before = lab.proved().routing;
    let mut bystander = Daemon::spawn(&Command::new("cat"), &lab.path("cat.log"));
    for (pid, complaint) in [
        (bystander.pid().to_string(), "not OpenSM"),
        ("0".to_owned(), "does not hold a process id"),
    ] {
        fs::write(lab.path("opensm.pid"), pid).unwrap();
        lab.run(&format!("apply plan --via opensm {APPLY}"))
            .exits(2)
            .complains(complaint);
    }
    assert!(bystander.ended().is_none());
    assert_eq!(lab.proved().routing, before);
}
