//! Takes an operator's order: tries it out, refuses it if it does harm, stores it, and only then
//! acts on it.

use std::cell::LazyCell;
use std::time::Duration;

use reweave_fabric::{Fabric, Part, State, count};
use reweave_prove::{Scope, verify};
use reweave_repair::{Strain, UsualLoad};

use super::Controller;
use super::step::Task;
use crate::action::wrong_reply;
use crate::event::listed;
use crate::orders::Accepted;
use crate::planning::ChosenPlan;
use crate::view::View;
use crate::{Action, Error, Order, OrderKind, PlanStatus, Reply, Role};

impl Controller {
    pub(super) fn begin_order(&mut self, now: Duration, order: &Order) {
        self.journal.extend(self.policy.take_notes());
        match self.accept(now, order) {
            Ok(accepted) if order.dry_run || accepted.notes.is_empty() => {
                self.answers.push_back(Ok(accepted.receipt))
            }
            Ok(accepted) => self.step.then([Task::StoreOrder(Box::new(accepted))]),
            Err(refusal) => self.answers.push_back(Err(refusal)),
        }
    }

    fn accept(&self, now: Duration, order: &Order) -> Result<Accepted, Error> {
        order.check()?;
        order.check_scheduler(self.settings.scheduler)?;
        let view = self.leading_view()?;
        let mut accepted = order.try_on(now, &self.policy, view.fabric())?;
        if !order.force {
            self.judge_sight(&accepted, view)?;
        }
        let wanted = accepted.policy.wanted(view.fabric()).fabric;
        let changes = wanted != self.policy.wanted(view.fabric()).fabric;
        let plan = match order.kind {
            OrderKind::Drain if changes => {
                let plan = self.trial(&wanted, false)?;
                if !order.force {
                    self.judge_drain(order, &plan, view)?;
                }
                Some(plan)
            }
            OrderKind::Restore if changes && order.dry_run => Some(self.trial(&wanted, false)?),
            OrderKind::Rebalance if order.dry_run => Some(self.trial(&wanted, true)?),
            OrderKind::Approve => {
                accepted.receipt.plan = Some(self.plan_to_approve(order)?);
                None
            }
            _ => None,
        };
        self.foresee(&mut accepted, plan.as_ref(), view);
        if let Some(plan) = plan {
            accepted.receipt.plan = Some(PlanStatus {
                awaits_approval: self.settings.write && self.lacks_permission(&plan),
                ..plan.status(0)
            });
            accepted.receipt.max_load = Some(plan.end().verdict().max_load);
        }
        Ok(accepted)
    }

    pub(super) fn leading_view(&self) -> Result<&View, Error> {
        if let Role::Standby { leader, why } = &self.role {
            let leader = leader
                .as_ref()
                .map_or_else(|| why.clone(), |name| format!("{name} is"));
            return Err(Error::unavailable(format!(
                "this manager is not the leader: {leader}"
            )));
        }
        let view = self.view.as_ref().filter(|_| self.leads());
        view.ok_or_else(|| Error::unavailable("the manager has not yet seen the fabric"))
    }

    /// What is out of sight may well carry traffic, and neither its load nor its end can be told.
    fn judge_sight(&self, accepted: &Accepted, view: &View) -> Result<(), Error> {
        let (fabric, old) = (view.fabric(), &self.policy.record().drains);
        let why = match accepted.kind {
            OrderKind::Drain => {
                let new = (accepted.keys.iter()).filter(|&&key| old.iter().all(|d| d.part != key));
                let mut unseen = Vec::from_iter(new.filter_map(|&key| fabric.find(key)));
                // Nor can the load be told that the cables to an unseen majority would have.
                let leads_there = |part| view.is_cut_off() && !fabric.part_is_live(part);
                unseen.retain(|&part| view.sight().hides(fabric, part) || leads_there(part));
                if unseen.is_empty() {
                    return Ok(());
                }
                format!(
                    "out of sight, and perhaps still carrying traffic: {}; --force stores the drain \
                     for its return, whatever the load is then",
                    listed(fabric, unseen)
                )
            }
            OrderKind::Forget if view.is_cut_off() => "most switches are out of sight, so what is \
                gone cannot be told; check the uplinks of this host's switch first"
                .to_owned(),
            _ => return Ok(()),
        };
        Err(Error::refused(why))
    }

