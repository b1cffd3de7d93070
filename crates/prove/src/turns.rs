//! The channel dependency graph.

use std::collections::VecDeque;
use std::sync::Arc;

use reweave_fabric::{ChannelId, Fabric};

use crate::net::{At, Net};
use crate::tally::Tally;

/// A set of *turns*: pairs of channels that some path takes one after the other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Turns {
    /// For each channel, a bit for each channel of the switch that it enters.
    bits: Vec<u64>,
    words: usize,
    /// For each channel, the first channel of the switch that it enters.
    first_next: Arc<[u32]>,
    /// For each channel, its reverse.
    reverse: Arc<[ChannelId]>,
}

impl Turns {
    /// No turns.
    #[must_use]
    pub fn none(fabric: &Fabric) -> Self {
        let degrees = fabric.switch_ids().map(|s| fabric.channels_from(s).len());
        let words = degrees.max().unwrap_or(0).div_ceil(64).max(1);
        let first = |to| fabric.channels_from(to).next().map_or(0, |c| c.0);
        Self {
            bits: vec![0; fabric.channels().len() * words],
            words,
            first_next: fabric.channels().iter().map(|c| first(c.to)).collect(),
            reverse: fabric.channels().iter().map(|c| c.reverse).collect(),
        }
    }

    pub(crate) fn of(net: &Net, tally: &Tally) -> Self {
        let mut turns = Self::none(&net.fabric);
        let mut rows = Vec::new();
        for at in 0..net.switches() as At {
            let degree = net.degree(at);
            for word in 0..degree.div_ceil(64) {
                rows.clear();
                rows.resize(degree, 0_u64);
                for exit in word * 64..degree.min(word * 64 + 64) {
                    let counts = &tally.turns[net.turns_into(at, exit as u8)..][..degree];
                    for (row, &count) in rows.iter_mut().zip(counts) {
                        *row |= u64::from(count != 0) << (exit % 64);
                    }
                }
                for (&row, entry) in rows.iter().zip(0..=u8::MAX) {
                    let entering = net.fabric.channel(net.channel(at, entry)).reverse;
                    turns.bits[entering.index() * turns.words + word] = row;
                }
            }
        }
        turns
    }

    #[inline]
    fn place(&self, from: ChannelId, to: ChannelId) -> (usize, u64) {
        let exit = (to.0 - self.first_next[from.index()]) as usize;
        debug_assert!(exit < self.words * 64, "the channels do not meet");
        (from.index() * self.words + exit / 64, 1 << (exit % 64))
    }

    /// Whether the set has a turn. In this and the next two, `to` leaves the switch that `from` enters.
    #[inline]
    #[must_use]
    pub fn contains(&self, from: ChannelId, to: ChannelId) -> bool {
        let (word, bit) = self.place(from, to);
        self.bits[word] & bit != 0
    }

