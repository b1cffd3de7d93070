//! An operator's orders to a running manager.

use std::collections::BTreeSet;
use std::fs;

use reweave_fabric::{Part, State};
use reweave_manager::{OpenSmState, Status};
use reweave_shape::Spec;
use reweave_testkit::{Daemon, Run, wait_until};

use crate::lab::{BRISK, Lab, SERVE, alarm, as_installed, out};

/// Four leaves of nine hosts, and nine spines.
const NINE: &str = "fattree:levels=2,radix=18,pods=4";

fn order(lab: &Lab, line: &str) -> Run {
    lab.run(&format!("{line} --state state"))
}

/// An order for a part whose name holds spaces.
fn order_for(lab: &Lab, line: &str, part: &str) -> Run {
    let mut command = lab.reweave(&format!("{line} --state state"));
    command.arg(part).output().unwrap().into()
}

#[test]
pub(crate) fn drains_that_add_up_past_the_load_factor_are_refused_unless_forced() {
    let mut lab = Lab::managed(NINE, "--pause 0", BRISK);
    let (sampler, usual) = (lab.sample(), lab.proved().verdict.max_load);
    let drain =
        |lab: &Lab, spine, flags| order(lab, &format!("drain top({spine}) --reason x {flags}"));
    let taken = (0..8)
        .take_while(|&spine| drain(&lab, spine, "").status == Some(0))
        .count();
    assert_eq!(
        taken, 4,
        "five spines of nine carry twice the load, and four more"
    );
    assert!(lab.proved().verdict.max_load <= 2 * usual);
    drain(&lab, 4, "--dry-run")
        .exits(1)
        .prints("the load factor is 2");
    assert_eq!(lab.settled(|_| true).drains.len(), 4);

    drain(&lab, 4, "--load-factor 3").exits(0);
    (5..8).for_each(|spine| _ = drain(&lab, spine, "--force").exits(0));
    assert_eq!(lab.proved().verdict.max_load, 9 * usual);
    drain(&lab, 8, "--force").exits(1).prints("no other way");
    // What is drained already raises no load.
    drain(&lab, 0, "").exits(0);
    sampler.finish().assert_no_loss();
}

#[test]
fn a_dry_run_says_what_an_order_would_do_and_changes_nothing() {
    let mut lab = Lab::managed(NINE, "--pause 0", BRISK);
    order(&lab, "drain top(0) --reason x").exits(0);
    let orders = |lab: &Lab| ["drain", "restore", "rebalance", "plan"].map(|kind| lab.events(kind));
    let before = (
        lab.proved().routing,
        lab.settled(|_| true).drains,
        orders(&lab),
    );

    let foreseen = order(&lab, "drain top(1) --dry-run --json").exits(0).json();
    order(&lab, "restore top(0) --dry-run")
        .exits(0)
        .prints("toward the baseline");
    order(&lab, "rebalance --dry-run")
        .exits(0)
        .prints("would rebalance");
    order(&lab, "approve --dry-run")
        .exits(1)
        .prints("no plan waits");
    let leaf = order(&lab, "drain leaf(2) --dry-run").exits(0);
    leaf.prints("TAKES DOWN 9 hosts, of the machines host[18-26]");
    assert_eq!(
        (
            lab.proved().routing,
            lab.settled(|_| true).drains,
            orders(&lab)
        ),
        before
    );

    order(&lab, "drain top(1) --reason x").exits(0);
    assert_eq!(
        foreseen["plan"]["text"],
        lab.events("plan").last().unwrap().text
    );
    assert_eq!(foreseen["max_load"], lab.proved().verdict.max_load);
    let leaf = order(&lab, "drain leaf(2) --reason x --json")
        .exits(0)
        .json();
    assert_eq!(
        (&leaf["hosts"], &leaf["machines"]),
        (&9.into(), &"host[18-26]".into())
    );
}

