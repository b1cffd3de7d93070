//! Le Lann, Chang and Roberts: every id goes round until it meets a smaller one.

use crate::node::{Id, Kind, Message, Node, Round, Waiting};

#[derive(Clone, Debug)]
pub(crate) struct Lcr {
    id: Id,
    waiting: Waiting,
    leader: bool,
}

impl Lcr {
    pub(crate) fn new(id: Id) -> Self {
        Self {
            id,
            waiting: Waiting::default(),
            leader: false,
        }
    }
}

impl Node for Lcr {
    fn wake(&mut self, round: Round) {
        self.waiting = Waiting::until(round, Message::forward(Kind::Token, self.id));
    }

    fn receive(&mut self, round: Round, message: Message) {
        self.leader |= message.id == self.id;
        if message.id < self.id {
            self.waiting = Waiting::until(round + 1, message);
        }
    }

    fn poll_send(&mut self, round: Round) -> Option<Message> {
        self.waiting.take_due(round)
    }

    fn next_send(&self) -> Option<Round> {
        self.waiting.round()
    }

    fn is_leader(&self) -> bool {
        self.leader
    }
}

/// The messages that a ring will need, in linear time, so that a quadratic run is refused at once.
pub(crate) fn messages_needed(ids: &[Id]) -> u64 {
    let mut travelling: Vec<(usize, Id)> = Vec::new();
    let mut messages = 0;
    for (position, &id) in ids.iter().chain(ids).enumerate() {
        while let Some((start, _)) = travelling.pop_if(|(_, other)| *other >= id) {
            messages += (position - start) as u64;
        }
        if position < ids.len() {
            travelling.push((position, id));
        }
    }
    messages
}
