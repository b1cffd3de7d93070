//! Maximum-cardinality search: next comes the switch with the most cables to those ranked so far.
//!
//! This keeps the ranked part compact, which leaves far more paths legal than breadth-first order.

use std::collections::BinaryHeap;

use reweave_shape::Seeded;

use crate::net::Net;

/// The working switches in an order in which each, but the first of its island, has an earlier
/// neighbour. Stubs come last, which makes every path through them illegal. The seed breaks ties.
pub(super) fn order(net: &Net<'_>, seed: u64) -> Vec<usize> {
    let ties = Seeded::new(seed).permutation(net.len());
    // The rate of a switch's cables to ranked ones, or none once it is ranked itself.
    let mut pull = vec![Some(0u32); net.len()];
    let entry = |switch: usize, pull: u32, ranked: usize| {
        // Grids do best if the search stays where it is, and other graphs if small switches go first.
        let taste = if seed % 4 == 1 {
            ranked
        } else {
            usize::MAX - net.links(switch).len()
        };
        (!net.stubs[switch], pull, taste, ties[switch], switch)
    };
    let mut waiting: BinaryHeap<_> = net
        .live_switches()
        .map(|switch| entry(switch, 0, 0))
        .collect();
    let mut order = Vec::new();
    while let Some((.., switch)) = waiting.pop() {
        if pull[switch].take().is_none() {
            continue;
        }
        order.push(switch);
        for link in net.links(switch) {
            if let Some(pull) = &mut pull[link.to()] {
                *pull += (16.0 / net.slowness[link.channel()]).ceil() as u32;
                waiting.push(entry(link.to(), *pull, order.len()));
            }
        }
    }
    order
}
