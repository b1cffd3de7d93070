//! The part of a fabric that is in service, as flat arrays. Switches and channels are plain indices.

use reweave_fabric::{Address, Channel, ChannelId, Endpoint, Fabric, Islands, Port, SwitchId};

use crate::service::Service;

/// The entry for "no route".
pub(crate) const NO_PORT: u8 = Port::NONE.0;

/// A usable channel, seen from the switch that it leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Link {
    channel: u32,
    /// Fits because every switch has a LID.
    to: u16,
    pub(crate) port: u8,
}

impl Link {
    pub(crate) fn channel(self) -> usize {
        self.channel as usize
    }

    pub(crate) fn to(self) -> usize {
        self.to.into()
    }
}

/// Something to route to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub(crate) address: Address,
    /// The last switch on the way.
    pub(crate) home: usize,
    /// The port by which `home` delivers.
    pub(crate) port: u8,
    /// Whether traffic to it counts in loads.
    pub(crate) is_host: bool,
}

pub(crate) struct Net<'a> {
    pub(crate) fabric: &'a Fabric,
    /// The working, computing adapters on each switch.
    pub(crate) hosts: Vec<u32>,
    /// Whether each switch must carry no transit.
    pub(crate) stubs: Vec<bool>,
    /// How long each channel takes over a packet, where the fabric's median rate takes 1.
    pub(crate) slowness: Vec<f32>,
    islands: Islands,
    first: Vec<usize>,
    links: Vec<Link>,
    by_port: Vec<Link>,
    stride: usize,
}

pub(crate) fn id(switch: usize) -> SwitchId {
    SwitchId(switch as u32)
}

impl<'a> Net<'a> {
    pub(crate) fn new(fabric: &'a Fabric) -> Self {
        Self::avoiding(fabric, |_| false)
    }

    /// Leaves out the `unwanted` cables too, unless an island needs them.
    pub(crate) fn avoiding(fabric: &'a Fabric, unwanted: impl Fn(&Channel) -> bool) -> Self {
        let Service { usable, stubs } = Service::new(fabric, unwanted);
        let stride = fabric
            .switches()
            .iter()
            .map(|s| usize::from(s.ports) + 1)
            .max()
            .unwrap_or(0);
        let mut by_port = vec![Link::default(); fabric.switches().len() * stride];
        let (mut first, mut links) = (vec![0], Vec::with_capacity(usable.len()));
        let (mut own, mut cables_to) = (Vec::new(), vec![0u8; fabric.switches().len()]);
        for switch in fabric.switch_ids() {
            for id in fabric.channels_from(switch).filter(|c| usable[c.index()]) {
                let channel = fabric.channel(id);
                let link = Link {
                    channel: id.0,
                    to: channel.to.0 as u16,
                    port: channel.port.0,
                };
                by_port[switch.index() * stride + channel.port.index()] = link;
                cables_to[link.to()] += 1;
                own.push((cables_to[link.to()], link));
            }
            own.sort_unstable_by_key(|&(nth, link)| (nth, link.to));
            own.iter().for_each(|(_, link)| cables_to[link.to()] = 0);
            links.extend(own.drain(..).map(|(_, link)| link));
            first.push(links.len());
        }
        Self {
            fabric,
            hosts: fabric
                .switch_ids()
                .map(|s| fabric.live_hosts_on(s))
                .collect(),
            stubs,
            slowness: slowness(fabric),
            islands: fabric.islands(),
            first,
            links,
            by_port,
            stride,
        }
    }

    /// The number of switches, working or not.
    pub(crate) fn len(&self) -> usize {
        self.hosts.len()
    }

    pub(crate) fn channels(&self) -> usize {
        self.slowness.len()
    }

    pub(crate) fn live_switches(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.len()).filter(|&switch| self.island(switch).is_some())
    }

    pub(crate) fn island(&self, switch: usize) -> Option<usize> {
        self.islands.of_switch(id(switch))
    }

    /// A switch's links: one to each neighbour in GUID order, then the second to each, and so on.
    #[inline]
    pub(crate) fn links(&self, switch: usize) -> &[Link] {
        &self.links[self.first[switch]..self.first[switch + 1]]
    }

    /// The link on a port that has one.
    #[inline]
    pub(crate) fn link(&self, switch: usize, port: u8) -> Link {
        self.by_port[switch * self.stride + usize::from(port)]
    }

    pub(crate) fn reverse(&self, link: Link) -> Link {
        let channel = self.fabric.channel(ChannelId(link.channel));
        Link {
            channel: channel.reverse.0,
            to: channel.from.0 as u16,
            port: channel.to_port.0,
        }
    }

    /// Whether a packet for `home` may be sent to `switch`.
    #[inline]
    pub(crate) fn admits(&self, switch: usize, home: usize) -> bool {
        !self.stubs[switch] || switch == home
    }

    /// A working switch's adapters in port order, and then the switch itself.
    pub(crate) fn targets(&self, home: usize) -> impl Iterator<Item = Target> + Clone {
        let fabric = self.fabric;
        let adapters = fabric.adapters_on(id(home)).map(Endpoint::Adapter);
        let endpoints = adapters.chain([Endpoint::Switch(id(home))]);
        endpoints.filter(|&endpoint| fabric.is_live(endpoint)).filter_map(move |endpoint| {
            Some(Target {
                address: fabric.address(endpoint),
                home,
                port: fabric.home(endpoint)?.1.0,
                is_host: matches!(endpoint, Endpoint::Adapter(a) if fabric.adapter(a).computes()),
            })
        })
    }

    pub(crate) fn has_adapters(&self, switch: usize) -> bool {
        self.fabric
            .adapters_on(id(switch))
            .any(|a| self.fabric.adapter_is_live(a))
    }
}

fn slowness(fabric: &Fabric) -> Vec<f32> {
    let rates: Vec<_> = fabric.channels().iter().map(|c| c.rate.mbps()).collect();
    if rates.is_empty() {
        return Vec::new();
    }
    let median = *rates.clone().select_nth_unstable(rates.len() / 2).1;
    rates
        .into_iter()
        .map(|rate| median as f32 / rate as f32)
        .collect()
}
