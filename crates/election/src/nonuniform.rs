//! The non-uniform algorithm: the size of the ring is known, and all nodes start together.
//!
//! Id `i` owns the `n` rounds from `n*i + 1`. Silence until then proves that no smaller id exists,
//! so only the smallest ever sends: `n` messages in all.

use crate::node::{Id, Kind, Message, Node, Round, Waiting};

#[derive(Clone, Debug)]
pub(crate) struct NonUniform {
    id: Id,
    ring_size: u32,
    waiting: Waiting,
    leader: bool,
}

impl NonUniform {
    pub(crate) fn new(id: Id, ring_size: u32) -> Self {
        Self {
            id,
            ring_size,
            waiting: Waiting::default(),
            leader: false,
        }
    }
}

impl Node for NonUniform {
    fn wake(&mut self, round: Round) {
        let turn = round + Round::from(self.ring_size) * Round::from(self.id);
        self.waiting = Waiting::until(turn, Message::forward(Kind::Token, self.id));
    }

    fn receive(&mut self, round: Round, message: Message) {
        if message.id != self.id {
            // This replaces the node's own turn, which will now never come.
            self.waiting = Waiting::until(round + 1, message);
        }
    }

    fn poll_send(&mut self, round: Round) -> Option<Message> {
        let message = self.waiting.take_due(round)?;
        self.leader = message.id == self.id;
        Some(message)
    }

    fn next_send(&self) -> Option<Round> {
        self.waiting.round()
    }

    fn is_leader(&self) -> bool {
        self.leader
    }
}
