//! The real manager in simulated time, and its store.

mod simulated;
mod store;
