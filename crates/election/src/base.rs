//! The base of the uniform algorithm's delay.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::error::Error;
use crate::node::{Id, Round};

/// A slow message with id `i` takes `base^i` rounds, rounded up, for each hop.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
#[serde(transparent)]
pub struct Base(f64);

impl Base {
    /// The base for which the algorithm sends at most `4n` messages.
    pub const TWO: Self = Self(2.0);

    /// A base above 1 and at most 16.
    pub fn new(base: f64) -> Result<Self, Error> {
        if base > 1.0 && base <= 16.0 {
            Ok(Self(base))
        } else {
            Err(Error::Base(base.to_string()))
        }
    }

    /// Rounds for each slow hop, or `None` if they are too many to count.
    pub(crate) fn pace(self, id: Id) -> Option<Round> {
        let pace = self.power(id).ceil();
        (pace < Round::MAX as f64).then_some(pace as Round)
    }

    /// The most messages for each node when `winner` is the smallest participant.
    ///
    /// Each link carries one fast message, and the winner's slow one at most once. Every other id
    /// moves for `n + n * pace(winner)` rounds at most, at its own pace: two geometric series.
    pub(crate) fn messages_per_node(self, winner: Id) -> f64 {
        let power = self.power(winner);
        2.0 + (1.0 + power.ceil() / power) / (self.0 - 1.0)
    }

    /// By squaring, since `powf` may round differently from one platform to the next.
    fn power(self, mut exponent: Id) -> f64 {
        let (mut power, mut square) = (1.0, self.0);
        while exponent > 0 {
            if exponent & 1 == 1 {
                power *= square;
            }
            square *= square;
            exponent >>= 1;
        }
        power
    }
}

impl FromStr for Base {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = text.trim().parse();
        Self::new(number.map_err(|_| Error::Base(text.to_owned()))?)
    }
}

impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
