//! Hirschberg and Sinclair: in phase `k` a candidate probes `2^k` hops both ways.
//!
//! It goes on only if both probes come back, so candidates in phase `k` are more than `2^(k-1)`
//! hops apart, and a phase costs at most `8n` messages.

use crate::node::{Direction, Id, Kind, Message, Node, Round};

#[derive(Clone, Debug)]
pub(crate) struct Hs {
    id: Id,
    phase: u8,
    replies: u8,
    leader: bool,
    outbox: Vec<Message>,
    due: Round,
}

impl Hs {
    pub(crate) fn new(id: Id) -> Self {
        Self {
            id,
            phase: 0,
            replies: 0,
            leader: false,
            outbox: Vec::new(),
            due: 0,
        }
    }

    fn probe(&mut self) {
        let probes = [Direction::Backward, Direction::Forward].map(|direction| Message {
            kind: Kind::Probe,
            id: self.id,
            direction,
            hops_left: (1 << self.phase) - 1,
        });
        self.outbox.extend(probes);
    }

    fn take_own(&mut self, kind: Kind) {
        if kind == Kind::Probe {
            self.leader = true;
            return;
        }
        self.replies += 1;
        if self.replies == 2 {
            self.replies = 0;
            self.phase += 1;
            self.probe();
        }
    }

    fn pass_probe(&mut self, probe: Message) {
        self.outbox.push(match probe.hops_left.checked_sub(1) {
            Some(hops_left) => Message { hops_left, ..probe },
            None => Message {
                kind: Kind::Reply,
                direction: probe.direction.reversed(),
                ..probe
            },
        });
    }
}

impl Node for Hs {
    fn wake(&mut self, round: Round) {
        self.due = round;
        self.probe();
    }

    fn receive(&mut self, round: Round, message: Message) {
        self.due = round + 1;
        if message.id == self.id {
            self.take_own(message.kind);
        } else if message.kind == Kind::Reply {
            self.outbox.push(message);
        } else if message.id < self.id {
            self.pass_probe(message);
        }
    }

    fn poll_send(&mut self, round: Round) -> Option<Message> {
        self.outbox.pop_if(|_| self.due <= round)
    }

    fn next_send(&self) -> Option<Round> {
        (!self.outbox.is_empty()).then_some(self.due)
    }

    fn is_leader(&self) -> bool {
        self.leader
    }
}
