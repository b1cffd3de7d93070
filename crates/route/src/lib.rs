//! Routing engines that are free of deadlock on one virtual lane.
