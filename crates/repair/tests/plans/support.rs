use std::collections::BTreeMap;

use reweave_fabric::{Endpoint, Fabric, Part, Routing, State, Tables};
use reweave_oracle as oracle;
use reweave_prove::{Assurance, Certificate, Scope, verify};
use reweave_repair::{Plan, Planner};
use reweave_route::{Options, route};
use reweave_shape::{Seeded, Spec};

pub(crate) fn build(spec: &str) -> Fabric {
    spec.parse::<Spec>().unwrap().build().unwrap()
}

pub(crate) fn routed(fabric: &Fabric, options: &Options) -> Tables {
    route(fabric, options).unwrap().proven.tables().clone()
}

pub(crate) fn planner_from(fabric: &Fabric, tables: Tables) -> Planner {
    Planner::new(Routing {
        fabric: fabric.clone(),
        tables,
        baseline: None,
    })
}

pub(crate) fn planner(fabric: &Fabric) -> Planner {
    planner_from(fabric, routed(fabric, &Options::default()))
}

pub(crate) fn with(fabric: &Fabric, names: &[&str], state: State) -> Fabric {
    let parts: Vec<_> = names
        .iter()
        .flat_map(|name| fabric.parts_named(name).unwrap())
        .collect();
    fabric.with_state(&parts, state)
}

/// The switches and the cables between them.
pub(crate) fn transit_parts(fabric: &Fabric) -> Vec<Part> {
    fabric
        .parts()
        .filter(|part| !matches!(part, Part::Adapter(_)))
        .collect()
}

pub(crate) fn sample(mut parts: Vec<Part>, size: usize, random: &mut Seeded) -> Vec<Part> {
    random.shuffle(&mut parts);
    parts.truncate(size);
    parts
}

/// The incremental proof of the end against a full one, and that no stage can deadlock.
pub(crate) fn check_quickly(plan: &Plan, what: &str) {
    let full = verify(plan.end().fabric(), plan.end().tables(), Scope::Adapters);
    assert!(full.holds(), "{what}: {full}");
    assert_eq!(&full, plan.verdict(), "{what}");
    assert!(
        plan.stages()
            .iter()
            .all(|s| s.assurance() == Assurance::DeadlockFree),
        "{what}"
    );
}

/// The end and every mix of every stage, by the slow checker alone.
pub(crate) fn check(plan: &Plan, what: &str) {
    let (fabric, mut held) = (plan.end().fabric(), plan.start());
    let mut cyclic = plan.summary().starts_with_cycle;
    for stage in plan.stages() {
        let mix = oracle::check_mix(fabric, held, stage.tables());
        assert!(mix.new_loops.is_empty(), "{what}: a stage loops");
        assert!(
            cyclic || !oracle::has_cycle(&mix.dependencies),
            "{what}: a stage has a cycle"
        );
        assert!(
            mix.interrupted.iter().eq(stage.interrupted()),
            "{what}: a pair is interrupted"
        );
        cyclic &= !stage.ends_deadlock_free();
        held = stage.tables();
    }
    assert_eq!(held, plan.end().tables(), "{what}");
    let end = oracle::check(fabric, held);
    assert!(end.lost_routes.is_empty(), "{what}: a route is lost");
    assert!(
        !oracle::has_cycle(&end.dependencies),
        "{what}: the end has a cycle"
    );
}

/// Writes each stage a block at a time in a random order, and follows every path after each.
pub(crate) fn check_block_by_block(plan: &Plan, random: &mut Seeded) {
    let (fabric, mut held) = (plan.end().fabric(), plan.start().clone());
    for stage in plan.stages() {
        let lost_before = oracle::check(fabric, &held).lost_pairs;
        let mut blocks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for change in stage.changes() {
            blocks
                .entry((change.switch, change.lid.block()))
                .or_default()
                .push(change);
        }
        let mut blocks: Vec<_> = blocks.into_values().collect();
        random.shuffle(&mut blocks);
        let mut all_turns = oracle::Dependencies::new();
        for block in blocks {
            block.iter().for_each(|c| held.set(c.switch, c.lid, c.new));
            let state = oracle::check(fabric, &held);
            let excused = |to| {
                fabric
                    .adapter(to)
                    .address
                    .lids()
                    .any(|lid| stage.interrupted().contains(&lid))
            };
            assert!(
                state
                    .lost_pairs
                    .difference(&lost_before)
                    .all(|&(_, to)| excused(to))
            );
            for &(switch, lid) in &state.lost_routes {
                let (channels, _) = oracle::path(fabric, &held, switch, lid);
                assert!(
                    channels
                        .split_last()
                        .is_none_or(|(last, rest)| !rest.contains(last)),
                    "a loop"
                );
            }
            all_turns.extend(state.dependencies);
        }
        assert!(!oracle::has_cycle(&all_turns));
    }
    assert_eq!(&held, plan.end().tables());
}

/// The paths between adapters that work at the start of a plan, and that it moves.
pub(crate) fn moved_paths(plan: &Plan) -> usize {
    let (fabric, old, new) = (plan.end().fabric(), plan.start(), plan.end().tables());
    let lids = old
        .differing_lids(new)
        .filter(|&lid| matches!(fabric.owner(lid), Some(Endpoint::Adapter(_))));
    let senders = fabric
        .switch_ids()
        .filter(|&s| fabric.adapters_on(s).any(|a| fabric.adapter_is_live(a)));
    let routes = lids.flat_map(|lid| senders.clone().map(move |switch| (switch, lid)));
    let moved = routes.filter(|&(switch, lid)| {
        let before = oracle::path(fabric, old, switch, lid);
        before.1 && before != oracle::path(fabric, new, switch, lid)
    });
    moved.count()
}
