//! Tests against a scripted fabric, for what ibsim does not simulate.
