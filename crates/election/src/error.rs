//! Why an election was not run.

use crate::lower_bound::LARGEST_STUDY;
use crate::node::Id;
use crate::ring::MAX_NODES;
use crate::rounds::MAX_MESSAGES;

/// Bad input, or a run beyond the simulator's limits.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Text that is no ring or no list of wake-up times.
    #[error("{text:?} is not {expected}")]
    Syntax {
        /// What was given.
        text: String,
        /// What was wanted.
        expected: &'static str,
    },
    /// A ring with no node, or too many.
    #[error("a ring has 1 to {MAX_NODES} nodes, not {0}")]
    Size(u64),
    /// Two nodes have one id.
    #[error("duplicate id {0}: the ids on a ring must be distinct")]
    Duplicate(Id),
    /// Generated ids would not fit in 64 bits.
    #[error("the ids from {0} on do not fit in 64 bits")]
    IdRange(Id),
    /// Reversing bits gives a ring only for these sizes.
    #[error("a bit-reversal ring has a power of two of nodes, not {0}")]
    NotPowerOfTwo(u64),
    /// A ring too small or too large for the lower bound.
    #[error("the lower bound is shown on rings of 8 to {LARGEST_STUDY} nodes, not {0}")]
    StudySize(u64),
    /// A base out of range.
    #[error("the base must be a number above 1 and at most 16, not {0:?}")]
    Base(String),
    /// Wake-up times for another ring.
    #[error(
        "{times} wake-up times for {nodes} nodes: give one each, with - for a node that sleeps"
    )]
    WakeCount {
        /// The times given.
        times: usize,
        /// The size of the ring.
        nodes: usize,
    },
    /// No node takes part.
    #[error("no node wakes by itself, so no election starts")]
    NobodyWakes,
    /// Wake-up times for an algorithm that has none.
    #[error("{0} needs all nodes to start in round 1; only uniform takes wake-up times")]
    StartsTogether(&'static str),
    /// The round count would overflow.
    #[error(
        "the smallest participating id, {0}, is too large: the election would take more than \
         2^128 rounds; use small ranks as ids, a smaller base, or another algorithm"
    )]
    TooManyRounds(Id),
    /// The run would take too long.
    #[error("this election needs more than the simulator's limit of {MAX_MESSAGES} messages")]
    TooManyMessages,
    /// An algorithm is wrong.
    #[error("{0} nodes became leader, which is a bug in Reweave")]
    Leaders(usize),
}
