//! Leader election on a synchronous ring, as state machines.
