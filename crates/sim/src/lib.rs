//! A flit-level interconnect simulator.
