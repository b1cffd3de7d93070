//! The last step of every plan: the proof of its end, and its summary.

use reweave_fabric::{AdapterId, Endpoint, Lid, Part, Routing, Tables};
use reweave_prove::{
    Certificate, Forced, Interruptions, Ledger, Proven, SafeStage, Scope, Verdict,
};

use crate::known::{Known, is_whole};
use crate::search::Staged;
use crate::start::{Start, are_hitless};
use crate::summary::Figures;
use crate::{Mismatch, PlanError, Summary, Writes};

#[derive(Clone, Debug)]
enum End {
    Proven(Proven),
    Forced(Forced),
}

impl End {
    fn verdict(&self) -> &Verdict {
        match self {
            Self::Proven(proven) => proven.verdict(),
            Self::Forced(forced) => forced.verdict(),
        }
    }
}

/// Stages from known tables to new ones.
#[derive(Clone, Debug)]
pub struct Plan {
    start: Tables,
    stages: Vec<SafeStage>,
    end: End,
    needs_approval: bool,
    affected: Vec<AdapterId>,
    pub(crate) returning: Vec<Part>,
    pub(crate) summary: Summary,
    pub(crate) next: Known,
    pub(crate) spares_traffic: bool,
}

impl Plan {
    /// `ledger` is at the end of the stages.
    pub(crate) fn new(
        start: Start<'_>,
        staged: Staged,
        mut ledger: Ledger,
    ) -> Result<Self, PlanError> {
        let tables = ledger.tables().clone();
        // The next plan starts long after the packets of this one have left.
        ledger.update(start.fabric(), tables.clone());
        let end = match ledger.prove() {
            Ok(proven) => End::Proven(proven),
            Err(verdict) if staged.forced => End::Forced(Forced::despite(*verdict, tables.clone())),
            Err(verdict) => return Err(PlanError::Unprovable(verdict)),
        };
        let figures = Figures::of(end.verdict());
        let interruptions = start.interruptions(&staged.stages);
        let summary = summarise(&start, &staged, &tables, figures, &interruptions);
        let baseline = if is_whole(start.fabric()) {
            // So that a plan from a baseline is the same however the baseline was reached.
            ledger.rank_afresh();
            let kept = staged.new_baseline.filter(|_| staged.keeps_baseline);
            kept.or(Some(tables))
        } else {
            staged.new_baseline.or_else(|| start.known.baseline.clone())
        };
        Ok(Self {
            needs_approval: !start.are_harmless(&staged.stages),
            affected: interruptions.destinations,
            stages: cleared_for_writing(&start.tables, staged.stages)?,
            next: Known {
                ledger,
                baseline,
                figures,
                shape: start.known.shape.clone(),
                tiers: start.known.tiers.clone(),
                trail: (start.known.trail.clone()).filter(|_| !is_whole(start.fabric())),
            },
            start: start.tables,
            returning: start.returning,
            end,
            summary,
            spares_traffic: false,
        })
    }

    /// The tables that the switches must hold at the start. A switch that is down, or that has
    /// just come back, holds nothing.
    #[must_use]
    pub fn start(&self) -> &Tables {
        &self.start
    }

    /// The stages, in order. None if no entry changes.
    #[must_use]
    pub fn stages(&self) -> &[SafeStage] {
        &self.stages
    }

    /// The final tables, on the fabric in its new state.
    #[must_use]
    pub fn end(&self) -> &dyn Certificate {
        match &self.end {
            End::Proven(proven) => proven,
            End::Forced(forced) => forced,
        }
    }

    /// The proof of the final tables. `None` only for a plan that was forced.
    #[must_use]
    pub fn proven(&self) -> Option<&Proven> {
        match &self.end {
            End::Proven(proven) => Some(proven),
            End::Forced(_) => None,
        }
    }

    /// The prover's verdict on the final tables.
    #[must_use]
    pub fn verdict(&self) -> &Verdict {
        self.end.verdict()
    }

