//! The fabric is never worse off than it would be without the manager.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::thread::sleep;
use std::time::Duration;

use reweave_fabric::{Lid, Part, Routing, State};
use reweave_manager::{Activity, Event, Status};
use reweave_prove::{Scope, verify};
use reweave_shape::Spec;
use reweave_testkit::{real_fabric, wait_until};

use crate::lab::{BRISK, Lab, SERVE, SMALL, alarm, as_simulated, is_plugged, out, use_plugin};

const TREE: &str = "fattree:levels=3,radix=8";

fn is_whole(status: &Status) -> bool {
    status.out_of_service.is_empty()
}

/// It changes whenever the file is replaced.
fn file_version(lab: &Lab) -> (u64, i64, i64) {
    let file = fs::metadata(lab.tables_file()).unwrap();
    (file.ino(), file.mtime(), file.mtime_nsec())
}

/// The port of each switch that has one for a LID, whether or not any port has that LID.
fn entries_for(lab: &Lab, lid: Lid) -> Vec<String> {
    let (dump, start) = (lab.tool("dump_fts", "-n"), format!("{:#06x} ", lid.0));
    let ports = dump.lines().filter_map(|line| line.strip_prefix(&start));
    ports.map(|port| port.trim().to_owned()).collect()
}

fn lid_of(lab: &Lab, host: &str) -> Lid {
    let host = lab.fabric.endpoint_named(host).unwrap();
    lab.fabric.address(host).lid
}

#[test]
pub(crate) fn what_is_out_of_sight_keeps_its_tables_and_is_not_held_out() {
    let mut lab = Lab::managed(TREE, "--pause 0", "watch.links = 0.05");
    let baseline = lab.proved().routing;
    let uplinks = [5, 6, 7, 8].map(|port| format!("leaf(0,0):{port}"));
    let sampler = lab.sample();
    for killed in [false, true] {
        lab.unplug_together(&uplinks);
        let status = lab.settled(|status| status.out_of_sight == 79);
        assert!(alarm(&status, "sight").is_some());
        let text = status.to_string();
        assert!(
            text.contains("\nunseen ") && !text.contains("\ndown "),
            "{text}"
        );
        assert_eq!(status.parts_down, 0);
        // A manager that starts now writes the file, from what it finds there.
        lab.serve(&format!("{SERVE} --pause 0"), "watch.links = 0.05");
        lab.settled(|status| status.out_of_sight == 79);
        lab.let_outage_be_seen(&sampler);
        if killed {
            lab.manager = None;
        }
        uplinks.iter().for_each(|link| lab.tell("ReLink", link, ""));
        lab.sweep();
        wait_until("all routes", || {
            lab.read_back().verdict.holds().then_some(())
        });
        if !killed {
            assert_eq!(lab.settled(is_whole).totals.faults, 0);
            assert!(lab.events("up").is_empty(), "{}", lab.log());
        }
        assert_eq!(lab.proved().routing, baseline);
    }
    sampler.finish().assert_no_loss();
}

#[test]
pub(crate) fn a_manager_with_no_store_does_not_replace_a_file_for_switches_that_it_cannot_see() {
    let mut lab = Lab::routed(SMALL);
    (3..=6).for_each(|port| lab.tell("Unlink", &format!("leaf(0,0):{port}"), ""));
    let before = file_version(&lab);
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.until(|status| alarm(status, "plan").is_some_and(|text| text.contains("37 switches")));
    assert_eq!(file_version(&lab), before);

    (3..=6).for_each(|port| lab.tell("ReLink", &format!("leaf(0,0):{port}"), ""));
    lab.sweep();
    lab.settled(|status| status.switches == 38 && is_whole(status));
    lab.proved();
}