    /// Adds a turn, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, from: ChannelId, to: ChannelId) -> bool {
        let (word, bit) = self.place(from, to);
        let new = self.bits[word] & bit == 0;
        self.bits[word] |= bit;
        new
    }

    /// Takes a turn out.
    #[inline]
    pub fn remove(&mut self, from: ChannelId, to: ChannelId) {
        let (word, bit) = self.place(from, to);
        self.bits[word] &= !bit;
    }

    /// The channels into which `from` turns.
    #[inline]
    pub fn after(&self, from: ChannelId) -> impl Iterator<Item = ChannelId> {
        let first = self.first_next[from.index()];
        let words = &self.bits[from.index() * self.words..][..self.words];
        words
            .iter()
            .zip((first..).step_by(64))
            .flat_map(|(&word, first)| {
                let mut rest = word;
                std::iter::from_fn(move || {
                    let bit = (rest != 0).then(|| rest.trailing_zeros())?;
                    rest &= rest - 1;
                    Some(ChannelId(first + bit))
                })
            })
    }

    /// [`Turns::after`] as bits, for searches that take a word at a time: bit n stands for the nth
    /// channel from the one returned.
    #[inline]
    #[must_use]
    pub fn bits_after(&self, from: ChannelId) -> (ChannelId, &[u64]) {
        let words = &self.bits[from.index() * self.words..][..self.words];
        (ChannelId(self.first_next[from.index()]), words)
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.bits[..])
    }

    pub(crate) fn unite(&mut self, other: &Self) {
        self.bits
            .iter_mut()
            .zip(&other.bits)
            .for_each(|(ours, theirs)| *ours |= theirs);
    }

    fn channels(&self) -> impl Iterator<Item = ChannelId> + use<> {
        (0..self.first_next.len() as u32).map(ChannelId)
    }

    /// A distinct rank for each channel, such that every turn leads to a higher one. That proves
    /// that there is no cycle.
    ///
    /// # Errors
    /// A short cycle, channel by channel.
    pub fn rank(&self) -> Result<Vec<u32>, Vec<ChannelId>> {
        const UNRANKED: u32 = u32::MAX;
        let mut ranks = vec![UNRANKED; self.first_next.len()];
        // A switch is known by its first channel. Each round ranks, at every switch that the last
        // round led to, the exits into which no unranked channel turns.
        let mut switches: Vec<u32> = self.first_next.to_vec();
        let (mut listed, mut ready) = (vec![false; ranks.len()], Vec::new());
        let mut ranked = 0;
        while !switches.is_empty() {
            switches.retain(|&first| !std::mem::replace(&mut listed[first as usize], true));
            for first in switches.drain(..) {
                listed[first as usize] = false;
                let entering = self.reverse[first as usize..].iter();
                let entering = entering.take_while(|c| self.first_next[c.index()] == first);
                let (mut blocked, mut degree) = ([0; 4], 0);
                for &channel in entering {
                    degree += 1;
                    if ranks[channel.index()] == UNRANKED {
                        let words = blocked.iter_mut().zip(self.bits_after(channel).1);
                        words.for_each(|(blocked, word)| *blocked |= word);
                    }
                }
                let free = (0..degree).filter(|exit| blocked[exit / 64] >> (exit % 64) & 1 == 0);
                let free = free.map(|exit| first as usize + exit);
                ready.extend(free.filter(|&channel| ranks[channel] == UNRANKED));
            }
            for channel in ready.drain(..) {
                ranks[channel] = ranked;
                ranked += 1;
                switches.push(self.first_next[channel]);
            }
        }
        if ranked as usize == ranks.len() {
            return Ok(ranks);
        }
        Err(self.cycle_among(|channel| ranks[channel.index()] == UNRANKED))
    }

    /// Every `stuck` channel follows another, so going backwards must come round.
    fn cycle_among(&self, stuck: impl Fn(ChannelId) -> bool) -> Vec<ChannelId> {
        let mut before = vec![None; self.first_next.len()];
        let mut at = ChannelId(0);
        for channel in self.channels().filter(|&c| stuck(c)) {
            self.after(channel)
                .for_each(|next| before[next.index()] = Some(channel));
            at = channel;
        }
        while let Some(previous) = before[at.index()].take() {
            at = previous;
        }
        self.shortest_cycle_through(at)
    }

    fn shortest_cycle_through(&self, start: ChannelId) -> Vec<ChannelId> {
        let mut before = vec![None; self.first_next.len()];
        let mut queue = VecDeque::from([start]);
        while let (None, Some(channel)) = (before[start.index()], queue.pop_front()) {
            for next in self.after(channel) {
                if before[next.index()].is_none() {
                    before[next.index()] = Some(channel);
                    queue.push_back(next);
                }
            }
        }
        let back = |&channel: &ChannelId| before[channel.index()].filter(|&c| c != start);
        let mut cycle: Vec<_> = std::iter::successors(Some(start), back).collect();
        cycle[1..].reverse();
        cycle
    }
}
