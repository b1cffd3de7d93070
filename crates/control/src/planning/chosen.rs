//! A plan that the manager has chosen, and what it says of it.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use reweave_fabric::{Part, Tables, count};
use reweave_prove::{Assurance, Certificate, Proven, SafeStage, verify};
use reweave_repair::{Plan, Planner, Summary};

use super::SCOPE;
use crate::event::{counted, listed};
use crate::held::blocks_of;
use crate::{Error, PlanStatus};

#[derive(Clone, Debug)]
pub(crate) struct ChosenPlan {
    stages: Vec<SafeStage>,
    /// How many of the first stages need no approval.
    harmless: usize,
    end: Proven,
    baseline: Option<Tables>,
    next_planner: Option<Arc<Planner>>,
    summary: Summary,
    interrupted: Vec<Part>,
    id: String,
    how: String,
    /// What it leaves undone, and why.
    remark: Option<&'static str>,
}

impl ChosenPlan {
    pub(super) fn new(plan: Plan, how: String) -> Result<Self, Error> {
        let end = plan
            .proven()
            .ok_or_else(|| Error::unavailable("the plan does not end in proved tables"))?;
        let mut interrupted: Vec<Part> =
            plan.affected().iter().copied().map(Part::Adapter).collect();
        if interrupted.is_empty() {
            let owners = plan
                .interrupted()
                .into_iter()
                .filter_map(|lid| end.fabric().owner(lid));
            interrupted.extend(owners.map(Part::from));
            interrupted.dedup();
        }
        let mut hasher = DefaultHasher::new();
        for stage in plan.stages() {
            let lids = stage.before().differing_lids(stage.tables());
            lids.for_each(|lid| (lid, stage.tables().column(lid)).hash(&mut hasher));
        }
        let off_baseline = "off the baseline, since no hitless way leads there";
        Ok(Self {
            stages: plan.stages().to_vec(),
            harmless: plan.harmless_stages(),
            end: end.clone(),
            baseline: plan.routing().baseline,
            summary: plan.summary().clone(),
            remark: plan.summary().off_baseline.then_some(off_baseline),
            id: format!("{:08x}", hasher.finish() as u32),
            next_planner: Some(Arc::new(plan.into_planner())),
            interrupted,
            how,
        })
    }

    /// The same plan, after which the baseline is the given one if there is one.
    pub(super) fn with_baseline(mut self, baseline: Option<Tables>) -> Self {
        if baseline.is_some() && baseline != self.baseline {
            (self.baseline, self.next_planner) = (baseline, None);
        }
        self
    }

    /// The same plan, after a harmless stage that leads to its start.
    pub(super) fn after(mut self, stage: SafeStage) -> Self {
        // The plan's proof knows nothing of the packets from before that stage.
        if let Some(first) = self.stages.first_mut() {
            *first = first.clone().waiting();
        }
        self.summary.written_entries += stage.changes().count();
        self.summary.changed_blocks += blocks_of(stage.fabric(), stage.changes()).len();
        self.summary.starts_with_cycle |= stage.assurance() == Assurance::InheritedCycle;
        self.stages.insert(0, stage);
        self.harmless += 1;
        self
    }

    pub(super) fn with_remark_of(mut self, other: &Self) -> Self {
        self.remark = other.remark;
        self
    }

    pub(super) fn how(&self) -> &str {
        &self.how
    }

    pub(super) fn with_remark(mut self, remark: &'static str) -> Self {
        self.remark = Some(remark);
        self
    }

    pub(crate) fn stages(&self) -> &[SafeStage] {
        &self.stages
    }

    pub(crate) fn end(&self) -> &Proven {
        &self.end
    }

    pub(crate) fn baseline(&self) -> Option<&Tables> {
        self.baseline.as_ref()
    }

    pub(crate) fn next_planner(&self) -> Option<Arc<Planner>> {
        self.next_planner.clone()
    }

    /// The same for the same stages.
    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn remark(&self) -> Option<&'static str> {
        self.remark
    }

    /// The most pairs of hosts on one channel after any stage.
    pub(super) fn load_on_the_way(&self) -> u64 {
        self.summary.max_load_on_the_way.into()
    }

    /// Whether some routes are broken until it is written.
    pub(crate) fn mends(&self) -> bool {
        self.summary.broken_entries > 0
    }

    pub(super) fn starts_with_cycle(&self) -> bool {
        self.summary.starts_with_cycle
    }

    pub(crate) fn needs_approval(&self) -> bool {
        self.harmless < self.stages.len()
    }

    /// All stages if none needs approval. Otherwise those before the first that does, provided that
    /// they bring back some route.
    pub(crate) fn stages_worth_writing(&self) -> usize {
        let lost = |tables| verify(self.end.fabric(), tables, SCOPE).lost_routes();
        let first = &self.stages[..self.harmless];
        let ends = first.first().zip(first.last());
        let mends = || ends.is_some_and(|(first, last)| lost(last.tables()) < lost(first.before()));
        if !self.needs_approval() || mends() {
            self.harmless
        } else {
            0
        }
    }

    pub(crate) fn status(&self, stages_done: usize) -> PlanStatus {
        PlanStatus {
            stages: self.stages.len(),
            stages_done,
            changed_blocks: self.summary.changed_blocks,
            hitless: self.interrupted.is_empty(),
            interrupted_host_pairs: self.summary.interrupted_host_pairs,
            awaits_approval: false,
            id: self.id.clone(),
            text: self.to_string(),
        }
    }
}

impl fmt::Display for ChosenPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = counted(self.summary.written_entries, "entry");
        let blocks = counted(self.summary.changed_blocks, "block");
        let stages = counted(self.stages.len(), "stage");
        write!(f, "{entries} in {blocks} and {stages}, {}; ", self.how)?;
        if let Some(remark) = self.remark {
            write!(f, "{remark}; ")?;
        }
        if self.starts_with_cycle() {
            f.write_str("from tables that can deadlock; ")?;
        }
        write!(f, "max_load {}; ", count(self.end.verdict().max_load))?;
        let (before, after) = (self.summary.max_load_before, self.summary.max_load_after);
        if self.summary.max_load_on_the_way > before.max(after) {
            write!(f, "{} on the way; ", count(self.load_on_the_way()))?;
        }
        let named = listed(self.end.fabric(), self.interrupted.iter().copied());
        match (self.interrupted.is_empty(), self.needs_approval()) {
            (true, _) => f.write_str("hitless"),
            (false, true) => write!(f, "it interrupts {named}"),
            (false, false) => {
                f.write_str("it interrupts only paths of aggregation nodes that no job uses")
            }
        }
    }
}