#[test]
pub(crate) fn after_a_cold_start_opensm_comes_up_and_hosts_are_routed_as_they_boot() {
    let mut lab = Lab::managed(TREE, "--pause 0", BRISK);
    let baseline = lab.proved().routing;
    lab.manager = None;
    lab.opensm().process().kill();
    let late: Vec<String> = (10..128).map(|host| format!("host{host}")).collect();
    late.iter().for_each(|host| lab.tell("Unlink", host, ""));
    lab.start_opensm_on_file().wait_for("SUBNET UP", 1);
    assert_eq!(lab.proved().verdict.host_pairs, 10 * 9);

    let sampler = lab.sample_from("host9");
    let (first, second) = late.split_at(60);
    first.iter().for_each(|host| lab.tell("ReLink", host, ""));
    lab.sweep();
    wait_until("the first hosts", || {
        lab.read_back().verdict.holds().then_some(())
    });
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.settled(|_| true);
    second.iter().for_each(|host| lab.tell("ReLink", host, ""));
    assert_eq!(
        lab.settled(is_whole).totals.blocks_written,
        0,
        "{}",
        lab.log()
    );
    assert_eq!(lab.proved().routing, baseline);
    assert!(lab.opensm().process().ended().is_none());
    sampler.finish().assert_no_loss();
}

#[test]
pub(crate) fn tables_for_new_lids_are_not_taken_for_drift() {
    let mut lab = Lab::managed(SMALL, "--pause 0", BRISK);
    let before = lab.proved();
    let file = lab.path("tables.lfts");
    // The manager sleeps through it, so it finds the new tables before it hears of a new OpenSM.
    lab.manager().signal("STOP");
    let opensm = match is_plugged() {
        true => lab.start_opensm_with_plugin("reassign_lids TRUE"),
        false => lab.start_opensm(&["-r", "-R", "file,no_fallback", "-U", file.to_str().unwrap()]),
    };
    opensm.wait_for("SUBNET UP", 1);
    let renumbered = lab.proved().routing;
    assert_ne!(renumbered.tables, before.routing.tables);

    let sampler = lab.sample();
    lab.manager().signal("CONT");
    wait_until("the journal", || lab.events("lids").pop());
    let totals = lab.settled(|_| true).totals;
    assert_eq!(
        (totals.drifts, totals.blocks_written),
        (0, 0),
        "{}",
        lab.log()
    );
    assert_eq!(lab.proved().routing, renumbered);

    lab.run("drain leaf(2,1) --reason fan --state state")
        .exits(0);
    lab.run("restore leaf(2,1) --state state").exits(0);
    assert_eq!(lab.proved().routing, renumbered);
    sampler.finish().assert_no_loss();
}

#[test]
fn a_mistyped_path_is_refused_by_the_check_too_and_no_other_file_is_overwritten() {
    let mut lab = Lab::routed(SMALL);
    fs::write(lab.path("notes"), "Unplug rack 7\n").unwrap();
    symlink("absent/t", lab.path("link")).unwrap();
    for (flags, complaint) in [
        ("--tables notes --state state", "holds no tables"),
        (
            "--tables absent/t --state state",
            "cannot use the tables file",
        ),
        ("--tables new/ --state state", "it is a folder"),
        ("--tables link --state state", "cannot use the tables file"),
        ("--tables t --state ./t", "would make a folder of t"),
        ("--tables t --state link", "not a folder"),
        ("--tables t --state notes", "notes"),
        ("--tables t --state notes/state", "notes"),
    ] {
        for check in ["--check", ""] {
            let run = lab.run(&format!("serve --write {flags} {check}"));
            run.exits(2).complains(complaint);
        }
    }
    assert_eq!(fs::read(lab.path("notes")).unwrap(), b"Unplug rack 7\n");
    // The plug-in takes no such file.
    lab.run("serve --write --via plugin --tables absent/t --state absent/state --check")
        .exits(0);
    // A manager's own file is put right, however damaged.
    lab.serve(SERVE, BRISK);
    lab.settled(|_| true);
    lab.manager = None;
    fs::write(lab.tables_file(), "garbled").unwrap();
    lab.run(&format!("{SERVE} --check")).exits(0);
}

