//! What hardware does and ibsim alone does not: timeouts, small buffers, resets and lost traps.

use std::time::{Duration, Instant};

use reweave_fabric::{Part, Port, State};
use reweave_prove::{Forced, Scope, verify};
use reweave_testkit::{Daemon, Device, DeviceKind, Machine, Run, wait_until};

use crate::lab::{BRISK, Lab, SERVE, SMALL, alarm, card, out};

const TREE: &str = "fattree:levels=3,radix=8";
/// So long that a manager which waits for a single lost packet fails, however busy the machine is.
const TIMEOUT: Duration = Duration::from_secs(8);

fn with_long_timeouts(spec: &str) -> Lab {
    let config = format!(
        "damping.quiet = 0.2\npackets.timeout = {}",
        TIMEOUT.as_secs()
    );
    Lab::managed(spec, "--pause 0", &config)
}

#[test]
fn the_test_fabric_reports_a_loss_only_after_the_timeout_and_has_small_buffers() {
    let lab = Lab::routed(SMALL);
    let tool = |name, line| -> Run {
        let mut command = lab.command(name, line);
        lab.machine.attach(&mut command);
        command.output().unwrap().into()
    };
    tool("smpquery", "-D nodedesc 0,1").prints("leaf(0,0)");
    lab.tell("Unlink", "host1", "");
    let began = Instant::now();
    let lost = tool("smpquery", "-t 100 -D nodedesc 0,1,2");
    assert!(lost.status != Some(0) && began.elapsed() >= Duration::from_millis(100));

    assert_eq!(lab.machine.counts().overflowed, 0);
    tool("ibnetdiscover", "-t 10 -o 32");
    assert!(lab.machine.counts().overflowed > 0);
}

#[test]
fn the_test_fabric_drops_a_late_answer_to_a_program_that_has_ended() {
    let mut lab = Lab::routed(SMALL);
    lab.opensm().process().signal("STOP");
    let unanswered = lab.command("saquery", "-t 10 -c").output().unwrap();
    assert!(!unanswered.status.success());

    // This takes its place in ibsim, has no agent for such answers, and waits for another.
    lab.hang("leaf(0,0)", true);
    let mut next = lab.command("smpdump", "-t 300000 -D 0,1 0x10");
    lab.machine.attach(&mut next);
    let mut next = Daemon::spawn(&next, &lab.path("next.log"));
    wait_until("its request", || {
        (lab.machine.counts().sent > 0).then_some(())
    });
    lab.opensm().process().signal("CONT");
    wait_until("the answer to be dropped", || {
        assert_eq!(next.ended(), None, "{}", next.output());
        next.output().contains("Empty fd_data").then_some(())
    });
}

#[test]
fn the_sampler_tells_pairs_that_tables_lose_from_those_that_a_fault_cuts() {
    let mut lab = Lab::routed(SMALL);
    let running = lab.proved();
    let sampler = lab.sample();
    lab.tell("Unlink", "leaf(2,1):3", "");
    let seen = sampler.finish();
    assert_eq!(seen.samples[0].working, running.verdict.host_pairs);
    assert_eq!(seen.most_cut(), u64::from(running.transit("leaf(2,1):3")));
    seen.assert_no_loss();

    lab.tell("ReLink", "leaf(2,1):3", "");
    let sampler = lab.sample();
    let (fabric, mut tables) = (&running.routing.fabric, running.routing.tables.clone());
    let (Part::Switch(leaf), Part::Adapter(host)) = (lab.part("leaf(0,0)"), lab.part("host0"))
    else {
        unreachable!()
    };
    tables.set(leaf, fabric.adapter(host).address.lid, Port::NONE);
    let verdict = verify(fabric, &tables, Scope::Adapters);
    lab.put(&Forced::despite(verdict, tables));
    wait_until("OpenSM to load it", || {
        lab.sweep();
        (lab.read_back().verdict.lost_pairs > 0).then_some(())
    });
    assert_eq!(sampler.finish().most_lost(), 39);
}

