//! The live fabric as the planner walks it.

use std::collections::VecDeque;

use reweave_fabric::{ChannelId, Endpoint, Fabric, Lid, Part, Port, State, SwitchId};
use reweave_prove::Scope;

const NO_EXIT: ChannelId = ChannelId(u32::MAX);

/// A LID and what its paths count for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    pub(crate) lid: Lid,
    pub(crate) home: SwitchId,
    pub(crate) port: Port,
    /// Whether its switch works. A host that is down keeps its routes, ready for its return.
    pub(crate) live: bool,
    /// Whether it is the LID of a working adapter.
    pub(crate) serves: bool,
    /// Whether its paths count in loads.
    pub(crate) weighs: bool,
    /// Whether its paths count in the dependency graph.
    pub(crate) depends: bool,
}

impl Goal {
    /// A LID that no switch can deliver.
    pub(crate) fn nobody(lid: Lid) -> Self {
        Self {
            lid,
            home: SwitchId(u32::MAX),
            port: Port::NONE,
            live: false,
            serves: false,
            weighs: false,
            depends: false,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Ground {
    pub(crate) fabric: Fabric,
    pub(crate) scope: Scope,
    hosts: Vec<u32>,
    sends: Vec<bool>,
    /// For each switch a row of `ports`: the working channel behind each port, or [`NO_EXIT`].
    exits: Vec<ChannelId>,
    ports: usize,
    /// Whether any switch or cable is drained.
    drains: bool,
    /// Whether some switch can reach another only through drained parts.
    pub(crate) needs_drained: bool,
}

impl Ground {
    pub(crate) fn new(fabric: &Fabric, scope: Scope) -> Self {
        let sends = |switch| {
            let serves = fabric.adapters_on(switch).next().is_some();
            fabric.switch_is_live(switch) && (serves || scope == Scope::IncludeSwitches)
        };
        let drained = outages(fabric).filter(|&(_, state)| state == State::Drained);
        let drained: Vec<Part> = drained.map(|(part, _)| part).collect();
        let ports = fabric
            .switches()
            .iter()
            .map(|s| usize::from(s.ports) + 1)
            .max()
            .unwrap_or(0);
        let mut exits = vec![NO_EXIT; fabric.switches().len() * ports];
        for (id, channel) in fabric.channel_ids().zip(fabric.channels()) {
            if fabric.channel_is_live(id) {
                exits[channel.from.index() * ports + channel.port.index()] = id;
            }
        }
        Self {
            exits,
            ports,
            fabric: fabric.clone(),
            scope,
            hosts: fabric
                .switch_ids()
                .map(|s| fabric.live_hosts_on(s))
                .collect(),
            sends: fabric.switch_ids().map(sends).collect(),
            drains: !drained.is_empty(),
            needs_drained: needs_drained(fabric, &drained),
        }
    }

    pub(crate) fn goal(&self, lid: Lid) -> Option<Goal> {
        let owner = self.fabric.owner(lid)?;
        let (home, port) = self.fabric.home(owner)?;
        let adapter = match owner {
            Endpoint::Adapter(adapter) => Some(self.fabric.adapter(adapter)),
            Endpoint::Switch(_) => None,
        };
        let serves = adapter.is_some() && self.fabric.is_live(owner);
        Some(Goal {
            lid,
            home,
            port,
            live: self.fabric.switch_is_live(home),
            serves,
            weighs: serves && adapter.is_some_and(|a| a.computes() && a.address.lid == lid),
            depends: adapter.is_some() || self.scope == Scope::IncludeSwitches,
        })
    }

    #[inline]
    pub(crate) fn hosts(&self, switch: SwitchId) -> u32 {
        self.hosts[switch.index()]
    }

    /// Whether paths that start at a switch count in the dependency graph.
    #[inline]
    pub(crate) fn sends(&self, switch: SwitchId) -> bool {
        self.sends[switch.index()]
    }

    #[inline]
    pub(crate) fn head(&self, channel: ChannelId) -> SwitchId {
        self.fabric.channel(channel).to
    }

    /// The working channel that a switch's entry names.
    #[inline]
    pub(crate) fn exit(&self, switch: SwitchId, column: &[u8]) -> Option<ChannelId> {
        let port = usize::from(column[switch.index()]);
        let exit = (port < self.ports).then(|| self.exits[switch.index() * self.ports + port]);
        exit.filter(|&channel| channel != NO_EXIT)
    }

    /// The channels of a path that starts with `first`. The column must have no loop on it.
    #[inline]
    pub(crate) fn path<'a>(
        &'a self,
        first: Option<ChannelId>,
        column: &'a [u8],
    ) -> impl Iterator<Item = ChannelId> + Clone + 'a {
        std::iter::successors(first, |&channel| self.exit(self.head(channel), column))
    }

    /// The working channels by which the entries of a column enter a switch, with their senders.
    #[inline]
    pub(crate) fn feeders<'a>(
        &'a self,
        switch: SwitchId,
        column: &'a [u8],
    ) -> impl Iterator<Item = (SwitchId, ChannelId)> + 'a {
        let around = self
            .fabric
            .channels_from(switch)
            .map(|c| self.fabric.channel(c));
        around
            .filter(|c| {
                column[c.to.index()] == c.to_port.0 && self.fabric.channel_is_live(c.reverse)
            })
            .map(|c| (c.to, c.reverse))
    }

    /// The channels that packets for `home` may take.
    pub(crate) fn permit(&self, home: SwitchId) -> Permit {
        let mut tolls = Vec::new();
        if self.needs_drained {
            tolls.resize(self.hosts.len(), u32::MAX);
            tolls[home.index()] = 0;
            let mut queue = VecDeque::from([home]);
            while let Some(at) = queue.pop_front() {
                for back in self
                    .fabric
                    .live_channels_from(at)
                    .map(|c| self.fabric.channel(c))
                {
                    let free = self.fabric.in_service_toward(back.reverse, home);
                    let toll = tolls[at.index()] + u32::from(!free);
                    if toll < tolls[back.to.index()] {
                        tolls[back.to.index()] = toll;
                        if free {
                            queue.push_front(back.to)
                        } else {
                            queue.push_back(back.to)
                        }
                    }
                }
            }
        }
        Permit {
            home,
            tolls,
            drains: self.drains,
        }
    }
}

