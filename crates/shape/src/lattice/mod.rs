//! Hypercubes, meshes, tori and HyperX: a switch at every point of a grid.

mod wired;

use reweave_fabric::{Fabric, SwitchId};

use crate::Grid;
use crate::graph::{Graph, id, mostly};
use crate::names::{self, Written};

/// How the switches of one line of a lattice are cabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Line {
    /// Each to the next: a mesh or a hypercube.
    Path,
    /// Each to the next, and the last to the first: a torus.
    Ring,
    /// Each to every other: a HyperX.
    Complete,
}

impl Line {
    /// The sparsest line that joins two coordinates `step` apart.
    fn joining(step: usize, size: usize) -> Self {
        match step {
            1 => Self::Path,
            _ if step == size - 1 => Self::Ring,
            _ => Self::Complete,
        }
    }

    fn cables(self, size: usize) -> usize {
        match self {
            Self::Ring if size > 2 => size,
            Self::Path | Self::Ring => size - 1,
            Self::Complete => size * (size - 1) / 2,
        }
    }
}

/// The layout of a hypercube, mesh, torus or HyperX. In a hypercube, a point is its address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lattice {
    grid: Grid,
    line: Line,
    points: Vec<usize>,
    switches: Vec<Option<SwitchId>>,
}

impl Lattice {
    /// The wiring as a lattice, if it is one.
    #[must_use]
    pub fn of(fabric: &Fabric) -> Option<Self> {
        Self::find(fabric, &Graph::of(fabric))
    }

    pub(crate) fn find(fabric: &Fabric, graph: &Graph) -> Option<Self> {
        let named = fabric
            .switches()
            .iter()
            .map(|switch| Written::point(switch, ""));
        let named: Option<Vec<_>> = named.collect();
        (named.and_then(|tuples| Self::assemble(graph, &tuples)))
            .or_else(|| Self::from_wiring(graph))
    }

    pub(crate) fn from_wiring(graph: &Graph) -> Option<Self> {
        Self::assemble(graph, &wired::coordinates(graph)?)
    }

    /// Tests coordinates against the cables.
    fn assemble(graph: &Graph, tuples: &[Vec<usize>]) -> Option<Self> {
        let (grid, points) = Grid::around(tuples)?;
        let mut line = Line::Path;
        for (a, b) in graph.pairs() {
            let d = grid.line_between(points[a], points[b])?;
            line = line.max(Line::joining(
                tuples[a][d].abs_diff(tuples[b][d]),
                grid.sizes()[d],
            ));
        }
        let complete = grid
            .sizes()
            .iter()
            .map(|&size| grid.points() / size * line.cables(size));
        mostly(graph.edge_ends() / 2, complete.sum()).then_some(())?;
        let mut switches = vec![None; grid.points()];
        points
            .iter()
            .enumerate()
            .for_each(|(switch, &point)| switches[point] = Some(id(switch)));
        Some(Self {
            grid,
            line,
            points,
            switches,
        })
    }

    /// The grid.
    #[inline]
    #[must_use]
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// How each line is cabled.
    #[inline]
    #[must_use]
    pub fn line(&self) -> Line {
        self.line
    }

    /// Where a switch is.
    #[inline]
    #[must_use]
    pub fn point(&self, switch: SwitchId) -> usize {
        self.points[switch.index()]
    }

    /// The switch at a point, unless the capture lacks it.
    #[inline]
    #[must_use]
    pub fn switch(&self, point: usize) -> Option<SwitchId> {
        self.switches[point]
    }

    /// A point as it is written: `0110` in a hypercube, and otherwise `(3,4)`.
    #[must_use]
    pub fn name(&self, point: usize) -> String {
        if self.grid.sizes().iter().all(|&size| size == 2) {
            names::corner(&self.grid, point)
        } else {
            names::point(&self.grid, point)
        }
    }

    /// The cables that the switches present should have.
    pub(crate) fn cables(&self) -> Vec<(SwitchId, SwitchId)> {
        let mut cables = Vec::new();
        for (dimension, &size) in self.grid.sizes().iter().enumerate() {
            for step in (1..size).filter(|&step| Line::joining(step, size) <= self.line) {
                cables.extend(self.points.iter().filter_map(|&point| {
                    let there = self.grid.coordinate(point, dimension) + step;
                    let far = (there < size).then(|| self.grid.moved(point, dimension, there))?;
                    self.switch(point).zip(self.switch(far))
                }));
            }
        }
        cables
    }
}

/// Turns each axis's coordinates into each switch's. The longest axis becomes the highest
/// dimension, and among equals, the one that changes first in GUID order the lowest.
pub(crate) fn tuples_in_order(mut axes: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    axes.sort_by_cached_key(|axis| {
        (
            axis.iter().copied().max(),
            axis.iter().position(|&value| value != axis[0]),
        )
    });
    let switches = axes.first().map_or(0, Vec::len);
    (0..switches)
        .map(|switch| axes.iter().map(|axis| axis[switch]).collect())
        .collect()
}
