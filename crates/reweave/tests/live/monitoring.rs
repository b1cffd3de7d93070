//! What the status, the check, the health route, the metrics and the alert rules say of an outage.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;

use reweave_manager::{Activity, Alarm};
use reweave_testkit::{Run, program};

use crate::lab::{BRISK, Lab, SERVE, alarm};

const RULES: &str = include_str!("../../../../packaging/reweave.rules.yml");
const MANUAL: &str = include_str!("../../../../docs/monitoring.md");
/// Three leaves of 18 hosts.
const TREE: &str = "fattree:levels=2,radix=24,taper=3,pods=3";
const CHECK: &str = "status --check --state state";

/// The code and the body of the answer.
fn get(lab: &Lab, path: &str) -> (u16, String) {
    let mut stream = UnixStream::connect(lab.path("state/manager.sock")).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\n\r\n").unwrap();
    let answer = io::read_to_string(stream).unwrap();
    let body = answer.split_once("\r\n\r\n").unwrap().1;
    (answer[9..12].parse().unwrap(), body.to_owned())
}

#[track_caller]
fn metric(lab: &Lab, name: &str) -> u64 {
    let (metrics, start) = (get(lab, "/metrics").1, format!("reweave_{name} "));
    let value = metrics.lines().find_map(|line| line.strip_prefix(&start));
    value.expect(&metrics).parse().unwrap()
}

fn promtool(line: &str) -> Command {
    let mut command = Command::new(program("promtool"));
    command
        .args(line.split(' '))
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

#[test]
pub(crate) fn the_hosts_of_a_dead_leaf_are_counted_everywhere_until_it_is_forgotten() {
    let mut lab = Lab::managed(TREE, "--pause 0", BRISK);
    let sampler = lab.sample();
    lab.run(CHECK).exits(0).prints("REWEAVE OK - settled");
    assert_eq!(
        (metric(&lab, "host_pairs"), metric(&lab, "lost_pairs")),
        (54 * 53, 0)
    );
    assert_eq!(
        metric(&lab, "load"),
        u64::from(lab.proved().verdict.max_load)
    );
    assert_eq!(metric(&lab, "load_bound"), 18 * 36 / 6);
    assert_eq!(get(&lab, "/health?strict").0, 200);
    lab.run("forget leaf(1) --state state")
        .exits(1)
        .prints("only what is down");

    lab.tell("Unlink", "leaf(1)", "");
    lab.settled(|status| status.hosts_out_of_reach == 18);
    let text = lab.run("status --state state").exits(0).stdout;
    assert!(
        text.lines()
            .next()
            .unwrap()
            .contains("18 hosts OUT OF REACH"),
        "{text}"
    );
    let check = lab
        .run(CHECK)
        .exits(2)
        .prints("REWEAVE CRITICAL - 18 hosts");
    check
        .prints("hosts_out_of_reach=18")
        .prints("reweave forget");
    let (code, health) = get(&lab, "/health");
    assert!(health.contains(r#""condition":"critical""#), "{health}");
    assert!(health.contains(r#""hosts_out_of_reach":18"#), "{health}");
    assert_eq!((code, get(&lab, "/health?strict").0), (200, 503));
    assert_eq!(
        (
            metric(&lab, "hosts_out_of_reach"),
            metric(&lab, "condition")
        ),
        (18, 2)
    );

    let dry_run = lab.run("forget leaf(1) --dry-run --state state");
    dry_run
        .exits(0)
        .prints("18 hosts, of the machines host[18-35]");
    lab.run(CHECK).exits(2);
    lab.run("forget leaf(1) --reason sold --state state")
        .exits(0);
    for _restart in 0..2 {
        let status = lab.settled(|_| true);
        assert_eq!(
            (status.hosts, status.switches, &status.alarms[..]),
            (36, 8, &[][..])
        );
        lab.run(CHECK).exits(0);
        lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    }
    sampler.finish().assert_no_loss();

    // Once it is plugged in again, it is missed again.
    lab.tell("ReLink", "leaf(1)", "");
    lab.settled(|status| status.hosts == 54 && status.out_of_service.is_empty());
    assert_eq!(lab.proved().verdict.host_pairs, 54 * 53);
    lab.tell("Unlink", "leaf(1)", "");
    lab.settled(|status| alarm(status, "split").is_some());

    lab.manager().kill();
    lab.run(CHECK)
        .exits(2)
        .prints("CRITICAL - cannot reach a manager");
    for (flags, cause) in [
        ("--token-file none", "none"),
        ("--sate x", "--sate"),
        ("--manager 127.0.0.1:99999", "a port is a number"),
        ("--journal 5", "cannot be used with"),
    ] {
        let run = lab.run(&format!("{CHECK} {flags}"));
        run.exits(3).prints("REWEAVE UNKNOWN - ").prints(cause);
    }
    lab.run(&format!("{CHECK} --help")).exits(0);
}

#[test]
fn pairs_that_nobody_repairs_are_counted_as_the_diagnostics_count_them() {
    let mut lab = Lab::routed(TREE);
    lab.serve("serve", BRISK);
    lab.settled(|_| true);
    lab.tell("Unlink", "top(3)", "");
    lab.until(|status| status.activity == Activity::Watching);
    let lost = 54 * 53 - lab.read_back().verdict.host_pairs;
    assert!(lost > 0);
    assert_eq!(metric(&lab, "lost_pairs"), lost);
    lab.run(CHECK)
        .exits(2)
        .prints(&format!("{lost} host pairs LOST"));

    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.settled(|status| status.traffic.is_some());
    assert_eq!(metric(&lab, "lost_pairs"), 0);
    lab.tell("Unlink", "top(4)", "");
    lab.settled(|status| status.parts_down > 0);
    lab.run(CHECK).exits(1).prints("REWEAVE WARNING");
}

#[test]
pub(crate) fn promtool_passes_the_metrics_and_the_rules_and_the_manual_has_them_all() {
    let run = |command: &mut Command| Run::from(command.output().unwrap()).exits(0);
    run(&mut promtool("test rules tests/live/alerts.yml"));

    let lab = Lab::managed(TREE, "--pause 0", BRISK);
    let metrics = get(&lab, "/metrics").1;
    fs::write(lab.path("metrics"), &metrics).unwrap();
    run(promtool("check metrics").stdin(File::open(lab.path("metrics")).unwrap()));

    let names = |text: &str| -> BTreeSet<String> {
        let words = text.split(|c: char| !c.is_ascii_lowercase() && c != '_');
        words
            .filter_map(|word| Some(word.strip_prefix("reweave_")?.to_owned()))
            .collect()
    };
    let (exported, used) = (names(&metrics), names(RULES));
    assert!(used.len() > 10 && used.is_subset(&exported), "{used:?}");
    for name in exported {
        let is_there = ["`", "{"]
            .iter()
            .any(|end| MANUAL.contains(&format!("`{name}{end}")));
        assert!(is_there, "docs/monitoring.md lacks the metric {name}");
    }
    for kind in Alarm::kinds() {
        let (severity, remedy) = Alarm::advice(kind).unwrap();
        let (start, end) = (
            format!("| `{kind}` | {severity} |"),
            format!("| {remedy} |"),
        );
        let is_row = |line: &str| line.starts_with(&start) && line.ends_with(&end);
        assert!(
            MANUAL.lines().any(is_row),
            "docs/monitoring.md lacks {start} ... {end}"
        );
    }
}