/// Keeps paths off drained parts, except for as few as a switch cannot do without.
#[derive(Debug)]
pub(crate) struct Permit {
    home: SwitchId,
    /// The fewest drained steps from each switch. Empty if that is none for all.
    tolls: Vec<u32>,
    drains: bool,
}

impl Permit {
    pub(crate) fn home(&self) -> SwitchId {
        self.home
    }

    #[inline]
    pub(crate) fn allows(&self, fabric: &Fabric, channel: ChannelId) -> bool {
        if !self.drains {
            return fabric.channel_is_live(channel);
        }
        let free = fabric.in_service_toward(channel, self.home);
        if self.tolls.is_empty() {
            return free;
        }
        let ends = fabric.channel(channel);
        let onward = self.tolls[ends.to.index()].saturating_add((!free).into());
        fabric.channel_is_live(channel) && self.tolls[ends.from.index()] == onward
    }
}

/// The switches and cables that are out of service. Adapters carry no transit, so they don't count.
pub(crate) fn outages(fabric: &Fabric) -> impl Iterator<Item = (Part, State)> {
    let parts = fabric.out_of_service();
    parts.filter(|(part, _)| !matches!(part, Part::Adapter(_)))
}

fn needs_drained(fabric: &Fabric, drained: &[Part]) -> bool {
    let shut_in = |&part: &Part| match part {
        Part::Switch(s) => !fabric
            .live_channels_from(s)
            .any(|c| fabric.in_service_toward(c, s)),
        _ => false,
    };
    !drained.is_empty()
        && (drained.iter().any(shut_in)
            || fabric.with_state(drained, State::Down).islands().len() != fabric.islands().len())
}
