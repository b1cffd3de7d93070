//! Picks the entries of the next stage: as many as can be written together.
//!
//! Each destination's entries are tried downstream first. One joins the stage if, with the old
//! entry still possible at it and at all that have joined, it closes no loop, puts no working route
//! at risk, and its turns fit the graph of all old and new turns so far.

use reweave_fabric::{ChannelId, Lid, SwitchId, Tables};

use crate::dependencies::{Dependencies, Turn};
use crate::ground::{Goal, Ground};
use crate::probe::{Marks, Probe, Upstream};

pub(crate) struct Picker<'a> {
    ground: &'a Ground,
    /// `None` where cycles are not the planner's to prevent.
    dependencies: Option<Dependencies>,
    old_probe: Probe,
    target_probe: Probe,
    upstream: Upstream,
    seen: Marks,
    fed: Marks,
    /// The switches that the last look downstream met.
    onward: Vec<SwitchId>,
    turns: Vec<Turn>,
}

/// A column during the stage: `new` is `old` with the entries that have joined.
#[derive(Clone, Copy)]
struct Mix<'a> {
    ground: &'a Ground,
    old: &'a [u8],
    new: &'a [u8],
}

impl Mix<'_> {
    fn columns(&self, at: SwitchId) -> impl Iterator<Item = &[u8]> {
        let joined = self.old[at.index()] != self.new[at.index()];
        std::iter::once(self.old).chain(joined.then_some(self.new))
    }

    fn exits(&self, at: SwitchId) -> impl Iterator<Item = ChannelId> {
        self.columns(at)
            .filter_map(move |column| self.ground.exit(at, column))
    }

    fn feeders(self, at: SwitchId) -> impl Iterator<Item = (SwitchId, ChannelId)> {
        let fabric = &self.ground.fabric;
        let around = fabric.channels_from(at).map(|c| fabric.channel(c));
        around
            .filter(move |c| {
                self.old[c.to.index()] == c.to_port.0 || self.new[c.to.index()] == c.to_port.0
            })
            .filter(|c| fabric.channel_is_live(c.reverse))
            .map(|c| (c.to, c.reverse))
    }
}

impl<'a> Picker<'a> {
    pub(crate) fn new(ground: &'a Ground, dependencies: Option<Dependencies>) -> Self {
        Self {
            ground,
            dependencies,
            old_probe: Probe::new(ground),
            target_probe: Probe::new(ground),
            upstream: Upstream::new(ground),
            seen: Marks::of_switches(ground),
            fed: Marks::of_switches(ground),
            onward: Vec::new(),
            turns: Vec::new(),
        }
    }

    /// The tables after the stage. Earlier LIDs have the first claim on the dependency graph.
    pub(crate) fn pick(mut self, current: &Tables, target: &Tables, lids: &[Lid]) -> Tables {
        let ground = self.ground;
        let mut next = current.clone();
        let (mut pending, mut new) = (Vec::new(), Vec::new());
        for &lid in lids {
            // Nothing is sent to a LID that no switch can deliver, but its entries can still loop.
            let goal = ground.goal(lid).unwrap_or(Goal::nobody(lid));
            let (old, wanted) = (current.column(lid), target.column(lid));
            self.old_probe.forget();
            self.target_probe.forget();
            self.fed.clear();
            pending.clear();
            pending.extend(current.changes_for(target, lid).map(|change| {
                let distance =
                    self.target_probe
                        .distance(ground, &goal, wanted, change.switch, |_| true);
                (distance.is_none(), distance, change.switch)
            }));
            pending.sort_unstable();
            new.clear();
            new.extend_from_slice(old);
            let mut joined = 0;
            for &(abandoned, _, switch) in &pending {
                if self.may_join(
                    &goal,
                    Mix {
                        ground,
                        old,
                        new: &new,
                    },
                    switch,
                    wanted,
                    abandoned,
                ) {
                    new[switch.index()] = wanted[switch.index()];
                    joined += 1;
                }
            }
            if joined == pending.len() {
                next.share_column(lid, target);
            } else if joined > 0 {
                next.set_column(lid, &new[..]);
            }
        }
        next
    }

