//! `reweave roll`, with a site's command that reboots switches on ibsim.

use std::collections::BTreeSet;
use std::fs;

use reweave_fabric::State;
use reweave_testkit::{Daemon, Run, real_fabric, wait_until};
use serde_json::Value;

use crate::lab::sampler::Sampler;
use crate::lab::{BRISK, Lab, SERVE, as_simulated, out};

/// Four leaves of six hosts, and six spines.
const TREE: &str = "fattree:levels=2,radix=12,pods=4";
/// Tells the test of its window, and ends once the test has answered.
pub(crate) const COMMAND: &str = r#"
printf '%s\n' "$REWEAVE_GUIDS" "$REWEAVE_MACHINES" > asked.new && mv asked.new asked
until [ -e answer ] || [ ! -e upgrade ]; do sleep 0.05; done
code=$(cat answer) && rm answer && exit "$code"
"#;

/// A roll that runs, and the site that it gives its windows to.
pub(crate) struct Rolling(pub(crate) Daemon);

/// What the site's command was given.
pub(crate) struct Window {
    switches: Vec<String>,
    machines: String,
}

impl Rolling {
    fn start(lab: &Lab, flags: &str) -> Self {
        fs::write(lab.path("upgrade"), COMMAND).unwrap();
        let _ = fs::remove_file(lab.path("roll.log"));
        let mut command = lab.reweave(&format!("roll --state state --json {flags}"));
        command
            .args(["--run", "sh upgrade"])
            .env_remove("LD_PRELOAD");
        Self(Daemon::spawn(&command, &lab.path("roll.log")))
    }

    /// `None` if the roll has ended.
    fn next(&mut self, lab: &Lab) -> Option<Window> {
        // A large window takes minutes, so the patience is for each line of the roll's or the manager's.
        let asked = loop {
            let said = (self.0.output(), lab.log());
            let has_ended = wait_until("the roll", || {
                let has_ended = self.0.ended().is_some();
                let has_spoken = || (self.0.output(), lab.log()) != said;
                let has_news = has_ended || lab.path("asked").exists() || has_spoken();
                has_news.then_some(has_ended)
            });
            match fs::read_to_string(lab.path("asked")) {
                Ok(asked) => break asked,
                Err(_) if has_ended => return None,
                Err(_) => {}
            }
        };
        fs::remove_file(lab.path("asked")).unwrap();
        let (switches, machines) = asked.split_once('\n').unwrap();
        Some(Window {
            switches: switches.split(' ').map(str::to_owned).collect(),
            machines: machines.trim().to_owned(),
        })
    }

    /// Reboots each window until the roll ends, and returns the windows.
    pub(crate) fn serve(
        &mut self,
        lab: &mut Lab,
        sampler: &Sampler,
        most_load: u32,
    ) -> Vec<Window> {
        let mut windows = Vec::new();
        while let Some(window) = self.next(lab) {
            let audit = lab.proved();
            assert!(audit.verdict.max_load <= most_load);
            assert!(
                window
                    .switches
                    .iter()
                    .all(|switch| audit.transit(switch) == 0)
            );
            // As a real one does, the command returns before the switches go down.
            answer(lab, 0);
            window.reboot(lab, sampler);
            windows.push(window);
        }
        windows
    }

    #[track_caller]
    fn exits(&mut self, status: i32) -> Value {
        let (end, output) = (wait_until("the roll", || self.0.ended()), self.0.output());
        assert_eq!(end.code(), Some(status), "{output}");
        serde_json::from_str(&output[output.find("\n{").unwrap()..]).unwrap()
    }
}

impl Window {
    fn reboot(&self, lab: &mut Lab, sampler: &Sampler) {
        self.tell(lab, "Clear");
        lab.settled(|status| {
            let down = status
                .out_of_service
                .iter()
                .filter(|out| out.state == State::Down);
            down.filter(|out| self.switches.contains(&out.key)).count() == self.switches.len()
        });
        if !self.machines.is_empty() {
            lab.let_outage_be_seen(sampler);
        }
        self.tell(lab, "ReLink");
    }

    fn tell(&self, lab: &Lab, verb: &str) {
        self.switches
            .iter()
            .for_each(|switch| lab.tell(verb, switch, ""));
    }
}

