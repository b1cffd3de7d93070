//! The attributes of subnet management, as plain values.

use std::time::Duration;

use reweave_fabric::{Address, Guid, Lid, Port, Rate, Speed};

use crate::packet::{Payload, be16, be32, be64};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeKind {
    Adapter,
    Switch,
    Router,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodeInfo {
    pub(crate) kind: NodeKind,
    pub(crate) ports: u8,
    pub(crate) system_guid: Guid,
    pub(crate) guid: Guid,
    pub(crate) port_guid: Guid,
    pub(crate) device: u16,
    /// The port by which the request came in.
    pub(crate) entry: Port,
    pub(crate) vendor: u32,
}

impl From<Payload> for NodeInfo {
    fn from(bytes: Payload) -> Self {
        Self {
            kind: match bytes[2] {
                2 => NodeKind::Switch,
                3 => NodeKind::Router,
                _ => NodeKind::Adapter,
            },
            ports: bytes[3],
            system_guid: Guid(be64(&bytes, 4)),
            guid: Guid(be64(&bytes, 12)),
            port_guid: Guid(be64(&bytes, 20)),
            device: be16(&bytes, 30),
            entry: Port(bytes[36]),
            vendor: be32(&bytes, 36) & 0xff_ffff,
        }
    }
}

/// A node's name: the text before the first NUL.
pub(crate) fn description(bytes: Payload) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}

/// How far a link has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LinkState {
    Down,
    /// Passes management packets only, until the subnet manager activates it.
    Trained,
    Active,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PortInfo {
    pub(crate) address: Address,
    pub(crate) sm_lid: Lid,
    pub(crate) state: LinkState,
    width: u8,
    speed: u8,
    extended_speed: u8,
    second_extended_speed: u8,
    capabilities: u32,
    second_capabilities: u16,
}

impl From<Payload> for PortInfo {
    fn from(bytes: Payload) -> Self {
        Self {
            address: Address::new(Lid(be16(&bytes, 16)), bytes[34] & 7),
            sm_lid: Lid(be16(&bytes, 18)),
            state: match bytes[32] & 0xf {
                2 | 3 => LinkState::Trained,
                4 | 5 => LinkState::Active,
                _ => LinkState::Down,
            },
            width: bytes[31],
            speed: bytes[35] >> 4,
            extended_speed: bytes[62] >> 4,
            second_extended_speed: bytes[56] >> 5 & 3,
            capabilities: be32(&bytes, 20),
            second_capabilities: be16(&bytes, 60),
        }
    }
}

impl PortInfo {
    /// The rate of a switch's port. Only its port 0 says which speed fields count.
    pub(crate) fn rate(&self, port_0: &Self) -> Rate {
        let extended = port_0.capabilities & 1 << 14 != 0;
        let second =
            port_0.capabilities & 1 << 15 != 0 && port_0.second_capabilities & 1 << 11 != 0;
        let speed = match (self.extended_speed * u8::from(extended), self.speed) {
            _ if extended && second && self.second_extended_speed != 0 => Speed::Xdr,
            (1, _) => Speed::Fdr,
            (2, _) => Speed::Edr,
            (4, _) => Speed::Hdr,
            (8, _) => Speed::Ndr,
            (_, 2) => Speed::Ddr,
            (_, 4) => Speed::Qdr,
            _ => Speed::Sdr,
        };
        let width = match self.width {
            2 => 4,
            4 => 8,
            8 => 12,
            16 => 2,
            _ => 1,
        };
        Rate { width, speed }
    }
}

/// Kept as bytes, since a Set must give back the fields that it does not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SwitchInfo(Payload);

impl From<Payload> for SwitchInfo {
    fn from(bytes: Payload) -> Self {
        Self(bytes)
    }
}

impl SwitchInfo {
    const PORT_CHANGED: u8 = 1 << 2;

    /// LinearFDBTop: the switch drops every LID above it, whatever its table holds.
    pub(crate) fn top(&self) -> Lid {
        Lid(be16(&self.0, 6))
    }

    /// Set when a link goes up or down, until the subnet manager clears it.
    pub(crate) fn port_changed(&self) -> bool {
        self.0[11] & Self::PORT_CHANGED != 0
    }

    /// How long a packet may stay in the switch. `None` if that is unset or unlimited.
    pub(crate) fn lifetime(&self) -> Option<Duration> {
        let exponent = self.0[11] >> 3;
        (1..20)
            .contains(&exponent)
            .then(|| Duration::from_nanos(4096 << exponent))
    }

    /// The number of multicast LIDs that may be in use.
    pub(crate) fn multicast_lids(&self) -> usize {
        let capacity = usize::from(be16(&self.0, 4)).min(0x3fff);
        match usize::from(be16(&self.0, 18)) {
            0 => capacity,
            top => (top + 1).saturating_sub(0xc000).min(capacity),
        }
    }

    /// The payload that sets the top. Writing the change bit as 1 would clear it, and the subnet
    /// manager would miss the change.
    pub(crate) fn with_top(&self, top: Lid) -> Payload {
        let mut bytes = self.0;
        bytes[6..8].copy_from_slice(&top.0.to_be_bytes());
        bytes[11] &= !Self::PORT_CHANGED;
        bytes
    }
}
