//! The wiring with everything left out that recognition must not look at.

use std::ops::Range;

use reweave_fabric::{Fabric, SwitchId};

/// How complete a shape has to be: three quarters.
pub(crate) fn mostly(part: usize, whole: usize) -> bool {
    part.saturating_mul(4) >= whole.saturating_mul(3)
}

pub(crate) fn id(switch: usize) -> SwitchId {
    SwitchId(switch as u32)
}

/// The switches as a simple graph: parallel cables are one edge, and states are ignored.
pub(crate) struct Graph {
    first: Vec<usize>,
    /// The neighbours of each switch, ascending. A position here numbers a directed edge.
    neighbours: Vec<usize>,
    /// The computing adapters on each switch.
    pub(crate) hosts: Vec<usize>,
}

impl Graph {
    pub(crate) fn of(fabric: &Fabric) -> Self {
        let (mut first, mut neighbours) = (vec![0], Vec::with_capacity(fabric.channels().len()));
        let mut far = Vec::new();
        for switch in fabric.switch_ids() {
            far.extend(
                fabric
                    .channels_from(switch)
                    .map(|c| fabric.channel(c).to.index()),
            );
            far.sort_unstable();
            far.dedup();
            neighbours.extend(far.drain(..).filter(|&other| other != switch.index()));
            first.push(neighbours.len());
        }
        let hosts = |s| {
            fabric
                .adapters_on(s)
                .filter(|&a| fabric.adapter(a).computes())
                .count()
        };
        Self {
            first,
            neighbours,
            hosts: fabric.switch_ids().map(hosts).collect(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.hosts.len()
    }

    pub(crate) fn switches(&self) -> Range<usize> {
        0..self.len()
    }

    pub(crate) fn around(&self, switch: usize) -> &[usize] {
        &self.neighbours[self.edges_from(switch)]
    }

    pub(crate) fn joined(&self, a: usize, b: usize) -> bool {
        self.around(a).binary_search(&b).is_ok()
    }

    /// The number of directed edges.
    pub(crate) fn edge_ends(&self) -> usize {
        self.neighbours.len()
    }

    pub(crate) fn edges_from(&self, switch: usize) -> Range<usize> {
        self.first[switch]..self.first[switch + 1]
    }

    pub(crate) fn head(&self, edge: usize) -> usize {
        self.neighbours[edge]
    }

    /// The directed edge between two neighbours.
    pub(crate) fn edge(&self, from: usize, to: usize) -> usize {
        self.first[from] + self.around(from).partition_point(|&other| other < to)
    }

    /// Every edge once.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        let from = move |a| {
            self.around(a)
                .iter()
                .filter(move |&&b| a < b)
                .map(move |&b| (a, b))
        };
        self.switches().flat_map(from)
    }

    /// The switches that `seeds` reach, nearest first, and the distance of every switch.
    pub(crate) fn spread(&self, mut order: Vec<usize>) -> (Vec<usize>, Vec<usize>) {
        let mut distance = vec![usize::MAX; self.len()];
        order.iter().for_each(|&seed| distance[seed] = 0);
        let mut done = 0;
        while let Some(&switch) = order.get(done) {
            done += 1;
            for &next in self.around(switch) {
                if distance[next] == usize::MAX {
                    distance[next] = distance[switch] + 1;
                    order.push(next);
                }
            }
        }
        (order, distance)
    }

    /// Whether most hosts are on the switches that `is_leaf` picks.
    pub(crate) fn hosts_mostly_on(&self, is_leaf: impl Fn(usize) -> bool) -> bool {
        let on_leaves = self
            .switches()
            .filter(|&s| is_leaf(s))
            .map(|s| self.hosts[s]);
        mostly(on_leaves.sum(), self.hosts.iter().sum())
    }
}
