//! The way that a drain takes from the baseline, which a restore can take backward.
//!
//! A plan from a baseline always comes out the same. So a planner that has made the drain keeps its
//! trail, and any other finds the same one by planning the drain again.

use reweave_fabric::{Fabric, Tables};
use reweave_prove::{Certificate, SafeStage};

use crate::start::are_hitless;

#[derive(Debug)]
pub(crate) struct Trail {
    baseline: Tables,
    drained: Fabric,
    /// The baseline, and the tables after each stage. `None` unless all stages are hitless.
    tables: Option<Vec<Tables>>,
}

impl Trail {
    pub(crate) fn of(baseline: &Tables, drained: &Fabric, stages: &[SafeStage]) -> Self {
        let passed = std::iter::once(baseline).chain(stages.iter().map(SafeStage::tables));
        Self {
            baseline: baseline.clone(),
            drained: drained.clone(),
            tables: are_hitless(stages).then(|| passed.cloned().collect()),
        }
    }

    pub(crate) fn leads(&self, from: &Tables, to: &Fabric) -> bool {
        self.drained == *to && self.baseline == *from
    }

    /// The end of a hitless drain, and the tables before each of its stages.
    pub(crate) fn hitless(&self) -> Option<(&Tables, &[Tables])> {
        self.tables.as_ref()?.split_last()
    }
}