fn answer(lab: &Lab, code: u8) {
    fs::write(lab.path("answer.new"), code.to_string()).unwrap();
    fs::rename(lab.path("answer.new"), lab.path("answer")).unwrap();
    wait_until("the command to end", || {
        (!lab.path("answer").exists()).then_some(())
    });
}

fn switches(windows: &[Window]) -> BTreeSet<&String> {
    windows.iter().flat_map(|window| &window.switches).collect()
}

#[test]
pub(crate) fn a_tier_is_rolled_within_the_load_factor_and_resumes_after_a_failure_and_a_kill() {
    let mut lab = Lab::managed(TREE, "--pause 0", BRISK);
    let (sampler, baseline) = (lab.sample(), lab.proved());
    let listed = lab.run("roll --tier 1 --dry-run --state state").exits(0);
    let listed = listed
        .prints("6 switches in 2 windows")
        .prints("top(5) [0x")
        .stdout;
    assert!(lab.events("drain").is_empty());

    let mut roll = Rolling::start(&lab, "--tier top(0)");
    let first = roll.next(&lab).unwrap();
    answer(&lab, 7);
    assert!(
        roll.exits(1)["stopped"]
            .as_str()
            .unwrap()
            .contains("status: 7")
    );
    assert_eq!(lab.settled(|_| true).drains.len(), first.switches.len());
    lab.run("roll top(0) --run true --state state")
        .exits(2)
        .complains("unfinished roll");
    let rest = lab.run("roll --tier 1 --dry-run --state state");
    assert_eq!(rest.exits(0).stdout, listed);

    // The command outlives the kill, and keeps a second one out.
    let mut roll = Rolling::start(&lab, "--tier 1");
    assert_eq!(roll.next(&lab).unwrap().switches, first.switches);
    roll.0.kill();
    let beside = || lab.run("roll top(0) --run true --state state").exits(2);
    beside().complains("still runs");
    answer(&lab, 0);
    wait_until("the lock", || {
        beside().stderr.contains("unfinished").then_some(())
    });

    // This time it is killed with the switches down, and the manager is too.
    let mut roll = Rolling::start(&lab, "--tier 1");
    roll.next(&lab).unwrap();
    answer(&lab, 0);
    wait_until("the wait", || {
        roll.0.output().contains("to return").then_some(())
    });
    first.tell(&lab, "Clear");
    lab.settled(|status| out(status, State::Down) == first.switches.len());
    roll.0.kill();
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.settled(|_| true);
    let mut roll = Rolling::start(&lab, "--tier 1");
    first.tell(&lab, "ReLink");

    let mut windows = roll.serve(&mut lab, &sampler, 2 * baseline.verdict.max_load);
    assert_eq!((windows.len(), &roll.exits(0)["done"]), (1, &2.into()));
    windows.push(first);
    assert_eq!(switches(&windows).len(), 6);
    assert_eq!(lab.settled(|_| true).out_of_service, []);
    assert_eq!(lab.proved().routing, baseline.routing);
    assert!(!lab.path("state/roll.json").exists());
    let seen = sampler.finish();
    seen.assert_no_loss();
    assert_eq!(seen.most_cut(), 0);
}

#[test]
pub(crate) fn leaves_are_rolled_with_their_machines_named_and_what_is_drained_is_left_alone() {
    let mut lab = Lab::managed(TREE, "--pause 0", BRISK);
    let (sampler, load) = (lab.sample(), lab.proved().verdict.max_load);
    lab.run("drain top(1) --reason ticket --state state")
        .exits(0);
    let list = "\u{feff}# rack 7\r\nleaf(1) # first\r\n\r\n  leaf(2)\r\ntop(1)\r\n";
    fs::write(lab.path("list"), list).unwrap();
    let flags = "--file list --after env>>after";
    let mut roll = Rolling::start(&lab, flags);
    let windows = roll.serve(&mut lab, &sampler, 2 * load);
    let machines: Vec<&str> = windows.iter().map(|window| &*window.machines).collect();
    assert_eq!(machines, ["host[6-9],host[10-11]", "host[12-17]"]);
    assert_eq!(
        roll.exits(1)["left_out"][0]["reason"],
        "is drained or held out"
    );
    assert_eq!(lab.settled(|_| true).drains[0].reason, "ticket");
    let after = fs::read_to_string(lab.path("after")).unwrap();
    assert!(
        after.contains("REWEAVE_MACHINES=host[12-17]\n")
            && after.contains("REWEAVE_NAMES=leaf(1)\n")
    );

    // The same command then takes only what was left out, and says if that never went down.
    lab.run("restore top(1) --state state").exits(0);
    let rest = lab.run("roll --file list --run true --grace 0.2 --state state");
    rest.exits(0)
        .prints("3 switches in 3 windows")
        .complains("1 switch did not go down");
    sampler.finish().assert_no_loss();
}

