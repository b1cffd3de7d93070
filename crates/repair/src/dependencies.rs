//! A dependency graph that takes new turns one at a time, and never a cycle.
//!
//! It keeps the channels in an order that every turn respects. A turn that agrees with the order
//! costs nothing. One that goes against it needs a search of the channels ranked between its two,
//! which finds either the cycle or the channels to move (Marchetti-Spaccamela, Nanni and Rohnert).

use reweave_fabric::ChannelId;
use reweave_prove::{Ledger, Turns};
use rustc_hash::FxHashMap;

/// The channel that a packet holds, and the one that it takes next.
pub(crate) type Turn = (ChannelId, ChannelId);

/// What is known of a turn without a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It agrees with the order.
    Free,
    /// It may close a cycle, and if it does not, it leaves less room for later turns.
    Backward,
    /// It closes a cycle.
    Refused,
}

/// A set of channels, a bit each.
#[derive(Clone, Debug)]
struct Reach(Vec<u64>);

impl Reach {
    #[inline]
    fn has(&self, channel: ChannelId) -> bool {
        self.0[channel.index() / 64] >> (channel.index() % 64) & 1 == 1
    }
}

#[derive(Debug)]
pub(crate) struct Dependencies {
    turns: Turns,
    ranks: Vec<u32>,
    /// The inverse of `ranks`. Most repairs never need it.
    order: Option<Vec<ChannelId>>,
    /// For some channels, a set of those that are known to follow it. The graph only grows.
    following: FxHashMap<ChannelId, Reach>,
    /// Scratch space for the turns of an offer.
    offered: Vec<Turn>,
}

impl Dependencies {
    pub(crate) fn new(turns: Turns, ranks: Vec<u32>) -> Self {
        Self {
            turns,
            ranks,
            order: None,
            following: FxHashMap::default(),
            offered: Vec::new(),
        }
    }

    /// The graph of a ledger, unless it has a cycle.
    pub(crate) fn of(ledger: &Ledger) -> Option<Self> {
        let ranks = ledger.ranks()?;
        Some(Self::new(ledger.turns().clone(), ranks.to_vec()))
    }

    #[inline]
    pub(crate) fn standing(&self, turn: Turn) -> Standing {
        if self.ranks[turn.0.index()] < self.ranks[turn.1.index()] {
            Standing::Free
        } else if self
            .following
            .get(&turn.1)
            .is_some_and(|reach| reach.has(turn.0))
        {
            Standing::Refused
        } else {
            Standing::Backward
        }
    }

    /// Adds all the turns, or none. The error is the turn that would close a cycle.
    pub(crate) fn offer(&mut self, turns: impl IntoIterator<Item = Turn>) -> Result<(), Turn> {
        let mut new = std::mem::take(&mut self.offered);
        new.clear();
        new.extend(
            turns
                .into_iter()
                .filter(|&(from, to)| !self.turns.contains(from, to)),
        );
        // Doubtful turns go first: a refusal can be remembered only if nothing has gone in before it.
        new.sort_by_key(|&turn| self.standing(turn) == Standing::Free);
        let refused = (0..new.len()).find(|&index| !self.admit(new[index], index == 0));
        for &(from, to) in &new[..refused.unwrap_or(0)] {
            self.turns.remove(from, to);
        }
        if let Some(&turn) = refused.filter(|&index| index > 0).map(|index| &new[index]) {
            self.way_for(turn, true);
        }
        self.offered = new;
        refused.map_or(Ok(()), |index| Err(self.offered[index]))
    }

    fn admit(&mut self, turn: Turn, remember: bool) -> bool {
        if self.standing(turn) != Standing::Free {
            let Some(reached) = self.way_for(turn, remember) else {
                return false;
            };
            self.reorder(turn, &reached);
        }
        self.turns.insert(turn.0, turn.1);
        true
    }

    /// The channels that must move for a turn to fit, or `None` if it closes a cycle.
    fn way_for(&mut self, turn @ (from, to): Turn, remember: bool) -> Option<Reach> {
        if self.standing(turn) == Standing::Refused {
            return None;
        }
        let reached = self.reach(to, from);
        if !reached.has(from) {
            return Some(reached);
        }
        if remember {
            let known = self.following.entry(to).or_insert_with(|| reached.clone());
            known
                .0
                .iter_mut()
                .zip(reached.0)
                .for_each(|(known, more)| *known |= more);
        }
        None
    }

    /// Moves all that follows `to` to just after `from`.
    fn reorder(&mut self, (from, to): Turn, reached: &Reach) {
        let ranks = &mut self.ranks;
        let order = self.order.get_or_insert_with(|| {
            let mut order = vec![from; ranks.len()];
            (0..)
                .zip(&*ranks)
                .for_each(|(c, &rank)| order[rank as usize] = ChannelId(c));
            order
        });
        let (low, high) = (ranks[to.index()], ranks[from.index()]);
        let mut moving = Vec::new();
        let mut free = low as usize;
        for rank in low as usize..=high as usize {
            let channel = order[rank];
            if reached.has(channel) {
                moving.push(channel);
            } else {
                (order[free], ranks[channel.index()]) = (channel, free as u32);
                free += 1;
            }
        }
        for (channel, rank) in moving.into_iter().zip(free..) {
            (order[rank], ranks[channel.index()]) = (channel, rank as u32);
        }
    }

    /// What follows `first`, searched no further than the rank of `last`, or than it takes to find it.
    fn reach(&self, first: ChannelId, last: ChannelId) -> Reach {
        let high = self.ranks[last.index()];
        // Spare words at the end let a switch's channels be read at any offset.
        let mut reached = Reach(vec![0; self.ranks.len() / 64 + 6]);
        reached.0[first.index() / 64] = 1 << (first.index() % 64);
        let (mut queue, mut next) = (vec![first], 0);
        while let Some(&channel) = queue.get(next).filter(|_| !reached.has(last)) {
            next += 1;
            let (base, words) = self.turns.bits_after(channel);
            for (&word, at) in words.iter().zip(base.index() / 64..) {
                let shifted = u128::from(word) << (base.index() % 64);
                for (bits, at) in [(shifted as u64, at), ((shifted >> 64) as u64, at + 1)] {
                    let mut new = bits & !reached.0[at];
                    reached.0[at] |= new;
                    while new != 0 {
                        let channel = ChannelId(at as u32 * 64 + new.trailing_zeros());
                        queue.extend((self.ranks[channel.index()] <= high).then_some(channel));
                        new &= new - 1;
                    }
                }
            }
        }
        reached
    }
}

/// The turns of a path.
pub(crate) fn turns_of(mut path: impl Iterator<Item = ChannelId>) -> impl Iterator<Item = Turn> {
    let mut held = path.next();
    path.filter_map(move |channel| Some((held.replace(channel)?, channel)))
}
