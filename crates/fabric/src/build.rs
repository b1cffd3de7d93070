//! Checks a list of nodes and cables, and puts it in the canonical order of a [`Fabric`].

use rustc_hash::FxHashMap;
use thiserror::Error;

use crate::fabric::Wiring;
use crate::{
    Adapter, AdapterId, Address, Attachment, Channel, ChannelId, Endpoint, Fabric, Guid, Lid, Peer,
    Port, Rate, Switch, SwitchId,
};

/// A switch or an adapter in a [`FabricBuilder`], numbered in the order of adding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The nth switch added.
    Switch(u32),
    /// The nth adapter added.
    Adapter(u32),
}

/// A contradiction in the nodes and cables. It names the nodes, so a reader can give their lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum BuildError {
    /// Two nodes have one GUID.
    #[error("two devices share the GUID {0}")]
    SharedGuid(Guid, [Node; 2]),
    /// Two ports have one LID.
    #[error("two ports share LID {0}")]
    SharedLid(Lid, [Node; 2]),
    /// The LMC is above 7, or the LIDs run past the unicast range.
    #[error("LID {} with LMC {} is not a range of unicast LIDs", .0.lid, .0.lmc)]
    BadAddress(Address, Node),
    /// A switch has 255 ports.
    #[error("a switch has more than InfiniBand's limit of 254 ports")]
    TooManyPorts(Node),
    /// A cable is on port 0 or past the last port.
    #[error("a cable is on port {0}, which the switch does not have")]
    NoSuchPort(Port, Node),
    /// A port has two cables.
    #[error("port {0} has two cables")]
    TwoCables(Port, Node),
    /// An adapter has no cable.
    #[error("an adapter has no cable")]
    Uncabled(Node),
}

/// Collects nodes and cables in any order. The [`Fabric`] does not depend on that order.
#[derive(Debug, Default)]
pub struct FabricBuilder {
    switches: Vec<Switch>,
    adapters: Vec<Adapter>,
    cables: Vec<([(Node, Port); 2], Rate)>,
}

impl FabricBuilder {
    /// An empty builder.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a switch.
    pub fn switch(&mut self, switch: Switch) -> Node {
        self.switches.push(switch);
        Node::Switch(self.switches.len() as u32 - 1)
    }

    /// Adds an adapter, which must get exactly one cable.
    pub fn adapter(&mut self, adapter: Adapter) -> Node {
        self.adapters.push(adapter);
        Node::Adapter(self.adapters.len() as u32 - 1)
    }

    /// Adds a cable, once for both directions. The port of an adapter's end is ignored.
    pub fn cable(&mut self, a: (Node, Port), b: (Node, Port), rate: Rate) {
        self.cables.push(([a, b], rate));
    }

    /// Makes the fabric, with every part in service.
    ///
    /// Ports without a unicast LID get provisional ones, in GUID order. If those do not fit, no
    /// port keeps a LID and [`Fabric::check_lids`] fails: only header routing works there.
    ///
    /// # Errors
    /// The first contradiction found.
    pub fn build(mut self) -> Result<Fabric, BuildError> {
        self.check_guids()?;
        let switch_order = order_by_guid(self.switches.iter().map(|s| s.guid));
        let adapter_order = order_by_guid(self.adapters.iter().map(|a| a.guid));
        let nodes = switch_order.iter().map(|&s| Node::Switch(s));
        let nodes: Vec<_> = nodes
            .chain(adapter_order.iter().map(|&a| Node::Adapter(a)))
            .collect();
        let lids = self.assign_lids(&nodes)?;

        let (switch_ids, adapter_ids) = (invert(&switch_order), invert(&adapter_order));
        let endpoint = |node| match node {
            Node::Switch(s) => Endpoint::Switch(SwitchId(switch_ids[s as usize])),
            Node::Adapter(a) => Endpoint::Adapter(AdapterId(adapter_ids[a as usize])),
        };
        self.switches.sort_unstable_by_key(|s| s.guid);
        self.adapters.sort_unstable_by_key(|a| a.guid);
        let mut wiring = Wiring {
            owners: lids.into_iter().map(|node| node.map(endpoint)).collect(),
            port_base: prefix_sums(self.switches.iter().map(|s| u32::from(s.ports) + 1)),
            switches: self.switches,
            adapters: self.adapters,
            ..Wiring::default()
        };
        let ends = plug(&wiring, &self.cables, endpoint)?;
        connect(&mut wiring, &ends)
            .map_err(|a| BuildError::Uncabled(Node::Adapter(adapter_order[a.index()])))?;
        Ok(Fabric::in_service(wiring))
    }

    fn check_guids(&self) -> Result<(), BuildError> {
        let mut seen = FxHashMap::default();
        seen.reserve(self.switches.len() + self.adapters.len());
        let mut claim = |guid, node| match seen.insert(guid, node) {
            Some(other) if other != node => Err(BuildError::SharedGuid(guid, [other, node])),
            _ => Ok(()),
        };
        for (switch, node) in self.switches.iter().zip((0..).map(Node::Switch)) {
            if switch.ports > Port::MAX.0 {
                return Err(BuildError::TooManyPorts(node));
            }
            claim(switch.guid, node)?;
            claim(switch.port_guid, node)?;
        }
        let mut adapters = self.adapters.iter().zip((0..).map(Node::Adapter));
        adapters.try_for_each(|(adapter, node)| claim(adapter.guid, node))
    }

