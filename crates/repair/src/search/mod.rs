//! The middle of every plan: new tables, and stages that lead to them.
//!
//! Candidates for the new tables are tried from the gentlest on, and each is staged at once. The
//! first that can be reached with no interruption wins. Every search leaves the ledger at the end
//! of the stages that it returns, and where it was if it returns none.

mod goals;
mod jobs;

use std::sync::Arc;

use reweave_fabric::{Part, State, SwitchId, Tables};
use reweave_prove::{Ledger, SafeStage, Scope};

use crate::dropping::Spared;
use crate::sequence::{Sequencer, Stuck};
use crate::start::Start;
use crate::strategy::{FOR_TREES, Mending, NewTables, SEARCHES, Strategy};
use crate::survey::Survey;
use crate::trail::Trail;
use crate::view::FabricView;
use crate::{Method, PlanError};

/// Stages to new tables, and what the plan should say of them.
pub(crate) struct Staged {
    pub(crate) stages: Vec<SafeStage>,
    pub(crate) method: Method,
    /// The baseline from here on, if it is not the one that was known.
    pub(crate) new_baseline: Option<Tables>,
    /// Whether that holds even with every part in service, where the end is usually the baseline.
    pub(crate) keeps_baseline: bool,
    /// Whether they were meant to lead toward a baseline, and do not.
    pub(crate) off_baseline: bool,
    /// Whether their end may fail the proof.
    pub(crate) forced: bool,
}

impl Staged {
    pub(crate) fn new(stages: Vec<SafeStage>, method: Method) -> Self {
        Self {
            stages,
            method,
            new_baseline: None,
            keeps_baseline: false,
            off_baseline: false,
            forced: false,
        }
    }
}

type Found = Result<Option<Staged>, PlanError>;

/// The search of one plan, with the new tables that it has found no straight way to.
pub(crate) struct Search<'a> {
    start: &'a Start<'a>,
    ledger: &'a mut Ledger,
    blocked: Vec<Blocked>,
}

/// New tables, and how far the straight way to them has led.
struct Blocked {
    target: NewTables,
    stuck: Option<Stuck>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(start: &'a Start<'a>, ledger: &'a mut Ledger) -> Self {
        Self {
            start,
            ledger,
            blocked: Vec::new(),
        }
    }

    /// Any way to some tables that does no harm.
    fn reach(&mut self, target: NewTables) -> Found {
        match self.straight(target)? {
            None => self.indirect(),
            staged => Ok(staged),
        }
    }

    /// A way without harm to any of the tables that no straight one leads to.
    fn indirect(&mut self) -> Found {
        match self.sparing()? {
            None => self.roundabout(),
            staged => Ok(staged),
        }
    }

    /// Goes to the gentlest tables that were found, by way of `easy` as far as that is hitless.
    pub(crate) fn at_a_price(&mut self, easy: Option<&Tables>) -> Result<Staged, PlanError> {
        let start = self.start;
        let first = |way: &mut Sequencer<'_>| easy.map_or(Ok(true), |easy| way.arrive_gently(easy));
        if let Some(spared) = self.spared(false) {
            for Blocked { target, .. } in self.blocked.iter().rev() {
                let stages = Sequencer::attempt(&start.view, self.ledger, |way| {
                    first(way)?;
                    way.arrive_sparing(&target.tables, spared)
                })?;
                if let Some(stages) = stages {
                    return Ok(Staged::new(stages, target.method));
                }
            }
        }
        let target = &self.blocked[0].target;
        let mut way = Sequencer::new(&start.view, self.ledger);
        first(&mut way)?;
        way.arrive_at_any_cost(&target.tables)?;
        Ok(Staged::new(way.into_stages(), target.method))
    }

    /// Whether any new tables were found.
    pub(crate) fn has_target(&self) -> bool {
        !self.blocked.is_empty()
    }

    /// Mends the tables of `base`, or else the present ones, by each strategy in turn.
    fn without_harm(&mut self, mending: &Mending<'_>, base: Option<&Ledger>) -> Found {
        if self.start.known.tree().is_some() {
            if let Some(staged) = self.first_hitless(&FOR_TREES, mending, base)? {
                return Ok(Some(staged));
            }
            if let Some(staged) = self.sparing()? {
                return Ok(Some(staged));
            }
            return self.first_hitless(&SEARCHES, mending, base);
        }
        self.on_any_shape(mending, base)
    }

    fn on_any_shape(&mut self, mending: &Mending<'_>, base: Option<&Ledger>) -> Found {
        match self.first_hitless(&SEARCHES, mending, base)? {
            None => self.first_hitless(&[Strategy::Rank], mending, base),
            staged => Ok(staged),
        }
    }

    fn first_hitless(
        &mut self,
        strategies: &[Strategy],
        mending: &Mending<'_>,
        base: Option<&Ledger>,
    ) -> Found {
        for &strategy in strategies {
            let target = mending.by(strategy, base.unwrap_or(self.ledger));
            if let Some(staged) = target.map(|t| self.straight(t)).transpose()?.flatten() {
                return Ok(Some(staged));
            }
        }
        Ok(None)
    }