#[test]
pub(crate) fn a_plan_that_needs_approval_blocks_no_repair() {
    let mut lab = Lab::of("bridge:6x5".parse::<Spec>().unwrap().build().unwrap());
    lab.start_opensm_on_file();
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.settled(|status| is_whole(status) && status.totals.stages > 0);
    lab.opensm().wait_for("SUBNET UP", 1);
    for (fallen, switch) in [(1, "root0(5,*)"), (2, "leaf(2,4)")] {
        lab.tell("Unlink", switch, "");
        lab.settled(|status| out(status, State::Down) == fallen);
    }

    // The first of these has no hitless repair, and the second comes while that waits.
    for (fallen, switch) in [(3, "leaf(4,2)"), (4, "root0(0,*)")] {
        let Routing { fabric, tables, .. } = lab.read_back().routing;
        let fabric = fabric.with_state(&fabric.parts_named(switch).unwrap(), State::Down);
        let unrepaired = verify(&fabric, &tables, Scope::Adapters).lost_pairs;
        let sampler = lab.sample();
        lab.tell("Unlink", switch, "");
        let status = lab.until(|status| {
            out(status, State::Down) == fallen
                && (status.activity == Activity::Watching || status.settled)
        });
        assert!(alarm(&status, "approval").is_some(), "{}", lab.log());
        let lost = lab.read_back().verdict.lost_pairs;
        assert!(0 < lost && lost < unrepaired, "{lost} of {unrepaired}");
        // A pair that the fault has cut may lose its entry too. No other is lost.
        let samples = sampler.finish().samples;
        assert!(
            samples
                .iter()
                .all(|seen| seen.lost + seen.cut <= unrepaired),
            "{samples:?}"
        );
    }
    let is_renewed = |event: &Event| event.text.starts_with("approval: a further fault");
    assert!(lab.events("alarm").iter().any(is_renewed));
    lab.run("drain leaf(1,1) --reason fan --state state")
        .exits(1)
        .prints("no way there is hitless");
    lab.run("drain leaf(1,1) --force --dry-run --state state")
        .exits(1)
        .prints("waits for `reweave approve`");
    // What has been repaired around carries nothing, whatever waits.
    for flags in ["--dry-run", "--reason dead"] {
        lab.run(&format!("drain root0(5,*) {flags} --state state"))
            .exits(0);
    }

    lab.run("approve --state state").exits(0);
    let status = lab.settled(|_| true);
    assert!(alarm(&status, "approval").is_none() && status.drains.len() == 1);
    lab.proved();
}

#[test]
pub(crate) fn the_lid_of_a_host_whose_agent_hangs_is_kept_and_moved() {
    let mut lab = Lab::managed(SMALL, "--pause 0", "watch.links = 0.05");
    let (baseline, sampler) = (lab.proved().routing, lab.sample());
    lab.hang("host7", true);
    lab.run("drain leaf(2,1) --reason fan --state state")
        .exits(0);
    lab.sweep();
    let status = lab.settled(|status| alarm(status, "silent").is_some());
    assert_eq!(out(&status, State::Down), 0);
    assert_eq!(lab.proved().transit("leaf(2,1)"), 0);

    lab.run("restore leaf(2,1) --state state").exits(0);
    lab.sweep();
    assert_eq!(lab.proved().routing, baseline);
    sampler.finish().assert_no_loss();
}

