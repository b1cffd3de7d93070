//! Hitless drains and ways back, on every shape.

use rayon::prelude::*;
use reweave_fabric::State;
use reweave_prove::Certificate;
use reweave_repair::{Plan, Planner};

use crate::support::{build, check, check_quickly, planner, transit_parts, with};
use crate::trials::{FAMILIES, Inspect, Trial};

#[test]
fn seeded_sequences_on_every_family_interrupt_no_host() {
    FAMILIES.into_par_iter().for_each(|(family, specs)| {
        for (size, spec) in specs.into_iter().enumerate() {
            let whole = planner(&build(spec));
            let trials = (0..10).map(|seed| {
                let slowly: Inspect<'_> = &|_, plan| check(plan, spec);
                let inspect: Inspect<'_> = if size == 0 && seed < 5 {
                    slowly
                } else {
                    &|_, _| ()
                };
                Trial::of_sequence(&whole, 1 + seed as usize % 5, seed, inspect)
            });
            let all = trials.fold(Trial::default(), Trial::plus).all();
            assert_eq!([all.hurt_hosts, all.rerouted], [0; 2], "{family}: {all:?}");
        }
    });
}

#[test]
fn every_drain_is_hitless_and_so_is_its_restore() {
    let specs = [
        "torus:5x5",
        "dragonfly:a=3,h=1",
        "bridge:4x4",
        "random:16,degree=3,seed=1",
    ];
    specs.into_par_iter().for_each(|spec| {
        let fabric = build(spec);
        let whole = planner(&fabric);
        for part in transit_parts(&fabric) {
            let what = format!("{spec} {}", fabric.describe(part));
            let drain = whole
                .plan(&fabric.with_state(&[part], State::Drained))
                .unwrap();
            assert!(drain.hitless(), "{what}");
            // One planner remembers the drain, and the other has only its end.
            let planners = [Planner::new(drain.routing()), drain.into_planner()];
            let [anew, remembered] = planners.map(|planner| {
                let restore = planner.plan(&fabric).unwrap();
                assert!(restore.hitless(), "{what}");
                assert_eq!(restore.end().tables(), whole.tables(), "{what}");
                let stages = restore.stages().iter();
                Vec::from_iter(stages.map(|stage| stage.tables().clone()))
            });
            assert_eq!(anew, remembered, "{what}");
        }
    });
}

#[test]
fn a_leaf_of_a_bridge_is_drained_beside_a_drained_root() {
    let fabric = build("bridge:4x4");
    let first = planner(&fabric).plan(&with(&fabric, &["root0(*,3)"], State::Drained));
    let both = with(&fabric, &["root0(*,3)", "leaf(0,0)"], State::Drained);
    let second = first.unwrap().into_planner().plan(&both).unwrap();
    assert!(second.hitless());
    check(&second, "bridge:4x4");
}

#[test]
fn worn_tables_are_improved_without_an_interruption() {
    let specs = [
        "fattree:levels=3,radix=8",
        "bridge:8x5,planes=2,hosts=2",
        "dragonfly:a=4,h=2,hosts=2",
    ];
    let runs = specs
        .into_par_iter()
        .flat_map(|spec| [1, 4, 6].map(|seed| (spec, seed)));
    runs.for_each(|(spec, seed)| {
        let (_, worn) = Trial::of_faults(&planner(&build(spec)), 20, seed);
        let plan = worn.improve().unwrap();
        let fresh = reweave_route::route(worn.fabric(), &Default::default()).unwrap();
        let (load, fresh) = (plan.verdict().max_load, fresh.proven.verdict().max_load);
        assert!(plan.hitless(), "{spec}");
        assert!(load * 100 <= fresh * 115, "{spec}: {load} against {fresh}");
        let check = if seed == 1 { check } else { check_quickly };
        check(&plan, spec);
        let again = plan.into_planner().improve().unwrap();
        assert!(again.verdict().max_load <= load, "{spec}");
    });
}

#[test]
fn drained_parts_that_hold_the_fabric_together_are_given_up_without_harm() {
    let specs = [
        "bridge:4x4",
        "dragonfly:a=3,h=1",
        "+fattree:levels=3,radix=4",
    ];
    specs.into_par_iter().for_each(|spec| {
        let whole = planner(&build(spec));
        let inspect: Inspect<'_> = &|_, plan| check_quickly(plan, spec);
        let trials =
            (7..12).map(|seed| Trial::of_sequence(&whole, 4 + seed as usize, seed, inspect));
        let all = trials.fold(Trial::default(), Trial::plus).all();
        assert_eq!([all.hurt_hosts, all.rerouted], [0; 2], "{spec}: {all:?}");
    });
}

#[test]
fn a_repair_that_must_interrupt_first_mends_all_that_it_can() {
    let fabric = build("bridge:6x5");
    let cables = [
        "leaf(2,4)~root0(*,4)",
        "leaf(3,4)~root0(*,4)",
        "leaf(1,0)~root0(*,0)",
    ];
    let orders = [[0, 1, 2], [1, 0, 2]].into_iter();
    let mut plans = orders.map(|[a, b, last]| {
        let fail = |from: Planner, n: usize| {
            from.plan(&with(from.fabric(), &[cables[n]], State::Down))
                .unwrap()
        };
        fail(
            fail(fail(planner(&fabric), a).into_planner(), b).into_planner(),
            last,
        )
    });
    let plan = plans
        .find(Plan::needs_approval)
        .expect("a fault with no hitless repair");
    check(&plan, "bridge:6x5");
    let harmless = &plan.stages()[..plan.harmless_stages()];
    assert!(harmless.iter().all(|stage| stage.interrupted().is_empty()));
    let lost = |tables| reweave_oracle::check(plan.end().fabric(), tables).lost_pairs;
    let (before, after) = (lost(plan.start()), lost(harmless.last().unwrap().tables()));
    assert!(
        after.is_subset(&before) && after.len() * 2 <= before.len(),
        "{} of {}",
        after.len(),
        before.len()
    );
}
