//! Random regular graphs.

use rustc_hash::FxHashSet;

use crate::Seeded;

/// Enough exchanges for each edge that no trace of the starting graph is left.
const EXCHANGES: usize = 16;

/// A connected graph without loops or parallel edges in which every vertex has `degree` edges.
///
/// It starts as a ring with regular chords. The ring stays, which keeps the graph connected, and
/// pairs of chords exchange their ends.
pub(super) fn regular_graph(vertices: usize, degree: usize, seed: u64) -> Vec<(usize, usize)> {
    let mut random = Seeded::new(seed);
    let edge = |a: usize, b: usize| (a.min(b), a.max(b));
    let mut edges = Vec::new();
    for step in 1..=degree / 2 {
        edges.extend((0..vertices).map(|v| edge(v, (v + step) % vertices)));
    }
    if degree % 2 == 1 {
        edges.extend((0..vertices / 2).map(|v| (v, v + vertices / 2)));
    }
    let mut present: FxHashSet<_> = edges.iter().copied().collect();
    let chords = &mut edges[vertices..];
    for _ in 0..chords.len() * EXCHANGES {
        let (i, j) = (random.below(chords.len()), random.below(chords.len()));
        let ((a, b), (c, d)) = (chords[i], chords[j]);
        let (c, d) = if random.below(2) == 0 { (c, d) } else { (d, c) };
        let new = [edge(a, c), edge(b, d)];
        if i != j && new.iter().all(|e| e.0 != e.1 && !present.contains(e)) {
            present.remove(&chords[i]);
            present.remove(&chords[j]);
            present.extend(new);
            [chords[i], chords[j]] = new;
        }
    }
    let label = random.permutation(vertices);
    let mut edges: Vec<_> = edges
        .into_iter()
        .map(|(a, b)| edge(label[a], label[b]))
        .collect();
    edges.sort_unstable();
    edges
}
