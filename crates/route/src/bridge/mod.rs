//! The K-ary N-bridge: correct the coordinates from the highest dimension down, two hops each.
//!
//! Without faults no packet turns from a dimension into a higher one, so there is no dependency
//! cycle. A plane covers for another's root or cable. Where none can, packets must make such a
//! turn, and all make it at a pivot: see [`pivot`] for why that closes no cycle either.

mod lines;
mod pivot;
mod steps;

use rayon::prelude::*;
use reweave_fabric::{Fabric, Tables};
use reweave_shape::{Bridge, Place};

use crate::balance::balance;
use crate::column::{Choices, Column, complete, into_tables};
use crate::net::{Link, NO_PORT, Net, id};
use lines::Lines;
use pivot::Pivot;
use steps::Steps;

pub(crate) fn route(fabric: &Fabric, layout: &Bridge) -> Result<Tables, String> {
    let net = &Net::new(fabric);
    let lines = &Lines::new(net, layout);
    let mut attempts = pivot::candidates(lines).into_iter();
    let mut columns = attempts
        .find_map(|pivot| columns(lines, &pivot))
        .ok_or("no single pivot leads around all that is missing or out of service")?;
    balance(net, lines, &mut columns, |at, link| {
        let (leaf, root, way) = match layout.place(id(at)) {
            Place::Leaf(_) => (at, link.to(), 0),
            Place::Root { .. } => (link.to(), at, 1),
        };
        (leaf * layout.grid().dimensions() + lines.dimension_of(root)) * 2 + way
    });
    Ok(into_tables(net, lines, columns))
}

fn columns(lines: &Lines<'_>, pivot: &Pivot) -> Option<Vec<Column>> {
    let (net, layout) = (lines.net, lines.layout);
    // Hosts take the planes in turn, in the order of their coordinates. Those that are down count
    // too, so that a reboot moves nobody else.
    let mut earlier = vec![0; layout.grid().points() + 1];
    for point in 0..layout.grid().points() {
        let adapters = layout
            .leaf(point)
            .into_iter()
            .flat_map(|leaf| net.fabric.adapters_on(leaf));
        earlier[point + 1] = earlier[point]
            + adapters
                .filter(|&a| net.fabric.adapter(a).computes())
                .count();
    }
    let homes: Vec<_> = net.live_switches().collect();
    let columns = homes.into_par_iter().map(|home| {
        let (steps, first) = match layout.place(id(home)) {
            Place::Leaf(point) => match Steps::toward(lines, pivot, point) {
                None if net.has_adapters(home) => return None,
                steps => (steps, earlier[point]),
            },
            Place::Root { .. } => (None, 0),
        };
        let mut by_plane = vec![None; if steps.is_some() { layout.planes() } else { 1 }];
        let columns = net.targets(home).map(|target| {
            let before = (1..target.port)
                .filter(|&port| lines.has_host(home, port))
                .count();
            let plane = (first + before) % by_plane.len();
            let ports = by_plane[plane].get_or_insert_with(|| {
                let mut ports = vec![NO_PORT; net.len()];
                steps
                    .iter()
                    .for_each(|steps| steps.write(plane, &mut ports));
                complete(net, home, &mut ports);
                ports
            });
            Column::new(target, ports)
        });
        Some(columns.collect::<Vec<_>>())
    });
    Some(
        columns
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect(),
    )
}

/// A leaf may use any root of the same line that leads to the same leaf.
impl Choices for Lines<'_> {
    fn allows(&self, home: usize, ports: &[u8], at: usize, other: Link) -> bool {
        let (own, other) = (self.net.link(at, ports[at]).to(), other.to());
        let beyond = |root: usize| {
            let passes = root != home && ports[root] != NO_PORT && !self.net.stubs[root];
            passes.then(|| self.net.link(root, ports[root]).to())
        };
        let is_leaf = matches!(self.layout.place(id(at)), Place::Leaf(_));
        own == other || (is_leaf && beyond(own).is_some_and(|leaf| beyond(other) == Some(leaf)))
    }
}
