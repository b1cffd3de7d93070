//! One packet's way through a fabric, by the step of each switch.

use reweave_fabric::{AdapterId, Endpoint, Fabric, Peer, Port, SwitchId};

use super::Tree;
use crate::{Copies, Header, HeaderError};

/// One copy on one cable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// The sender.
    pub from: Endpoint,
    /// The port by which the copy leaves.
    pub port: Port,
    /// The receiver.
    pub to: Endpoint,
    /// The links between the source and this one.
    pub depth: usize,
    /// The header on the cable.
    pub header: Header,
}

/// Where a packet went.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delivery {
    /// Every cable that it crossed, in preorder from the source's.
    pub links: Vec<Link>,
    /// The hosts that got a copy, once for each copy.
    pub received: Vec<AdapterId>,
    /// The switches that had a copy for which no port was live.
    pub stuck: Vec<SwitchId>,
}

impl Tree {
    /// Sends a packet from `source` through the live parts of a fabric.
    ///
    /// # Errors
    /// If a switch refuses the header that it gets.
    pub fn deliver(
        &self,
        fabric: &Fabric,
        source: AdapterId,
        header: &Header,
    ) -> Result<Delivery, HeaderError> {
        let (mut delivery, mut copies) = (Delivery::default(), Copies::default());
        let from = Endpoint::Adapter(source);
        let home = fabric.home(from).filter(|_| fabric.is_live(from));
        let mut pending = Vec::from_iter(home.map(|(switch, _)| Link {
            from,
            port: fabric.adapter(source).port,
            to: Endpoint::Switch(switch),
            depth: 0,
            header: header.clone(),
        }));
        while let Some(link) = pending.pop() {
            match link.to {
                Endpoint::Adapter(host) => delivery.received.push(host),
                Endpoint::Switch(switch) => {
                    self.forward(fabric, switch, link.header.bits(), source.0, &mut copies)?;
                    delivery
                        .stuck
                        .extend((copies.stuck() > 0).then_some(switch));
                    pending.extend(copies.iter().rev().filter_map(|(port, header)| {
                        Some(Link {
                            from: link.to,
                            port,
                            to: far_end(fabric, switch, port)?,
                            depth: link.depth + 1,
                            header: header.to_header(),
                        })
                    }));
                }
            }
            delivery.links.push(link);
        }
        Ok(delivery)
    }
}

fn far_end(fabric: &Fabric, switch: SwitchId, port: Port) -> Option<Endpoint> {
    match fabric.peer(switch, port) {
        Peer::Open => None,
        Peer::Channel(channel) => Some(Endpoint::Switch(fabric.channel(channel).to)),
        Peer::Adapter(adapter) => Some(Endpoint::Adapter(adapter)),
    }
}
