//! Hitless ways between two tables, for when the straight one is blocked.
//!
//! The most general is a *ladder*. Both tables are made to obey a ranking, and one ranking is turned
//! into the other in steps. Each step has tables that obey the rankings on both sides of it, and
//! between tables that obey one ranking there is always a hitless way.

use reweave_fabric::{State, Tables};
use reweave_prove::Ledger;

use crate::PlanError;
use crate::dependencies::Dependencies;
use crate::mend::Mender;
use crate::ranking::{Core, Ranking};
use crate::sequence::Sequencer;
use crate::start::{Start, are_hitless};
use crate::strategy::{OPTIONAL, obeying};
use crate::survey::Survey;
use crate::turn_rule::TurnRule;
use crate::view::FabricView;

impl Sequencer<'_> {
    /// Goes as far as it can, and lets the target come to meet it. A stage is as safe backward as
    /// forward, and what blocks one direction often does not block the other.
    pub(crate) fn arrive_from_both_ends(&mut self, target: &Tables) -> Result<bool, PlanError> {
        Ok(self.arrive_gently(target)? || self.meet(target)?)
    }

    /// The second half of [`Self::arrive_from_both_ends`], for when it has gone as far as it can.
    pub(crate) fn meet(&mut self, target: &Tables) -> Result<bool, PlanError> {
        const ROUNDS: usize = 3;
        let _span = tracing::trace_span!("from both ends").entered();
        let mut ledger = self.ledger_at(target);
        let mut back = Sequencer::new(self.view, &mut ledger);
        for _ in 0..ROUNDS {
            let made = back.stages().len();
            if back.advance(self.tables())? || self.advance(back.tables())? {
                return Ok(self.retrace(back.trail()));
            }
            if back.stages().len() == made {
                break;
            }
        }
        Ok(false)
    }

    /// The tables before each stage.
    pub(crate) fn trail(&self) -> Vec<Tables> {
        let stages = self.stages().iter();
        stages.map(|stage| stage.before().clone()).collect()
    }

    /// Goes back along a trail that ends in the present tables. Says whether that is hitless.
    pub(crate) fn retrace(&mut self, trail: Vec<Tables>) -> bool {
        trail.into_iter().rev().all(|tables| {
            let made = self.stages().len();
            self.step(tables).is_ok() && are_hitless(&self.stages()[made..])
        })
    }

    fn ledger_at(&self, tables: &Tables) -> Ledger {
        let mut ledger = self.ledger().clone();
        ledger.update(&self.view.fabric, tables.clone());
        ledger
    }

    /// Returns whether a ladder has led to `target`.
    pub(crate) fn arrive_by_ladder(
        &mut self,
        start: &Start<'_>,
        target: &Tables,
    ) -> Result<bool, PlanError> {
        let _span = tracing::trace_span!("ladder").entered();
        // A drained part that either end uses may carry traffic all the way.
        let in_use = [self.tables(), target].map(|tables| self.view.drained_in_use(tables));
        let view = FabricView::new(
            &start.fabric().with_state(&in_use.concat(), State::Up),
            self.view.scope,
        );
        let view = view.joined().unwrap_or(view);
        let (fabric, core) = (view.fabric.clone(), Core::of(&view.fabric));

        let fitted = start.ranking(&core, self.ledger(), None);
        let Some(mut rung) = self.take_a_ranking(fitted, &core, &view)? else {
            return Ok(false);
        };
        let mut ledger = self.ledger_at(target);
        let fitted = start.ranking(&core, &ledger, Some(&rung));
        let mut back = Sequencer::new(self.view, &mut ledger);
        let Some(last) = back.take_a_ranking(fitted, &core, &view)? else {
            return Ok(false);
        };
        let rule = TurnRule::of_rankings(&fabric, [&last; 2]);
        for next in rung.steps_to(&last, &core) {
            let both = TurnRule::of_rankings(&fabric, [&rung, &next]);
            let Some(step) = obeying(&both, &view, self.ledger()).or_else(|| {
                let agreed = fabric.with_states(
                    both.disputed()
                        .map(|c| (c, fabric.state(c).max(State::Drained))),
                );
                obeying(&both, &FabricView::new(&agreed, view.scope), self.ledger())
            }) else {
                return Ok(false);
            };
            if !self.advance_under(TurnRule::of_rankings(&fabric, [&rung; 2]), &step.tables)? {
                return Ok(false);
            }
            rung = next;
        }
        Ok(self.advance_under(rule, back.tables())? && self.retrace(back.trail()))
    }

    fn advance_under(&mut self, rule: TurnRule, target: &Tables) -> Result<bool, PlanError> {
        self.rule = Some(rule);
        let arrived = self.advance(target);
        self.rule = None;
        arrived
    }

    /// Makes the paths obey `fitted`, or else a ranking from another root, and returns that.
    fn take_a_ranking(
        &mut self,
        fitted: Ranking,
        core: &Core,
        view: &FabricView,
    ) -> Result<Option<Ranking>, PlanError> {
        let (roots, kept) = (fitted.other_roots(core), self.stages().len());
        let others = roots
            .into_iter()
            .map(|root| fitted.outward_from(root, core));
        for ranking in std::iter::once(fitted.clone()).chain(others) {
            if self.come_to_obey(&TurnRule::of_rankings(&view.fabric, [&ranking; 2]), view)? {
                return Ok(Some(ranking));
            }
            self.rewind(kept)?;
        }
        Ok(None)
    }

    /// Moves the paths that break a rule. Returns whether all could be moved.
    fn come_to_obey(&mut self, rule: &TurnRule, view: &FabricView) -> Result<bool, PlanError> {
        const ROUNDS: usize = 12;
        for _ in 0..ROUNDS {
            let Some(ranked) = obeying(rule, view, self.ledger()) else {
                return Ok(false);
            };
            let made = self.stages().len();
            if self.arrive_from_both_ends(&ranked.tables)? {
                return Ok(true);
            }
            // The shortest paths that obey are blocked. Others may fit beside the present ones.
            let survey = Survey::under(rule, view, self.tables());
            let Some(graph) = Dependencies::of(self.ledger()) else {
                return Ok(false);
            };
            let mender = Mender::new(
                view,
                graph.using_only(rule.clone()),
                self.ledger().loads(),
                OPTIONAL,
            );
            let tables = survey.without_dangling(self.tables());
            if let Ok(fitting) = mender.run(tables, survey.damage.iter(), &[]) {
                self.advance(&fitting.tables)?;
            }
            if self.stages().len() == made {
                break;
            }
        }
        Ok(false)
    }
}
