//! Orders the move between two tables into stages, each checked by the prover.
//!
//! Stages are picked greedily until the target is reached. If none can be picked, old and new
//! turns block each other: [`crate::ways`] looks for a way round, and [`crate::dropping`] clears
//! the way by dropping entries.

use reweave_fabric::{Lid, Port, Tables};
use reweave_prove::{Certificate, Ledger, SafeStage};

use crate::PlanError;
use crate::dependencies::Dependencies;
use crate::stage::Picker;
use crate::turn_rule::TurnRule;
use crate::view::FabricView;
use crate::walk::PathLengths;

/// Past this many stages toward one target, another way is the lesser harm.
const MOST_STAGES: usize = 100;

/// A ledger, and the stages by which it has come from where it started.
pub(crate) struct Sequencer<'a> {
    pub(crate) view: &'a FabricView,
    ledger: &'a mut Ledger,
    start: Tables,
    stages: Vec<SafeStage>,
    /// Interrupted destinations, which go first so that they are back soon.
    pub(crate) urgent: Vec<Lid>,
    /// What the new turns of a stage must keep to, beyond closing no cycle.
    pub(crate) rule: Option<TurnRule>,
    /// Whether a stage may close a cycle.
    pub(crate) force: bool,
}

/// The stages of a way that has not arrived, and the ledger at their end.
pub(crate) struct Stuck {
    stages: Vec<SafeStage>,
    ledger: Ledger,
}

impl<'a> Sequencer<'a> {
    pub(crate) fn new(view: &'a FabricView, ledger: &'a mut Ledger) -> Self {
        Self {
            view,
            start: ledger.tables().clone(),
            ledger,
            stages: Vec::new(),
            urgent: Vec::new(),
            rule: None,
            force: false,
        }
    }

    /// Goes on from some stages, at whose end `ledger` is.
    pub(crate) fn after(
        view: &'a FabricView,
        ledger: &'a mut Ledger,
        stages: Vec<SafeStage>,
    ) -> Self {
        let mut sequencer = Self::new(view, ledger);
        if let Some(first) = stages.first() {
            sequencer.start = first.before().clone();
        }
        sequencer.stages = stages;
        sequencer
    }

    /// The stages that `way` makes, if it arrives. Otherwise `ledger` is left where it is.
    pub(crate) fn attempt(
        view: &'a FabricView,
        ledger: &'a mut Ledger,
        way: impl FnOnce(&mut Self) -> Result<bool, PlanError>,
    ) -> Result<Option<Vec<SafeStage>>, PlanError> {
        let mut sequencer = Self::new(view, ledger);
        if way(&mut sequencer)? {
            return Ok(Some(sequencer.stages));
        }
        sequencer.rewind(0)?;
        Ok(None)
    }

    /// Leaves the ledger where it started, and returns how far it had come.
    pub(crate) fn give_up(mut self) -> Result<Stuck, PlanError> {
        let (stages, ledger) = (self.stages.clone(), self.ledger.clone());
        self.rewind(0)?;
        Ok(Stuck { stages, ledger })
    }

    /// Goes on from where a way with the same start was given up.
    pub(crate) fn resume(&mut self, stuck: &Stuck) {
        self.stages.clone_from(&stuck.stages);
        self.ledger.clone_from(&stuck.ledger);
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        self.ledger
    }

    pub(crate) fn tables(&self) -> &Tables {
        self.ledger.tables()
    }

    pub(crate) fn stages(&self) -> &[SafeStage] {
        &self.stages
    }

    pub(crate) fn into_stages(self) -> Vec<SafeStage> {
        self.stages
    }

    /// Adds hitless stages for as long as there are any. Returns whether that is all the way.
    pub(crate) fn arrive_gently(&mut self, target: &Tables) -> Result<bool, PlanError> {
        let (from, kept) = (self.tables().clone(), self.stages.len());
        if self.advance(target)? {
            return Ok(true);
        }
        // Begin again rather than go on: half-mended paths may work by now, in ways that must go.
        let cleared = without_lost_paths(self.view, &from, target);
        if cleared == from {
            return Ok(false);
        }
        self.rewind(kept)?;
        self.step(cleared)?;
        self.advance(target)
    }

    /// The LIDs whose entries are not yet those of `target`.
    pub(crate) fn pending(&self, target: &Tables) -> Vec<Lid> {
        self.tables().differing_lids(target).collect()
    }

    /// Adds the stage to `tables`, unless they are the present ones. Says whether it did.
    pub(crate) fn step(&mut self, tables: Tables) -> Result<bool, PlanError> {
        if tables.differing_lids(self.tables()).next().is_none() {
            return Ok(false);
        }
        let _span = tracing::trace_span!("prove").entered();
        let stage = if self.force {
            self.ledger.force_step(tables)
        } else {
            self.ledger.step(tables)
        };
        self.stages.push(stage?);
        Ok(true)
    }

    /// As [`Self::arrive_gently`], with no second try.
    pub(crate) fn advance(&mut self, target: &Tables) -> Result<bool, PlanError> {
        for _ in 0..MOST_STAGES {
            let mut pending = self.pending(target);
            if pending.is_empty() {
                return Ok(true);
            }
            let _span = tracing::trace_span!("stage", lids = pending.len()).entered();
            pending.sort_by_key(|lid| self.urgent.binary_search(lid).is_err());
            let dependencies = Dependencies::of(self.ledger).filter(|_| !self.force);
            let dependencies = dependencies.map(|graph| graph.adding_only(self.rule.clone()));
            let picker = Picker::new(self.view, dependencies);
            if !self.step(picker.pick(self.tables(), target, &pending))? {
                return Ok(false);
            }
        }
        Ok(self.pending(target).is_empty())
    }

    /// Goes back to the end of the first `keep` stages.
    pub(crate) fn rewind(&mut self, keep: usize) -> Result<(), PlanError> {
        if keep == self.stages.len() {
            return Ok(());
        }
        self.ledger.update(&self.view.fabric, self.start.clone());
        for stage in std::mem::take(&mut self.stages).iter().take(keep) {
            self.step(stage.tables().clone())?;
        }
        Ok(())
    }
}

/// `from` without the entries to be written whose packets are lost anyway, and so without their turns.
pub(crate) fn without_lost_paths(view: &FabricView, from: &Tables, target: &Tables) -> Tables {
    let (mut tables, mut lengths) = (from.clone(), PathLengths::new(view));
    let lids = from.differing_lids(target);
    for destination in lids.filter_map(|lid| view.destination(lid)) {
        let column = from.column(destination.lid);
        lengths.forget();
        for change in from.changes_for(target, destination.lid) {
            let distance = lengths.distance(view, &destination, column, change.switch, |_| true);
            if distance.is_none() {
                tables.set(change.switch, destination.lid, Port::NONE);
            }
        }
    }
    tables
}
