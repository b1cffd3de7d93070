//! `mcast tree`, and what `verify` and `drain` make of its trees.

use reweave_testkit::Reweave;
use serde_json::json;

use crate::reweave;

const BRIDGE: &str = "bridge:4x3,planes=2,hosts=2";

/// Tables in `old.rwt`, and in `old.mcfdbs` a group of all hosts and one on a single leaf.
fn with_groups() -> Reweave {
    let cli = reweave();
    cli.run(&format!("route {BRIDGE} -o old.rwt")).exits(0);
    let tree = format!("mcast tree {BRIDGE} old.rwt -o old.mcfdbs");
    cli.run(&format!("{tree} --to all"))
        .exits(0)
        .prints("0xc000: 24 members");
    cli.run(&format!("{tree} --from 0 --to 1 --multicast old.mcfdbs"))
        .exits(0)
        .prints("0xc001: 2 members");
    cli
}

#[test]
fn when_a_leaf_in_a_multicast_tree_dies_the_other_members_keep_receiving() {
    let cli = with_groups();
    let mut cutting = 0;
    for leaf in (0..12).map(|n| format!("leaf({},{})", n / 3, n % 3)) {
        cli.run(&format!("repair {BRIDGE} old.rwt {leaf} -o plan"))
            .exits(0);
        let verify = |file: &str| {
            cli.run(&format!(
                "verify {BRIDGE} plan/tables.rwt --multicast {file} --json"
            ))
        };
        let before = verify("old.mcfdbs");
        cutting += usize::from(before.json()["multicast"]["lost_pairs"] != 0);
        assert_eq!(
            before.status == Some(0),
            before.json()["multicast"]["proved"] == true
        );

        cli.run(&format!(
            "mcast tree {BRIDGE} plan/tables.rwt --multicast old.mcfdbs -o new.mcfdbs"
        ))
        .exits(0)
        .prints("2 down and left out");
        let group = &verify("new.mcfdbs").exits(0).json()["multicast"]["groups"][0];
        assert_eq!(
            (&group["members"], &group["lost_pairs"]),
            (&json!(22), &json!(0))
        );
        std::fs::remove_dir_all(cli.path("plan")).unwrap();
    }
    assert!(cutting > 0);
}

#[test]
fn a_looping_group_fails_the_whole_proof() {
    let cli = reweave();
    cli.run("route mesh:2x2 -o mesh.rwt").exits(0);
    let table = |n| format!("Switch 0x020000000100000{n}\n0xC000 : 0x001 0x002 0x003\n");
    cli.write("ring", (0..4).map(table).collect::<String>());
    let verify = "verify mesh:2x2 mesh.rwt --multicast ring";
    cli.run(verify)
        .exits(1)
        .prints("0xc000 is no tree")
        .prints("by group 0xc000");
    let verdict = cli.run(&format!("{verify} --json")).json();
    assert_eq!(
        (&verdict["proved"], &verdict["deadlock_free"]),
        (&json!(false), &json!(false))
    );
    cli.run("mcast tree mesh:2x2 mesh.rwt --multicast ring -o ring")
        .exits(0)
        .prints("2 switches changed");
    cli.run(verify).exits(0);
}

#[test]
fn where_a_drain_leaves_no_way_it_finds_no_tree_and_writes_nothing() {
    let cli = reweave();
    let spec = "fattree:levels=2,radix=2,pods=2";
    cli.run(&format!("route {spec} -o old.rwt")).exits(0);
    cli.run(&format!("drain {spec} old.rwt top(0) --force -o plan"));
    let tree = cli.run(&format!(
        "mcast tree {spec} plan/tables.rwt --to all -o groups"
    ));
    tree.exits(1).prints("found no tree for group 0xc000");
    assert!(!cli.path("groups").exists());
}

#[test]
fn members_on_two_islands_are_a_no() {
    let run = reweave().run("mcast tree mesh:3x2 --to all --down (1,0) --down (1,1)");
    run.exits(1).prints("SPLIT over 2 islands");
}

#[test]
fn a_drain_lists_the_groups_that_cross_the_part() {
    let cli = with_groups();
    let drain = |part: &str| {
        let line = format!("drain {BRIDGE} old.rwt {part} --multicast old.mcfdbs --json");
        cli.run(&line).json()["multicast_groups"].clone()
    };
    assert_eq!(drain("leaf(0,0)"), json!(["0xc000", "0xc001"]));
    assert_eq!(drain("leaf(2,1)"), json!(["0xc000"]));
}
