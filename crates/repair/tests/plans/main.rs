//! Plans against the slow checker.

mod bridge;
mod faults;
mod migration;
mod service;
mod stored;
mod support;
