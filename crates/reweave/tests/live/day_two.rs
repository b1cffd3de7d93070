//! What an operator does to a fabric over the years, with a manager on it.

use std::thread::sleep;
use std::time::Duration;

use reweave_fabric::Port;
use reweave_formats::{lfts, write_atomically};
use reweave_prove::{Scope, prove};
use reweave_shape::Spec;
use reweave_testkit::wait_until;

use crate::apply::APPLY;
use crate::lab::{BRISK, Lab, SERVE, is_plugged};

const TREE: &str = "fattree:levels=2,radix=8";

#[test]
pub(crate) fn the_uplinks_of_a_new_leaf_all_come_into_use() {
    let mut lab = Lab::bare(TREE);
    let uplinks = [5, 6, 7, 8].map(|port| format!("leaf(5):{port}"));
    uplinks.iter().for_each(|link| lab.tell("Unlink", link, ""));
    lab.start_opensm_on_file();
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.settled(|status| status.switches == 11 && status.totals.stages > 0);

    let sampler = lab.sample();
    for link in &uplinks {
        lab.tell("ReLink", link, "");
        sleep(Duration::from_millis(500));
    }
    let best = reweave_route::route(&lab.fabric, &Default::default()).unwrap();
    let best = best.proven.verdict().max_load;
    lab.settled(|status| status.hosts == 32 && status.max_load == Some(best));
    let audit = lab.proved();
    assert_eq!(audit.verdict.max_load, best);
    assert!(uplinks.iter().all(|link| audit.transit(link) > 0));
    sampler.finish().assert_no_loss();
}

#[test]
pub(crate) fn tables_applied_by_hand_respect_a_drain_and_become_the_baseline() {
    let mut lab = Lab::managed(TREE, "--pause 0", BRISK);
    let old = lab.proved().routing;
    lab.run("drain top(1) --reason fan --state state").exits(0);
    lab.manager = None;
    let sampler = lab.sample();

    // Other tables than the manager's: the leaves send by the next top switch.
    let (fabric, mut new) = (&old.fabric, old.tables.clone());
    for leaf in fabric.switch_ids().filter(|&s| fabric.live_hosts_on(s) > 0) {
        for host in fabric.adapters().iter().filter(|a| a.computes()) {
            if let Port(up @ 5..=8) = new.get(leaf, host.address.lid) {
                new.set(leaf, host.address.lid, Port(5 + up % 4));
            }
        }
    }
    let proven = prove(fabric, new.clone(), Scope::Adapters).unwrap();
    write_atomically(&lab.path("new.lfts"), |out| lfts::write(out, &proven)).unwrap();
    lab.run("plan live live new.lfts -o move").exits(0);
    lab.run(&format!("apply move --state state {APPLY}"))
        .exits(0)
        .complains("has drained top(1)");
    assert_eq!(lab.proved().transit("top(1)"), 0);

    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    let status = lab.settled(|_| true);
    assert!(
        status.drains[0].in_effect && status.totals.stages == 0,
        "{}",
        lab.log()
    );
    lab.run("restore top(1) --state state").exits(0);
    assert_eq!(lab.proved().routing.tables, new);

    // With the plug-in, `apply` always knows of the store.
    if is_plugged() {
        return sampler.finish().assert_no_loss();
    }
    // An `apply` that was not told of the store leaves both to the manager's next start.
    lab.run("drain top(1) --reason fan --state state").exits(0);
    lab.manager = None;
    let proven = prove(fabric, old.tables.clone(), Scope::Adapters).unwrap();
    write_atomically(&lab.path("old.lfts"), |out| lfts::write(out, &proven)).unwrap();
    lab.run("plan live live old.lfts -o back").exits(0);
    lab.run(&format!("apply back {APPLY}")).exits(0);
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.settled(|status| status.drains[0].in_effect);
    assert_eq!(lab.proved().transit("top(1)"), 0);
    lab.run("restore top(1) --state state").exits(0);
    assert_eq!(lab.proved().routing, old);
    sampler.finish().assert_no_loss();
}

#[test]
pub(crate) fn the_way_back_to_ftree_needs_no_dump_and_no_force() {
    // ftree takes no fabric with aggregation nodes.
    let mut lab = Lab::of(
        "fattree:levels=3,radix=4"
            .parse::<Spec>()
            .unwrap()
            .build()
            .unwrap(),
    );
    lab.tell("Unlink", "host15", "");
    lab.start_opensm_on_file();
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.settled(|status| status.totals.stages > 0);
    lab.tell("ReLink", "host15", "");
    lab.settled(|status| status.hosts == 16 && status.out_of_service.is_empty());
    // While a new subnet comes up, a manager counts the links that wait as working. `plan` does not.
    wait_until("OpenSM to activate every link", || {
        lab.sweep();
        let links = lab.tool("iblinkinfo", "");
        (!links.contains("Initialize") && !links.contains("Armed")).then_some(())
    });
    lab.manager = None;

    let (before, sampler) = (lab.proved().routing, lab.sample());
    lab.run("plan live live opensm:ftree -o back")
        .exits(0)
        .complains("normal for ftree");
    lab.run(&format!("apply back {APPLY}")).exits(0);
    let staged = lab.proved().routing;
    assert_ne!(staged, before);

    lab.start_opensm(&["-R", "ftree"]).wait_for("SUBNET UP", 1);
    assert_eq!(lab.opensm().engine().unwrap(), "ftree");
    let own = lab.read_back().routing;
    let changes = staged.tables.changes(&own.tables);
    let moved = Vec::from_iter(changes.filter(|change| change.new != Port::NONE));
    assert!(moved.is_empty(), "{moved:?}\n{}", lab.opensm().log());
    sampler.finish().assert_no_loss();
}