    /// Whose paths were kept free of cycles. The plan must be proved under no narrower scope.
    #[must_use]
    pub fn scope(&self) -> Scope {
        self.verdict().scope
    }

    /// The plan in figures.
    #[must_use]
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Whether no pair that works is ever interrupted.
    #[must_use]
    pub fn hitless(&self) -> bool {
        are_hitless(&self.stages)
    }

    /// Whether it interrupts traffic, so that an operator must agree to it. A hitless plan does
    /// not. Nor does one on a fat tree that interrupts only turning pairs with an aggregation node
    /// at an end, since no job's traffic goes between those.
    #[must_use]
    pub fn needs_approval(&self) -> bool {
        self.needs_approval
    }

    /// How many of the first stages may be written without approval: all, or else those before the
    /// first interruption. They leave every pair working that works now, so the rest can wait.
    #[must_use]
    pub fn harmless_stages(&self) -> usize {
        let harmless = |stage: &&SafeStage| !self.needs_approval || stage.interrupted().is_empty();
        self.stages.iter().take_while(harmless).count()
    }

    /// The destinations of the interrupted pairs of hosts and tree pairs, in ascending order.
    #[must_use]
    pub fn affected(&self) -> &[AdapterId] {
        &self.affected
    }

    /// The destinations that some stage interrupts, in ascending order.
    #[must_use]
    pub fn interrupted(&self) -> Vec<Lid> {
        let mut lids: Vec<Lid> = self
            .stages
            .iter()
            .flat_map(SafeStage::interrupted)
            .copied()
            .collect();
        lids.sort_unstable();
        lids.dedup();
        lids
    }

    /// What to store once the plan has been carried out.
    #[must_use]
    pub fn routing(&self) -> Routing {
        Routing {
            fabric: self.next.fabric().clone(),
            tables: self.next.tables().clone(),
            baseline: self.next.baseline.clone(),
        }
    }

    /// Checks that `held` is what the plan starts from, in every live switch and for every LID of
    /// the fabric. An entry that leads nowhere at the start may be missing.
    ///
    /// # Errors
    /// If it is not.
    pub fn check_start(&self, held: &Tables) -> Result<(), Mismatch> {
        Mismatch::check(self.next.fabric(), &self.start, held)
    }
}

/// The planner was told what the switches hold, and each stage leaves what the next one needs.
fn cleared_for_writing(start: &Tables, stages: Vec<SafeStage>) -> Result<Vec<SafeStage>, Mismatch> {
    let mut held = start.clone();
    let cleared = stages.into_iter().map(|stage| {
        let before = std::mem::replace(&mut held, stage.tables().clone());
        stage.over(&before)
    });
    cleared.collect()
}

fn summarise(
    start: &Start<'_>,
    staged: &Staged,
    end: &Tables,
    after: Figures,
    interruptions: &Interruptions,
) -> Summary {
    let fabric = start.fabric();
    let mut changed_entries = 0;
    let changes = start.tables.changes(end).inspect(|change| {
        let owner = fabric.owner(change.lid).filter(|&o| fabric.is_live(o));
        changed_entries += usize::from(matches!(owner, Some(Endpoint::Adapter(_))));
    });
    let writes = Writes::of(end, changes);
    let loads = staged.stages.iter().map(SafeStage::max_load);
    Summary {
        method: staged.method,
        off_baseline: staged.off_baseline,
        broken_entries: start.survey.broken_entries,
        broken_pairs: start.survey.broken_pairs,
        changed_entries,
        written_entries: writes.entries,
        changed_blocks: writes.blocks,
        changed_switches: writes.switches,
        max_load_before: start.known.figures.max_load,
        max_load_after: after.max_load,
        max_load_on_the_way: loads.max().unwrap_or(after.max_load),
        mean_hops_before: start.known.figures.mean_hops,
        mean_hops_after: after.mean_hops,
        starts_with_cycle: start.has_cycle,
        interrupted_host_pairs: interruptions.host_pairs,
        interrupted_aggregation_pairs: interruptions.aggregation_pairs,
        interrupted_tree_pairs: interruptions.tree_pairs,
    }
}
