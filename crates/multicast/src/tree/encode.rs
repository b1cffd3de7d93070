//! The shortest header for a group.
//!
//! The record of a subtree is a region (whole, bit string or list), or hands over to its branches.
//! What a record costs does not depend on anything outside it, so the best of those choices for
//! each subtree, from the bottom up, gives the shortest header.

use reweave_fabric::AdapterId;
use thiserror::Error;

use super::Tree;
use super::nest::{Below, Subtree};
use crate::Header;
use crate::address::Tier;
use crate::address::layout::{Front, Kind, PREFIX_BITS, STOP_BITS};

/// A group that has no header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// The group is empty.
    #[error("the group has no member")]
    Empty,
    /// The source or a member is not among [`Tree::hosts`].
    #[error("adapter {0} is not a host of the tree")]
    NotAHost(AdapterId),
    /// The cap is too low even for a packet to each member.
    #[error("a header of {cap} bits is too short: the farthest member alone needs {needed}")]
    Cap {
        /// The cap.
        cap: usize,
        /// The lowest cap at which every member can have a packet of its own.
        needed: usize,
    },
}

/// How one subtree is written.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    Region(Kind),
    /// By this many of its branches.
    Branches(u32),
}

/// Encodes groups for one source. Members are the tree's own numbers, ascending.
pub(super) struct Encoder<'a> {
    tree: &'a Tree,
    home: u32,
    /// In preorder.
    choices: Vec<Choice>,
}

impl Tree {
    /// The shortest header that takes a packet from `source` to `members`, in any order.
    ///
    /// # Errors
    /// If the group is empty or names an adapter that is no host of the tree.
    pub fn encode(&self, source: AdapterId, members: &[AdapterId]) -> Result<Header, EncodeError> {
        Ok(Encoder::new(self, source)?.encode(&self.numbers(members)?))
    }

    /// The numbers of the members, ascending and each once.
    pub(super) fn numbers(&self, members: &[AdapterId]) -> Result<Vec<u32>, EncodeError> {
        let mut numbers = Vec::with_capacity(members.len());
        for &member in members {
            numbers.push(
                self.nest
                    .place(member)
                    .ok_or(EncodeError::NotAHost(member))?
                    .0,
            );
        }
        if numbers.len() * 64 < self.hosts().len() {
            numbers.sort_unstable();
            numbers.dedup();
        } else if !numbers.is_sorted_by(|a, b| a < b) {
            sort_dense(&mut numbers, self.hosts().len());
        }
        if numbers.is_empty() {
            return Err(EncodeError::Empty);
        }
        Ok(numbers)
    }
}

fn sort_dense(numbers: &mut Vec<u32>, bound: usize) {
    let mut words = vec![0_u64; bound.div_ceil(64)];
    for number in numbers.drain(..) {
        words[number as usize / 64] |= 1 << (number % 64);
    }
    for (mut word, first) in words.into_iter().zip((0..).step_by(64)) {
        while word != 0 {
            numbers.push(first + word.trailing_zeros());
            word &= word - 1;
        }
    }
}

/// The branches of a subtree that have members: the number of each, what it leads to, and its share.
pub(super) fn shares<'a>(
    subtree: &'a Subtree,
    mut members: &'a [u32],
) -> impl Iterator<Item = (u32, Below, &'a [u32])> {
    let branches = &subtree.branches[..];
    std::iter::from_fn(move || {
        let lowest = *members.first()?;
        let next = branches.partition_point(|&(first, _)| first <= lowest);
        let count = match branches.get(next) {
            Some(&(end, _)) => members.partition_point(|&member| member < end),
            None => members.len(),
        };
        let share;
        (share, members) = members.split_at(count);
        Some((next as u32 - 1, branches[next - 1].1, share))
    })
}

impl<'a> Encoder<'a> {
    pub(super) fn new(tree: &'a Tree, source: AdapterId) -> Result<Self, EncodeError> {
        let (_, home) = tree
            .nest
            .place(source)
            .ok_or(EncodeError::NotAHost(source))?;
        Ok(Self {
            tree,
            home,
            choices: Vec::new(),
        })
    }

