//! Management datagrams: the 256 bytes of a request, and the payload of its response.

use reweave_fabric::{Lid, Port};

/// The size of every management datagram.
pub(crate) const SIZE: usize = 256;
/// The first 64 bytes of an attribute: all of any that this crate reads.
pub(crate) type Payload = [u8; 64];

const GET: u8 = 0x01;
const SET: u8 = 0x02;
const RESPONSE: u8 = 0x80;
const PERMISSIVE_LID: u16 = 0xffff;
const PATH_OFFSET: usize = 128;

/// The management classes that this crate speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    DirectedRoute = 0x81,
    Performance = 0x04,
    Administration = 0x03,
}

impl Class {
    pub(crate) const ALL: [Self; 3] =
        [Self::DirectedRoute, Self::Performance, Self::Administration];

    pub(crate) fn version(self) -> u8 {
        if self == Self::Administration { 2 } else { 1 }
    }

    fn payload_offset(self) -> usize {
        if self == Self::Administration { 56 } else { 64 }
    }
}

/// Attribute ids. The last two belong to the performance and administration classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Attribute {
    NodeDescription = 0x10,
    NodeInfo = 0x11,
    SwitchInfo = 0x12,
    PortInfo = 0x15,
    SlToVl = 0x17,
    LinearTable = 0x19,
    MulticastTable = 0x1b,
    SmInfo = 0x20,
    /// NVIDIA's AdaptiveRoutingInfo.
    AdaptiveRouting = 0xff20,
    PathRecord = 0x35,
}

/// PortCounters shares its id with SwitchInfo, in another class.
const PORT_COUNTERS: u16 = 0x12;

/// The ports by which a packet leaves each node on its way, starting with the local one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Route(Vec<u8>);

impl Route {
    const MAX_HOPS: usize = 63;

    /// One hop further, if the packet has room for it.
    pub(crate) fn then(&self, port: Port) -> Option<Self> {
        (self.0.len() < Self::MAX_HOPS).then(|| Self([&self.0[..], &[port.0]].concat()))
    }
}

/// A request that lacks only its transaction id.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) class: Class,
    /// The permissive LID for a directed route.
    pub(crate) lid: u16,
    pub(crate) bytes: [u8; SIZE],
}

impl Request {
    fn new(class: Class, lid: u16, attribute: u16) -> Self {
        let mut bytes = [0; SIZE];
        bytes[..4].copy_from_slice(&[1, class as u8, class.version(), GET]);
        bytes[16..18].copy_from_slice(&attribute.to_be_bytes());
        Self { class, lid, bytes }
    }

    /// A directed-route Get.
    pub(crate) fn get(route: &Route, attribute: Attribute, modifier: u32) -> Self {
        let mut request = Self::new(Class::DirectedRoute, PERMISSIVE_LID, attribute as u16);
        let bytes = &mut request.bytes;
        bytes[7] = route.0.len() as u8;
        bytes[20..24].copy_from_slice(&modifier.to_be_bytes());
        bytes[32..36].fill(0xff);
        // The path starts at its second byte.
        bytes[PATH_OFFSET + 1..][..route.0.len()].copy_from_slice(&route.0);
        request
    }

    /// The same request as a Set.
    pub(crate) fn set(mut self, payload: &Payload) -> Self {
        self.bytes[3] = SET;
        self.payload_mut().copy_from_slice(payload);
        self
    }

    /// The same directed-route request with an M_Key.
    pub(crate) fn with_key(mut self, key: u64) -> Self {
        self.bytes[24..32].copy_from_slice(&key.to_be_bytes());
        self
    }

    /// A Get of the counters of one port of the switch at `lid`.
    pub(crate) fn counters(lid: Lid, port: Port) -> Self {
        let mut request = Self::new(Class::Performance, lid.0, PORT_COUNTERS);
        request.payload_mut()[1] = port.0;
        request
    }

    /// Asks the subnet administrator at `sm` for one path between two LIDs.
    pub(crate) fn path(sm: Lid, from: Lid, to: Lid) -> Self {
        const DLID_SLID_AND_COUNT: u64 = 1 << 4 | 1 << 5 | 1 << 12;
        let mut request = Self::new(Class::Administration, sm.0, Attribute::PathRecord as u16);
        request.bytes[48..56].copy_from_slice(&DLID_SLID_AND_COUNT.to_be_bytes());
        let record = request.payload_mut();
        record[40..42].copy_from_slice(&to.0.to_be_bytes());
        record[42..44].copy_from_slice(&from.0.to_be_bytes());
        record[49] = 1;
        request
    }

    pub(crate) fn is_write(&self) -> bool {
        self.bytes[3] == SET
    }

    /// Sets the low half of the transaction id. The kernel owns the high half.
    pub(crate) fn stamp(&mut self, transaction: u32) {
        self.bytes[12..16].copy_from_slice(&transaction.to_be_bytes());
    }

    /// What a packet with this request's transaction id says.
    pub(crate) fn read(&self, packet: &[u8; SIZE]) -> Reply {
        const BUSY: u16 = 1;
        // The top bit of a directed route's status is its direction.
        let status = be16(packet, 4) & 0x7fff;
        let answers = packet[1] == self.bytes[1] && packet[16..18] == self.bytes[16..18];
        if packet[3] & RESPONSE == 0 || !answers || status == BUSY {
            return Reply::Lost;
        }
        if status != 0 {
            return Reply::Refused;
        }
        Reply::Data(array(packet, self.class.payload_offset()))
    }

    fn payload_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.class.payload_offset()..][..size_of::<Payload>()]
    }
}

/// The outcome of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    Data(Payload),
    /// The device answered with an error, as it does for an attribute that it lacks.
    Refused,
    /// No answer came. A wrong M_Key looks like this too.
    Lost,
}

impl Reply {
    pub(crate) fn data(self) -> Option<Payload> {
        match self {
            Self::Data(payload) => Some(payload),
            Self::Refused | Self::Lost => None,
        }
    }
}

/// The low half of a packet's transaction id.
pub(crate) fn transaction(packet: &[u8; SIZE]) -> u32 {
    be32(packet, 12)
}

fn array<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[at + index])
}

pub(crate) fn be16(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes(array(bytes, at))
}

pub(crate) fn be32(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(array(bytes, at))
}

pub(crate) fn be64(bytes: &[u8], at: usize) -> u64 {
    u64::from_be_bytes(array(bytes, at))
}