#[test]
pub(crate) fn a_host_that_does_not_answer_slows_nothing() {
    let mut lab = with_long_timeouts(SMALL);
    let sampler = lab.sample();
    lab.hang("host7", true);
    lab.sweep();
    lab.until(|status| alarm(status, "silent").is_some_and(|text| text.contains("port 2 of")));

    let began = Instant::now();
    lab.run("drain leaf(2,1) --reason fan --state state")
        .exits(0);
    assert!(began.elapsed() < TIMEOUT, "{}", lab.log());

    lab.hang("host7", false);
    lab.settled(|status| status.alarms.is_empty() && out(status, State::Down) == 0);
    assert_eq!(lab.proved().transit("leaf(2,1)"), 0);
    // OpenSM itself gives up the routes to a host that does not answer it.
    assert!(sampler.finish().most_lost() <= 39);
}

#[test]
pub(crate) fn the_death_of_the_first_switch_above_the_manager_is_noticed_without_a_timeout() {
    let mut lab = with_long_timeouts(TREE);
    let sampler = lab.sample();
    lab.machine.lose_traps(true);
    let above = lab.first_switch_above();
    let began = Instant::now();
    lab.tell("Unlink", &above, "");
    lab.until(|status| out(status, State::Down) == 1);
    assert!(began.elapsed() < TIMEOUT, "{}", lab.log());

    lab.settled(|_| true);
    lab.proved();
    sampler.finish().assert_no_loss();
    let counts = lab.machine.counts();
    assert_eq!((counts.most_at_a_switch, counts.overflowed), (2, 0));
}

#[test]
fn a_first_switch_that_swallows_all_packets_is_waited_for_once_and_then_gone_round() {
    // A wait for each switch behind it would take more than a minute.
    let config = "packets = { timeout = 1, retries = 1, in_flight = 1 }\nerrors.receive_errors = 0";
    let mut lab = Lab::managed(TREE, "--pause 0", config);
    lab.opensm().process().kill();
    let (above, began) = (lab.first_switch_above(), Instant::now());
    lab.tell("Error", &above, "100");
    let names_it_alone = |text: &str| text.contains(&above) && !text.contains("more");
    let status = lab.until(|status| alarm(status, "silent").is_some_and(names_it_alone));
    assert!(began.elapsed() < Duration::from_secs(40), "{}", lab.log());
    assert_eq!(status.out_of_service, []);
}

#[test]
pub(crate) fn after_a_reset_of_the_card_the_port_is_opened_again() {
    let mut lab = Lab::managed(SMALL, "--pause 0", BRISK);
    let sampler = lab.sample();
    for (fallen, leaf) in [(1, "leaf(2,1)"), (2, "leaf(3,2)")] {
        lab.machine.reset_card();
        lab.restart_opensm();
        lab.tell("Unlink", leaf, "");
        let status = lab.settled(|status| out(status, State::Down) == fallen);
        assert_eq!(alarm(&status, "fabric"), None);
        lab.proved();
    }
    // Without an OpenSM, the plug-in's manager stands by, and so stores no event.
    let said = lab.manager().output();
    let failures = said
        .lines()
        .filter(|line| line.contains(" alarm: ") && line.contains("port failed"));
    assert!(failures.count() >= 2, "{said}");
    sampler.finish().assert_no_loss();
}

#[test]
fn both_halves_of_an_xdr_card_are_used_whichever_is_named() {
    let mut lab = Lab::routed(SMALL);
    let half = |name, kind| Device {
        kind,
        ..card(name, &lab.sim, &lab.fabric)
    };
    // This OpenSM is too old for such a card, and stays on the machine that it has.
    let split = Machine::new(&[
        half("mlx5_0", DeviceKind::GeneralHalf),
        half("smi0", DeviceKind::SubnetHalf),
    ]);
    let _of_opensm = std::mem::replace(&mut lab.machine, split);
    for device in ["mlx5_0", "smi0"] {
        let mut verify = lab.reweave("verify live live --json");
        let run: Run = verify
            .env("REWEAVE_DEVICE", device)
            .output()
            .unwrap()
            .into();
        // That takes a path record, which comes through the general half.
        assert_eq!(run.exits(0).json()["assumptions"]["several_lanes"], "no");
    }
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.settled(|_| true);
    let sampler = lab.sample();
    let mut errors = 0;
    wait_until("the counters to be read", || {
        errors += 1;
        let counter = format!("PortCounters.SymbolErrorCounter={errors}");
        lab.tell("PerformanceSet", "leaf(2,1):3", &counter);
        lab.client().status().unwrap().drains.pop()
    });
    lab.settled(|status| status.drains[0].in_effect);
    assert_eq!(lab.proved().transit("leaf(2,1):3"), 0);
    sampler.finish().assert_no_loss();
}
