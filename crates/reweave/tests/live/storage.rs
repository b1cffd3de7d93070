//! A store that is taken, full or damaged.

use std::fs;
use std::process::Command;

use reweave_fabric::State;
use reweave_manager::Activity;
use reweave_testkit::{program, wait_until};

use crate::lab::{BRISK, Lab, SERVE, SMALL, alarm, out};

const AGAIN: &str = "--state state --listen 127.0.0.1:0";

#[test]
fn two_managers_cannot_share_a_state_folder_or_a_tables_file() {
    let mut lab = Lab::managed(SMALL, "--pause 0", BRISK);
    lab.run(&format!("serve {AGAIN}"))
        .exits(2)
        .complains("another manager is running");
    lab.run(&format!("{SERVE} --listen 127.0.0.1:0"))
        .exits(2)
        .complains("is using tables.lfts");
    lab.settled(|_| true);

    lab.manager().signal("TERM");
    assert!(wait_until("the manager to end", || lab.manager().ended()).success());
    assert!(!lab.path("state/manager.sock").exists());
}

#[test]
fn a_full_disk_is_an_alarm_and_nothing_is_written_until_there_is_room() {
    let mut lab = Lab::managed(SMALL, "--pause 0", BRISK);
    // No write to a file gets past a size limit of 0, and setting one needs no privilege.
    let pid = lab.manager().pid().to_string();
    let limit = |size: &str| {
        let mut prlimit = Command::new(program("prlimit"));
        assert!(
            prlimit
                .args(["--pid", &pid, size])
                .status()
                .unwrap()
                .success()
        );
    };
    let file = fs::read(lab.path("tables.lfts")).unwrap();
    limit("--fsize=0:");
    lab.run("drain leaf(1,1) --reason x --state state")
        .exits(2)
        .complains("cannot write the store");
    lab.tell("Unlink", "leaf(2,1)", "");
    let status =
        lab.until(|status| status.activity == Activity::Stopped && out(status, State::Down) == 1);
    assert!(
        alarm(&status, "store")
            .unwrap()
            .contains("cannot write the store")
    );
    lab.run("status --state state")
        .exits(1)
        .prints("ALARM     store");
    assert!(
        lab.read_back().verdict.lost_pairs > 0,
        "it wrote with no journal"
    );
    assert!(fs::read(lab.path("tables.lfts")).unwrap() == file);

    limit("--fsize=unlimited:");
    assert_eq!(lab.settled(|_| true).drains, []);
    lab.proved();
    // A survey that is under way sees some of the leaf's cables go before the leaf.
    let (down, leaf) = (lab.events("down"), lab.fabric.key(lab.part("leaf(2,1)")));
    let of_leaf = down.iter().filter(|event| event.parts.contains(&leaf));
    assert_eq!(of_leaf.count(), 1, "{down:?}");
}

#[test]
fn a_damaged_store_is_an_error_and_nothing_is_written() {
    let mut lab = Lab::managed(SMALL, "--pause 0", BRISK);
    lab.run("drain leaf(1,1) --reason remember-me --state state")
        .exits(0);
    lab.manager = None;
    lab.tell("Unlink", "leaf(2,1)", "");
    let (before, path) = (lab.read_back().routing, lab.path("state/state.redb"));
    let whole = fs::read(&path).unwrap();
    let mut flipped = whole.clone();
    for at in (0..whole.len()).filter(|&at| whole[at..].starts_with(b"remember-me")) {
        flipped[at] ^= 1;
    }
    for damaged in [
        &flipped[..],
        &whole[..whole.len() / 8],
        &[],
        b"not a database",
    ] {
        fs::write(&path, damaged).unwrap();
        let run = lab.run(&format!("{SERVE} {AGAIN}")).exits(2);
        assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
        run.complains("state.redb is damaged");
    }
    assert_eq!(lab.read_back().routing, before);

    fs::write(&path, whole).unwrap();
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    assert_eq!(lab.settled(|_| true).drains[0].reason, "remember-me");
    assert_eq!(lab.proved().transit("leaf(1,1)"), 0);
}
