//! Chooses the plan from what the switches hold to what the policy wants.

mod chosen;
mod hosts_first;
mod jobs;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use reweave_fabric::{Fabric, Part, Port, Routing, State, Tables};
use reweave_prove::{Ledger, SafeStage, Scope, verify};
use reweave_repair::{Method, Plan, PlanError, Planner};
use reweave_route::{Options, route_with_baseline};
use reweave_shape::recognise;
use reweave_traffic::Request;

pub(crate) use self::chosen::ChosenPlan;
use crate::Error;
use crate::held::differences;

/// The scope of all that the manager plans and proves.
pub(crate) const SCOPE: Scope = Scope::Adapters;

/// What a plan is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Aim {
    /// Tables for the parts that are in service.
    #[default]
    Needed,
    /// A fresh baseline, because an operator has asked for one.
    Rebalance,
    /// A fresh baseline if it is no worse, because cables have been added.
    NewCables,
    /// A lighter load than repairs have left.
    LessLoad,
    /// Paths for the jobs that run, and none for those that have ended.
    Jobs,
}

/// All that a plan depends on.
#[derive(Clone)]
pub(crate) struct Situation {
    pub(crate) wanted: Fabric,
    /// What the switches hold, with the entries that OpenSM will give back to absent ports.
    pub(crate) held: Tables,
    /// The same without those.
    pub(crate) read: Tables,
    /// What the last plan led to, or would have.
    pub(crate) goal: Option<Routing>,
    /// The planner for the goal, if it is at hand.
    pub(crate) planner: Option<Arc<Planner>>,
    /// Whether tables that are not the goal's may stay, if they are proved.
    pub(crate) may_adopt: bool,
    pub(crate) aim: Aim,
    /// The jobs that run. `None` if none does, and the tables are not tuned.
    pub(crate) jobs: Option<Arc<[Request]>>,
    /// Whether most switches are out of sight. Then nothing is moved that works, so that the two
    /// parts still fit when they are joined again.
    pub(crate) cut_off: bool,
}