    /// The load is held against that of the baseline, so that many small drains add up. A drain
    /// that does not raise the load is not to blame for what faults have done to it.
    fn judge_drain(&self, order: &Order, plan: &ChosenPlan, view: &View) -> Result<(), Error> {
        if self.lacks_permission(plan) {
            return Err(Error::refused(format!(
                "no way there is hitless ({plan}); --force stores the drain, and its plan then \
                 waits for `reweave approve`"
            )));
        }
        let (fabric, held) = (view.fabric(), view.held().tables());
        let factor = order
            .load_factor
            .unwrap_or(self.settings.config.drains.load_factor);
        let now = LazyCell::new(|| verify(fabric, held, Scope::Adapters));
        let usual = match plan.baseline() {
            Some(baseline) => {
                let whole = with_only_hosts_out(fabric);
                UsualLoad::of(fabric, &verify(&whole, baseline, Scope::Adapters))
            }
            None => UsualLoad::of(fabric, &now),
        };
        let is_refused = |strain: &Strain| {
            let is_worse = |now: Strain| strain.factor() > now.factor();
            strain.factor() > factor && usual.worst(&now).is_none_or(is_worse)
        };
        let Some(strain) = usual.worst(plan.end().verdict()).filter(is_refused) else {
            return Ok(());
        };
        Err(Error::refused(format!(
            "{} would carry {} host pairs, {:.2} times the {} that are usual with every part in \
             service, and the load factor is {factor}; restore another part first, or give --force",
            fabric.describe_channel(strain.channel),
            count(strain.load),
            strain.factor(),
            count(strain.usual)
        )))
    }

    fn plan_to_approve(&self, order: &Order) -> Result<PlanStatus, Error> {
        let waiting = self.status().plan.filter(|plan| plan.awaits_approval);
        let waiting = waiting.ok_or_else(|| Error::refused("no plan waits for approval"))?;
        match &order.plan {
            Some(id) if *id != waiting.id => Err(Error::refused(format!(
                "the plan that waits is now {}: {}",
                waiting.id, waiting.text
            ))),
            _ => Ok(waiting),
        }
    }

    /// Every order that gets here has a note for the journal, so there is always something to commit.
    pub(super) fn store_order(&mut self, accepted: &Accepted) -> Option<Action> {
        let events = self.journal.unstored_with(&accepted.notes);
        let commit = self.storage.commit(accepted.policy.record(), events);
        commit.unwrap_or_else(|error| {
            self.answers.push_back(Err(error));
            None
        })
    }

    pub(super) fn handle_order_stored(&mut self, accepted: Accepted, reply: Result<Reply, Error>) {
        let answer = reply.and_then(|reply| {
            let Reply::Done = reply else {
                return Err(wrong_reply());
            };
            self.policy = accepted.policy;
            self.storage.handle_committed(self.policy.record());
            self.journal.stored_with(accepted.notes);
            self.agenda.note_policy_change();
            match accepted.kind {
                OrderKind::Drain | OrderKind::Restore => {}
                OrderKind::Forget => self.update_view()?,
                OrderKind::Approve => self.approve_plan(),
                OrderKind::Rebalance => self.rebalance(),
                OrderKind::Jobs => self.follow_stored_jobs(self.step.now()),
            }
            Ok(accepted.receipt)
        });
        self.answers.push_back(answer);
    }
}

/// Every switch and cable in service, and the same hosts at work as in `fabric`.
fn with_only_hosts_out(fabric: &Fabric) -> Fabric {
    let out = fabric.adapter_ids().filter(|&a| !fabric.adapter_is_live(a));
    let out = out.map(|adapter| (Part::Adapter(adapter), State::Down));
    fabric.intact().with_states(out)
}
