//! The real OpenSM loads our tables, and the prover judges OpenSM's as ibdmchk does.

use reweave_formats::{capture, tables};
use reweave_testkit::{Ibsim, OpenSm, Reweave};

use crate::{POD, reweave};

/// Has OpenSM's file engine load `t.lfts`, and checks what `ibroute` then reads from each switch.
fn load_and_read_back(reweave: &Reweave, sim: &Ibsim, more: &[&str]) {
    let file = reweave.path("t.lfts");
    let engine = ["-R", "file,no_fallback", "-U", file.to_str().unwrap()];
    let opensm = sim.opensm(&[&engine[..], &OpenSm::DUMP, more].concat());
    assert_eq!(opensm.engine().as_deref(), Some("file"));

    let fabric = capture::read("live", sim.discover().as_bytes())
        .unwrap()
        .fabric;
    let lids = fabric
        .switches()
        .iter()
        .map(|switch| switch.address.lid.to_string());
    let printed: String = lids.map(|lid| sim.run("ibroute", &[&lid])).collect();
    let held = tables::read("ibroute", printed.as_bytes(), &fabric).unwrap();
    let written = tables::read_files(&[file], &fabric).unwrap();
    assert_eq!(held.routing.tables, written.routing.tables);
    assert_eq!(held.findings, []);

    reweave.write("held.txt", printed);
    reweave
        .pipe(sim.discover().as_bytes(), "verify - held.txt")
        .exits(0);
    let check = opensm.ibdmchk();
    assert!(!check.found && !check.missing_paths, "{}", check.report);
}

#[test]
fn opensm_loads_the_tables_of_a_bridge() {
    let reweave = reweave();
    reweave
        .run("gen bridge:6x5,planes=2,hosts=2 -o f.topo")
        .exits(0);
    reweave
        .run("route f.topo -o t.lfts")
        .exits(0)
        .prints("bridge, because");
    load_and_read_back(&reweave, &Ibsim::start(reweave.read("f.topo")), &[]);
}

#[test]
fn opensm_loads_the_tables_of_a_damaged_tree() {
    let reweave = reweave();
    let damage = "--down top(1,1) --down leaf(0,1)~middle(0,0) --down middle(3,2)~top(2,0)";
    reweave
        .run(&format!("gen fattree:levels=3,radix=6 {damage} -o f.topo"))
        .exits(0);
    reweave
        .run("route f.topo -o t.lfts")
        .exits(0)
        .prints("fattree, because");
    load_and_read_back(&reweave, &Ibsim::start(reweave.read("f.topo")), &[]);
}

#[test]
fn opensm_maps_provisional_lids_back_by_port_guid() {
    let reweave = reweave();
    let unmanaged = (1..=35).fold(POD.to_owned(), |text, lid| {
        text.replace(&format!("lid {lid} "), "lid 0 ")
    });
    let sim = Ibsim::start(unmanaged);
    let routed = reweave
        .pipe(sim.discover().as_bytes(), "route - -o t.lfts")
        .exits(0);
    routed.complains("port GUID: 32;");
    load_and_read_back(&reweave, &sim, &[]);
    reweave
        .pipe(sim.discover().as_bytes(), "verify - t.lfts")
        .prints("LIDs moved");
}

#[test]
fn opensm_loads_every_lid_of_a_port_with_an_lmc() {
    let (reweave, sim) = (reweave(), Ibsim::start(POD));
    let capture = {
        let _first = sim.opensm(&["-l", "1"]);
        sim.discover()
    };
    reweave
        .pipe(capture.as_bytes(), "info -")
        .prints("57 in use");
    reweave
        .pipe(capture.as_bytes(), "route - -o t.lfts")
        .exits(0);
    load_and_read_back(&reweave, &sim, &["-l", "1"]);
}

#[test]
fn the_prover_agrees_with_ibdmchk_on_opensms_own_tables() {
    let cases = [
        ("fattree:levels=3,radix=6", "ftree", true),
        ("hypercube:4,hosts=2", "dor", true),
        ("mesh:4x4", "dor", true),
        ("random:24,degree=4,hosts=2,seed=1", "nue", true),
        ("torus:5x5", "dor", false),
        ("torus:6x6", "minhop", false),
        ("bridge:5x4,planes=2,hosts=4", "minhop", false),
        ("random:24,degree=4,hosts=2,seed=1", "minhop", false),
    ];
    let reweave = reweave();
    for (spec, engine, sound) in cases {
        let sim = Ibsim::start(reweave.run(&format!("gen {spec}")).stdout);
        let opensm = sim.opensm(&[&["-R", engine], &OpenSm::DUMP[..]].concat());
        assert_eq!(opensm.engine().as_deref(), Some(engine), "{spec}");
        let fdbs = opensm.file("opensm.fdbs");
        let run = reweave.run_args(["verify", spec, fdbs.to_str().unwrap(), "--json"]);
        let (verdict, check) = (run.json(), opensm.ibdmchk());
        assert!(
            verdict["lost_pairs"] == 0 && !check.missing_paths,
            "{engine} on {spec}"
        );
        assert_eq!(verdict["deadlock_free"], !check.found, "{engine} on {spec}");
        assert_eq!(verdict["deadlock_free"], sound, "{engine} on {spec}");
        assert_eq!(verdict["cycle"].as_array().unwrap().is_empty(), sound);
    }
}
