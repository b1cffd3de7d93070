//! Counts all paths to a destination at once, in time linear in the switches.
//!
//! The entries of a column form a forest. With the switches in order of depth, each hands what has
//! gathered at it to the next. Destinations on one switch nearly always have the same depths, so
//! the last order is checked and reused: if every entry leads to a smaller depth, it still holds.

use reweave_fabric::{Islands, SwitchId, Tables};

use crate::net::{At, Destination, Hop, Net, Step, fold_in_parallel};
use crate::tally::{Sign, Tally, Walk};

const UNSEEN: u16 = u16::MAX;
const LOOPS: u16 = u16::MAX - 1;

/// Sums the paths of all destinations.
pub(crate) fn tally(net: &Net, tables: &Tables, islands: &Islands) -> Tally {
    let strays = net.strays;
    let wanted = |to: &Destination| to.port.is_some() || (strays && to.depends);
    let mut destinations: Vec<_> = net.destinations().filter(wanted).collect();
    destinations.sort_by_key(|to| to.home);
    let parts = fold_in_parallel(
        &destinations,
        destinations.len() * net.switches(),
        net.first_turn[net.switches()] * size_of::<u32>(),
        || (Forest::new(net), Tally::zero(net)),
        |(forest, tally), to| {
            let column = tables.column(to.lid);
            let island = |at: At| islands.of_switch(SwitchId(at.into()));
            forest.grow(column, to);
            forest.count(tally, column, to, |at| {
                strays || island(at) == island(to.home)
            });
        },
    );
    let tallies = parts.into_iter().map(|(_, tally)| tally);
    tallies
        .reduce(Tally::plus)
        .unwrap_or_else(|| Tally::zero(net))
}

/// The paths that have gathered at a switch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Flow {
    senders: u32,
    hosts: u32,
}

/// Where every switch's path for one LID ends.
pub(crate) struct Forest<'a> {
    net: &'a Net,
    hops: Vec<Hop>,
    /// Hops to the end of the path, or [`LOOPS`]. One more element stands for "no switch".
    depths: Vec<u16>,
    /// The switch at which the path ends. Meaningless where it loops.
    ends: Vec<At>,
    /// The switches with a next hop and no loop, deepest first. Empty until it is needed.
    order: Vec<At>,
    /// The switch at which all live paths end, if there is one.
    root: Option<At>,
    delivers: bool,
    live: usize,
    hosts: u64,
    own_flows: Vec<Flow>,
    flows: Vec<Flow>,
    stack: Vec<At>,
    walk: Walk,
}

impl<'a> Forest<'a> {
    pub(crate) fn new(net: &'a Net) -> Self {
        let own = net.sources.iter().map(|source| Flow {
            senders: source.sends.into(),
            hosts: source.hosts.into(),
        });
        Self {
            net,
            hops: Vec::new(),
            depths: vec![UNSEEN; net.switches() + 1],
            ends: vec![0; net.switches()],
            order: Vec::new(),
            root: None,
            delivers: false,
            live: net.sources.iter().filter(|source| source.live).count(),
            hosts: net
                .sources
                .iter()
                .map(|source| u64::from(source.hosts))
                .sum(),
            own_flows: own.collect(),
            flows: Vec::new(),
            stack: Vec::new(),
            walk: Walk::new(net),
        }
    }

    pub(crate) fn grow(&mut self, column: &[u8], to: &Destination) {
        self.hops.clear();
        self.hops.extend(self.net.hops(column));
        self.delivers = self.net.step(to.home, column, to) == Step::Deliver;
        if self.root == Some(to.home) && self.delivers {
            let hops = self.hops.iter().zip(&self.depths);
            let descending = hops.filter(|(hop, depth)| self.depths[usize::from(hop.to)] < **depth);
            if descending.count() + 1 == self.live {
                return;
            }
        }
        self.order.clear();
        self.measure();
        let arriving = (0..self.net.switches() as At).filter(|&at| self.end(at) == Some(to.home));
        self.root = (self.delivers && arriving.count() == self.live).then_some(to.home);
    }

    /// The last switch of a path, or `None` if it loops.
    pub(crate) fn end(&self, from: At) -> Option<At> {
        (self.depths[usize::from(from)] != LOOPS).then(|| self.ends[usize::from(from)])
    }

