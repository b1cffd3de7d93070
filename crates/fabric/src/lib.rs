//! The graph of an interconnect, its parts and its forwarding tables.
