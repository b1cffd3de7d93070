//! Things that happen during a run.

use std::sync::Arc;

use reweave_fabric::{Fabric, Part, Tables, count};
use reweave_repair::Plan;

/// When an event happens. Events keep the order in which they are given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// In this cycle. A plan still waits for the plans before it.
    At(u64),
    /// This many cycles after every earlier event has finished.
    After(u64),
}

/// What happens.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Change {
    /// Parts stop passing anything. No table changes.
    Fail(Vec<Part>),
    /// Parts work again. A switch has its old tables, unless a plan was made while it was down.
    Return(Vec<Part>),
    /// The planner routes around whatever is down by then.
    Repair,
    /// The planner takes all transit off parts.
    Drain(Vec<Part>),
    /// The planner puts working parts back into service.
    Restore(Vec<Part>),
    /// A plan that was made beforehand, from the tables that the switches hold by then.
    Plan(Arc<Plan>),
    /// These tables land one after another, as the stages of a plan do. Nobody checks them.
    Stages(Vec<Tables>),
}

impl Change {
    pub(super) fn describe(&self, fabric: &Fabric) -> String {
        let (verb, parts) = match self {
            Self::Fail(parts) => ("fail", parts),
            Self::Return(parts) => ("return", parts),
            Self::Drain(parts) => ("drain", parts),
            Self::Restore(parts) => ("restore", parts),
            Self::Repair => return "repair".to_owned(),
            Self::Plan(_) => return "plan".to_owned(),
            Self::Stages(_) => return "load tables".to_owned(),
        };
        match parts[..] {
            [] => verb.to_owned(),
            [part] => format!("{verb} {}", fabric.describe(part)),
            [part, ..] => {
                let others = count(parts.len() - 1);
                format!("{verb} {} and {others} more", fabric.describe(part))
            }
        }
    }
}
