//! Joins the pieces of a draft into one tree, by cables whose turns close no dependency cycle.

use reweave_fabric::{ChannelId, Fabric, Part, State, SwitchId};
use rustc_hash::FxHashSet;

use super::draft::Draft;
use super::order::Order;

pub(super) const FAR: u32 = u32::MAX;
/// How many hops longer than the shortest a new branch may be.
const DETOUR: u32 = 6;

/// Where a new branch had best leave the tree.
#[derive(Clone, Copy)]
pub(super) enum Style {
    /// On a shortest way from the root, which keeps the tree low.
    Low,
    /// Nearest to where it is going, which takes fewest cables.
    Lean,
}

/// Whether a tree may use a cable.
pub(super) fn in_service(fabric: &Fabric, channel: ChannelId) -> bool {
    let cable = fabric.channel(channel);
    cable.from != cable.to
        && fabric.channel_is_live(channel)
        && fabric.state(Part::Cable(channel)) == State::Up
}

/// Whether a tree may pass through a switch. It may end at one that is drained.
pub(super) fn is_transit(fabric: &Fabric, switch: SwitchId) -> bool {
    fabric.state(Part::Switch(switch)) == State::Up
}

/// The hops from the nearest of `starts` to every switch, on ways that pass only `open` ones.
pub(super) fn distances(
    fabric: &Fabric,
    starts: &[SwitchId],
    open: impl Fn(SwitchId) -> bool,
) -> Vec<u32> {
    let mut hops = vec![FAR; fabric.switches().len()];
    starts.iter().for_each(|start| hops[start.index()] = 0);
    let (mut queue, mut next) = (starts.to_vec(), 0);
    while let Some(&switch) = queue.get(next) {
        for channel in fabric.channels_from(switch) {
            let to = fabric.channel(channel).to;
            if hops[to.index()] == FAR && in_service(fabric, channel) {
                hops[to.index()] = hops[switch.index()] + 1;
                queue.extend((is_transit(fabric, to) && open(to)).then_some(to));
            }
        }
        next += 1;
    }
    hops
}

/// One attempt at a tree.
pub(super) struct Growth<'a, 'd, 'o> {
    draft: &'a mut Draft<'d>,
    order: &'a mut Order<'o>,
    /// For the switches of the tree so far, the hops from its root.
    depths: Vec<u32>,
    style: Style,
    /// Breaks ties, so that groups spread over equal cables.
    salt: u32,
}

/// An order of equals that differs from one salt to the next.
pub(super) fn shuffle(number: u32, salt: u32) -> u32 {
    let mixed = (number ^ salt.wrapping_mul(0x85eb_ca6b)).wrapping_mul(0x9e37_79b1);
    (mixed ^ mixed >> 16).wrapping_mul(0x9e37_79b1)
}

impl<'a, 'd, 'o> Growth<'a, 'd, 'o> {
    pub(super) fn new(
        draft: &'a mut Draft<'d>,
        order: &'a mut Order<'o>,
        style: Style,
        salt: u32,
    ) -> Self {
        Self {
            depths: vec![FAR; draft.fabric.switches().len()],
            draft,
            order,
            style,
            salt,
        }
    }

    /// Joins `terminals` to the piece of `root`, nearest first, or names one that it cannot join.
    pub(super) fn run(mut self, root: SwitchId, terminals: &[SwitchId]) -> Result<(), SwitchId> {
        let hops = distances(self.draft.fabric, &[root], |_| true);
        let mut terminals = terminals.to_vec();
        terminals.sort_by_key(|terminal| hops[terminal.index()]);
        self.measure(root);
        for terminal in terminals {
            while !self.is_joined(terminal) {
                if !self.branch_toward(terminal) {
                    return Err(terminal);
                }
                self.measure(root);
            }
        }
        Ok(())
    }

    fn measure(&mut self, root: SwitchId) {
        for (switch, hops) in self.draft.piece(root) {
            self.depths[switch.index()] = hops;
        }
    }

    fn is_joined(&self, switch: SwitchId) -> bool {
        self.depths[switch.index()] != FAR
    }

    /// Adds a branch that heads for a terminal's piece and ends at the first piece that it meets.
    fn branch_toward(&mut self, terminal: SwitchId) -> bool {
        let fabric = self.draft.fabric;
        let goal: Vec<_> = self
            .draft
            .piece(terminal)
            .into_iter()
            .map(|(switch, _)| switch)
            .collect();
        let hops = distances(fabric, &goal, |switch| !self.is_joined(switch));
        self.order.work += fabric.channels().len() as u64;
        let can_start = |&switch: &SwitchId| {
            let is_free = is_transit(fabric, switch) || self.draft.from(switch).next().is_none();
            self.is_joined(switch) && hops[switch.index()] != FAR && is_free
        };
        let mut starts: Vec<_> = fabric.switch_ids().filter(can_start).collect();
        starts.sort_by_key(|switch| {
            let (depth, hops) = (self.depths[switch.index()], hops[switch.index()]);
            match self.style {
                Style::Low => (depth + hops, hops),
                Style::Lean => (hops, depth),
            }
        });
        let mut tried = FxHashSet::default();
        starts
            .into_iter()
            .any(|start| self.search(start, &hops, &mut tried))
    }

    /// Depth first from `start`, taking back the cables that lead nowhere.
    fn search(&mut self, start: SwitchId, hops: &[u32], tried: &mut FxHashSet<ChannelId>) -> bool {
        let (fabric, limit) = (self.draft.fabric, hops[start.index()] + DETOUR);
        let (mut path, mut choices) = (Vec::new(), vec![self.ways(start, hops, limit)]);
        while let Some(ways) = choices.last_mut() {
            let Some(cable) = ways.pop() else {
                choices.pop();
                if let Some(last) = path.pop() {
                    self.draft.unlink(self.order, last);
                }
                continue;
            };
            let to = fabric.channel(cable).to;
            let on_path = path.iter().any(|&c| fabric.channel(c).to == to);
            let in_piece = self.draft.from(to).next().is_some();
            let arrives = in_piece || self.draft.terminals.contains(&to);
            let allowed = is_transit(fabric, to) || (arrives && !in_piece);
            if on_path || !allowed || tried.contains(&cable) || !self.draft.link(self.order, cable)
            {
                continue;
            }
            if arrives {
                return true;
            }
            tried.insert(cable);
            path.push(cable);
            choices.push(self.ways(to, hops, limit - path.len() as u32));
        }
        false
    }

    /// The cables by which a branch can go on and arrive within `left` hops, the best last: nearest
    /// to the goal, and then with the fewest turns that the fabric does not have already.
    fn ways(&self, switch: SwitchId, hops: &[u32], left: u32) -> Vec<ChannelId> {
        let fabric = self.draft.fabric;
        let to = |cable: ChannelId| fabric.channel(cable).to;
        let leads_on = |&cable: &ChannelId| {
            in_service(fabric, cable)
                && !self.is_joined(to(cable))
                && hops[to(cable).index()] < left
        };
        let mut ways: Vec<_> = fabric.channels_from(switch).filter(leads_on).collect();
        ways.sort_by_cached_key(|&cable| {
            let turns = self.draft.turns(cable).into_iter();
            let new = turns.filter(|&turn| !self.order.has(turn)).count();
            std::cmp::Reverse((hops[to(cable).index()], new, shuffle(cable.0, self.salt)))
        });
        ways
    }
}
