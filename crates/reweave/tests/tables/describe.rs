//! `gen` and `info`.

use reweave_shape::Spec;
use serde_json::json;

use crate::{POD, edit, reweave};

#[test]
fn info_names_the_shape_the_counts_and_what_is_odd() {
    let expected = "\
shape        fat tree with 2 tiers
size         7 switches, 25 adapters, 48 links
tiers        4 switches with 24 hosts
             3 switches with 1 host
adapters     25 hosts
links        47 at 4xHDR, 1 at 2xHDR
LIDs         32 in use, up to LID 35
odd          missing cables: 1
               leaf-3 [0x02a1b20300001050] ~ spine-2 [0x02a1b20300001010]
odd          slow links: 1
               spine-3:1 ~ leaf-1:25 at 2xHDR, not 4xHDR
";
    assert_eq!(reweave().run("info pod.topo").exits(0).stdout, expected);
}

#[test]
fn every_spec_keeps_its_shape_and_counts_through_gen_and_a_pipe() {
    let reweave = reweave();
    for spec in Spec::examples() {
        let direct = reweave.run(&format!("info {spec} --json")).exits(0).json();
        let text = reweave.run(&format!("gen {spec}")).exits(0).stdout;
        let piped = reweave.pipe(text.as_bytes(), "info - --json").exits(0);
        assert_eq!(piped.stderr, "", "{spec}");
        for key in ["shape", "switches", "adapters", "links"] {
            assert_eq!(piped.json()[key], direct[key], "{key} of {spec}");
        }
    }
}

#[test]
fn gen_leaves_out_what_is_down_and_info_finds_the_hole() {
    let reweave = reweave();
    let line = "gen bridge:6x5,hosts=2 --down leaf(3,2) -o holed.topo --json";
    assert_eq!(reweave.run(line).exits(0).json()["adapters"], 58);
    let info = reweave.run("info holed.topo --json").exits(0).json();
    assert_eq!(info["missing_switches"], json!(["leaf(3,2)"]));
    let inline = reweave.run("gen mesh:2x3 --json").exits(0).json();
    assert_eq!(inline["capture"], reweave.run("gen mesh:2x3").stdout);
}

#[test]
fn coordinates_follow_a_name_map_or_else_guid_order() {
    let reweave = reweave();
    let text = reweave.run("gen bridge:4x3").stdout;
    reweave.write(
        "anonymous.topo",
        text.replace("\"leaf(", "\"a(").replace("\"root", "\"b"),
    );
    let places = |line: &str| reweave.run(line).exits(0).json()["coordinates"].clone();
    let named = places("info bridge:4x3 --json");
    assert_eq!(
        places("info anonymous.topo --json")[0]["coordinates"],
        "leaf(0,0)"
    );
    reweave
        .run("info anonymous.topo --all")
        .prints("leaf(3,2) is a(");

    // The same machine, with its rows counted from the other end.
    let flip = |name: &str| match name.split_once('(') {
        Some((word, rest)) if !rest.starts_with('*') => {
            format!(
                "{word}({}{}",
                3 - rest[..1].parse::<u8>().unwrap(),
                &rest[1..]
            )
        }
        _ => name.to_owned(),
    };
    let entry = |place: &serde_json::Value| {
        let [guid, name] = ["guid", "name"].map(|key| place[key].as_str().unwrap());
        format!("{guid} \"{}\"\n", flip(name))
    };
    reweave.write(
        "map",
        String::from_iter(named.as_array().unwrap().iter().map(entry)),
    );
    let mapped = places("info anonymous.topo --node-name-map map --json");
    assert_eq!(mapped[0]["coordinates"], "leaf(0,0)");
    assert_eq!(mapped[0]["guid"], named[9]["guid"]);
}

#[test]
fn single_points_of_failure_include_a_chassis_of_several_chips() {
    let reweave = reweave();
    let thin = "info pod.topo --down spine-2 --down spine-3 --down leaf-4:21";
    reweave
        .run(thin)
        .prints("spine-1 [0x02a1b20300001000] would cut off 18 hosts")
        .prints("spine-1:8 ~ leaf-4:22 would cut off 6 hosts");

    let mut director = POD.to_owned();
    for chip in ["1000", "1010", "1020"] {
        director = edit(
            &director,
            &format!("sysimgguid=0x2a1b2030000{chip}"),
            "sysimgguid=0xc0",
        );
    }
    let info = reweave.pipe(director.as_bytes(), "info - --json").json();
    let weak = &info["single_points_of_failure"][0];
    assert_eq!(weak["part"], "chassis:0x00000000000000c0");
    assert_eq!(weak["hosts_cut_off"], 18);
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let text = edit(POD, "leaf-3", "\u{1b}[2J\u{202e}leaf");
    let run = reweave().pipe(text.as_bytes(), "info -").exits(0);
    assert!(!run.stdout.contains(['\u{1b}', '\u{202e}']));
    run.prints("\\u{1b}[2J");
}
