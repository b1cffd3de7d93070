//! Why a string of bits is not a header.

use thiserror::Error;

/// A cut or corrupt header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[error("bad header at bit {at}: {flaw}")]
#[non_exhaustive]
pub struct HeaderError {
    /// The number of bits that had been read.
    pub at: usize,
    /// What is wrong.
    pub flaw: Flaw,
}

/// The rule that a header breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum Flaw {
    /// It ends inside a field.
    #[error("it is cut short")]
    Cut,
    /// It goes on after its last record.
    #[error("bits follow the last record")]
    Trailing,
    /// Its version is not 1.
    #[error("the version is not 1")]
    Version,
    /// It starts at, or climbs to, a level that the tree lacks.
    #[error("it names a level that the tree does not have")]
    Level,
    /// A record lies below a bottom switch or a host.
    #[error("a record lies below the bottom of the tree")]
    TooDeep,
    /// It names a branch or a host that the subtree lacks.
    #[error("it names a branch or a host that the subtree does not have")]
    Outside,
    /// Child records or list entries repeat or are out of order.
    #[error("branches or list entries repeat or are out of order")]
    Order,
    /// A bit string has no bit set.
    #[error("a bit string names no host")]
    Empty,
}
