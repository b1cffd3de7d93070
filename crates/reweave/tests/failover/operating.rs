//! Going from one manager to three, moving the lead on purpose, and losing etcd.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use reweave_fabric::Part;

use crate::site::{AT_MASTER, MANAGERS, Site, all_ready};
use crate::{LEAVES, assert_whole, site, summary, writers};

#[test]
fn a_single_managers_drains_and_journal_move_into_etcd() {
    let mut site = site(1, "");
    let (alone, migrate) = (site.serve_line(AT_MASTER), "migrate --cluster m2.toml");
    site.spawn(AT_MASTER, &alone);
    site.until(AT_MASTER, |status| status.settled);
    site.run(AT_MASTER, &format!("drain {} --reason service", LEAVES[0]))
        .exits(0);
    site.run(AT_MASTER, "handover").exits(1).prints("no peers");
    site.run(AT_MASTER, migrate)
        .exits(2)
        .complains("another manager is running");
    site.manager(AT_MASTER).kill();

    site.run(AT_MASTER, &format!("{alone} --cluster m2.toml"))
        .exits(2)
        .complains("reweave migrate");
    site.run(AT_MASTER, migrate)
        .exits(0)
        .prints("moved into etcd");
    site.run(AT_MASTER, &alone)
        .exits(2)
        .complains("give --cluster");
    site.run(AT_MASTER, migrate)
        .exits(2)
        .complains("in etcd already");
    fs::rename(site.path("m2/in-etcd"), site.path("mark")).unwrap();
    site.run(AT_MASTER, migrate)
        .exits(2)
        .complains("already holds a state");
    fs::rename(site.path("mark"), site.path("m2/in-etcd")).unwrap();

    site.start_all();
    assert_whole(&site, 0, &LEAVES[..1]);
    fs::write(site.file(1), "someone else's").unwrap();
    assert_whole(&site, 0, &LEAVES[..1]);
    assert_eq!(writers(&site, 0), ["m2"]);
}

#[test]
fn the_lead_moves_by_handover_and_by_shutdown() {
    let mut site = site(1, "");
    site.start_all();
    site.run(1, "handover").exits(1).prints("m0 leads");
    site.run(0, "handover nobody").exits(1).prints("m0, m1, m2");

    site.begin_plan(0, LEAVES[0], true);
    site.run(0, "handover m2").exits(0).prints("m2 leads");
    assert_whole(&site, 2, &LEAVES[..1]);
    site.run(2, &format!("drain {} --reason service", LEAVES[1]))
        .exits(0);
    // A standby has the leader's drains before it needs them.
    site.until(1, |status| {
        status.drains.len() == 2 && status.switches == site.fabric.switches().len()
    });
    assert_eq!(
        site.run(2, "handover m1 --json").exits(0).json()["handed_over"],
        true
    );

    site.until(1, |status| status.settled && all_ready(status));
    site.manager(1).signal("TERM");
    assert!(reweave_testkit::wait_until("its exit", || site.manager(1).ended()).success());
    let leader = site.etcd.ctl("get /reweave/leader");
    assert!(
        !leader.contains("m1"),
        "the lease was not given back: {leader}"
    );
    site.start(1);
    assert_whole(&site, site.settled_leader(&[0, 1, 2]), &LEAVES);
    assert_eq!(writers(&site, 0), ["m0", "m2"]);
}

#[test]
fn without_a_quorum_nobody_writes_and_status_says_why() {
    let mut site = site(3, "");
    site.start_all();
    site.etcd.process(0).kill();
    site.wait(|| {
        site.client(site.settled_leader(&[0, 1, 2]))
            .drain(&[LEAVES[0].to_owned()], "service")
            .ok()
    });
    let leader = site.settled_leader(&[0, 1, 2]);
    site.until(leader, |status| {
        status.settled && status.drains.iter().all(|drain| drain.in_effect)
    });

    site.etcd.process(1).kill();
    for rank in 0..MANAGERS {
        site.until(rank, |status| {
            !status.leader && summary(status).contains("no lease, so no writes: etcd at")
        });
    }
    site.run(leader, "status").prints("no lease, so no writes");
    site.run(leader, &format!("restore {}", LEAVES[0]))
        .exits(2)
        .complains("no lease");
    let Part::Switch(drained) = site.fabric.parts_named(LEAVES[1]).unwrap()[0] else {
        unreachable!()
    };
    site.sim.console(&format!(
        "Unlink \"S-{:016x}\"",
        site.fabric.switch(drained).guid.0
    ));
    let written = |site: &Site| site.logs().matches("writing").count();
    let before = written(&site);
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(written(&site), before);

    site.etcd.restart(1);
    let leader = site.settled_leader(&[0, 1, 2]);
    assert_eq!(site.until(leader, |status| status.settled).drains.len(), 1);
    assert_eq!(
        site.assert_proved(&LEAVES[..1]).fabric.switches().len(),
        site.fabric.switches().len() - 1
    );
}

#[test]
fn a_manager_that_cannot_join_says_why() {
    let site = site(1, "");
    let serve = format!("{} --cluster m1.toml", site.serve_line(1));
    site.run(1, "serve --cluster m1.toml")
        .exits(2)
        .complains("--write");
    site.run(1, &serve.replace("--name m1", "--name m9"))
        .exits(2)
        .complains("m0, m1, m2");
    site.run(1, &serve.replace("m1.toml", "none.toml"))
        .exits(2)
        .complains("none.toml");
    site.run(1, "migrate --cluster m1.toml")
        .exits(2)
        .complains("no manager has stored a state");
    fs::write(site.path("secret"), "short").unwrap();
    site.run(1, &serve)
        .exits(2)
        .complains("at least 32 characters");
    fs::set_permissions(site.path("secret"), fs::Permissions::from_mode(0o644)).unwrap();
    site.run(1, &serve).exits(2).complains("chmod");
}
