//! Generators of interconnect topologies, and recognition of a shape from its wiring.
//!
//! ```
//! use reweave_shape::Spec;
//!
//! let fabric = "bridge:6x5,planes=2,hosts=4".parse::<Spec>()?.build()?;
//! assert_eq!(fabric.adapters().len(), 120);
//! # Ok::<(), reweave_shape::SpecError>(())
//! ```

mod grid;
mod names;
mod seeded;
mod shuffle;
mod spec;

pub use grid::Grid;
pub use seeded::Seeded;
pub use shuffle::{shuffled, without};
pub use spec::{Spec, SpecError};
