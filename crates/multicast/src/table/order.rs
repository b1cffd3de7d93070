//! A dependency graph that refuses any turn that would close a cycle.

use reweave_fabric::ChannelId;
use reweave_prove::Turns;
use rustc_hash::FxHashMap;

pub(super) type Turn = (ChannelId, ChannelId);

/// Turns, with the channels in an order that all of them respect. A new turn that goes against the
/// order costs a search of only the channels between its two.
pub(super) struct Order<'a> {
    unicast: &'a Turns,
    turns: Turns,
    /// How many trees take each turn that no unicast path does.
    uses: FxHashMap<Turn, u32>,
    ranks: Vec<u32>,
    by_rank: Vec<ChannelId>,
    marked: Vec<bool>,
    /// The steps taken so far, by which a search knows when to give up.
    pub(super) work: u64,
}

impl<'a> Order<'a> {
    /// `None` if the unicast turns have a cycle of their own.
    pub(super) fn new(unicast: &'a Turns) -> Option<Self> {
        let ranks = unicast.rank().ok()?;
        let mut by_rank: Vec<_> = (0..ranks.len() as u32).map(ChannelId).collect();
        by_rank.sort_unstable_by_key(|channel| ranks[channel.index()]);
        Some(Self {
            unicast,
            turns: unicast.clone(),
            uses: FxHashMap::default(),
            marked: vec![false; ranks.len()],
            ranks,
            by_rank,
            work: 0,
        })
    }

    pub(super) fn has(&self, (from, to): Turn) -> bool {
        self.turns.contains(from, to)
    }

    /// Adds all of the turns, or none.
    pub(super) fn add(&mut self, turns: &[Turn]) -> bool {
        let refused = turns.iter().position(|&turn| !self.add_one(turn));
        self.remove(&turns[..refused.unwrap_or(0)]);
        refused.is_none()
    }

    /// Takes back an earlier [`Self::add`].
    pub(super) fn remove(&mut self, turns: &[Turn]) {
        for turn in turns {
            if let Some(uses) = self.uses.get_mut(turn) {
                *uses -= 1;
                if *uses == 0 {
                    self.turns.remove(turn.0, turn.1);
                }
            }
        }
    }

    fn add_one(&mut self, turn @ (from, to): Turn) -> bool {
        self.work += 1;
        if self.unicast.contains(from, to) {
            return true;
        }
        if self.ranks[from.index()] > self.ranks[to.index()] && !self.reorder(turn) {
            return false;
        }
        self.turns.insert(from, to);
        *self.uses.entry(turn).or_default() += 1;
        true
    }

    /// Moves `to` and all that follows it behind `from`, unless `from` itself follows it.
    fn reorder(&mut self, (from, to): Turn) -> bool {
        let (low, high) = (self.ranks[to.index()], self.ranks[from.index()]);
        let (mut followers, mut next) = (vec![to], 0);
        self.marked[to.index()] = true;
        while let (Some(&channel), false) = (followers.get(next), self.marked[from.index()]) {
            for after in self.turns.after(channel) {
                self.work += 1;
                if self.ranks[after.index()] <= high && !self.marked[after.index()] {
                    self.marked[after.index()] = true;
                    followers.push(after);
                }
            }
            next += 1;
        }
        let acyclic = !self.marked[from.index()];
        if acyclic {
            let between = &mut self.by_rank[low as usize..=high as usize];
            let (moved, kept): (Vec<_>, Vec<_>) =
                between.iter().partition(|c| self.marked[c.index()]);
            between.copy_from_slice(&[kept, moved].concat());
            for (channel, rank) in between.iter().zip(low..) {
                self.ranks[channel.index()] = rank;
            }
            self.work += between.len() as u64;
        }
        followers
            .iter()
            .for_each(|c| self.marked[c.index()] = false);
        acyclic
    }
}