#[test]
pub(crate) fn the_lid_of_a_virtual_port_moves_with_its_adapter_and_another_is_kept_and_named() {
    // Only OpenSM's file can give such LIDs their routes. The plug-in then adopts those.
    let plugged = is_plugged();
    use_plugin(false);
    let mut lab = Lab::routed(SMALL);
    // No port has these two. The first goes the way of a host, and the second leaves one switch otherwise.
    let (shared, odd, host) = (Lid(70), Lid(71), lid_of(&lab, "host25"));
    let routing = lab.proved().routing;
    assert!(routing.fabric.owner(shared).is_none() && routing.fabric.owner(odd).is_none());
    let (mut text, mut first) = (String::new(), true);
    for line in fs::read_to_string(lab.path("tables.lfts")).unwrap().lines() {
        text += &format!("{line}\n");
        if let Some(rest) = line.strip_prefix(&format!("{:#06x} ", host.0)) {
            let port: u8 = rest[..3].parse().unwrap();
            let other = if std::mem::take(&mut first) {
                3 + (port + 2) % 4
            } else {
                port
            };
            text += &format!("{:#x} {port}\n{:#x} {other}\n", shared.0, odd.0);
        }
    }
    fs::write(lab.path("tables.lfts"), text).unwrap();
    lab.sweep();
    use_plugin(plugged);
    if plugged {
        lab.start_opensm_on_file().wait_for("SUBNET UP", 1);
    }
    let (usual, fixed) = (entries_for(&lab, shared), entries_for(&lab, odd));
    assert!(usual.len() == 38 && fixed != usual);

    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    let status = lab.settled(|_| true);
    assert!(alarm(&status, "lids").unwrap().contains("LID 71 at port"));
    let sampler = lab.sample();
    let (leaf, _) = lab
        .fabric
        .home(lab.fabric.endpoint_named("host25").unwrap())
        .unwrap();
    let uplink = format!("{}:3", lab.fabric.key(Part::Switch(leaf)));
    let uplinks = format!("{uplink} {}", uplink.replace(":3", ":4"));
    lab.run(&format!(
        "drain {uplinks} --force --reason fan --state state"
    ))
    .exits(0);
    for _ in 0..2 {
        assert_ne!(entries_for(&lab, shared), usual);
        assert_eq!(entries_for(&lab, shared), entries_for(&lab, host));
        assert_eq!(entries_for(&lab, odd), fixed);
        lab.sweep();
    }
    sampler.finish().assert_no_loss();
}

#[test]
pub(crate) fn a_switch_that_dies_during_an_upload_lets_no_older_block_land_on_a_later_stage() {
    let mut lab = Lab::managed(
        SMALL,
        "--pause 0",
        &format!("{BRISK}drains.load_factor = 10"),
    );
    let sampler = lab.sample();
    // A new OpenSM sends every block. It is stopped as it begins, and finds the switch dead.
    lab.start_opensm_on_file().wait_for("tables configured", 1);
    lab.until(|status| status.leader);
    lab.opensm().process().signal("STOP");
    lab.hang("root0(*,1)", true);
    lab.tell("Unlink", "root0(*,1)", "");
    wait_until("the order to be taken", || {
        lab.client().drain(&["leaf(2,1)".to_owned()], "fan").ok()
    });
    sleep(Duration::from_secs(2));
    lab.opensm().process().signal("CONT");
    lab.settled(|status| out(status, State::Down) == 1 && status.drains[0].in_effect);
    for _ in 0..2 {
        assert_eq!(lab.proved().transit("leaf(2,1)"), 0);
        lab.sweep();
    }
    sampler.finish().assert_no_loss();
}

#[test]
fn the_file_is_written_only_when_an_entry_changes() {
    let mut lab = Lab::managed(TREE, "--pause 0", BRISK);
    // Switches reach each other through every leaf that is not drained.
    lab.run("drain leaf(7,3) --reason fan --state state")
        .exits(0);
    let (before, baseline) = (file_version(&lab), lab.proved().routing);
    for part in ["host100", "leaf(7,3)"] {
        lab.tell("Unlink", part, "");
        lab.settled(|status| out(status, State::Down) == 1);
        lab.tell("ReLink", part, "");
        let status = lab.settled(|status| out(status, State::Down) == 0);
        assert_eq!(status.totals.drifts, 0, "{}", lab.log());
        assert_eq!(file_version(&lab), before, "{}", lab.log());
    }
    assert_eq!(lab.proved().routing, baseline);
    lab.run("verify live tables.lfts").exits(0);
}

#[test]
#[ignore = "needs the captures of real fabrics"]
fn on_selene_the_default_manager_repairs_a_core_switch() {
    let mut lab = Lab::routed_of(as_simulated(&real_fabric("selene-compute-hdr.topo")));
    lab.serve(SERVE, "");
    let status = lab.settled(is_whole);
    assert!(lab.proved().transit("CSPINE4-26") > 0);

    lab.tell("Unlink", "CSPINE4-26", "");
    let repaired = lab.settled(|now| out(now, State::Down) == 1);
    assert!(repaired.totals.plans > status.totals.plans);
    assert_eq!(alarm(&repaired, "approval"), None);
    assert_eq!(alarm(&repaired, "opensm"), None);
    println!("{}", lab.log());
    lab.proved();
}
