//! OpenSM's own trees for groups with real members, judged by `verify` and by ibdmchk.

use std::fmt::Write;
use std::process::{Command, Stdio};

use reweave_testkit::{Ibsim, OpenSm, Reweave, Run, program};
use serde_json::Value;

use crate::reweave;

/// The port GUID of a generated host.
fn port_guid(host: u64) -> u64 {
    0x0200_0000_0200_0001 + 2 * host
}

/// The database from which OpenSM's SA takes groups and their members as it starts.
fn memberships(groups: &[Vec<u64>]) -> String {
    let mut text = String::new();
    for (members, number) in groups.iter().zip(1..) {
        let mlid = 0xc000 + number;
        let gid = |host| format!("port_gid=0xfe80000000000000:{:#018x}", port_guid(host));
        let _ = writeln!(
            text,
            "MC Group {mlid:#06x} : mgid=0xff12401bffff0000:{number:#018x} {} qkey=0x00000b1b \
             mlid={mlid:#06x} mtu=0x84 tclass=0x00 pkey=0xffff rate=0x83 pkt_life=0x80 \
             sl_flow_hop=0x00000000 scope_state=0x21 proxy_join=0x0",
            gid(members[0])
        );
        for &host in members {
            let _ = writeln!(
                text,
                "mcm_port: {} scope_state=0x21 proxy_join=0x0",
                gid(host)
            );
        }
    }
    text
}

/// A running subnet, with its capture and OpenSM's dumps in the folder of `cli`.
struct Subnet {
    cli: Reweave,
    opensm: OpenSm,
    sim: Ibsim,
}

impl Subnet {
    /// OpenSM loads Reweave's unicast tables, and makes the multicast trees by itself.
    fn start(spec: &str, groups: &[Vec<u64>]) -> Self {
        let cli = reweave();
        let sim = Ibsim::start(cli.run(&format!("gen {spec}")).exits(0).stdout);
        cli.run(&format!("route {spec} -o ours.lfts")).exits(0);
        cli.write("sa.dump", memberships(groups));
        let [tables, members] =
            ["ours.lfts", "sa.dump"].map(|name| cli.path(name).display().to_string());
        let args = ["-R", "file,no_fallback", "-U", &tables, "-S", &members];
        let opensm = sim.opensm(&[&args[..], &OpenSm::DUMP].concat());
        cli.write("fabric", sim.discover());
        for name in ["opensm.fdbs", "opensm.mcfdbs", "opensm-subnet.lst"] {
            cli.write(name, std::fs::read(opensm.file(name)).unwrap());
        }
        Self { cli, opensm, sim }
    }

    fn verify(&self, file: &str) -> Value {
        let run = self.cli.run(&format!(
            "verify fabric opensm.fdbs --multicast {file} --json"
        ));
        assert_eq!(run.status == Some(0), run.json()["proved"] == true);
        run.json()
    }

