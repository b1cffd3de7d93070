//! The live routing manager.
