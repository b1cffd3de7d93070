//! Generators of interconnect topologies, and recognition of a shape from its wiring.
