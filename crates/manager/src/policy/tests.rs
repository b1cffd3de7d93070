//! The policy, driven by hand.
