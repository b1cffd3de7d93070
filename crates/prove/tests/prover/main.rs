//! The prover against the slow checker, on random graphs with corrupted tables.

mod bounds;
mod stages;
mod support;
mod verdicts;
