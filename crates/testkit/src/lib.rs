//! Real ibsim, OpenSM and other services for tests and benchmarks.
