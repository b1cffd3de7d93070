//! Headers as a switch sees them. Nothing in here knows of a fabric.

mod bits;
mod error;
mod geometry;
pub(crate) mod layout;
mod ports;
mod step;

pub use bits::{Bits, Header, NotAHeader};
pub use error::{Flaw, HeaderError};
pub use geometry::Geometry;
pub(crate) use geometry::{LEVELS, Tier};
pub(crate) use ports::Branch;
pub use ports::Ports;
pub use step::{Copies, step};
