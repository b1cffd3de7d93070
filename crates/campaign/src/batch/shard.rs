//! A share of the tasks.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

/// Every Nth task from the Ith on, written `I/N`. Neighbouring tasks cost about the same, so
/// dealing them out in turn keeps the shards level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(super) number: u32,
    pub(super) of: u32,
}

impl Shard {
    /// All tasks.
    pub const WHOLE: Self = Self { number: 1, of: 1 };

    /// The I of the shard `I/N` that has a task.
    #[must_use]
    pub fn number_of(task: usize, shards: NonZeroU32) -> usize {
        task % shards.get() as usize + 1
    }

    /// Its tasks, among so many.
    pub fn tasks(self, all: usize) -> impl ExactSizeIterator<Item = usize> {
        (self.number as usize - 1..all).step_by(self.of as usize)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let halves = text.split_once('/');
        match halves.map(|(number, of)| (number.parse(), of.parse())) {
            Some((Ok(number), Ok(of))) if (1..=of).contains(&number) => Ok(Self { number, of }),
            _ => Err("expected I/N with I from 1 to N, such as 2/8".to_owned()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}
