//! Mixed-radix numbering of the points of a grid.

use std::fmt;

use crate::graph::mostly;

/// The points of a box in any number of dimensions, numbered with dimension 0 running fastest.
///
/// People write the highest dimension first: in `33x6`, dimension 0 has size 6, and `(13,2)` is
/// point 13 * 6 + 2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid {
    sizes: Vec<usize>,
    /// One for each dimension, and then the number of points.
    strides: Vec<usize>,
}

impl Grid {
    pub(crate) fn new(sizes: Vec<usize>) -> Self {
        let mut strides = vec![1usize];
        for (dimension, &size) in sizes.iter().enumerate() {
            strides.push(strides[dimension].saturating_mul(size));
        }
        Self { sizes, strides }
    }

    /// The smallest grid that holds `tuples`, and the point of each. There is none unless they
    /// differ from each other and mostly fill it.
    pub(crate) fn around(tuples: &[Vec<usize>]) -> Option<(Self, Vec<usize>)> {
        let dimensions = tuples.first()?.len();
        if tuples.iter().any(|tuple| tuple.len() != dimensions) {
            return None;
        }
        let size = |d: usize| tuples.iter().fold(0, |size, tuple| size.max(tuple[d] + 1));
        let grid = Self::new((0..dimensions).map(size).collect());
        if !mostly(tuples.len(), grid.points()) || grid.sizes.contains(&1) {
            return None;
        }
        let mut taken = vec![false; grid.points()];
        let points = tuples.iter().map(|tuple| {
            let point: usize = tuple.iter().zip(&grid.strides).map(|(c, s)| c * s).sum();
            (!std::mem::replace(&mut taken[point], true)).then_some(point)
        });
        let points = points.collect::<Option<_>>()?;
        Some((grid, points))
    }

    /// The one dimension in which two points differ, if they lie on a line.
    pub(crate) fn line_between(&self, a: usize, b: usize) -> Option<usize> {
        let dimension = self.highest_difference(a, b)?;
        (a % self.strides[dimension] == b % self.strides[dimension]).then_some(dimension)
    }

    /// The size of each dimension, from dimension 0 up.
    #[inline]
    #[must_use]
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The number of dimensions.
    #[inline]
    #[must_use]
    pub fn dimensions(&self) -> usize {
        self.sizes.len()
    }

    /// The number of points.
    #[inline]
    #[must_use]
    pub fn points(&self) -> usize {
        self.strides[self.sizes.len()]
    }

    /// A point's coordinate in one dimension.
    #[inline]
    #[must_use]
    pub fn coordinate(&self, point: usize, dimension: usize) -> usize {
        point / self.strides[dimension] % self.sizes[dimension]
    }

    /// The point that differs from `point` only in having `coordinate`, modulo the size, in
    /// `dimension`.
    #[inline]
    #[must_use]
    pub fn moved(&self, point: usize, dimension: usize, coordinate: usize) -> usize {
        let stride = self.strides[dimension];
        point - self.coordinate(point, dimension) * stride
            + coordinate % self.sizes[dimension] * stride
    }

    /// The highest dimension in which two points differ.
    #[inline]
    #[must_use]
    pub fn highest_difference(&self, a: usize, b: usize) -> Option<usize> {
        (0..self.dimensions()).rfind(|&d| a / self.strides[d] != b / self.strides[d])
    }

    /// The first point of every line that runs along `dimension`.
    pub fn lines(&self, dimension: usize) -> impl Iterator<Item = usize> + Clone {
        (0..self.points()).filter(move |&point| self.coordinate(point, dimension) == 0)
    }

    /// The points of the line through `point` that runs along `dimension`.
    pub fn line(&self, point: usize, dimension: usize) -> impl Iterator<Item = usize> + Clone {
        let (first, stride) = (self.moved(point, dimension, 0), self.strides[dimension]);
        (0..self.sizes[dimension]).map(move |step| first + step * stride)
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<_> = self.sizes.iter().rev().map(usize::to_string).collect();
        f.write_str(&sizes.join("x"))
    }
}