    fn address(&mut self, node: Node) -> &mut Address {
        match node {
            Node::Switch(s) => &mut self.switches[s as usize].address,
            Node::Adapter(a) => &mut self.adapters[a as usize].address,
        }
    }

    /// Returns the owner of each LID, or nothing if the LIDs run out.
    fn assign_lids(&mut self, nodes: &[Node]) -> Result<Vec<Option<Node>>, BuildError> {
        let mut owners = vec![None; Lid::MAX.index() + 1];
        let mut unassigned = Vec::new();
        for &node in nodes {
            let address = *self.address(node);
            if address.lmc > 7 {
                return Err(BuildError::BadAddress(address, node));
            }
            if !address.lid.is_unicast() {
                unassigned.push(node);
            }
            for lid in address.lids() {
                let owner = owners.get_mut(lid.index());
                let owner = owner.ok_or(BuildError::BadAddress(address, node))?;
                if let Some(other) = owner.replace(node) {
                    return Err(BuildError::SharedLid(lid, [other, node]));
                }
            }
        }
        // Start above the highest real LID: a gap below it may belong to a host that is off.
        let highest = |owners: &[Option<Node>]| owners.iter().rposition(Option::is_some);
        let mut next = highest(&owners).unwrap_or(0) + 1;
        for node in unassigned {
            let span = usize::from(self.address(node).span());
            let from = |first: usize| (first.next_multiple_of(span)..owners.len()).step_by(span);
            let free = |&lid: &usize| owners[lid..lid + span].iter().all(Option::is_none);
            let Some(lid) = from(next).chain(from(1)).find(free) else {
                nodes.iter().for_each(|&n| self.address(n).lid = Lid::NONE);
                return Ok(Vec::new());
            };
            owners[lid..lid + span].fill(Some(node));
            next = lid + span;
            let address = self.address(node);
            (address.lid, address.provisional) = (Lid(lid as u16), true);
        }
        owners.truncate(highest(&owners).unwrap_or(0) + 1);
        Ok(owners)
    }
}

/// The far end of the cable on every switch port, followed by that of every adapter.
type FarEnds = Vec<Option<(Endpoint, Port, Rate)>>;

fn plug(
    wiring: &Wiring,
    cables: &[([(Node, Port); 2], Rate)],
    endpoint: impl Fn(Node) -> Endpoint,
) -> Result<FarEnds, BuildError> {
    let switch_ports = wiring.port_base[wiring.switches.len()] as usize;
    let mut ends = vec![None; switch_ports + wiring.adapters.len()];
    for &([a, b], rate) in cables {
        for ((node, port), (far, far_port)) in [(a, b), (b, a)] {
            let slot = match endpoint(node) {
                Endpoint::Adapter(adapter) => switch_ports + adapter.index(),
                Endpoint::Switch(switch) => wiring
                    .slot(switch, port)
                    .filter(|_| port != Port::SELF)
                    .ok_or(BuildError::NoSuchPort(port, node))?,
            };
            if ends[slot]
                .replace((endpoint(far), far_port, rate))
                .is_some()
            {
                return Err(BuildError::TwoCables(port, node));
            }
        }
    }
    Ok(ends)
}

/// Numbers the channels and attaches the adapters. Fails with an adapter that has no cable.
fn connect(wiring: &mut Wiring, ends: &FarEnds) -> Result<(), AdapterId> {
    wiring.channel_base.push(0);
    for (switch, ports) in (0..).map(SwitchId).zip(wiring.port_base.windows(2)) {
        let ends = &ends[ports[0] as usize..ports[1] as usize];
        for (end, port) in ends.iter().zip((0..=u8::MAX).map(Port)) {
            wiring.peers.push(match *end {
                None => Peer::Open,
                Some((Endpoint::Adapter(adapter), ..)) => Peer::Adapter(adapter),
                Some((Endpoint::Switch(to), to_port, rate)) => {
                    let id = ChannelId(wiring.channels.len() as u32);
                    wiring.channels.push(Channel {
                        from: switch,
                        to,
                        reverse: id,
                        port,
                        to_port,
                        rate,
                    });
                    Peer::Channel(id)
                }
            });
        }
        wiring.channel_base.push(wiring.channels.len() as u32);
    }
    for channel in &mut wiring.channels {
        let slot = wiring.port_base[channel.to.index()] as usize + channel.to_port.index();
        if let Peer::Channel(reverse) = wiring.peers[slot] {
            channel.reverse = reverse;
        }
    }
    for (adapter, end) in (0..).map(AdapterId).zip(&ends[wiring.peers.len()..]) {
        wiring.attachments.push(match end.ok_or(adapter)? {
            (Endpoint::Switch(switch), port, rate) => (Attachment::Switch(switch, port), rate),
            (Endpoint::Adapter(other), _, rate) => (Attachment::BackToBack(other), rate),
        });
    }
    Ok(())
}

fn order_by_guid(guids: impl Iterator<Item = Guid>) -> Vec<u32> {
    let mut keyed: Vec<(Guid, u32)> = guids.zip(0..).collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, index)| index).collect()
}

fn invert(order: &[u32]) -> Vec<u32> {
    let mut inverse = vec![0; order.len()];
    for (&index, position) in order.iter().zip(0..) {
        inverse[index as usize] = position;
    }
    inverse
}

fn prefix_sums(sizes: impl Iterator<Item = u32>) -> Vec<u32> {
    let sums = sizes.scan(0, |sum, size| {
        *sum += size;
        Some(*sum)
    });
    std::iter::once(0).chain(sums).collect()
}
