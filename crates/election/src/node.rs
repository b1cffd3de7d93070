//! What the algorithms have in common: the messages, and the interface of one node.

use serde::{Deserialize, Serialize};

/// A node's identity.
pub type Id = u64;

/// A round number, from 1. A message that is sent in a round arrives at the end of that round.
pub type Round = u128;

/// The way a message travels. Only Hirschberg-Sinclair sends backward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// To the next position on the ring.
    Forward,
    /// To the position before.
    Backward,
}

impl Direction {
    pub(crate) fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }
}

/// What a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// An id on its way round, in the non-uniform algorithm and in LCR.
    Token,
    /// Uniform: an id that has not met a participant yet.
    Fast,
    /// Uniform: an id that every node holds back.
    Slow,
    /// Hirschberg-Sinclair: an id on its way out.
    Probe,
    /// Hirschberg-Sinclair: an id on its way home.
    Reply,
}

impl Kind {
    pub(crate) const COUNT: usize = Self::Reply as usize + 1;

    /// The name in lower case, as in JSON.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Token => "token",
            Self::Fast => "fast",
            Self::Slow => "slow",
            Self::Probe => "probe",
            Self::Reply => "reply",
        }
    }
}

/// One message between neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// What it is for.
    pub kind: Kind,
    /// The candidate that it speaks for.
    pub id: Id,
    /// The way it travels.
    pub direction: Direction,
    /// The hops that a probe makes after this one; zero for other kinds.
    pub hops_left: u32,
}

impl Message {
    pub(crate) fn forward(kind: Kind, id: Id) -> Self {
        Self {
            kind,
            id,
            direction: Direction::Forward,
            hops_left: 0,
        }
    }
}

/// One node of a ring. Within a round the order is: wake, send, receive.
pub trait Node {
    /// The node wakes by itself. This does nothing if it is awake already.
    fn wake(&mut self, round: Round);

    /// Takes a message at the end of `round`.
    fn receive(&mut self, round: Round, message: Message);

    /// Hands out the next message that is due by `round`. Call it until it returns `None`.
    fn poll_send(&mut self, round: Round) -> Option<Message>;

    /// The round in which the node next sends, unless a message changes its mind. The rounds in
    /// between can be skipped.
    fn next_send(&self) -> Option<Round>;

    /// Whether the node knows that it has won.
    fn is_leader(&self) -> bool;
}

/// Room for one message that waits for its round.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Waiting(Option<(Round, Message)>);

impl Waiting {
    pub(crate) fn until(round: Round, message: Message) -> Self {
        Self(Some((round, message)))
    }

    pub(crate) fn take_due(&mut self, round: Round) -> Option<Message> {
        let due = self.0.take_if(|(due, _)| *due <= round);
        due.map(|(_, message)| message)
    }

    pub(crate) fn round(&self) -> Option<Round> {
        self.0.map(|(round, _)| round)
    }
}
