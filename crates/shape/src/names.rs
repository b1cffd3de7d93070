//! How coordinates are written. Generators name their switches so, and recognition reads it back.

use crate::Grid;

/// `(13,2)`, with `*` in the dimension `along`.
fn tuple(grid: &Grid, point: usize, along: Option<usize>) -> String {
    let text = |dimension| match along {
        Some(free) if free == dimension => "*".to_owned(),
        _ => grid.coordinate(point, dimension).to_string(),
    };
    let parts: Vec<_> = (0..grid.dimensions()).rev().map(text).collect();
    format!("({})", parts.join(","))
}

pub(crate) fn point(grid: &Grid, point: usize) -> String {
    tuple(grid, point, None)
}

pub(crate) fn corner(grid: &Grid, point: usize) -> String {
    format!("{point:0width$b}", width = grid.dimensions())
}

pub(crate) fn bridge_leaf(grid: &Grid, point: usize) -> String {
    format!("leaf{}", tuple(grid, point, None))
}

pub(crate) fn bridge_root(grid: &Grid, point: usize, dimension: usize, plane: usize) -> String {
    format!("root{plane}{}", tuple(grid, point, Some(dimension)))
}

pub(crate) fn two_way(level: usize, subtree: usize, side: usize) -> String {
    match level {
        0 => format!("leaf({subtree})"),
        _ => format!("root{side}({level},{subtree})"),
    }
}
