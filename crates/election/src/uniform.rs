//! The uniform algorithm: the size of the ring is unknown, and nodes wake at any time.
//!
//! Only the smallest participant gets its id back, because every other id has to pass that node.
//! This holds however late messages are. Synchrony only bounds their number: a larger id crawls so
//! much more slowly that the winner overtakes it after a few hops.

use crate::base::Base;
use crate::node::{Id, Kind, Message, Node, Round, Waiting};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Asleep,
    Relay,
    Participant,
    Leader,
}

/// One node of the uniform election.
///
/// ```
/// use reweave_election::{Base, Node, Uniform};
///
/// let mut alone = Uniform::new(7, Base::TWO);
/// alone.wake(1);
/// let own_id = alone.poll_send(1).unwrap();
/// alone.receive(1, own_id);
/// assert!(alone.is_leader());
/// ```
#[derive(Clone, Debug)]
pub struct Uniform {
    id: Id,
    base: Base,
    role: Role,
    /// The smallest id seen; the node's own counts only if it takes part.
    smallest: Option<Id>,
    waiting: Waiting,
}

impl Uniform {
    /// A sleeping node.
    #[must_use]
    pub fn new(id: Id, base: Base) -> Self {
        Self {
            id,
            base,
            role: Role::Asleep,
            smallest: None,
            waiting: Waiting::default(),
        }
    }

    /// An id whose delay ends past the last round that can be counted is held for ever.
    fn hold(&self, round: Round, id: Id) -> Waiting {
        let release = self.base.pace(id).and_then(|pace| round.checked_add(pace));
        release.map_or_else(Waiting::default, |release| {
            Waiting::until(release, Message::forward(Kind::Slow, id))
        })
    }
}

impl Node for Uniform {
    fn wake(&mut self, round: Round) {
        if self.role == Role::Asleep {
            self.role = Role::Participant;
            self.smallest = Some(self.id);
            self.waiting = Waiting::until(round, Message::forward(Kind::Fast, self.id));
        }
    }

    fn receive(&mut self, round: Round, message: Message) {
        if self.role == Role::Asleep {
            self.role = Role::Relay;
        }
        if message.id == self.id && self.role == Role::Participant {
            self.role = Role::Leader;
        } else if self.smallest.is_none_or(|smallest| message.id < smallest) {
            self.smallest = Some(message.id);
            // A larger id that still waits here is swallowed too: it can no longer win.
            self.waiting = if message.kind == Kind::Fast && self.role == Role::Relay {
                Waiting::until(round.saturating_add(1), message)
            } else {
                self.hold(round, message.id)
            };
        }
    }

    fn poll_send(&mut self, round: Round) -> Option<Message> {
        self.waiting.take_due(round)
    }

    fn next_send(&self) -> Option<Round> {
        self.waiting.round()
    }

    fn is_leader(&self) -> bool {
        self.role == Role::Leader
    }
}
