//! Classes of nodes whose neighbourhoods are order-equivalent: their ids compare alike, place by place.

use rustc_hash::FxHashMap;

use crate::node::Id;

/// The classes for one radius.
pub(crate) struct Classes<'a> {
    ids: &'a [Id],
    radius: usize,
    class_of: Vec<u32>,
    sizes: Vec<usize>,
}

impl<'a> Classes<'a> {
    /// Radius 0, at which all nodes look the same.
    pub(crate) fn new(ids: &'a [Id]) -> Self {
        Self {
            ids,
            radius: 0,
            class_of: vec![0; ids.len()],
            sizes: vec![ids.len()],
        }
    }

    /// Looks one node further each way, in linear time.
    ///
    /// The wider window is covered by the present windows of a node and its two neighbours. Only
    /// three pairs of places, at the far ends, lie together in none of them.
    pub(crate) fn widen(&mut self) {
        self.radius += 1;
        let n = self.ids.len();
        let mut numbers = FxHashMap::default();
        self.sizes.clear();
        let class_of = (0..n).map(|node| {
            let (first, last) = (node + n - self.radius % n, node + n + self.radius);
            let ends = [(first, last), (first + 1, last), (first, last - 1)];
            let order = ends.map(|(a, b)| self.ids[a % n] < self.ids[b % n]);
            let inner = [node + n - 1, node, node + 1].map(|at| self.class_of[at % n]);
            let class = *numbers.entry((inner, order)).or_insert_with(|| {
                self.sizes.push(0);
                self.sizes.len() as u32 - 1
            });
            self.sizes[class as usize] += 1;
            class
        });
        self.class_of = class_of.collect();
    }

    pub(crate) fn radius(&self) -> usize {
        self.radius
    }

    pub(crate) fn class_of(&self, position: usize) -> usize {
        self.class_of[position] as usize
    }

    pub(crate) fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    pub(crate) fn smallest(&self) -> usize {
        self.sizes.iter().copied().min().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Ring;

    fn ranks(ids: &[Id], node: usize, radius: usize) -> Vec<usize> {
        let n = ids.len();
        let window: Vec<Id> = (0..=2 * radius)
            .map(|i| ids[(node + n - radius + i) % n])
            .collect();
        let rank = |id| window.iter().filter(|&other| other < id).count();
        window.iter().map(rank).collect()
    }

    #[test]
    fn classes_are_those_of_ranking_every_window() {
        for ring in [
            "bit-reversed:32",
            "random:40",
            "random:41,seed=2",
            "sorted:17",
        ] {
            let ring: Ring = ring.parse().unwrap();
            let (ids, mut classes) = (ring.ids(), Classes::new(ring.ids()));
            for radius in 1..=8 {
                classes.widen();
                for (a, b) in (0..ids.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                    let alike = ranks(ids, a, radius) == ranks(ids, b, radius);
                    assert_eq!(classes.class_of(a) == classes.class_of(b), alike);
                }
            }
        }
    }
}
