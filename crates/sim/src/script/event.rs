//! Things that happen during a run.

use reweave_fabric::{Fabric, Part, Tables, count};

/// When an event happens. Events keep the order in which they are given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// In this cycle. A plan still waits for the plans before it.
    At(u64),
    /// This many cycles after every earlier event has finished.
    After(u64),
}

/// What happens.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// Parts stop passing anything. No table changes.
    Fail(Vec<Part>),
    /// Parts work again. No table changes.
    Return(Vec<Part>),
    /// The planner routes around whatever is down by then.
    Repair,
    /// The planner takes all transit off parts.
    Drain(Vec<Part>),
    /// The planner puts working parts back into service.
    Restore(Vec<Part>),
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