    pub(crate) fn arrives(&self, from: At, to: &Destination) -> bool {
        self.delivers && self.end(from) == Some(to.home)
    }

    pub(crate) fn all_arrive(&self) -> bool {
        self.root.is_some()
    }

    fn measure(&mut self) {
        let switches = self.net.switches();
        self.depths.fill(UNSEEN);
        for start in 0..switches {
            let mut at = start;
            // A switch on the stack is marked as looping, which is right if the walk returns to it.
            while self.depths[at] == UNSEEN {
                let next = usize::from(self.hops[at].to);
                if next == switches {
                    (self.depths[at], self.ends[at]) = (0, at as At);
                } else {
                    self.depths[at] = LOOPS;
                    self.stack.push(at as At);
                    at = next;
                }
            }
            let (depth, end) = (self.depths[at], self.ends[at]);
            if depth != LOOPS {
                for (&at, above) in self.stack.iter().rev().zip(1..) {
                    (self.depths[usize::from(at)], self.ends[usize::from(at)]) =
                        (depth + above, end);
                }
            }
            self.stack.clear();
        }
    }

    /// A counting sort by depth.
    fn sort(&mut self) {
        let forwarding = self
            .depths
            .iter()
            .zip(0..)
            .filter(|&(depth, _)| (1..LOOPS).contains(depth));
        let deepest = forwarding
            .clone()
            .map(|(&depth, _)| depth)
            .max()
            .unwrap_or(0);
        let mut starts = vec![0; usize::from(deepest) + 1];
        forwarding
            .clone()
            .for_each(|(&depth, _)| starts[usize::from(depth)] += 1);
        let mut placed = 0;
        for start in starts.iter_mut().rev() {
            placed += std::mem::replace(start, placed);
        }
        self.order.resize(placed, 0);
        for (&depth, at) in forwarding {
            self.order[starts[usize::from(depth)]] = at;
            starts[usize::from(depth)] += 1;
        }
    }

    fn count(
        &mut self,
        tally: &mut Tally,
        column: &[u8],
        to: &Destination,
        counts: impl Fn(At) -> bool,
    ) {
        self.flows.clone_from(&self.own_flows);
        let hosts = if self.all_arrive() {
            tally.routes += self.live as u64;
            self.hosts
        } else {
            self.count_losses(tally, column, to, counts)
        };
        if to.weighs && self.delivers {
            tally.pairs += hosts - 1;
        }
        if !to.depends {
            return;
        }
        if self.order.is_empty() {
            self.sort();
        }
        let (net, weight) = (self.net, u32::from(to.weighs));
        for &at in &self.order {
            let flow = self.flows[usize::from(at)];
            if flow.senders == 0 {
                continue;
            }
            let hop = self.hops[usize::from(at)];
            tally.loads[net.channel(at, hop.exit).index()] += flow.hosts * weight;
            let onward = self.hops[usize::from(hop.to)];
            if usize::from(onward.to) < net.switches() {
                let next = &mut self.flows[usize::from(hop.to)];
                next.senders += flow.senders;
                next.hosts += flow.hosts;
                tally.turns[net.turns_into(hop.to, onward.exit) + usize::from(hop.entry)] +=
                    flow.senders;
            }
        }
    }

    /// Takes lost hosts out of the flows and counts the loops. Returns the hosts that arrive.
    fn count_losses(
        &mut self,
        tally: &mut Tally,
        column: &[u8],
        to: &Destination,
        counts: impl Fn(At) -> bool,
    ) -> u64 {
        let mut hosts = 0;
        for at in 0..self.net.switches() as At {
            let (arrives, loops) = (self.arrives(at, to), self.end(at).is_none());
            let flow = &mut self.flows[usize::from(at)];
            if arrives {
                tally.routes += 1;
                hosts += u64::from(flow.hosts);
            } else if !counts(at) {
                *flow = Flow::default();
            } else if loops {
                tally.count(
                    Sign::Add,
                    (self.net, column, to),
                    at,
                    &mut self.walk,
                    |_, _| {},
                );
            } else {
                flow.hosts = 0;
            }
        }
        hosts
    }
}
