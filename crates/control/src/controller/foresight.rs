//! Whether an order would take effect, as far as that can be told before it is stored.

use reweave_fabric::{Fabric, Part, State};

use super::Controller;
use crate::orders::Accepted;
use crate::planning::ChosenPlan;
use crate::view::{View, switches_of};
use crate::{OpenSmState, OrderKind, Way};

impl Controller {
    /// Fills in what the receipt says of that. `plan` is the one that it leads to, if it is known.
    pub(super) fn foresee(&self, accepted: &mut Accepted, plan: Option<&ChosenPlan>, view: &View) {
        let fabric = view.fabric();
        let parts = Vec::from_iter(accepted.keys.iter().filter_map(|&key| fabric.find(key)));
        accepted.receipt.obstacle = match accepted.kind {
            OrderKind::Forget | OrderKind::Jobs => None,
            OrderKind::Approve => self.why_nothing_is_written(),
            OrderKind::Rebalance => self.why_unwritten(plan),
            OrderKind::Drain => self.obstacle_to_drain(accepted, &parts, plan, view),
            OrderKind::Restore => {
                let ends = absent_ends(accepted, fabric, &parts);
                accepted.receipt.needs = ends.iter().map(|&end| fabric.key(end)).collect();
                let down = (parts.into_iter()).filter(|&part| fabric.state(part) == State::Down);
                let absent = down.chain(ends).next().map(|part| {
                    let state = match fabric.state(part) {
                        _ if view.sight().hides(fabric, part) => "out of sight",
                        State::Down => "down",
                        _ => "held out until it has been quiet",
                    };
                    format!("{} is {state}", fabric.describe(part))
                });
                absent.or_else(|| self.why_unwritten(plan))
            }
        };
    }

    fn obstacle_to_drain(
        &self,
        accepted: &Accepted,
        parts: &[Part],
        plan: Option<&ChosenPlan>,
        view: &View,
    ) -> Option<String> {
        let fabric = view.fabric();
        if let Some(&unseen) = parts.iter().find(|&&p| view.sight().hides(fabric, p)) {
            let unseen = fabric.describe(unseen);
            return Some(format!(
                "{unseen} is out of sight, and may still carry traffic"
            ));
        }
        let drains = accepted.policy.record().drains.iter();
        let mut ordered = drains.filter(|drain| accepted.keys.contains(&drain.part));
        match ordered.all(|drain| self.drain_status(drain).in_effect) {
            true => None,
            false => self.why_unwritten(plan),
        }
    }

    /// With no `plan` of the order's own, it is one that waits already which stands in the way.
    fn why_unwritten(&self, plan: Option<&ChosenPlan>) -> Option<String> {
        let waits = match plan {
            Some(plan) if plan.stages().is_empty() => return None,
            Some(plan) => self.lacks_permission(plan),
            None => self.agenda.unwritten().is_some(),
        };
        let approval = || waits.then(|| "the plan waits for `reweave approve`".to_owned());
        self.why_nothing_is_written().or_else(approval)
    }

    fn why_nothing_is_written(&self) -> Option<String> {
        let needs_opensm = self.settings.way() != Way::Direct;
        let why = if !self.settings.write {
            "the manager runs without --write"
        } else if self.journal.stops_writing() {
            "the manager has stopped writing; see `reweave status`"
        } else if needs_opensm && self.watch.health.state() == OpenSmState::Dead {
            "OpenSM, which writes the tables, is dead"
        } else {
            return None;
        };
        Some(why.to_owned())
    }
}

/// The switches at the ends of the cables among `parts` that are down or held out. One that is drained
/// waits for an order of its own.
fn absent_ends(accepted: &Accepted, fabric: &Fabric, parts: &[Part]) -> Vec<Part> {
    let (holds, drains) = (
        accepted.policy.holds(fabric),
        &accepted.policy.record().drains,
    );
    let is_absent = |end: &Part| !fabric.part_is_live(*end) || holds.contains_key(end);
    let is_drained = |end: &Part| drains.iter().any(|d| d.part == fabric.part_key(*end));
    let ends = parts.iter().flat_map(|&part| switches_of(fabric, part));
    let mut ends = Vec::from_iter(ends.map(Part::Switch));
    ends.sort_unstable();
    ends.dedup();
    ends.retain(|end| is_absent(end) && !is_drained(end) && !parts.contains(end));
    ends
}
