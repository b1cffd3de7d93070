//! A lower bound on the bisection.
//!
//! Send one unit between every two hosts, by any routes. Whatever the halves are, all pairs that
//! they part cross the cut, so the cut has at least those pairs over the most that one channel can
//! carry of them. Three estimates of that are tried: the highest load of the tables; the highest
//! load when each pair is spread evenly over its shortest paths; and, since a host is parted from
//! only half of the others, half the hosts times the largest share of each destination.

use super::graph::{Arc, Graph, Levels};

/// The most steps that following every pair by itself may take.
const BUDGET: usize = 400_000_000;
/// More than the rounding error of the sums, relative to them.
const SLACK: f64 = 1e-9;

/// The hosts must be connected. The work stops at `enough`, the size of a known cut.
pub(super) fn bound(graph: &Graph, max_load: u32, enough: u64) -> u64 {
    let hosts = graph.all_hosts();
    let (smaller, larger) = ((hosts / 2) as f64, hosts.div_ceil(2).max(1) as f64);
    // A host's own cable carries up to the larger half.
    let cut = |most: f64| (smaller * larger / most.max(larger) * (1.0 - SLACK)).ceil() as u64;
    let highest = |loads: &[f64]| loads.iter().copied().fold(0.0, f64::max);

    let mut bound = cut(max_load.into());
    if bound >= enough {
        return bound;
    }
    let Some(mut loads) = even_loads(graph) else {
        return bound;
    };
    bound = bound.max(cut(highest(&loads)));
    if bound < enough
        && let Some(shares) = largest_shares(graph)
    {
        // The spreading is symmetric, so what holds for a channel holds for its reverse.
        for arc in graph.arcs.iter().flatten() {
            loads[arc.cable] = loads[arc.cable].min(larger * shares[arc.channel]);
        }
        bound = bound.max(cut(highest(&loads)));
    }
    bound
}

/// All shortest paths to one switch.
struct Toward {
    levels: Levels,
    /// From each switch, the channels that lead nearer, with the share of its paths on each.
    steps: Vec<Vec<(Arc, f64)>>,
}

impl Toward {
    /// `None` if there are too many paths to count.
    fn new(graph: &Graph, root: usize) -> Option<Self> {
        let levels = graph.levels(root);
        let mut paths = vec![1.0f64; graph.arcs.len()];
        let mut steps = vec![Vec::new(); graph.arcs.len()];
        for &at in &levels.order[1..] {
            let nearer = |arc: &&Arc| levels.distance[arc.to] < levels.distance[at];
            let arcs = graph.arcs[at].iter().filter(nearer);
            paths[at] = arcs.clone().map(|arc| paths[arc.to]).sum();
            steps[at] = arcs.map(|&arc| (arc, paths[arc.to] / paths[at])).collect();
        }
        let counted = paths.iter().all(|paths| paths.is_finite());
        counted.then_some(Self { levels, steps })
    }

    /// Calls `visit` with each channel's share of the paths from `source`. `passing` is all zero
    /// before and after.
    fn spread(&self, source: usize, passing: &mut [f64], mut visit: impl FnMut(Arc, f64)) {
        let (mut queue, mut next) = (vec![source], 0);
        passing[source] = 1.0;
        while let Some(&at) = queue.get(next) {
            let here = std::mem::take(&mut passing[at]);
            for &(arc, share) in &self.steps[at] {
                if passing[arc.to] == 0.0 {
                    queue.push(arc.to);
                }
                passing[arc.to] += here * share;
                visit(arc, here * share);
            }
            next += 1;
        }
    }
}

/// By cable, the ordered pairs on either of its channels: both have the same.
fn even_loads(graph: &Graph) -> Option<Vec<f64>> {
    let mut loads = vec![0.0; graph.channels];
    for &leaf in &graph.leaves {
        let toward = Toward::new(graph, leaf)?;
        let pairs = |hosts: &u64| (hosts * graph.hosts[leaf]) as f64;
        let mut passing: Vec<f64> = graph.hosts.iter().map(pairs).collect();
        for &at in toward.levels.order.iter().rev() {
            for &(arc, share) in &toward.steps[at] {
                passing[arc.to] += passing[at] * share;
                loads[arc.cable] += passing[at] * share / 2.0;
            }
        }
    }
    Some(loads)
}

/// By channel, the sum over all destinations of the largest share that any source puts on it.
fn largest_shares(graph: &Graph) -> Option<Vec<f64>> {
    let (mut sums, mut largest) = (vec![0.0; graph.channels], vec![0.0f64; graph.channels]);
    let mut passing = vec![0.0; graph.arcs.len()];
    for &leaf in &graph.leaves {
        let (toward, mut work) = (Toward::new(graph, leaf)?, 0);
        for &source in &graph.leaves {
            toward.spread(source, &mut passing, |arc, share| {
                largest[arc.channel] = largest[arc.channel].max(share);
                work += 1;
            });
        }
        if work > BUDGET / graph.leaves.len() {
            return None;
        }
        for (sum, largest) in sums.iter_mut().zip(&mut largest) {
            *sum += graph.hosts[leaf] as f64 * std::mem::take(largest);
        }
    }
    Some(sums)
}
