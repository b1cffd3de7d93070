//! What each request searches for.

use reweave_fabric::{Part, State, Tables};
use reweave_prove::{Certificate, Ledger, Loss};
use reweave_route::{Options, route_as};

use super::{Blocked, Found, Search, Staged};
use crate::known::is_whole;
use crate::sequence::Sequencer;
use crate::start::{Start, without_dead_rows};
use crate::strategy::{Mending, NewTables, WHAT_FITS};
use crate::survey::{Sound, Survey};
use crate::{Method, PlanError};

impl Search<'_> {
    /// Changes only what it must, and interrupts traffic only if nothing else is found.
    pub(crate) fn in_place(&mut self) -> Result<Staged, PlanError> {
        let staged = self.mend()?;
        // Breaking a cycle gathers the paths that closed it in one place.
        if self.start.has_cycle {
            return self.spread(staged);
        }
        Ok(staged)
    }

    /// Adds stages that relieve the busiest channels.
    pub(crate) fn spread(&mut self, staged: Staged) -> Result<Staged, PlanError> {
        let mut way = Sequencer::after(&self.start.view, self.ledger, staged.stages);
        let mended = way.stages().len();
        way.spread(self.start.known.tiers.as_ref())?;
        let method = match staged.method {
            Method::Rerouted => Method::Rerouted,
            _ if way.stages().len() > mended => Method::Widened,
            method => method,
        };
        Ok(Staged {
            stages: way.into_stages(),
            method,
            ..staged
        })
    }

    fn mend(&mut self) -> Result<Staged, PlanError> {
        let start = self.start;
        self.blocked.clear();
        let mending = Mending::new(start, &start.survey);
        if let Some(staged) = self.without_harm(&mending, None)? {
            return Ok(staged);
        }
        if let Some(staged) = self.with_a_barrier()? {
            return Ok(staged);
        }
        if let Some(staged) = self.roundabout()? {
            return Ok(staged);
        }
        if self.blocked.is_empty() {
            let (target, stuck) = (afresh(start)?, None);
            self.blocked.push(Blocked { target, stuck });
        }
        let easy = mending.by(WHAT_FITS, self.ledger);
        self.at_a_price(easy.map(|easy| easy.tables).as_ref())
    }

    /// Moves to the baseline, mended for the parts that stay out. So the tables depend on what is
    /// out now, and not on all that has ever failed. `None` if no way is found without harm.
    pub(crate) fn toward(&mut self, baseline: &Tables, method: Method) -> Found {
        let (start, fabric) = (self.start, self.start.fabric());
        let at_baseline = |stages| Staged {
            new_baseline: Some(baseline.clone()),
            ..Staged::new(stages, method)
        };
        // The usual way back needs no survey of the baseline: the ledger shows if it is sound.
        let straight = |way: &mut Sequencer<'_>| {
            Ok(is_whole(fabric) && way.advance(baseline)? && way.ledger().is_sound())
        };
        if let Some(stages) = Sequencer::attempt(&start.view, self.ledger, straight)? {
            return Ok(Some(at_baseline(stages)));
        }
        let mut base = start.known.ledger.clone();
        base.update(&fabric.intact(), baseline.clone());
        // Before anything that drops turning pairs: a hitless drain has a hitless restore.
        let was_drained = |&part| start.known.fabric().state(part) == State::Drained;
        let undoes_a_drain = is_whole(fabric) && start.returning.iter().all(was_drained);
        if undoes_a_drain && let Some(stages) = self.undoing_the_drain(&base)? {
            return Ok(Some(at_baseline(stages)));
        }
        let sound = Sound::of(&base);
        base.update(fabric, baseline.clone());
        base.drop_dead_rows();
        let survey = Survey::of(&start.view, base.tables(), sound.as_ref());
        let mending = Mending::new(start, &survey).keeping(&start.tables);
        let mut staged = self.without_harm(&mending, Some(&base))?;
        if staged.is_none()
            && is_whole(fabric)
            && !undoes_a_drain
            && let Some(stages) = self.undoing_the_drain(&base)?
        {
            return Ok(Some(at_baseline(stages)));
        }
        if staged.is_none() {
            staged = self.roundabout()?;
        }
        Ok(staged.map(|staged| at_baseline(staged.stages)))
    }

    /// Moves to the caller's tables. With `force` they may fail the proof, but still may not loop.
    pub(crate) fn given(&mut self, tables: &Tables, force: bool) -> Result<Staged, PlanError> {
        let start = self.start;
        let tables = without_dead_rows(start.fabric(), tables);
        let mut end = self.ledger.clone();
        end.update(start.fabric(), tables.clone());
        let verdict = end.verdict();
        let loops = verdict.lost.iter().any(|lost| lost.loss == Loss::Loop);
        if !verdict.holds() && (loops || !force) {
            return Err(PlanError::Unprovable(Box::new(verdict)));
        }
        let method = Method::Given;
        let staged = if verdict.deadlock_free() {
            self.reach(NewTables { tables, method })?
                .map_or_else(|| self.at_a_price(None), Ok)?
        } else {
            let mut sequencer = Sequencer::new(&start.view, self.ledger);
            sequencer.arrive_in_a_cycle(&tables)?;
            Staged::new(sequencer.into_stages(), method)
        };
        Ok(Staged {
            forced: !verdict.holds(),
            ..staged
        })
    }

    /// Moves to fresh tables if those are better. An indirect way there drops turning pairs or
    /// loads some cables heavily for a while, so it is taken only if spreading the present paths
    /// falls well short of them.
    pub(crate) fn improve(&mut self) -> Result<Staged, PlanError> {
        /// In hundredths of the load of fresh tables.
        const NEAR: u64 = 115;
        let (start, method) = (self.start, Method::Improved);
        if !self.ledger.is_sound() || !start.survey.damage.is_empty() {
            return self.in_place();
        }
        let tables = afresh(start)?.tables;
        let fresh = Ledger::new(start.fabric(), tables.clone(), start.view.scope).max_load();
        if fresh >= self.ledger.max_load() {
            return Ok(Staged::new(Vec::new(), method));
        }
        if let Some(staged) = self.straight(NewTables { tables, method })? {
            return Ok(staged);
        }
        let mut spread = self.ledger.clone();
        let mut way = Sequencer::new(&start.view, &mut spread);
        way.spread(start.known.tiers.as_ref())?;
        let stages = way.into_stages();
        if u64::from(spread.max_load()) * 100 > u64::from(fresh) * NEAR
            && let Some(staged) = self.indirect()?
        {
            return Ok(staged);
        }
        *self.ledger = spread;
        Ok(Staged::new(stages, method))
    }
}

/// Tables that owe nothing to the old ones. Hosts that are down get routes too.
fn afresh(start: &Start<'_>) -> Result<NewTables, PlanError> {
    let hosts = start.fabric().adapter_ids().map(Part::Adapter);
    let fabric = start.fabric().with_states(hosts.map(|h| (h, State::Up)));
    let options = Options::default().scope(start.known.ledger.scope());
    let routed = route_as(&fabric, &start.known.shape, &options)?;
    Ok(NewTables {
        tables: routed.proven.tables().clone(),
        method: Method::Rerouted,
    })
}