#[test]
fn a_dry_run_exits_as_the_order_would_on_a_manager_that_only_watches() {
    let mut lab = Lab::routed("fattree:levels=2,radix=8");
    lab.serve(&SERVE.replace("--write", ""), BRISK);
    lab.settled(|_| true);
    for flags in ["--dry-run", "--reason x"] {
        let run = order(&lab, &format!("drain top(0) {flags}"));
        run.exits(1).prints("runs without --write");
    }
    order(&lab, "restore top(0)").exits(0);
    // The top switches reach each other through some leaves. For the others, no entry has to change.
    let exits = (0..8).map(|leaf| {
        let [foreseen, real] = ["--dry-run", "--reason x"]
            .map(|flags| order(&lab, &format!("drain leaf({leaf}) {flags}")).status);
        assert_eq!(foreseen, real, "leaf({leaf})");
        order(&lab, &format!("restore leaf({leaf})")).exits(0);
        real
    });
    assert_eq!(BTreeSet::from_iter(exits), [Some(0), Some(1)].into());
    order(&lab, "roll --tier 1 --dry-run").complains("runs without --write");
}

#[test]
fn a_dry_run_knows_that_a_dead_opensm_writes_nothing() {
    for (via, status) in [("direct", 0), ("opensm", 1)] {
        let mut lab = Lab::managed(NINE, &format!("--pause 0 --via {via}"), BRISK);
        lab.opensm().process().kill();
        lab.until(|status| status.opensm == OpenSmState::Dead);
        let run = order(&lab, "drain top(0) --dry-run").exits(status);
        assert_eq!(run.stdout.contains("OpenSM"), status == 1, "{}", run.stdout);
    }
}

#[test]
fn a_flag_names_the_manager_whatever_the_environment_says() {
    let lab = Lab::managed(NINE, "--pause 0", BRISK);
    for (flags, manager, state, status) in [
        ("--state state", Some("./other"), None, 0),
        ("--manager state", None, Some("other"), 0),
        ("--state other", Some("state"), Some("state"), 2),
        ("", Some("state"), Some("other"), 0),
        ("", None, Some("state"), 0),
        ("", Some(""), Some("state"), 0),
    ] {
        let mut command = lab.reweave(&format!("drain top(0) --dry-run {flags}"));
        command.envs(manager.map(|manager| ("REWEAVE_MANAGER", manager)));
        command.envs(state.map(|state| ("REWEAVE_STATE", state)));
        Run::from(command.output().unwrap()).exits(status);
    }
}

#[test]
fn a_restored_cable_is_not_in_service_until_its_switch_is() {
    let mut lab = Lab::managed(NINE, "--pause 0", "damping.quiet = 3600");
    let cable = "leaf(1)~top(3)";
    let restore = |lab: &Lab, status, words: &str| {
        order(lab, &format!("drain {cable} --reason x")).exits(0);
        for flags in ["--dry-run", ""] {
            let run = order(lab, &format!("restore {cable} {flags}"));
            run.exits(status).prints(words);
        }
    };
    lab.unplug_together(&["top(3)"]);
    lab.settled(|status| out(status, State::Down) == 1);
    restore(&lab, 1, "is down");
    lab.tell("ReLink", "top(3)", "");
    lab.settled(|status| out(status, State::Down) == 0);
    restore(&lab, 1, "is held out");

    let command = lab.reweave(&format!("restore {cable} --wait --state state"));
    let mut waiting = Daemon::spawn(&command, &lab.path("restore.log"));
    wait_until("the order to wait", || {
        assert_eq!(waiting.ended(), None);
        waiting.output().contains("held out").then_some(())
    });
    order(&lab, "restore top(3)").exits(0);
    assert!(wait_until("the restore", || waiting.ended()).success());
    assert!(lab.proved().transit(cable) > 0);

    order(&lab, "drain top(3) --reason x").exits(0);
    restore(&lab, 0, "restore");
}

#[test]
fn what_is_out_of_sight_is_neither_drained_nor_forgotten() {
    let mut lab = Lab::managed("fattree:levels=3,radix=4", "--pause 0", BRISK);
    lab.unplug_together(&["leaf(0,0):3", "leaf(0,0):4"]);
    let status = lab.settled(|status| status.out_of_sight == 19);
    assert_eq!(alarm(&status, "split"), None);
    for line in [
        "drain middle(2,0)",
        "drain middle(2,0):3",
        "drain leaf(0,0):3",
        "forget leaf(3,1)",
    ] {
        let run = order(&lab, &format!("{line} --reason x"));
        run.exits(1).prints("refused").prints("out of sight");
    }
    assert!(lab.settled(|_| true).drains.is_empty());
    for part in ["middle(2,0)", "middle(3,0):3"] {
        for flags in ["--dry-run", "--reason x"] {
            let run = order(&lab, &format!("drain {part} --force {flags}"));
            run.exits(1)
                .prints("NOT in effect")
                .prints("is out of sight, and may still carry");
        }
    }
    assert!(!lab.settled(|_| true).drains[0].in_effect);
}