    /// The lowest subtree that holds the source and the members.
    fn turn(&self, members: &[u32]) -> &'a Subtree {
        let nest = &self.tree.nest;
        let ends = [members[0], members[members.len() - 1]];
        let mut ancestors = nest.ancestors(self.home);
        let lowest = ancestors.find(|subtree| ends.iter().all(|&end| subtree.holds(end)));
        lowest.unwrap_or(nest.subtree(0))
    }

    /// The length of the shortest header.
    pub(super) fn bits(&mut self, members: &[u32]) -> usize {
        self.choices.clear();
        PREFIX_BITS as usize + self.choose(self.turn(members), members)
    }

    pub(super) fn encode(&mut self, members: &[u32]) -> Header {
        let mut header = Header::with_capacity(self.bits(members));
        let (turn, level) = (self.turn(members), self.tree.nest.subtree(self.home).level);
        header.put_prefix(level, turn.level - level);
        self.write(turn, members, &mut self.choices.iter(), &mut header);
        header
    }

    /// Appends the best choices for a subtree, and returns the length of its record.
    fn choose(&mut self, subtree: &Subtree, members: &[u32]) -> usize {
        let (tier, stop) = (self.tree.geometry.tier(subtree.level), STOP_BITS as usize);
        let largest = members[members.len() - 1] - subtree.first;
        let (string, list) = (
            tier.string_bits(largest),
            tier.list_bits(members.len(), largest),
        );
        let (kind, body) = match () {
            () if members.len() == subtree.hosts as usize && tier.has_whole(subtree.hosts) => {
                (Kind::Whole, 0)
            }
            () if string <= list => (Kind::String, string),
            () => (Kind::List, list),
        };
        let mark = self.choices.len();
        self.choices.push(Choice::Region(kind));
        if subtree.level == 0 || body <= 1 + tier.branch_bits as usize {
            return stop + body;
        }
        // In a regular tree, each step down to a lone host costs more than it saves of its number.
        let is_dense = tier.span <= 64 && members.len() >= 8;
        if !tier.is_sized()
            && (members.len() == 1 || is_dense && self.least(subtree, members) == stop + body)
        {
            return stop + body;
        }

        let (mut count, mut below) = (0, 0);
        for (_, target, share) in shares(subtree, members) {
            count += 1;
            below += match target {
                Below::Host => stop,
                Below::Subtree(child) => self.choose(self.tree.nest.subtree(child), share),
            };
        }
        let own = tier.handover_bits(count);
        if below + (own as usize) < stop + body {
            self.choices[mark] = Choice::Branches(count);
            return below + own as usize;
        }
        self.choices.truncate(mark + 1);
        stop + body
    }

    /// What [`Self::choose`] returns for a regular subtree of up to 64 hosts, without the choices.
    /// Going level by level over flat arrays is several times quicker where members lie at random.
    fn least(&self, subtree: &Subtree, members: &[u32]) -> usize {
        let (geometry, mut width) = (&self.tree.geometry, subtree.hosts as usize);
        let region = |tier: &Tier, count: u32| {
            let body = tier.string_bits(0).min(tier.list_bits(count as usize, 0)) as u32;
            u32::from(count > 0) * STOP_BITS + u32::from(count > 0 && count < tier.span) * body
        };
        // For each subtree of a level, from the hosts up: its members, and the bits of its record.
        let (mut counts, mut bits) = ([0; 64], [0; 64]);
        for member in members {
            counts[(member - subtree.first) as usize] = 1;
        }
        for level in 0..=subtree.level {
            let tier = geometry.tier(level);
            let fan = tier.fan as usize;
            width /= fan;
            for place in 0..width {
                let (mut count, mut branches, mut below) = (0, 0, 0);
                for child in place * fan..(place + 1) * fan {
                    count += counts[child];
                    branches += u32::from(counts[child] > 0);
                    below += bits[child];
                }
                let forked = match level {
                    0 => u32::MAX,
                    _ => tier.handover_bits(branches) + below,
                };
                (counts[place], bits[place]) = (count, region(tier, count).min(forked));
            }
        }
        bits[0] as usize
    }

    fn write(
        &self,
        subtree: &Subtree,
        members: &[u32],
        choices: &mut std::slice::Iter<'_, Choice>,
        out: &mut Header,
    ) {
        let tier = self.tree.geometry.tier(subtree.level);
        let relative = |n: usize| members[n] - subtree.first;
        match choices.next() {
            Some(Choice::Region(Kind::String)) => {
                let length = tier.string_length(relative(members.len() - 1));
                out.put_string(tier, length);
                out.push_string(
                    length as usize,
                    (0..members.len()).map(|n| relative(n) as usize),
                );
            }
            Some(Choice::Region(Kind::List)) => out.put_list(tier, members.len(), relative),
            Some(&Choice::Branches(count)) => {
                if count > 1 {
                    out.put_children(tier, count);
                }
                for (branch, target, share) in shares(subtree, members) {
                    match count {
                        1 => out.put_front(tier, Front::Descend(branch)),
                        _ => out.push(branch.into(), tier.child_bits(count)),
                    }
                    match target {
                        Below::Host => out.put_front(tier, Front::Here(Kind::Whole)),
                        Below::Subtree(child) => {
                            self.write(self.tree.nest.subtree(child), share, choices, out);
                        }
                    }
                }
            }
            _ => out.put_front(tier, Front::Here(Kind::Whole)),
        }
    }
}
