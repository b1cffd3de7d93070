//! The leader is killed, stopped and cut off, each time in the middle of a plan.

use std::time::Duration;

use reweave_manager::Status;

use crate::site::{AT_MASTER, Site, all_ready};
use crate::{LEAVES, assert_whole, site, summary, writers};

/// A cluster whose first manager has drained one leaf, and is part of the way through another.
///
/// The plan is held there by cutting the master OpenSM's host off from etcd: that host does not get
/// the next stage's file, and so the stage must not be written.
fn mid_plan(flags: &str) -> Site {
    let mut site = site(1, flags);
    site.start_all();
    site.run(0, &format!("drain {} --reason service", LEAVES[0]))
        .exits(0);
    for _ in 0..10 {
        site.begin_plan(0, LEAVES[1], true);
        site.cut_from_etcd(AT_MASTER, true);
        std::thread::sleep(Duration::from_secs(1));
        let status = site.until(0, |status| status.leader);
        if status
            .plan
            .is_some_and(|plan| plan.stages_done > 0 && plan.stages_done + 1 < plan.stages)
        {
            return site;
        }
        // This thread was too slow, and the plan has got through.
        site.cut_from_etcd(AT_MASTER, false);
        site.run(0, &format!("restore {}", LEAVES[1])).exits(0);
    }
    panic!("{}\nno plan was caught in the middle", site.logs());
}

/// Lets the plan go on once the next in rank leads.
fn succession(site: &Site) {
    let status = site.until(1, |status| status.leader);
    assert!(status.cluster.as_ref().unwrap()["chosen"] != "handover");
    site.cut_from_etcd(AT_MASTER, false);
    site.until(1, |status| status.settled);
    assert!(
        site.journal(1)
            .iter()
            .any(|event| event.by == "m1" && event.kind == "resume")
    );
    site.assert_proved(&LEAVES);
}

fn follows_m1(status: &Status) -> bool {
    !status.leader && all_ready(status) && summary(status).starts_with("m1 leads")
}

fn killed(flags: &str) {
    let mut site = mid_plan(flags);
    site.manager(0).kill();
    succession(&site);

    site.start(0);
    site.until(0, follows_m1);
    assert_whole(&site, 1, &LEAVES);
    assert_eq!(writers(&site, 0), ["m0", "m1"]);
}

#[test]
fn a_killed_leader_is_replaced_and_does_not_take_the_lead_back() {
    killed("--via direct");
}

#[test]
fn the_same_holds_when_the_master_opensm_does_the_writing() {
    killed("--via opensm");
}

#[test]
fn a_leader_that_is_stopped_and_woken_writes_no_more() {
    let mut site = mid_plan("");
    site.manager(0).signal("STOP");
    succession(&site);
    // What the sleeper was about to write is now wrong.
    site.run(1, &format!("restore {}", LEAVES[1])).exits(0);
    let settled = site.read_back();

    site.manager(0).signal("CONT");
    site.until(0, follows_m1);
    site.run(0, &format!("drain {} --reason late", LEAVES[1]))
        .exits(2)
        .complains("m1 is");
    assert_whole(&site, 1, &LEAVES[..1]);
    assert!(site.read_back() == settled);
    assert_eq!(writers(&site, 0), ["m0", "m1"]);
}

#[test]
fn a_leader_that_is_cut_off_from_its_peers_but_has_etcd_finishes_its_plan() {
    let site = mid_plan("");
    site.cut_from_peers(0, true);
    let held = site.until(0, |status| summary(status).contains("no stage can count"));
    assert!(held.plan.is_some());
    site.until(0, |status| summary(status).contains("m1 is off the ring"));
    site.cut_from_etcd(AT_MASTER, false);
    assert_whole(&site, 0, &LEAVES);
    site.until(1, |status| {
        summary(status).starts_with("m0 leads") && summary(status).contains("m0 is off the ring")
    });
    assert_eq!(writers(&site, 1), ["m0"]);
}

#[test]
fn a_leader_that_is_cut_off_from_its_peers_and_etcd_stops_and_is_replaced() {
    let site = mid_plan("");
    site.cut_from_peers(0, true);
    site.cut_from_etcd(0, true);
    succession(&site);
    site.until(0, |status| {
        !status.leader && summary(status).contains("no lease, so no writes")
    });

    site.cut_from_peers(0, false);
    site.cut_from_etcd(0, false);
    site.until(0, follows_m1);
    assert_whole(&site, 1, &LEAVES);
    assert_eq!(writers(&site, 0), ["m0", "m1"]);
}
