//! Multi-region multicast headers, as the simulated switches read them.

use reweave_fabric::{AdapterId, Fabric, Port, SwitchId};

use crate::error::Error;
use crate::model::Model;
use crate::network::{Address, Packet};

pub(crate) type GroupAddress = ();

#[derive(Debug)]
pub(crate) struct Replication;

impl Replication {
    pub(super) fn new(_: &Fabric, _: AdapterId, _: &[AdapterId], _: &Model) -> Result<Self, Error> {
        Err(Error::Traffic(
            "the switches cannot replicate yet".to_owned(),
        ))
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = (Address, u32)> {
        std::iter::once((Address::Group(Box::new(())), 1))
    }

    pub(super) fn header_bits(&self) -> usize {
        0
    }

    pub(crate) fn replicate(
        &self,
        _: &Fabric,
        _: SwitchId,
        _: Port,
        packet: &Packet,
    ) -> Vec<(Packet, Option<Port>)> {
        vec![(packet.with_header(packet.address.clone(), 1), None)]
    }
}
