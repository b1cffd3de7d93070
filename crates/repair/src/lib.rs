//! Repair, drain and restore of forwarding tables in stages that are safe under traffic.