/// The ways to a plan, from the one that changes least.
#[derive(Clone, Copy, Debug)]
enum Strategy<'a> {
    /// The switches hold the goal, and only the parts' states have changed.
    FromGoal(&'a Routing),
    /// Takes their tables for the baseline, and moves them off what is drained.
    Adopt,
    /// To the goal, brought up to date, from whatever they hold instead.
    BackToGoal(&'a Routing),
    /// Keeps what works of their tables.
    Mend,
    Afresh,
    Rebalance,
    Improve,
}

impl Situation {
    /// The first plan that needs no approval, or else the one that changes least.
    pub(crate) fn plan(&self) -> Result<ChosenPlan, Error> {
        let mut plan = self.best_plan()?;
        // No stage from a cycle is proved free of others, and this one may be in no switch.
        if plan.starts_with_cycle() && self.read != self.held {
            plan = self.starting_from(self.read.clone()).best_plan()?;
        }
        if plan.starts_with_cycle() || is_stuck(&plan) {
            let is_better = |other: &ChosenPlan| plan.starts_with_cycle() || !is_stuck(other);
            return Ok(self
                .without_absent_ports()
                .filter(is_better)
                .unwrap_or(plan));
        }
        Ok(plan)
    }

    fn starting_from(&self, held: Tables) -> Self {
        Self {
            held,
            ..self.clone()
        }
    }

    /// A plan that first drops the routes to absent ports, if that leaves no cycle. They may be all
    /// that closes one, or that keeps a repair from the turns that it needs.
    fn without_absent_ports(&self) -> Option<ChosenPlan> {
        let (fabric, mut bare) = (&self.wanted, self.read.clone());
        let absent = fabric.lids().filter(|&(_, owner)| !fabric.is_live(owner));
        let none = Tables::empty(fabric);
        absent.for_each(|(lid, _)| bare.share_column(lid, &none));
        if bare == self.read {
            return None;
        }
        let mut ledger = Ledger::new(fabric, self.read.clone(), SCOPE);
        let dropping = ledger
            .step(bare.clone())
            .ok()
            .filter(SafeStage::ends_deadlock_free)?;
        Some(self.starting_from(bare).best_plan().ok()?.after(dropping))
    }

    fn best_plan(&self) -> Result<ChosenPlan, Error> {
        match self.aim {
            _ if self.cut_off => {}
            Aim::Needed => {}
            Aim::Jobs => return self.tune(),
            _ => return self.tidy(),
        }
        let mut outcome = Err(Error::unavailable("there is no way to route this fabric"));
        for strategy in self.strategies() {
            match self.try_strategy(strategy) {
                Ok(plan) if !plan.needs_approval() => return Ok(plan),
                // Its first stages mend all that can be mended without harm.
                Ok(plan) if matches!(strategy, Strategy::Mend) => outcome = Ok(plan),
                other if outcome.is_err() => outcome = other,
                _ => {}
            }
        }
        outcome
    }

    /// A plan that nothing but the load calls for. If none is worth its while, it changes nothing.
    fn tidy(&self) -> Result<ChosenPlan, Error> {
        let present = self
            .try_strategy(Strategy::Mend)?
            .with_baseline(self.baseline());
        let load = |plan: &ChosenPlan| u64::from(plan.end().verdict().max_load);
        let (strategies, most): (&[Strategy<'_>], _) = match self.aim {
            Aim::Rebalance => (&[Strategy::Rebalance, Strategy::Improve], u64::MAX),
            Aim::NewCables => (&[Strategy::Rebalance, Strategy::Improve], load(&present)),
            // Tuning may have added a tenth, and would again.
            _ if self.jobs.is_some() => (&[Strategy::Improve], load(&present) * 17 / 20),
            _ => (&[Strategy::Improve], load(&present) * 19 / 20),
        };
        let plans = strategies
            .iter()
            .filter_map(|&strategy| self.try_strategy(strategy).ok());
        let mut plans = plans.filter(|plan| !plan.needs_approval() && load(plan) <= most);
        let is_gentle = |plan: &ChosenPlan| {
            self.aim == Aim::Rebalance || plan.load_on_the_way() <= 2 * load(&present)
        };
        let remark = "the tables stay as they are, since no hitless way leads to a lighter load";
        let found = plans
            .find(|plan| is_gentle(plan) && (plan.remark().is_none() || !plan.stages().is_empty()));
        Ok(found.unwrap_or_else(|| present.with_remark(remark)))
    }

    /// The repair of faults alone, if there are drains or holds that are not in effect yet.
    pub(crate) fn repair_without_new_drains(&self) -> Option<ChosenPlan> {
        let in_effect = |part| {
            self.goal
                .as_ref()
                .is_some_and(|g| g.fabric.state(part) == State::Drained)
        };
        let new: Vec<Part> = drained(&self.wanted)
            .filter(|&part| !in_effect(part))
            .collect();
        let without = (!new.is_empty()).then(|| Self {
            wanted: self.wanted.with_state(&new, State::Up),
            ..self.clone()
        })?;
        let plan = without.try_strategy(Strategy::Mend).ok()?;
        Some(plan.with_baseline(self.baseline()))
    }

    /// The stage that changes nothing.
    pub(crate) fn anchor(&self) -> SafeStage {
        Ledger::new(&self.wanted, self.held.clone(), SCOPE).hold()
    }

    /// Whether the switches hold the goal, and that is for the fabric as it is wanted.
    pub(crate) fn is_settled(&self) -> bool {
        self.reached()
            .is_some_and(|goal| goal.fabric == self.wanted)
    }

    fn reached(&self) -> Option<&Routing> {
        self.goal.as_ref().filter(|goal| {
            let mut differences = differences(&goal.fabric, &goal.tables, &self.held);
            // A switch that has died since was not read back, and no longer matters.
            differences.all(|change| !self.wanted.switch_is_live(change.switch))
        })
    }

    fn baseline(&self) -> Option<Tables> {
        self.goal.as_ref()?.baseline.clone()
    }

    fn strategies(&self) -> Vec<Strategy<'_>> {
        if self.cut_off && self.goal.is_some() {
            return vec![Strategy::Mend, Strategy::Afresh];
        }
        if let Some(goal) = self.reached() {
            return vec![Strategy::FromGoal(goal), Strategy::Afresh];
        }
        let verdict = verify(&self.wanted, &self.held, SCOPE);
        let entries = (self.wanted.switches().len() * self.wanted.lids().count()) as u64;
        let worth_mending = verdict.deadlock_free() && verdict.lost_routes() * 4 < entries;
        match &self.goal {
            Some(_) if self.may_adopt && verdict.holds() => vec![Strategy::Adopt, Strategy::Afresh],
            Some(goal) => vec![Strategy::BackToGoal(goal), Strategy::Mend, Strategy::Afresh],
            None if worth_mending => vec![Strategy::Mend, Strategy::Afresh],
            None => vec![Strategy::Afresh],
        }
    }

    fn try_strategy(&self, strategy: Strategy<'_>) -> Result<ChosenPlan, Error> {
        let (plan, how) = self
            .plan_by(strategy)
            .map_err(|error| Error::unavailable(format!("cannot plan: {error}")))?;
        Ok(self.keeping_the_baseline(strategy, ChosenPlan::new(plan, how)?))
    }

    /// The plan, and how it was found in words.
    fn plan_by(&self, strategy: Strategy<'_>) -> Result<(Plan, String), PlanError> {
        let wanted = &self.wanted;
        let said = |plan: Plan| {
            let how = method(&plan).to_owned();
            (plan, how)
        };
        Ok(match strategy {
            Strategy::FromGoal(goal) => {
                said(self.plan_from(&self.planner(&self.start(&goal.fabric)))?)
            }
            Strategy::Adopt => {
                let plan = self
                    .new_planner(wanted, self.adopted_baseline())
                    .mend(wanted)?;
                (
                    plan,
                    "keeping the tables that the switches hold off what is drained".to_owned(),
                )
            }
            Strategy::BackToGoal(goal) => {
                let planner = self.planner.clone();
                let planner = planner.unwrap_or_else(|| Arc::new(sparing(goal.clone())));
                let how = "to the manager's tables from what the switches hold";
                (
                    self.plan_toward(&self.plan_from(&planner)?)?,
                    how.to_owned(),
                )
            }
            Strategy::Mend => {
                let plan = self.planner(wanted).mend(wanted)?;
                (plan, "mending what the switches hold".to_owned())
            }
            Strategy::Rebalance => {
                let plan = self.planner(wanted).rebalance(wanted)?;
                (plan, "toward a fresh baseline".to_owned())
            }
            Strategy::Improve => {
                let plan = self.planner(wanted).improve()?;
                (plan, "evening out the load".to_owned())
            }
            Strategy::Afresh => {
                let (whole, options) = (wanted.intact(), Options::default().scope(SCOPE));
                let (routed, routing) = route_with_baseline(&whole, &recognise(&whole), &options)?;
                let fallback = routed
                    .fallback
                    .map(|why| format!(" ({why})"))
                    .unwrap_or_default();
                let how = format!("routing afresh with the {} engine{fallback}", routed.engine);
                (self.plan_toward(&sparing(routing).plan(wanted)?)?, how)
            }
        })
    }

    /// Tables that were applied by hand are the baseline, unless they were made without some part.
    /// With none, that part gets a fresh one when it returns.
    fn adopted_baseline(&self) -> Option<Tables> {
        let fabric = &self.wanted;
        let out = fabric
            .out_of_service()
            .filter(|out| !matches!(out.0, Part::Adapter(_)));
        if out.count() > drained(fabric).count() {
            return None;
        }
        let in_use = |tables: &Tables| verify(fabric, tables, SCOPE).drained_in_use();
        let (used, usual) = (in_use(&self.held), self.baseline().map(|old| in_use(&old)));
        let uses_all = usual
            .unwrap_or_default()
            .iter()
            .all(|part| used.contains(part));
        uses_all.then(|| self.held.clone())
    }

    /// From what the switches hold to the end of another plan.
    fn plan_toward(&self, target: &Plan) -> Result<Plan, PlanError> {
        let target = target.routing();
        self.new_planner(&self.wanted, target.baseline)
            .plan_to(&target.tables)
    }

    /// The planner for what the switches hold, in the state `fabric`. The last plan has left one,
    /// unless something has happened to the tables since.
    fn planner(&self, fabric: &Fabric) -> Arc<Planner> {
        let fits = |kept: &Arc<Planner>| {
            let mut changes = kept.tables().changes(&self.held);
            kept.fabric() == fabric
                && changes.all(|c| {
                    !fabric.switch_is_live(c.switch) || !self.wanted.switch_is_live(c.switch)
                })
        };
        let kept = self.planner.clone().filter(fits);
        kept.unwrap_or_else(|| Arc::new(self.new_planner(fabric, self.baseline())))
    }

    fn new_planner(&self, fabric: &Fabric, baseline: Option<Tables>) -> Planner {
        sparing(Routing {
            fabric: fabric.clone(),
            tables: self.held.clone(),
            baseline,
        })
    }

    /// The planner takes a switch that was down to come back empty. One that has kept its table
    /// must count as having worked all along.
    fn start(&self, before: &Fabric) -> Fabric {
        let back = before
            .switch_ids()
            .filter(|&s| !before.switch_is_live(s) && self.wanted.switch_is_live(s));
        let kept = back.filter(|&s| {
            before
                .lids()
                .any(|(lid, _)| self.held.get(s, lid) != Port::NONE)
        });
        before.with_state(&kept.map(Part::Switch).collect::<Vec<_>>(), State::Drained)
    }
}

/// Whether nothing of a plan can be written without approval.
fn is_stuck(plan: &ChosenPlan) -> bool {
    plan.needs_approval() && plan.stages_worth_writing() == 0
}

fn sparing(routing: Routing) -> Planner {
    Planner::with_scope(routing, SCOPE).sparing_traffic()
}

fn drained(fabric: &Fabric) -> impl Iterator<Item = Part> {
    let out = fabric.out_of_service();
    out.filter_map(|(part, state)| (state == State::Drained).then_some(part))
}

fn method(plan: &Plan) -> &'static str {
    match plan.summary().method {
        Method::Detour | Method::Pivot => "by a detour",
        Method::Widened => "moving some paths that worked, since nothing less is free of cycles",
        Method::Rerouted => "routing afresh, since nothing less is free of cycles",
        Method::Baseline => "toward the baseline",
        Method::Rebalanced => "toward a fresh baseline, since none was known",
        _ => "in place",
    }
}
