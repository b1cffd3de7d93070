use rayon::prelude::*;
use reweave_fabric::{Fabric, Part, Routing, State};
use reweave_oracle as oracle;
use reweave_repair::{Method, Plan, Planner, cut_off};
use reweave_shape::{Seeded, without};

use crate::support::{build, check, check_quickly, planner, planner_from, transit_parts, with};

/// The routes of working switches that cross a drained part on their way to somewhere else.
fn transit(plan: &Plan) -> usize {
    let fabric = plan.end().fabric();
    let routes = fabric
        .lids()
        .flat_map(|to| fabric.switch_ids().map(move |from| (from, to)));
    let crossing = routes.filter(|&(from, (lid, owner))| {
        let (channels, home) = (
            oracle::path(fabric, plan.end().tables(), from, lid).0,
            fabric.home(owner).unwrap().0,
        );
        channels
            .iter()
            .any(|&channel| !fabric.in_service_toward(channel, home))
    });
    crossing.count()
}

#[test]
fn any_part_of_a_tree_or_a_bridge_is_drained_and_restored_with_no_interruption() {
    for spec in [
        "fattree:levels=3,radix=6",
        "bridge:6x5",
        "bridge:4x3,planes=2",
        "bridge:3x3x3",
        "twoway:levels=3,hosts=2",
        "hypercube:4",
        "mesh:3x3",
    ] {
        let fabric = build(spec);
        let start = planner(&fabric);
        transit_parts(&fabric).par_iter().for_each(|&part| {
            let what = format!("{spec}, {}", fabric.describe(part));
            let drained = fabric.with_state(&[part], State::Drained);
            let drain = start.plan(&drained).unwrap();
            check(&drain, &what);
            assert_eq!((drain.hitless(), transit(&drain)), (true, 0), "{what}");
            assert_eq!(
                drain.verdict().host_pairs,
                start.plan(&fabric).unwrap().verdict().host_pairs
            );

            let now = drain.into_planner();
            let off = now.plan(&fabric.with_state(&[part], State::Down)).unwrap();
            assert_eq!(off.summary().broken_entries, 0, "{what}");
            let restore = now.plan(&fabric).unwrap();
            check(&restore, &what);
            assert!(
                restore.hitless() && restore.end().tables() == start.tables(),
                "{what}"
            );
        });
    }
}

#[test]
fn a_drain_that_would_cut_hosts_off_is_known_and_keeps_their_only_way() {
    let fabric = build("mesh:5,hosts=2");
    let drained = with(&fabric, &["(1)"], State::Drained);
    let victims: Vec<_> = cut_off(&fabric, &drained)
        .iter()
        .map(|&a| fabric.adapter(a).name.clone())
        .collect();
    assert_eq!(victims, ["host0", "host1"]);
    assert!(cut_off(&fabric, &with(&fabric, &["(0)"], State::Drained)).is_empty());
    let plan = planner(&fabric).plan(&drained).unwrap();
    assert!(plan.stages().is_empty() && plan.verdict().host_pairs == 90);
}

#[test]
fn a_drained_part_is_used_again_when_a_fault_leaves_no_other_way() {
    let fabric = build("torus:6");
    let drained = with(&fabric, &["(0)~(1)"], State::Drained);
    let now = planner(&fabric).plan(&drained).unwrap().into_planner();
    let plan = now
        .plan(&with(&drained, &["(3)~(4)"], State::Down))
        .unwrap();
    check(&plan, "ring");
    assert!(transit(&plan) > 0 && plan.verdict().host_pairs == 30);
}

