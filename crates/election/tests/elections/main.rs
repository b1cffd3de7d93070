//! The elections against their bounds, and against a simulator that skips nothing.

mod comparison;
mod input;
mod nonuniform;
mod uniform;

use reweave_election::{Id, Ring};

fn ring(text: &str) -> Ring {
    text.parse().unwrap()
}

/// Every order of `ids`.
fn orders(ids: &[Id]) -> Vec<Vec<Id>> {
    if ids.is_empty() {
        return vec![Vec::new()];
    }
    let starting_with = |index: usize| {
        let mut rest = ids.to_vec();
        let first = rest.remove(index);
        orders(&rest)
            .into_iter()
            .map(move |order| [vec![first], order].concat())
    };
    (0..ids.len()).flat_map(starting_with).collect()
}
