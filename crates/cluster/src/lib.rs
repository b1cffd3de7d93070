//! A ring of managers and the lease that gives one of them the right to write.