    /// What ibdmchk prints with the multicast tables of `file` in its search for credit loops.
    fn ibdmchk(&self, file: &str) -> String {
        let mut check = Command::new(program("stdbuf"));
        check
            .arg("-o0")
            .arg(program("ibdmchk"))
            .stdin(Stdio::null());
        check.args([
            "-s",
            "opensm-subnet.lst",
            "-f",
            "opensm.fdbs",
            "-M",
            "-m",
            file,
        ]);
        let output = check.current_dir(self.cli.path("")).output().unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Compares the two verdicts on a file, and returns whether it is free of credit loops.
    fn agree(&self, file: &str, groups: &[Vec<u64>]) -> bool {
        let (ours, theirs) = (self.verify(file), self.ibdmchk(file));
        let judged = ours["multicast"]["groups"].as_array().unwrap();
        assert_eq!(judged.len(), groups.len(), "{}", self.opensm.log());
        for ((group, members), mlid) in judged.iter().zip(groups).zip(0xc001..) {
            assert_eq!(group["members"], members.len());
            let sizes = format!(
                "Group:0x{mlid:04X} has:{} switches and:{} ",
                group["switches"],
                members.len()
            );
            assert!(theirs.contains(&sizes), "no {sizes:?} in {theirs}");
        }
        assert_eq!(ours["multicast"]["lost_pairs"], 0);
        let free = theirs.contains("no credit loops found");
        assert_ne!(
            free,
            theirs.contains("-E- credit loops in routing"),
            "{theirs}"
        );
        assert_eq!(ours["deadlock_free"], free, "{theirs}");
        free
    }
}

/// Every `step`th host from `first`.
fn groups(hosts: u64, patterns: &[(u64, usize)]) -> Vec<Vec<u64>> {
    patterns
        .iter()
        .map(|&(first, step)| (first..hosts).step_by(step).collect())
        .collect()
}

#[test]
fn verify_and_ibdmchk_agree_with_and_without_a_credit_loop() {
    let patterns = [(0, 1), (1, 3), (2, 5), (0, 7), (3, 4)];
    let mut outcomes = Vec::new();
    for (spec, hosts, count) in [
        ("fattree:levels=2,radix=8", 32, 5),
        ("fattree:levels=3,radix=6", 54, 5),
        ("mesh:4x4", 16, 5),
        ("torus:5x5", 25, 1),
        ("bridge:5x4,planes=2,hosts=2", 40, 5),
        ("hypercube:4", 16, 1),
        ("hypercube:4", 16, 5),
    ] {
        let groups = groups(hosts, &patterns[..count]);
        let subnet = Subnet::start(spec, &groups);
        assert!(
            !subnet.opensm.ibdmchk().found,
            "the unicast tables alone are safe"
        );
        let free = subnet.agree("opensm.mcfdbs", &groups);
        outcomes.push(free);
        if !free {
            subnet
                .cli
                .run("mcast tree fabric opensm.fdbs --multicast opensm.mcfdbs -o mended")
                .exits(0);
            assert!(subnet.agree("mended", &groups));
        }
    }
    assert!(
        outcomes.contains(&true) && outcomes.contains(&false),
        "{outcomes:?}"
    );
}

#[test]
fn both_find_a_tree_that_is_cut() {
    let subnet = Subnet::start("fattree:levels=2,radix=8", &groups(32, &[(0, 1)]));
    let complains = |file| subnet.ibdmchk(file).contains("-E-");
    assert!(!complains("opensm.mcfdbs"));
    // The root's entry is the longest. Its last port leads to a leaf with four members.
    let dump = subnet.cli.read("opensm.mcfdbs");
    let root = dump.lines().max_by_key(|line| line.len()).unwrap();
    subnet.cli.write(
        "cut",
        dump.replace(root, root.trim_end().rsplit_once(' ').unwrap().0),
    );
    assert_eq!(subnet.verify("cut")["multicast"]["lost_pairs"], 28 * 4);
    assert!(complains("cut"), "{}", subnet.ibdmchk("cut"));
}

#[test]
fn the_switches_own_tables_give_the_verdict_of_the_dump() {
    let subnet = Subnet::start(
        "fattree:levels=2,radix=20,pods=18,hosts=1",
        &groups(18, &[(0, 1), (1, 4)]),
    );
    let expected = subnet.verify("opensm.mcfdbs")["multicast"].clone();
    assert_eq!(expected["groups"][1]["members"], 5);
    let each = (19..19 + 28).map(|lid: u32| subnet.sim.run("ibroute", &["-M", &lid.to_string()]));
    for text in [
        each.collect(),
        subnet.sim.run("dump_fts", &["-M"]),
        subnet.sim.run("dump_fts", &["-M", "-n"]),
    ] {
        subnet.cli.write("read", text);
        assert_eq!(subnet.verify("read")["multicast"], expected);
    }
}

#[test]
fn a_live_fabric_brings_its_groups_to_verify_and_drain() {
    let subnet = Subnet::start("mesh:4x4", &groups(16, &[(0, 1), (1, 3), (0, 15), (14, 1)]));
    let live = |line: &str| {
        let mut command = subnet.sim.command(env!("CARGO_BIN_EXE_reweave"));
        Run::from(command.args(line.split_whitespace()).output().unwrap()).json()
    };
    let (verified, dumped) = (
        live("verify live live --json"),
        subnet.verify("opensm.mcfdbs"),
    );
    assert_eq!(verified["multicast"]["groups"][3]["members"], 2);
    assert_eq!(verified["multicast"], dumped["multicast"]);
    assert_eq!(verified["deadlock_free"], dumped["deadlock_free"]);

    let drained = live("drain live live (0,0) --json");
    let crossing = drained["multicast_groups"].as_array().unwrap();
    assert!(crossing.contains(&"0xc003".into()) && !crossing.contains(&"0xc004".into()));
}
