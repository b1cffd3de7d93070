//! The numbered steps of docs/operating.md and docs/service.md, typed as they stand.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use reweave_fabric::{Fabric, Port, State};
use reweave_manager::{Activity, OpenSmState};
use reweave_shape::Spec;
use reweave_testkit::{Daemon, Run, wait_until};

use crate::lab::{BRISK, Lab, alarm, out};
use crate::roll::{COMMAND, Rolling};

const GUIDES: [&str; 2] = [
    include_str!("../../../../docs/operating.md"),
    include_str!("../../../../docs/service.md"),
];
const FOLDER: &str = "/var/lib/reweave";

/// Six leaves and four spines, with the names that the guide uses. ftree takes no tree with
/// aggregation nodes on its spines.
fn tree() -> Fabric {
    let spec: Spec = "fattree:levels=2,radix=8,pods=6".parse().unwrap();
    let plain = spec.build().unwrap();
    plain.clone().with_names(|guid| {
        let name = &plain.switch(plain.switch_by_guid(guid)?).name;
        Some(
            name.replace("top", "spine")
                .replace('(', "-")
                .replace(')', ""),
        )
    })
}

/// The lines of the steps' blocks in one language.
fn lines(language: &str) -> Vec<&'static str> {
    let steps = GUIDES
        .into_iter()
        .flat_map(|guide| guide.split("\n## "))
        .filter(|step| step.starts_with(|c: char| c.is_ascii_digit()));
    let blocks = steps.flat_map(|step| step.split("```").skip(1).step_by(2));
    let blocks = blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    blocks.flat_map(str::lines).collect()
}

/// A shell that has had the guide's `export`, with the lab's folder for the one in the guide.
fn shell(lab: &Lab, export: &str, line: &str) -> Command {
    let script =
        format!("{export}\nexec {line}").replace(FOLDER, lab.sim.folder().to_str().unwrap());
    let binaries = Path::new(env!("CARGO_BIN_EXE_reweave")).parent().unwrap();
    let mut command = lab.command("sh", "-c");
    lab.machine.attach(&mut command);
    command.env(
        "PATH",
        format!("{}:{}", binaries.display(), env::var("PATH").unwrap()),
    );
    command.env("REWEAVE_CONFIG", "brisk.toml").arg(script);
    command
}

#[test]
fn the_guide_works_to_the_letter_on_a_fat_tree_that_ftree_has_routed() {
    let mut lab = Lab::of(tree());
    lab.start_opensm(&["-R", "ftree"])
        .wait_for("ftree tables configured", 1);
    lab.opensm().wait_for("SUBNET UP", 1);
    fs::write(lab.path("brisk.toml"), BRISK).unwrap();
    fs::write(lab.path("upgrade"), format!("#!/bin/sh{COMMAND}")).unwrap();
    fs::set_permissions(lab.path("upgrade"), fs::Permissions::from_mode(0o755)).unwrap();
    let (sampler, mut export, mut rolled) = (lab.sample(), "", 0);

    for line in lines("sh") {
        println!("$ {line}");
        let run = |lab: &Lab| Run::from(shell(lab, export, line).output().unwrap());
        match line {
            _ if line.starts_with("export ") => export = line,
            _ if line.starts_with("reweave serve") => {
                if let Some(mut manager) = lab.manager.take() {
                    manager.signal("INT");
                    assert!(wait_until("the manager to end", || manager.ended()).success());
                }
                let command = shell(&lab, export, &format!("{line} --listen 127.0.0.1:0"));
                lab.manager = Some(Daemon::spawn(&command, &lab.path("manager.log")));
                lab.until(|s| match s.write {
                    true => alarm(s, "fabric").is_some_and(|text| text.contains("plug-in")),
                    false => s.activity == Activity::Watching,
                });
            }
            "reweave verify live live" => _ = run(&lab).exits(1).prints("lost"),
            "systemctl restart opensm" => {
                let folder = lab.sim.folder().to_str().unwrap();
                let conf = lines("text").join("\n").replace(FOLDER, folder);
                let before = lab.read_back().routing.tables;
                lab.start_opensm_with_plugin(&conf)
                    .wait_for("reweave tables configured", 1);
                // The guide's lines are all that the lab would have added.
                let whole = fs::read_to_string(lab.path("plugin.conf")).unwrap();
                assert_eq!(whole, format!("{conf}\n{conf}\n"));
                lab.settled(|status| {
                    status.opensm == OpenSmState::Running && status.alarms.is_empty()
                });
                let after = lab.proved().routing.tables;
                assert!(
                    before
                        .changes(&after)
                        .all(|change| change.old == Port::NONE)
                );
            }
            "# power it off, mend or replace it, power it on" => {
                assert_eq!(lab.proved().transit("spine-3"), 0);
                lab.tell("Clear", "spine-3", "");
                lab.settled(|status| out(status, State::Down) == 1);
                lab.tell("ReLink", "spine-3", "");
            }
            "# unplug leaf-4 for good" => {
                lab.tell("Unlink", "leaf-4", "");
                lab.settled(|status| status.hosts_out_of_reach == 4);
            }
            _ if line.contains("--run ./upgrade") => {
                let command = shell(&lab, export, line);
                let mut roll = Rolling(Daemon::spawn(&command, &lab.path("roll.log")));
                let load = lab.proved().verdict.max_load;
                rolled = roll.serve(&mut lab, &sampler, 2 * load).len();
                assert!(roll.0.ended().unwrap().success(), "{}", roll.0.output());
            }
            _ => _ = run(&lab).exits(0),
        }
    }
    assert!(rolled > 1 && lab.proved().transit("spine-3") > 0);
    lab.run("status --check --state state")
        .exits(0)
        .prints("hosts=20");
    let seen = sampler.finish();
    seen.assert_no_loss();

    // What the guide says of the time when no manager runs.
    lab.manager = None;
    let pairs = lab.proved().verdict.host_pairs;
    lab.tell("Unlink", "spine-1", "");
    lab.settled(|status| status.parts_down == 1);
    assert_eq!(lab.proved().verdict.host_pairs, pairs);
}
