//! Where a detour may turn from a lower dimension into a higher one.
//!
//! A dependency cycle would have to come back to its highest dimension by such a turn. With turns
//! at one leaf only, it cannot: having left that leaf in a dimension, a chain of packets moves only
//! in lower ones, and never sees the leaf again. The same holds if the turn into dimension `z` is
//! allowed at every leaf that has the pivot's coordinates below `z`, because the chain's next hop
//! leaves those leaves for good. Reversing all paths gives the third form.

use reweave_shape::Grid;

use super::lines::Lines;

/// The leaves that are tried as the pivot.
const TRIED: usize = 4;

#[derive(Clone, Copy)]
pub(super) enum Pivot {
    /// The leaf at this point.
    Leaf(usize),
    /// In two dimensions, its column.
    SameBelow(usize),
    /// In two dimensions, its row.
    SameAbove(usize),
}

impl Pivot {
    pub(super) fn point(&self) -> usize {
        let (Self::Leaf(point) | Self::SameBelow(point) | Self::SameAbove(point)) = *self;
        point
    }

    /// Whether a packet may enter the leaf at `point` in dimension `from` and leave it in `to`.
    pub(super) fn allows(&self, grid: &Grid, point: usize, from: usize, to: usize) -> bool {
        let same = |pivot, d| grid.coordinate(pivot, d) == grid.coordinate(point, d);
        match *self {
            _ if from >= to => from > to,
            Self::Leaf(pivot) => pivot == point,
            Self::SameBelow(pivot) => (0..to).all(|d| same(pivot, d)),
            Self::SameAbove(pivot) => (from + 1..grid.dimensions()).all(|d| same(pivot, d)),
        }
    }
}

/// The leaves with the fewest faults on their lines, starting diagonally next to the first fault.
pub(super) fn candidates(lines: &Lines<'_>) -> Vec<Pivot> {
    let grid = lines.grid();
    let dimensions = 0..grid.dimensions();
    let is_faulty = |point: usize| {
        let uncabled = |d| lines.cables(point, d).iter().any(Option::is_none);
        !lines.carries(point) || dimensions.clone().any(uncabled)
    };
    let faulty: Vec<_> = (0..grid.points()).map(is_faulty).collect();
    let dead = (0..grid.points()).find(|&point| !lines.carries(point));
    let Some(fault) = dead.or_else(|| faulty.iter().position(|&faulty| faulty)) else {
        return vec![Pivot::Leaf(0)];
    };
    let next = |point, d| grid.moved(point, d, grid.coordinate(point, d) + 1);
    let start = dimensions.clone().fold(fault, next);
    let mut points: Vec<_> = (start..grid.points()).chain(0..start).collect();
    points.sort_by_cached_key(|&point| {
        let on_lines = dimensions.clone().flat_map(|d| grid.line(point, d));
        on_lines.filter(|&other| faulty[other]).count()
    });
    points.truncate(TRIED);
    let forms = [Pivot::Leaf, Pivot::SameBelow, Pivot::SameAbove];
    let apart = forms
        .into_iter()
        .flat_map(|form| points.iter().copied().map(form));
    // In more than two dimensions, a detour gets to a pivot only if it is in line with the fault.
    let in_line = [
        Pivot::SameBelow(next(fault, 0)),
        Pivot::SameAbove(next(fault, grid.dimensions() - 1)),
    ];
    apart.chain(in_line).collect()
}
