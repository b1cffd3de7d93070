//! Fault campaigns through the real repair and proof.
