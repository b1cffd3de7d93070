//! A group in the fewest packets whose headers fit a cap.
//!
//! This is a packing problem, so only small cases are solved exactly. A larger group is cut into
//! the longest stretches that fit, and then packets are dissolved into the room that others have.

use reweave_fabric::AdapterId;

use super::Tree;
use super::encode::{EncodeError, Encoder, shares};
use super::nest::{Below, Subtree};
use crate::Header;

/// Up to this many pieces, every way to share them out is tried.
const EXACT: usize = 12;
/// The packets on each side of one that are offered its pieces.
const NEIGHBOURS: usize = 24;
/// The members that dissolving may encode in all.
const BUDGET: usize = 4_000_000;

/// One of the packets that together reach a group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packet {
    /// The shortest header for its members.
    pub header: Header,
    /// Its share of the group.
    pub members: Vec<AdapterId>,
}

/// Members that stay together, ascending.
type Piece<'a> = &'a [u32];

impl Tree {
    /// Shares a group out among the fewest packets that it finds with headers of at most `cap`
    /// bits. For up to 12 members, no fewer can do.
    ///
    /// # Errors
    /// As [`Self::encode`], or if some member cannot be addressed within the cap.
    pub fn split(
        &self,
        source: AdapterId,
        members: &[AdapterId],
        cap: usize,
    ) -> Result<Vec<Packet>, EncodeError> {
        let numbers = self.numbers(members)?;
        let mut packer = Packer {
            tree: self,
            encoder: Encoder::new(self, source)?,
            cap,
            budget: BUDGET,
        };
        let mut packets = packer.best(&numbers)?;
        packets.sort_unstable();
        let packet = |numbers: Vec<u32>| Packet {
            header: packer.encoder.encode(&numbers),
            members: numbers.iter().map(|&n| self.hosts()[n as usize]).collect(),
        };
        Ok(packets.into_iter().map(packet).collect())
    }
}

struct Packer<'a> {
    tree: &'a Tree,
    encoder: Encoder<'a>,
    cap: usize,
    budget: usize,
}

impl Packer<'_> {
    fn best(&mut self, members: &[u32]) -> Result<Vec<Vec<u32>>, EncodeError> {
        if self.fits(members) {
            return Ok(vec![members.to_vec()]);
        }
        // A whole subtree is as short to name as one host, so it seldom pays to break one up.
        let mut subtrees = Vec::new();
        self.whole_subtrees(self.tree.nest.subtree(0), members, &mut subtrees);
        let ways = [subtrees, members.chunks(1).collect()];
        let ways = &ways[..if ways[0] == ways[1] { 1 } else { 2 }];
        let packings = ways.iter().filter_map(|pieces| self.pack(pieces));
        packings.min_by_key(Vec::len).ok_or_else(|| {
            let alone = members.chunks(1).map(|member| self.encoder.bits(member));
            EncodeError::Cap {
                cap: self.cap,
                needed: alone.max().unwrap_or(0),
            }
        })
    }

    fn fits(&mut self, members: &[u32]) -> bool {
        self.encoder.bits(members) <= self.cap
    }

    /// Cuts members into the largest whole subtrees that fit, and single hosts.
    fn whole_subtrees<'m>(
        &mut self,
        subtree: &Subtree,
        members: &'m [u32],
        out: &mut Vec<Piece<'m>>,
    ) {
        if members.len() == subtree.hosts as usize && self.fits(members) {
            out.push(members);
            return;
        }
        let mut rest = members;
        for (_, target, share) in shares(subtree, members) {
            let own;
            (own, rest) = rest.split_at(share.len());
            match target {
                Below::Host => out.push(own),
                Below::Subtree(child) => {
                    self.whole_subtrees(self.tree.nest.subtree(child), own, out)
                }
            }
        }
    }

    fn pack(&mut self, pieces: &[Piece<'_>]) -> Option<Vec<Vec<u32>>> {
        if pieces.len() <= EXACT {
            return self.exactly(pieces);
        }
        let mut packets = self.stretches(pieces)?;
        self.budget = BUDGET;
        self.dissolve(&mut packets);
        Some(packets.iter().map(|pieces| pieces.concat()).collect())
    }

    /// The fewest packets for each subset of the pieces, from the small subsets up.
    fn exactly(&mut self, pieces: &[Piece<'_>]) -> Option<Vec<Vec<u32>>> {
        let members = |set: usize| -> Vec<u32> {
            let chosen = (0..pieces.len()).filter(|n| set >> n & 1 == 1);
            chosen.flat_map(|n| pieces[n]).copied().collect()
        };
        let sets = 1_usize << pieces.len();
        let fits: Vec<bool> = (0..sets)
            .map(|set| set > 0 && self.fits(&members(set)))
            .collect();
        // For each set: its fewest packets, and one of them.
        let mut best = vec![Some((0, 0))];
        for set in 1..sets {
            let subsets = std::iter::successors(Some(set), |&s| (s > 0).then(|| (s - 1) & set));
            let with = |packet: usize| Some((best[set ^ packet]?.0 + 1, packet));
            best.push(
                subsets
                    .filter(|&packet| fits[packet])
                    .filter_map(with)
                    .min(),
            );
        }
        let (mut left, mut packets) = (sets - 1, Vec::new());
        while left > 0 {
            let (_, packet) = best[left]?;
            packets.push(members(packet));
            left ^= packet;
        }
        Some(packets)
    }

    /// Takes the longest stretch of pieces that fits, again and again.
    fn stretches<'m>(&mut self, mut pieces: &[Piece<'m>]) -> Option<Vec<Vec<Piece<'m>>>> {
        let mut packets = Vec::new();
        while !pieces.is_empty() {
            let mut fits =
                |count: usize| count <= pieces.len() && self.fits(&pieces[..count].concat());
            let (mut most, mut stride) = (0, 1);
            while fits(most + stride) {
                (most, stride) = (most + stride, stride * 2);
            }
            while stride > 1 {
                stride /= 2;
                most += stride * usize::from(fits(most + stride));
            }
            if most == 0 {
                return None;
            }
            packets.push(pieces[..most].to_vec());
            pieces = &pieces[most..];
        }
        Some(packets)
    }

    /// Does away with each packet whose pieces all fit into the spare room of its neighbours.
    fn dissolve(&mut self, packets: &mut Vec<Vec<Piece<'_>>>) {
        let mut giver = 0;
        while giver < packets.len() && self.budget > 0 {
            let (low, high) = (giver.saturating_sub(NEIGHBOURS), giver + NEIGHBOURS + 1);
            let window = low..high.min(packets.len());
            let mut trial = packets[window.clone()].to_vec();
            let pieces = trial.remove(giver - low);
            let placed = |&piece| trial.iter_mut().any(|packet| self.add(packet, piece));
            if pieces.iter().all(placed) {
                packets.splice(window, trial);
            } else {
                giver += 1;
            }
        }
    }

    /// Adds a piece to a packet, if it fits.
    fn add<'m>(&mut self, packet: &mut Vec<Piece<'m>>, piece: Piece<'m>) -> bool {
        let place = packet.partition_point(|&other| other < piece);
        packet.insert(place, piece);
        let members = packet.concat();
        self.budget = self.budget.saturating_sub(members.len());
        let fits = self.budget > 0 && self.fits(&members);
        if !fits {
            packet.remove(place);
        }
        fits
    }
}
