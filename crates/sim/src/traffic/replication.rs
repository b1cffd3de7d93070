//! Multi-region multicast headers, as the simulated switches read them.

use std::fmt::Display;

use reweave_fabric::{AdapterId, Fabric, Port, SwitchId};
use reweave_multicast::{Copies, Header, Tree};

use crate::error::Error;
use crate::model::Model;
use crate::network::{Address, Owner, Packet};

/// The switches that decode headers.
#[derive(Debug)]
pub(crate) struct Replication {
    /// It knows the faults at the start. Of later ones a switch sees only its own dead ports.
    tree: Tree,
    /// The longest header with which a packet still fits in a buffer.
    most_bits: usize,
    flit_bits: u32,
}

fn refusal(cause: impl Display) -> Error {
    Error::Traffic(format!("multicast in the switches: {cause}"))
}

impl Replication {
    pub(super) fn new(fabric: &Fabric, model: &Model) -> Result<Self, Error> {
        let Model {
            packet,
            buffer,
            flit_bits,
            ..
        } = *model;
        let Some(spare) = buffer.checked_sub(packet) else {
            return Err(refusal(format_args!(
                "it needs a buffer that holds a packet, but {buffer} flits are fewer than {packet}"
            )));
        };
        Ok(Self {
            tree: Tree::new(fabric).map_err(refusal)?.avoiding(fabric),
            most_bits: (spare as usize + 1) * flit_bits as usize,
            flit_bits,
        })
    }

    /// The headers of the fewest packets that reach a group.
    pub(super) fn headers(&self, from: AdapterId, to: &[AdapterId]) -> Result<Vec<Header>, Error> {
        let packets = self.tree.split(from, to, self.most_bits).map_err(refusal)?;
        Ok(packets.into_iter().map(|packet| packet.header).collect())
    }

    /// A header with the flits that it takes. Even an empty one has the head flit.
    pub(super) fn address(&self, header: Header) -> (Address, u32) {
        let flits = header.len().div_ceil(self.flit_bits as usize).max(1);
        (Address::Group(Box::new(header)), flits as u32)
    }

    /// A switch's copies of a packet, each with its port, or with none if its branch has no way on.
    pub(crate) fn replicate(
        &self,
        fabric: &Fabric,
        at: SwitchId,
        packet: &Packet,
    ) -> Vec<(Packet, Option<Port>)> {
        let (Address::Group(header), Owner::Multicast(flow)) = (&packet.address, packet.owner)
        else {
            unreachable!("only multicasts fork")
        };
        let mut copies = Copies::with_room(header.len());
        let decoded = self
            .tree
            .forward(fabric, at, header.bits(), flow, &mut copies);
        decoded.expect("the tree reads its own headers");
        let onward = copies.iter().map(|(port, bits)| {
            let (address, flits) = self.address(bits.to_header());
            (packet.with_header(address, flits), Some(port))
        });
        let stuck =
            (0..copies.stuck()).map(|_| (packet.with_header(packet.address.clone(), 1), None));
        onward.chain(stuck).collect()
    }
}