#[test]
fn the_managers_own_leaf_is_rolled_last_and_its_reboot_is_noticed() {
    let mut lab = Lab::managed(TREE, "--pause 0", BRISK);
    let listed = lab
        .run("roll --tier 0 --dry-run --json --state state")
        .json();
    let windows = listed["windows"].as_array().unwrap().iter();
    let cutting = Vec::from_iter(windows.map(|window| window["cuts_off_manager"] == true));
    assert_eq!(cutting, [false, false, false, true]);

    let mut roll = Rolling::start(&lab, "leaf(0) --grace 3600");
    roll.next(&lab).unwrap();
    assert!(roll.0.output().contains("CUTS OFF the manager"));
    answer(&lab, 0);
    let uplinks = Vec::from_iter((0..6).map(|top| format!("top({top})~leaf(0)")));
    lab.unplug_together(&uplinks);
    lab.settled(|status| status.out_of_sight == 9);
    uplinks.iter().for_each(|link| lab.tell("ReLink", link, ""));
    roll.exits(0);
    lab.proved();
}

#[test]
fn a_switch_that_comes_back_without_a_cable_stops_the_roll() {
    let mut lab = Lab::managed(TREE, "--pause 0", BRISK);
    let flags = "--match TOP(2) --grace 0";
    let mut roll = Rolling::start(&lab, &format!("{flags} --timeout 3"));
    roll.next(&lab).unwrap();
    lab.tell("Unlink", "top(2)~leaf(3)", "");
    lab.settled(|status| out(status, State::Down) == 1);
    answer(&lab, 0);
    assert!(
        roll.exits(1)["stopped"]
            .as_str()
            .unwrap()
            .contains("has not come back")
    );
    assert_eq!(lab.proved().transit("top(2)"), 0);
    Rolling::start(&lab, &format!("{flags} --allow-missing-cables")).exits(0);
    assert!(lab.proved().transit("top(2)") > 0);

    fs::write(lab.path("list"), "top(1)\nhost3\n").unwrap();
    for (flags, complaint) in [
        ("--tier 2", "tiers 0 (the leaves) to 1"),
        ("--tier 0 --match top*", "no switch's name fits"),
        ("--file list", "list:2: host3"),
        ("", "required"),
    ] {
        let run: Run = lab.run(&format!("roll {flags} --dry-run --state state"));
        run.exits(2).complains(complaint);
    }
}

/// `REWEAVE_ROLL=tier` rolls the whole tier, in up to an hour, and not only one switch. Three of
/// its 322 are some hosts' only way, and are left out.
#[test]
#[ignore = "needs the real captures"]
fn selene_is_rolled_with_no_host_pair_lost() {
    let path = real_fabric("selene-compute-hdr.topo");
    let mut lab = Lab::routed_of(as_simulated(&path));
    lab.serve(SERVE, "damping.quiet = 1");
    let before = lab.settled(|_| true).traffic.unwrap();

    let (flags, size, left_out) = match std::env::var_os("REWEAVE_ROLL") {
        Some(_) => ("--tier CSPINE4-26", 319, 3),
        None => ("--match CSPINE4-26", 1, 0),
    };
    let sampler = lab.sample();
    let mut roll = Rolling::start(&lab, flags);
    let windows = roll.serve(&mut lab, &sampler, 2 * before.max_load);
    let seen = sampler.finish();
    println!("{} windows, {} samples", windows.len(), seen.samples.len());
    seen.assert_no_loss();
    assert_eq!(seen.most_cut(), 0);
    let report = roll.exits(i32::from(left_out > 0));
    assert_eq!(report["left_out"].as_array().unwrap().len(), left_out);
    assert!(switches(&windows).len() >= size);
    assert_eq!(lab.proved().verdict.host_pairs, before.host_pairs);
}