    /// A switch is `abandoned` if the target gives it no route. It need only wait for its senders.
    fn may_join(
        &mut self,
        goal: &Goal,
        mix: Mix<'_>,
        switch: SwitchId,
        wanted: &[u8],
        abandoned: bool,
    ) -> bool {
        let exit = self.ground.exit(switch, wanted);
        self.onward.clear();
        let arrives = match exit {
            None => !abandoned,
            Some(exit) => match self.look_downstream(goal, mix, self.ground.head(exit), switch) {
                Some(arrives) => arrives,
                None => return false,
            },
        };
        let at_risk = !arrives
            && self
                .old_probe
                .distance(self.ground, goal, mix.old, switch, |_| true)
                .is_some();
        if at_risk && (!abandoned || self.is_fed(goal, mix, switch)) {
            return false;
        }
        match exit {
            Some(exit) if self.dependencies.is_some() && self.is_fed(goal, mix, switch) => {
                self.offer_turns(goal, mix, switch, exit)
            }
            _ => true,
        }
    }

    /// Whether every mixed path from `from` arrives, or `None` if one comes to `avoid`.
    fn look_downstream(
        &mut self,
        goal: &Goal,
        mix: Mix<'_>,
        from: SwitchId,
        avoid: SwitchId,
    ) -> Option<bool> {
        self.seen.clear();
        self.seen.insert(from.index());
        self.onward.push(from);
        let (mut next, mut arrives) = (0, true);
        while let Some(&at) = self.onward.get(next) {
            if at == avoid {
                return None;
            }
            // No new entry closes a loop, so this also finds any loop that a mixed path can enter.
            arrives &= self
                .old_probe
                .distance(self.ground, goal, mix.old, at, |_| true)
                .is_some();
            for column in mix.columns(at) {
                match self
                    .ground
                    .exit(at, column)
                    .map(|exit| self.ground.head(exit))
                {
                    Some(head) => self
                        .onward
                        .extend(self.seen.insert(head.index()).then_some(head)),
                    None => arrives &= at == goal.home && column[at.index()] == goal.port.0,
                }
            }
            next += 1;
        }
        Some(arrives)
    }

    /// Whether some mixed path of a sender passes a switch.
    fn is_fed(&mut self, goal: &Goal, mix: Mix<'_>, switch: SwitchId) -> bool {
        let feeders = |at| mix.feeders(at).map(|(feeder, _)| feeder);
        let sends = |s: SwitchId| self.ground.sends(s) || self.fed.has(s.index());
        let fed = goal.depends && self.upstream.any(switch, feeders, sends);
        if fed {
            self.fed.insert(switch.index());
        }
        fed
    }

    fn offer_turns(
        &mut self,
        goal: &Goal,
        mix: Mix<'_>,
        switch: SwitchId,
        exit: ChannelId,
    ) -> bool {
        self.turns.clear();
        for (feeder, entering) in mix.feeders(switch) {
            if self.is_fed(goal, mix, feeder) {
                self.turns.push((entering, exit));
            }
        }
        // Where senders passed already, their turns are in the graph.
        let newly_fed = self.onward.iter().filter(|at| !self.fed.has(at.index()));
        for entering in newly_fed.flat_map(|&at| mix.exits(at)).chain([exit]) {
            let leaving = mix.exits(self.ground.head(entering));
            self.turns
                .extend(leaving.map(|leaving| (entering, leaving)));
        }
        let turns = self.turns.iter().copied();
        let fits = self
            .dependencies
            .as_mut()
            .is_none_or(|graph| graph.offer(turns).is_ok());
        if fits {
            self.onward
                .iter()
                .for_each(|at| _ = self.fed.insert(at.index()));
        }
        fits
    }
}
