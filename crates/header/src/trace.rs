//! One packet, hop by hop.

use reweave_fabric::{AdapterId, Endpoint, Peer, SwitchId};

use crate::router::{Header, Router};
use crate::step::{Failure, Step};

/// A packet at one switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hop {
    /// The switch.
    pub switch: SwitchId,
    /// The header as the switch receives it.
    pub header: Header,
    /// What the switch does.
    pub step: Step,
}

/// The whole way of a packet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trace {
    /// Each switch that it reaches.
    pub hops: Vec<Hop>,
    /// Why it gets no further than the last of them, if it does not arrive.
    pub failure: Option<Failure>,
}

impl Router {
    /// Follows a packet. `entropy` makes its random choices, as in [`Self::header`].
    #[must_use]
    pub fn trace(&self, from: AdapterId, to: AdapterId, entropy: u64) -> Trace {
        let fabric = self.fabric();
        let mut hops = Vec::new();
        let start = fabric.home(Endpoint::Adapter(from));
        let Some((mut switch, _)) = start.filter(|_| fabric.adapter_is_live(from)) else {
            let failure = Some(Failure::SourceDown);
            return Trace { hops, failure };
        };
        let mut next = self.header(from, to, entropy);
        let failure = loop {
            let header = next;
            let step = self.step(switch, &mut next);
            hops.push(Hop {
                switch,
                header,
                step,
            });
            match step {
                Step::Fail(failure) => break Some(failure),
                Step::Deliver(_) => {
                    break (!fabric.adapter_is_live(to)).then_some(Failure::HostDown);
                }
                Step::Forward { port, .. } => match fabric.peer(switch, port) {
                    Peer::Channel(id) if fabric.channel_is_live(id) => {
                        switch = fabric.channel(id).to
                    }
                    _ => break Some(Failure::PortDown),
                },
            }
        };
        Trace { hops, failure }
    }
}
