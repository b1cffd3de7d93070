//! Multi-region multicast addresses and multicast trees.
