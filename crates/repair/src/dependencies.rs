//! A dependency graph that takes new turns one at a time, and never a cycle.
//!
//! It keeps the channels in an order that every turn respects. A turn that agrees with the order
//! costs nothing. One that goes against it needs a search of the channels ranked between its two,
//! which finds either the cycle or the channels to move (Marchetti-Spaccamela, Nanni and Rohnert).

use reweave_fabric::ChannelId;
use reweave_prove::{Ledger, Turns};
use rustc_hash::FxHashSet;

use crate::probe::Marks;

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

#[derive(Debug)]
pub(crate) struct Dependencies {
    turns: Turns,
    ranks: Vec<u32>,
    /// The inverse of `ranks`, and the search's marks. Most repairs never need them.
    search: Option<(Vec<ChannelId>, Marks)>,
    refused: FxHashSet<Turn>,
    /// The turns that the present offer has added so far.
    offered: Vec<Turn>,
}

impl Dependencies {
    pub(crate) fn new(turns: Turns, ranks: Vec<u32>) -> Self {
        Self {
            turns,
            ranks,
            search: None,
            refused: FxHashSet::default(),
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
        } else if self.refused.contains(&turn) {
            Standing::Refused
        } else {
            Standing::Backward
        }
    }

    /// Adds all the turns, or none. The error is the turn that would close a cycle.
    pub(crate) fn offer(&mut self, turns: impl IntoIterator<Item = Turn>) -> Result<(), Turn> {
        self.offered.clear();
        for turn in turns {
            let fits = match self.standing(turn) {
                Standing::Free => true,
                Standing::Backward => self.reorder(turn),
                Standing::Refused => false,
            };
            if !fits {
                // A refusal stands for good only if no turn that now goes out again had a part in it.
                if self.offered.is_empty() {
                    self.refused.insert(turn);
                }
                self.offered
                    .iter()
                    .for_each(|&(from, to)| self.turns.remove(from, to));
                return Err(turn);
            }
            if self.turns.insert(turn.0, turn.1) {
                self.offered.push(turn);
            }
        }
        Ok(())
    }

    /// Moves all that follows `to` to just after `from`. Fails if `from` is among it.
    fn reorder(&mut self, (from, to): Turn) -> bool {
        let ranks = &mut self.ranks;
        let (order, reached) = self.search.get_or_insert_with(|| {
            let mut order = vec![from; ranks.len()];
            (0..)
                .zip(&*ranks)
                .for_each(|(c, &rank)| order[rank as usize] = ChannelId(c));
            (order, Marks::new(ranks.len()))
        });
        let (low, high) = (ranks[to.index()], ranks[from.index()]);
        reached.clear();
        reached.insert(to.index());
        let mut moving = vec![to];
        let mut next = 0;
        while let Some(&channel) = moving.get(next) {
            let within = self
                .turns
                .after(channel)
                .filter(|c| ranks[c.index()] <= high);
            moving.extend(within.filter(|c| reached.insert(c.index())));
            if reached.has(from.index()) {
                return false;
            }
            next += 1;
        }
        moving.clear();
        let mut free = low as usize;
        for rank in low as usize..=high as usize {
            let channel = order[rank];
            if reached.has(channel.index()) {
                moving.push(channel);
            } else {
                (order[free], ranks[channel.index()]) = (channel, free as u32);
                free += 1;
            }
        }
        for (channel, rank) in moving.into_iter().zip(free..) {
            (order[rank], ranks[channel.index()]) = (channel, rank as u32);
        }
        true
    }
}

/// The turns of a path.
pub(crate) fn turns_of(mut path: impl Iterator<Item = ChannelId>) -> impl Iterator<Item = Turn> {
    let mut held = path.next();
    path.filter_map(move |channel| Some((held.replace(channel)?, channel)))
}
