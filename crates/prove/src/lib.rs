//! Proofs that forwarding tables, and changes to them, lose no pair and cannot deadlock.
