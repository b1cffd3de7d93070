//! Sums over all paths.
//!
//! Every figure is a plain sum over (source switch, LID), so a path can be taken out and its
//! replacement put in without a look at any other.

use reweave_fabric::ChannelId;

use crate::net::{At, Destination, Hop, Marks, Net, Step};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tally {
    /// The paths through each turn, laid out by [`Net::turns_into`]. A path counts as far as it
    /// gets, because a packet holds buffers until it is dropped.
    pub(crate) turns: Vec<u32>,
    /// The delivered pairs of hosts on each channel.
    pub(crate) loads: Vec<u32>,
    /// The (switch, LID) routes that arrive.
    pub(crate) routes: u64,
    /// The pairs of hosts that are delivered.
    pub(crate) pairs: u64,
}

/// Whether a path goes into the sums or out of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Add,
    Remove,
}

/// Scratch space for following one path.
#[derive(Debug)]
pub(crate) struct Walk {
    seen: Marks,
    hops: Vec<(At, Hop)>,
}

impl Walk {
    pub(crate) fn new(net: &Net) -> Self {
        Self {
            seen: Marks::new(net),
            hops: Vec::new(),
        }
    }

    /// Whether the packet arrives. A loop is followed until it has shown each of its turns once.
    pub(crate) fn arrives(&mut self, net: &Net, from: At, column: &[u8], to: &Destination) -> bool {
        self.seen.clear();
        self.hops.clear();
        let mut at = from;
        loop {
            let hop = match net.step(at, column, to) {
                Step::Go(hop) => hop,
                end => return end == Step::Deliver,
            };
            self.hops.push((at, hop));
            if !self.seen.insert(at) {
                return false;
            }
            at = hop.to;
        }
    }
}

impl Tally {
    pub(crate) fn zero(net: &Net) -> Self {
        Self {
            turns: vec![0; net.first_turn[net.switches()]],
            loads: vec![0; net.fabric.channels().len()],
            routes: 0,
            pairs: 0,
        }
    }

    pub(crate) fn plus(mut self, other: Self) -> Self {
        for (ours, theirs) in [
            (&mut self.turns, other.turns),
            (&mut self.loads, other.loads),
        ] {
            ours.iter_mut().zip(theirs).for_each(|(sum, n)| *sum += n);
        }
        self.routes += other.routes;
        self.pairs += other.pairs;
        self
    }

    /// Counts one path, and reports each turn that comes into use or goes out of it.
    pub(crate) fn count(
        &mut self,
        sign: Sign,
        (net, column, to): (&Net, &[u8], &Destination),
        from: At,
        walk: &mut Walk,
        mut flipped: impl FnMut(ChannelId, ChannelId),
    ) {
        let source = net.sources[usize::from(from)];
        let sign: i32 = if sign == Sign::Add { 1 } else { -1 };
        if walk.arrives(net, from, column, to) {
            self.routes = self.routes.wrapping_add_signed(sign.into());
            if to.weighs && source.hosts > 0 {
                let pairs = sign * (i32::from(source.hosts) - i32::from(from == to.home));
                self.pairs = self.pairs.wrapping_add_signed(pairs.into());
                for &(at, hop) in &walk.hops {
                    let load = &mut self.loads[net.channel(at, hop.exit).index()];
                    *load = load.wrapping_add_signed(pairs);
                }
            }
        }
        if !(to.depends && source.sends) {
            return;
        }
        for (&(before, entering), &(at, leaving)) in walk.hops.iter().zip(walk.hops.iter().skip(1))
        {
            let count =
                &mut self.turns[net.turns_into(at, leaving.exit) + usize::from(entering.entry)];
            let was_idle = *count == 0;
            *count = count.wrapping_add_signed(sign);
            if was_idle || *count == 0 {
                flipped(
                    net.channel(before, entering.exit),
                    net.channel(at, leaving.exit),
                );
            }
        }
    }
}
