//! The routing benchmark.

fn main() {}