#[test]
pub(crate) fn a_restore_of_what_is_down_exits_1_and_can_wait_until_it_carries_traffic() {
    let mut lab = Lab::managed(NINE, "--pause 0", "damping.quiet = 1");
    let (sampler, transit) = (lab.sample(), lab.proved().transit("top(3)"));
    order(&lab, "drain top(3) --reason fan").exits(0);
    lab.tell("Unlink", "top(3)", "");
    lab.settled(|status| out(status, State::Down) == 1);
    order(&lab, "status --check").exits(0);
    order(&lab, "restore top(3) --dry-run")
        .exits(1)
        .prints("NOT in effect, since top(3)");
    order(&lab, "restore top(3)")
        .exits(1)
        .prints("NOT in effect")
        .prints("is down");
    order(&lab, "restore top(3) --wait=0.3")
        .exits(1)
        .prints("is down");

    let command = lab.reweave("restore top(3) --wait --state state");
    let mut waiting = Daemon::spawn(&command, &lab.path("restore.log"));
    wait_until("the order", || {
        (lab.events("restore").len() == 3).then_some(())
    });
    lab.tell("ReLink", "top(3)", "");
    assert!(wait_until("the restore", || waiting.ended()).success());
    assert!(
        !lab.events("trusted").is_empty(),
        "it did not wait for the hold"
    );
    assert_eq!(lab.proved().transit("top(3)"), transit);
    sampler.finish().assert_no_loss();
}

#[test]
pub(crate) fn rebalance_spreads_tables_that_were_adopted_lopsided() {
    let mut lab = Lab::bare(NINE);
    let idle: Vec<Part> = (3..9)
        .map(|spine| lab.part(&format!("top({spine})")))
        .collect();
    let narrow = lab.fabric.with_state(&idle, State::Drained);
    lab.put(
        &reweave_route::route(&narrow, &Default::default())
            .unwrap()
            .proven,
    );
    lab.start_opensm_on_file().wait_for("SUBNET UP", 1);
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    let traffic = lab.settled(|_| true).traffic.unwrap();
    assert_eq!((traffic.max_load, traffic.load_bound), (81, 27));

    let sampler = lab.sample();
    let offline = lab.run("rebalance live live --json").exits(0).json();
    assert_eq!(
        (&offline["max_load"], &offline["needs_approval"]),
        (&27.into(), &false.into())
    );
    order(&lab, "rebalance")
        .exits(0)
        .prints("81 before, 27 after");
    assert_eq!(lab.proved().verdict.max_load, 27);
    order(&lab, "rebalance").exits(0).prints("as it was");
    // The new tables are the baseline, to which a restore returns.
    order(&lab, "drain top(5) --reason x").exits(0);
    order(&lab, "restore top(5)").exits(0);
    assert_eq!(lab.proved().verdict.max_load, 27);
    sampler.finish().assert_no_loss();
}

#[test]
pub(crate) fn a_repair_that_interrupts_hosts_waits_for_the_approval_of_that_very_plan() {
    let mut lab = Lab::of("bridge:6x5".parse::<Spec>().unwrap().build().unwrap());
    lab.put(
        &reweave_route::route(&lab.fabric, &Default::default())
            .unwrap()
            .proven,
    );
    lab.start_opensm_on_file().wait_for("SUBNET UP", 1);
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    for switch in ["root0(5,*)", "leaf(2,4)", "leaf(4,2)"] {
        let down = lab.settled(|_| true).parts_down;
        lab.tell("Unlink", switch, "");
        lab.until(|status| status.parts_down > down);
    }
    let status = lab.until(|s| s.settled || s.plan.as_ref().is_some_and(|p| p.awaits_approval));
    let id = status.plan.expect("this repair has no hitless way").id;
    order(&lab, "status").prints(&format!("reweave approve {id}"));
    order(&lab, "status --check").exits(2).prints("approval");
    order(&lab, "approve --dry-run")
        .exits(0)
        .prints(&id)
        .prints("interrupts")
        .prints("host pairs interrupted: ");
    order(&lab, "approve 0000").exits(1).prints(&id);
    assert!(!lab.client().status().unwrap().settled && lab.events("approve").is_empty());

    order(&lab, &format!("approve {id} --reason agreed")).exits(0);
    assert_eq!(lab.proved().verdict.host_pairs, 28 * 27);
    order(&lab, "approve").exits(1).prints("no plan waits");
}

