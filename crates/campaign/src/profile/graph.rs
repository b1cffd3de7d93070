//! The working switches as a plain graph.

use rayon::prelude::*;
use reweave_fabric::Fabric;

pub(super) const FAR: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub(super) to: usize,
    /// The same for both directions, and below [`Graph::channels`].
    pub(super) cable: usize,
    pub(super) channel: usize,
}

pub(super) struct Graph {
    /// The working channels from each switch.
    pub(super) arcs: Vec<Vec<Arc>>,
    pub(super) hosts: Vec<u64>,
    /// The switches that have hosts.
    pub(super) leaves: Vec<usize>,
    pub(super) channels: usize,
}

/// The result of a breadth-first search.
pub(super) struct Levels {
    /// The switches that were reached, the nearest first.
    pub(super) order: Vec<usize>,
    pub(super) distance: Vec<u32>,
}

impl Graph {
    pub(super) fn of(fabric: &Fabric) -> Self {
        let arcs = |switch| {
            let arcs = fabric.live_channels_from(switch).map(|id| Arc {
                to: fabric.channel(id).to.index(),
                cable: id.min(fabric.channel(id).reverse).index(),
                channel: id.index(),
            });
            arcs.collect()
        };
        let hosts = fabric.switch_ids().map(|s| fabric.live_hosts_on(s).into());
        let hosts: Vec<u64> = hosts.collect();
        Self {
            arcs: fabric.switch_ids().map(arcs).collect(),
            leaves: (0..hosts.len()).filter(|&s| hosts[s] > 0).collect(),
            hosts,
            channels: fabric.channels().len(),
        }
    }

    pub(super) fn all_hosts(&self) -> u64 {
        self.hosts.iter().sum()
    }

    pub(super) fn levels(&self, root: usize) -> Levels {
        let (mut order, mut distance) = (vec![root], vec![FAR; self.arcs.len()]);
        distance[root] = 0;
        let mut next = 0;
        while let Some(&at) = order.get(next) {
            for arc in &self.arcs[at] {
                if distance[arc.to] == FAR {
                    distance[arc.to] = distance[at] + 1;
                    order.push(arc.to);
                }
            }
            next += 1;
        }
        Levels { order, distance }
    }

    pub(super) fn diameter(&self) -> Option<u32> {
        let farthest = self.leaves.par_iter().filter_map(|&leaf| {
            let distance = self.levels(leaf).distance;
            self.leaves.iter().map(|&other| distance[other]).max()
        });
        Some(farthest.max().unwrap_or(0)).filter(|&hops| hops != FAR)
    }
}
