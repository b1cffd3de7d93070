//! The failover benchmark.

fn main() {}
