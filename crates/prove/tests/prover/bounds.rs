use reweave_prove::{Scope, verify};
use reweave_shape::Seeded;

use crate::support::{build, random_fabric, shortest_paths};

#[test]
fn the_bound_is_the_known_optimum_of_regular_shapes() {
    for (spec, optimum) in [
        ("hypercube:5,hosts=4", 256),
        ("fattree:levels=3,radix=8", 124),
        ("mesh:6,hosts=2", 36),
    ] {
        let fabric = build(spec);
        let verdict = verify(&fabric, &shortest_paths(&fabric, false), Scope::Adapters);
        assert_eq!(verdict.load_bound(), optimum, "{spec}");
    }
}

#[test]
fn no_routing_beats_the_bound() {
    for seed in 0..200 {
        let fabric = random_fabric(seed, &mut Seeded::new(seed));
        let of = |tree| verify(&fabric, &shortest_paths(&fabric, tree), Scope::Adapters);
        let (tree, shortest) = (of(true), of(false));
        let bound = tree.load_bound().max(shortest.load_bound());
        assert!(bound <= tree.max_load.min(shortest.max_load), "seed {seed}");
    }
}
