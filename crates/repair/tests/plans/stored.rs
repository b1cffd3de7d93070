use reweave_fabric::{Lid, Port, State};
use reweave_prove::{Certificate, Scope};
use reweave_repair::{FileError, Plan, PlanFile};
use serde_json::{Value, json};

use crate::support::{build, planner, with};

fn shield() -> Plan {
    let fabric = build("bridge:6x5");
    planner(&fabric)
        .plan(&with(&fabric, &["leaf(3,2)"], State::Drained))
        .unwrap()
}

fn edited(plan: &Plan, edit: impl FnOnce(&mut Value)) -> Result<Plan, FileError> {
    let mut value = serde_json::to_value(PlanFile::of(plan)).unwrap();
    edit(&mut value);
    serde_json::from_value::<PlanFile>(value)
        .unwrap()
        .prove(plan.routing(), Scope::Adapters)
}

#[test]
fn a_stored_plan_comes_back_whole() {
    let plan = shield();
    let read = edited(&plan, |_| {}).unwrap();
    assert_eq!(
        (PlanFile::of(&read), read.routing()),
        (PlanFile::of(&plan), plan.routing())
    );
}

#[test]
fn stages_that_were_merged_or_swapped_are_refused_by_the_prover() {
    let merge = |value: &mut Value| {
        let stages = value["stages"].as_array().unwrap().iter();
        let all: Vec<_> = stages
            .flat_map(|stage| stage["switches"].as_array().unwrap().clone())
            .collect();
        value["stages"] = json!([{"wait": false, "interrupted": [], "switches": all}]);
    };
    let swap = |value: &mut Value| value["stages"].as_array_mut().unwrap().reverse();
    assert!(matches!(
        edited(&shield(), merge),
        Err(FileError::Unsafe { stage: 1, .. })
    ));
    assert!(matches!(
        edited(&shield(), swap),
        Err(FileError::Unsafe { stage: 1, .. })
    ));
}

#[test]
fn a_file_that_contradicts_itself_is_damaged() {
    let edits = [
        ("/version", json!(2)),
        ("/end", json!("crc32:00000000")),
        ("/stages/0/switches/0/guid", json!("0x1")),
        ("/stages/0/switches/0/entries/0/0", json!(60_000)),
        ("/stages/0/switches/0/entries/0/1", json!(77)),
        ("/stages/0/switches/0/entries/0/2", json!(77)),
    ];
    for (pointer, new) in edits {
        let read = edited(&shield(), |value| {
            *value.pointer_mut(pointer).unwrap() = new
        });
        assert!(matches!(read, Err(FileError::Damaged(_))), "{pointer}");
    }
}

#[test]
fn a_plan_is_refused_on_other_tables() {
    let plan = shield();
    assert_eq!(plan.check_start(plan.start()), Ok(()));
    assert!(plan.check_start(plan.stages()[0].tables()).is_err());
    let (mut held, switch) = (
        plan.start().clone(),
        plan.end().fabric().switch_ids().next().unwrap(),
    );
    held.set(switch, Lid(5), Port::NONE);
    assert_eq!(plan.check_start(&held).unwrap_err().entries, 1);
}
