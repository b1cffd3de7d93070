//! Bad input and input past a limit: exit status 2, and a message that says what to do.

use std::process::Command;

use reweave_testkit::Run;

use crate::{POD, edit, reweave};

#[test]
fn input_past_a_limit_is_refused_by_name_without_the_memory_for_it() {
    let reweave = reweave();
    let sparse = std::fs::File::create(reweave.path("huge.topo")).unwrap();
    sparse.set_len(1 << 32).unwrap();
    let cases = [
        ("info hypercube:40", "the limit for a spec"),
        ("gen mesh:99999999999x99999999999", "the limit for a spec"),
        ("route fattree:levels=2,radix=256", "254"),
        ("route hypercube:18", "49,151 unicast LIDs"),
        ("verify hypercube:18 pod.topo", "49,151 unicast LIDs"),
        ("route huge.topo", "the limit of 512 MiB"),
    ];
    for (line, limit) in cases {
        let mut starved = Command::new("sh");
        starved.args(["-c", "ulimit -d 30000 && exec \"$@\"", "sh"]);
        starved
            .arg(env!("CARGO_BIN_EXE_reweave"))
            .args(line.split(' '));
        let output = starved.current_dir(reweave.path("")).output().unwrap();
        Run::from(output).exits(2).complains(limit);
    }
}

#[test]
fn a_mistaken_argument_is_explained() {
    let reweave = reweave();
    reweave.run("route pod.topo -o t.rwt").exits(0);
    let cases = [
        ("info fatree:radix=4", "fattree:"),
        ("info missing/pod.topo", "missing/pod.topo: cannot read it"),
        ("info .", "directory"),
        (
            "info pod.topo --down leaf-9",
            "--down: no part is called \"leaf-9\"",
        ),
        (
            "info pod.topo --node-name-map pod.topo",
            "pod.topo:6: expected a node name map",
        ),
        ("route pod.topo -o tables.txt", "end it in .lfts"),
        (
            "route pod.topo -o missing/t.lfts",
            "its folder does not exist",
        ),
        (
            "route pod.topo --engine ftree",
            "possible values: bridge, fattree",
        ),
        ("verify t.rwt pod.topo", "the fabric is the first argument"),
        ("verify pod.topo pod.topo", "expected forwarding tables"),
        ("verify mesh:3x3 t.rwt", "for another fabric"),
        ("verify - -", "only one of FABRIC and TABLES"),
    ];
    for (line, message) in cases {
        assert_eq!(reweave.run(line).exits(2).complains(message).stdout, "");
    }
}

#[test]
fn a_failed_run_leaves_the_old_file() {
    let reweave = reweave();
    reweave.write("tables.lfts", "old");
    reweave.write("twins.topo", edit(POD, "lid 12 ", "lid 11 "));
    let twins = reweave.run("route twins.topo -o tables.lfts").exits(2);
    twins
        .complains("two ports share LID 11")
        .complains("twins.topo:");
    reweave
        .run("route pod.topo --engine dor -o tables.lfts")
        .exits(2)
        .complains("the dor engine does not fit: the wiring is a fat tree");
    assert_eq!(reweave.read("tables.lfts"), "old");
}