    fn straight(&mut self, target: NewTables) -> Found {
        if self
            .blocked
            .iter()
            .any(|old| old.target.tables == target.tables)
        {
            return Ok(None);
        }
        let mut way = Sequencer::new(&self.start.view, self.ledger);
        if way.arrive_gently(&target.tables)? {
            return Ok(Some(Staged::new(way.into_stages(), target.method)));
        }
        let stuck = Some(way.give_up()?);
        self.blocked.push(Blocked { target, stuck });
        Ok(None)
    }

    fn spared(&self, all_hosts: bool) -> Option<Spared<'a>> {
        let ancestors = self.start.ancestors()?;
        Some(Spared {
            ancestors,
            all_hosts,
        })
    }

    /// On a fat tree, a way that interrupts only turning pairs with an aggregation node at an end.
    fn sparing(&mut self) -> Found {
        let start = self.start;
        let spared = self.spared(true);
        let Some(spared) = spared.filter(|_| start.view.scope == Scope::Adapters) else {
            return Ok(None);
        };
        self.first_reached(|way, blocked| {
            Ok(way.arrive_sparing(&blocked.target.tables, spared)?
                && start.are_harmless(way.stages()))
        })
    }

    /// A hitless way in more stages.
    fn roundabout(&mut self) -> Found {
        let start = self.start;
        let from_both_ends = |way: &mut Sequencer<'_>, blocked: &Blocked| {
            blocked.stuck.iter().for_each(|stuck| way.resume(stuck));
            way.meet(&blocked.target.tables)
        };
        match self.first_reached(from_both_ends)? {
            None => self.first_reached(|way, it| way.arrive_by_ladder(start, &it.target.tables)),
            staged => Ok(staged),
        }
    }

    fn first_reached(
        &mut self,
        arrive: impl Fn(&mut Sequencer<'_>, &Blocked) -> Result<bool, PlanError>,
    ) -> Found {
        for blocked in &self.blocked {
            let way = |way: &mut Sequencer<'_>| arrive(way, blocked);
            if let Some(stages) = Sequencer::attempt(&self.start.view, self.ledger, way)? {
                return Ok(Some(Staged::new(stages, blocked.target.method)));
            }
        }
        Ok(None)
    }

    /// Takes the stages backward that drain the returning parts from the baseline, which `base` has.
    fn undoing_the_drain(&mut self, base: &Ledger) -> Result<Option<Vec<SafeStage>>, PlanError> {
        let start = self.start;
        if start.returning.is_empty() || !base.is_sound() {
            return Ok(None);
        }
        let _span = tracing::trace_span!("undoing the drain").entered();
        let drained = start.fabric().with_state(&start.returning, State::Drained);
        let trail = match start.known.trail.clone() {
            Some(kept) if kept.leads(base.tables(), &drained) => kept,
            _ => {
                let known = start.known.at(base.clone());
                let (from_baseline, mut ledger) = Start::survey(&known, &drained);
                let drain = Search::new(&from_baseline, &mut ledger).in_place()?;
                Arc::new(Trail::of(base.tables(), &drained, &drain.stages))
            }
        };
        let Some((end, passed)) = trail.hitless() else {
            return Ok(None);
        };
        Sequencer::attempt(&start.view, self.ledger, |way| {
            Ok(way.arrive_gently(end)? && way.retrace(passed.to_vec()))
        })
    }

    /// Where the way round a fault closes a ring, some switch on the ring must stop passing traffic
    /// on. This tries the switches with the most damage as that barrier, by mending as if each were
    /// drained.
    fn with_a_barrier(&mut self) -> Found {
        /// The entries that all tries may go through. On a large fabric one switch never helps.
        const EFFORT: usize = 200_000;
        const MOST_TRIES: usize = 16;
        let (start, fabric) = (self.start, self.start.fabric());
        let entries = fabric.switches().len() * fabric.top_lid().index();
        let mut damaged = vec![0_usize; fabric.switches().len()];
        for switch in start.survey.damage.iter().flat_map(|d| &d.switches) {
            damaged[switch.index()] += 1;
        }
        let mut barriers: Vec<SwitchId> = fabric.switch_ids().collect();
        barriers.retain(|&switch| fabric.state(Part::Switch(switch)) == State::Up);
        barriers.sort_by_key(|switch| std::cmp::Reverse(damaged[switch.index()]));
        barriers.truncate((EFFORT / entries.max(1)).min(MOST_TRIES));
        for barrier in barriers {
            let barred = fabric.with_state(&[Part::Switch(barrier)], State::Drained);
            let view = FabricView::new(&barred, start.view.scope);
            if view.needs_drained() {
                continue;
            }
            let survey = Survey::of(&view, &start.tables, None);
            let mending = Mending::new(start, &survey).seeing(&view);
            let mut search = Search::new(start, self.ledger);
            if let Some(staged) = search.on_any_shape(&mending, None)? {
                return Ok(Some(Staged::new(staged.stages, Method::Widened)));
            }
        }
        Ok(None)
    }
}
