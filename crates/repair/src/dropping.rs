//! Ways to new tables that first drop entries, where old and new turns block each other.
//!
//! On a fat tree it is enough to drop what only turning pairs use, since paths that go up and then
//! down can be mixed in any way. Elsewhere, the destinations go whose turns do not fit beside the
//! target's, and else all that are left to write. After that every path follows the target as far
//! as it goes, so the rest fits.

use reweave_fabric::{AdapterKind, Endpoint, Lid, Port, SwitchId, Tables};
use reweave_graph::turns_of;
use reweave_prove::Ancestors;

use crate::PlanError;
use crate::dependencies::Dependencies;
use crate::sequence::{Sequencer, without_lost_paths};
use crate::view::FabricView;
use crate::walk::Marks;

/// The pairs of a fat tree that keep their paths while the others are dropped.
#[derive(Clone, Copy)]
pub(crate) struct Spared<'a> {
    /// Tree pairs always do.
    pub(crate) ancestors: &'a Ancestors,
    /// Whether turning pairs of hosts do too.
    pub(crate) all_hosts: bool,
}

impl Sequencer<'_> {
    /// Drops the entries to be written that no spared pair uses, moves the spared pairs, and then
    /// gives the others their new entries. Returns whether it has arrived.
    pub(crate) fn arrive_sparing(
        &mut self,
        target: &Tables,
        spared: Spared<'_>,
    ) -> Result<bool, PlanError> {
        let _span = tracing::trace_span!("sparing").entered();
        let view = self.view;
        let from = without_lost_paths(view, self.tables(), target);
        let (mut dropped, mut moved) = (from.clone(), target.clone());
        let has_hosts = |switch| {
            let mut adapters = view.fabric.adapters_on(switch);
            adapters.any(|a| view.fabric.adapter(a).kind != AdapterKind::Aggregation)
        };
        let has_hosts: Vec<bool> = view.fabric.switch_ids().map(has_hosts).collect();
        let (mut before, mut after) = (Marks::of_switches(view), Marks::of_switches(view));
        let lids = from.differing_lids(target);
        let destinations = lids.filter_map(|lid| view.destination(lid));
        for destination in destinations.filter(|d| d.counts_in_turns) {
            let lid = destination.lid;
            let is_host = matches!(view.fabric.owner(lid), Some(Endpoint::Adapter(a))
                if view.fabric.adapter(a).kind != AdapterKind::Aggregation);
            let mut sources: Vec<_> = view.fabric.switch_ids().collect();
            sources.retain(|&s| {
                let is_spared = (spared.all_hosts && is_host && has_hosts[s.index()])
                    || spared.ancestors.shared_by(s, destination.home);
                destination.home_is_live && view.sends(s) && is_spared
            });
            mark_paths(view, from.column(lid), &sources, &mut before);
            let changed = || from.changes_for(target, lid).map(|change| change.switch);
            sources.extend(changed().filter(|switch| before.has(switch.index())));
            mark_paths(view, target.column(lid), &sources, &mut after);
            for switch in changed().filter(|switch| !before.has(switch.index())) {
                dropped.set(switch, lid, Port::NONE);
                if !after.has(switch.index()) {
                    moved.set(switch, lid, Port::NONE);
                }
            }
        }
        self.step(dropped)?;
        // What is dropped may come back before the last spared pair has moved, if it must.
        self.advance(&moved)?;
        self.advance(target)
    }

    /// Goes to `target`, interrupting whole destinations if it must.
    pub(crate) fn arrive_at_any_cost(&mut self, target: &Tables) -> Result<(), PlanError> {
        let kept = self.stages().len();
        if !self.arrive_gently(target)? {
            self.drop_poor_stages(kept, target)?;
            self.urgent = self.misfits(target);
            self.drop_pending(target, &self.urgent.clone())?;
            self.arrive_regardless(target)?;
        }
        Ok(())
    }

    /// Goes to a `target` that has a dependency cycle. The stages that cannot be free of cycles
    /// are forced.
    pub(crate) fn arrive_in_a_cycle(&mut self, target: &Tables) -> Result<(), PlanError> {
        if !self.arrive_gently(target)? {
            self.drop_poor_stages(0, target)?;
            self.force = true;
            self.arrive_regardless(target)?;
        }
        Ok(())
    }

    /// Stages that gained little are not worth their time if the rest takes a blunter way.
    fn drop_poor_stages(&mut self, kept: usize, target: &Tables) -> Result<(), PlanError> {
        let left = |tables: &Tables| tables.differing_lids(target).count();
        let tolerable = left(self.tables()) * 11 / 10;
        let stages = self.stages()[kept..].iter();
        let worthwhile = stages.take_while(|stage| left(stage.before()) > tolerable);
        self.rewind(kept + worthwhile.count())
    }

    /// Goes on in hitless stages, or else drops all entries that are left and writes them anew.
    fn arrive_regardless(&mut self, target: &Tables) -> Result<(), PlanError> {
        if !self.advance(target)? {
            self.drop_pending(target, &self.pending(target))?;
            self.step(target.clone())?;
        }
        Ok(())
    }

    fn drop_pending(&mut self, target: &Tables, lids: &[Lid]) -> Result<bool, PlanError> {
        let current = self.tables();
        let mut tables = current.clone();
        for change in lids
            .iter()
            .flat_map(|&lid| current.changes_for(target, lid))
        {
            tables.set(change.switch, change.lid, Port::NONE);
        }
        self.step(tables)
    }

    /// The destinations whose present turns cannot stand beside those of the target.
    fn misfits(&self, target: &Tables) -> Vec<Lid> {
        let (view, current) = (self.view, self.tables());
        let mut finished = self.ledger().clone();
        finished.update(&view.fabric, target.clone());
        let mut misfits = self.pending(target);
        let Some(mut graph) = Dependencies::of(&finished) else {
            return misfits;
        };
        let switches = view.fabric.switch_ids();
        misfits.retain(|&lid| {
            let column = current.column(lid);
            let senders = switches.clone().filter(|&switch| view.sends(switch));
            let paths = senders.map(|s| view.path(s, column).take(switches.len() + 1));
            view.destination(lid)
                .is_some_and(|destination| destination.counts_in_turns)
                && graph.offer(paths.flat_map(turns_of)).is_err()
        });
        misfits
    }
}

/// Leaves in `passed` the switches on the paths from `sources`.
fn mark_paths(view: &FabricView, column: &[u8], sources: &[SwitchId], passed: &mut Marks) {
    passed.clear();
    for &source in sources {
        let mut at = Some(source);
        while let Some(switch) = at.filter(|switch| passed.insert(switch.index())) {
            at = view.exit(switch, column).map(|edge| edge.to());
        }
    }
}