#[test]
pub(crate) fn alarms_and_erring_links_outlive_a_restart() {
    let config = |window| format!("{BRISK}errors.window = {window}\n");
    let mut lab = Lab::managed(NINE, "--pause 0", &config(3600));
    lab.tell("Unlink", "leaf(2)", "");
    let mut errors = 0;
    let erring =
        |status: &Status| alarm(status, "erring").is_some_and(|text| text.contains("host3"));
    // The first reading is no increase, whenever it comes.
    wait_until("the host's link to err", || {
        errors += 100;
        let counter = format!("PortCounters.SymbolErrorCounter={errors}");
        lab.tell("PerformanceSet", "host3", &counter);
        lab.client().status().ok().filter(erring)
    });
    let mut before = lab
        .settled(|status| alarm(status, "split").is_some())
        .alarms;
    before.retain(|alarm| matches!(&*alarm.kind, "split" | "erring"));
    let raised = lab.events("alarm").len();

    lab.serve(&format!("{SERVE} --pause 0"), &config(3600));
    let restarted = lab.settled(|_| true).observed;
    // By then it has read every counter several times, and none has grown.
    let mut after = lab
        .settled(|status| status.observed > restarted + 2.0)
        .alarms;
    after.sort_by_key(|alarm| alarm.kind == "erring");
    assert_eq!((after, lab.events("alarm").len()), (before, raised));

    lab.serve(&format!("{SERVE} --pause 0"), &config(1));
    lab.settled(|status| !erring(status) && alarm(status, "split").is_some());
}

#[test]
pub(crate) fn what_one_command_prints_of_switches_that_share_a_name_another_takes() {
    let plain = as_installed(NINE);
    let fabric = plain.clone().with_names(|guid| {
        let name = &plain.switch(plain.switch_by_guid(guid)?).name;
        Some(match name.strip_prefix("leaf(") {
            Some(number) => format!("MF0;LG03-0{}:MQM8700/U1", &number[..1]),
            None => "Quantum Mellanox Technologies".to_owned(),
        })
    });
    let mut lab = Lab::of(fabric);
    fs::write(lab.path("tables.lfts"), "").unwrap();
    lab.start_opensm_on_file();
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.settled(|status| status.hosts == 36 && status.out_of_service.is_empty());

    let spine = plain.key(plain.parts_named("top(2)").unwrap()[0]);
    order(&lab, &format!("drain LG03-01~{spine} --reason x")).exits(0);
    order(&lab, &format!("drain {spine} --reason x")).exits(0);
    let text = order(&lab, "status").exits(0).stdout;
    let printed = text
        .lines()
        .filter_map(|line| line.strip_prefix("drain")?.split_once(" since "));
    let printed: Vec<&str> = printed.map(|(part, _)| part.trim()).collect();
    let named = format!("Quantum Mellanox Technologies [{spine}]");
    assert_eq!(
        printed,
        [&format!("MF0;LG03-01:MQM8700/U1:12 ~ {named}:2"), &named]
    );
    for part in printed {
        let mut offline = lab.reweave("drain live live");
        Run::from(offline.arg(part).output().unwrap()).exits(0);
        order_for(&lab, "restore", part).exits(0);
    }
    assert_eq!(lab.settled(|_| true).drains, []);
    let ambiguous = order_for(&lab, "drain --reason x", "Quantum Mellanox Technologies");
    ambiguous.exits(2).complains(&spine);
    let journal = order(&lab, "status --journal 1000").exits(0).stdout;
    let mut mentions = journal.split("Quantum Mellanox Technologies").skip(1);
    assert!(mentions.all(|rest| rest.starts_with(" [0x")), "{journal}");
}
