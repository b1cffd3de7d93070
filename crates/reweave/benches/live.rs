//! The live benchmark.

fn main() {}