#[test]
fn after_a_thousand_faults_and_returns_the_baseline_comes_back() {
    let specs = [
        "bridge:6x5,planes=2,hosts=2",
        "fattree:levels=3,radix=6",
        "random:24,degree=5,seed=3",
        "bridge:5x4",
    ];
    specs.par_iter().for_each(|spec| {
        let fabric = build(spec);
        let (start, parts) = (planner(&fabric), fabric.parts().collect::<Vec<_>>());
        let (mut now, random) = (start.clone(), &mut Seeded::new(11));
        for event in 0..1000 {
            let out: Vec<_> = now.fabric().out_of_service().collect();
            let change = match random.below(8) < out.len() {
                true => (out[random.below(out.len())].0, State::Up),
                false => (
                    parts[random.below(parts.len())],
                    [State::Down, State::Drained][random.below(4) / 3],
                ),
            };
            let plan = now.plan(&now.fabric().with_states([change])).unwrap();
            let check = if event % 10 == 0 {
                check
            } else {
                check_quickly
            };
            check(&plan, &format!("{spec}, event {event}"));
            now = plan.into_planner();
        }
        assert_eq!(
            now.plan(&fabric).unwrap().end().tables(),
            start.tables(),
            "{spec}"
        );
    });
}

#[test]
fn restoring_one_part_leaves_the_detours_of_another_alone() {
    let fabric = build("fattree:levels=3,radix=8");
    let (stays, returns) = ("leaf(0,0)~middle(0,1)", "leaf(5,2)~middle(5,3)");
    let one = planner(&fabric)
        .plan(&with(&fabric, &[stays], State::Down))
        .unwrap()
        .into_planner();
    let second = one
        .plan(&with(&fabric, &[stays, returns], State::Down))
        .unwrap();
    let written = second.summary().written_entries;
    let back = second.into_planner().plan(one.fabric()).unwrap();
    check(&back, "back");
    assert!(
        back.hitless() && back.summary().written_entries <= written,
        "{:?}",
        back.summary()
    );
    assert!(
        back.verdict().max_load <= one.plan(one.fabric()).unwrap().verdict().max_load * 21 / 20
    );
}

#[test]
fn a_host_that_reboots_changes_no_entry() {
    let fabric = build("bridge:6x5,hosts=2");
    let damaged = with(&fabric, &["leaf(1,1)"], State::Down);
    let repaired = planner(&fabric).plan(&damaged).unwrap().into_planner();
    for now in [planner(&fabric), repaired] {
        let off = now
            .plan(&with(now.fabric(), &["host7"], State::Down))
            .unwrap();
        assert!(off.stages().is_empty());
        assert!(
            off.into_planner()
                .plan(now.fabric())
                .unwrap()
                .stages()
                .is_empty()
        );
    }
}

/// A planner for `full` that holds the tables of the same fabric without `parts`.
fn grown(full: &Fabric, parts: &[Part]) -> Planner {
    let small = without(full, parts);
    let old = Routing {
        tables: planner(&small).tables().clone(),
        fabric: small,
        baseline: None,
    };
    planner_from(full, old.restated_for(full).tables)
}

#[test]
fn a_new_host_adds_only_its_own_entries() {
    for spec in [
        "fattree:levels=3,radix=6",
        "bridge:6x5,hosts=2",
        "random:24,degree=4,hosts=2,seed=1",
    ] {
        let fabric = build(spec);
        let lid = fabric.address(fabric.endpoint_named("host9").unwrap()).lid;
        let plan = grown(&fabric, &fabric.parts_named("host9").unwrap())
            .plan(&fabric)
            .unwrap();
        check(&plan, spec);
        assert!(
            plan.start().differing_lids(plan.end().tables()).eq([lid]),
            "{spec}"
        );
        assert_eq!(plan.routing().baseline.as_ref(), Some(plan.end().tables()));
    }
}

#[test]
fn a_new_cable_takes_its_share_after_a_rebalance() {
    let fabric = build("fattree:levels=3,radix=8");
    let plan = grown(
        &fabric,
        &fabric.parts_named("leaf(0,0)~middle(0,1)").unwrap(),
    )
    .rebalance(&fabric)
    .unwrap();
    check(&plan, "new cable");
    assert_eq!(
        (
            plan.summary().method,
            plan.hitless(),
            plan.verdict().max_load
        ),
        (Method::Rebalanced, true, 124)
    );
}
