//! Breadth-first discovery by directed route, a whole level of switches at a time.
//!
//! A quick survey reads the ports that lead to other switches, and the rest only on a switch that
//! reports a change. It takes a link that has stayed active to lead where it did. A thorough one
//! asks everything again. Either way a lost packet is no news: only a port that says it is down
//! removes a link, because a switch whose management has hung still forwards.

use std::collections::{BTreeMap, BTreeSet};

use reweave_fabric::{Guid, Port};

use crate::attributes::{LinkState, NodeInfo, NodeKind, PortInfo, SwitchInfo, description};
use crate::map::{Chip, Far, Link, Map};
use crate::packet::{Attribute, Payload, Request, Route};
use crate::session::Session;
use crate::{Error, MKeys};

/// A way to a node, and who should be there.
type Lead = (Route, NodeInfo);

pub(crate) struct Discovery<'a> {
    pub(crate) session: &'a mut Session,
    pub(crate) keys: &'a MKeys,
    pub(crate) known: &'a Map,
    /// Switches to read in full, whatever they report.
    pub(crate) doubted: &'a BTreeSet<Guid>,
    pub(crate) thorough: bool,
}

impl Discovery<'_> {
    pub(crate) fn run(mut self) -> Result<Map, Error> {
        let (mut map, first) = self.start()?;
        map.first = first.1.guid;
        let mut leads = BTreeMap::from([(first.1.guid, vec![first])]);
        while !leads.is_empty() {
            // One lead for each switch at a time; the others are for when that one fails.
            let tried: Vec<Lead> = leads.values_mut().map(|leads| leads.remove(0)).collect();
            let mut level = self.reach(tried)?;
            self.read_ports(&mut level)?;
            let reached: Vec<Guid> = level.iter().map(|chip| chip.node.guid).collect();
            map.chips.extend(reached.iter().copied().zip(level));
            leads.retain(|guid, leads| !leads.is_empty() && !map.chips.contains_key(guid));
            for chip in reached.iter().map(|guid| &map.chips[guid]) {
                let new = |(_, node): &(Port, &NodeInfo)| !map.chips.contains_key(&node.guid);
                for (port, node) in chip.neighbours().filter(new) {
                    let route = chip.route.as_ref().and_then(|route| route.then(port));
                    if let Some(route) = route {
                        leads.entry(node.guid).or_default().push((route, *node));
                    }
                }
            }
        }
        if map.chips.is_empty() {
            return Err(Error::NoSwitch);
        }
        self.keep_silent(&mut map);
        Ok(map)
    }

    fn get(&self, (route, node): &Lead, attribute: Attribute, modifier: u8) -> Request {
        let key = self.keys.of(Some(node.port_guid));
        Request::get(route, attribute, modifier.into()).with_key(key)
    }

    fn ask_each<T: From<Payload>>(
        &mut self,
        leads: &[Lead],
        attribute: Attribute,
    ) -> Result<Vec<Option<T>>, Error> {
        let requests: Vec<_> = leads.iter().map(|l| self.get(l, attribute, 0)).collect();
        self.session.ask(requests)
    }

    fn identify(&mut self, route: &Route) -> Result<Option<NodeInfo>, Error> {
        let request = Request::get(route, Attribute::NodeInfo, 0).with_key(self.keys.of(None));
        Ok(self.session.ask([request])?[0])
    }

    /// An empty map that knows the local port, and the way to the first switch.
    fn start(&mut self) -> Result<(Map, Lead), Error> {
        let here = Route::default();
        let local = (here.clone(), self.identify(&here)?.ok_or(Error::NoAnswer)?);
        let port: Option<PortInfo> =
            self.ask_each(std::slice::from_ref(&local), Attribute::PortInfo)?[0];
        let map = Map {
            local_port: local.1.port_guid,
            sm_lid: port.ok_or(Error::NoAnswer)?.sm_lid,
            ..Map::default()
        };
        if local.1.kind == NodeKind::Switch {
            return Ok((map, local));
        }
        let route = here.then(local.1.entry).ok_or(Error::NoSwitch)?;
        match self.identify(&route)? {
            Some(node) if node.kind == NodeKind::Switch => Ok((map, (route, node))),
            _ => Err(Error::NoSwitch),
        }
    }

    /// The switches that answer at the end of their leads, with the links that they had before.
    fn reach(&mut self, leads: Vec<Lead>) -> Result<Vec<Chip>, Error> {
        let nodes: Vec<Option<NodeInfo>> = self.ask_each(&leads, Attribute::NodeInfo)?;
        let there = leads.into_iter().zip(nodes);
        let there = there.filter(|(lead, node)| node.is_some_and(|n| n.guid == lead.1.guid));
        let leads: Vec<Lead> = there.map(|(lead, _)| lead).collect();
        let infos: Vec<Option<SwitchInfo>> = self.ask_each(&leads, Attribute::SwitchInfo)?;

        let known = self.known;
        let unread = |lead: &&Lead| self.thorough || !known.chips.contains_key(&lead.1.guid);
        let unread: Vec<Lead> = leads.iter().filter(unread).cloned().collect();
        let names: Vec<Option<Payload>> = self.ask_each(&unread, Attribute::NodeDescription)?;
        let ports: Vec<Option<PortInfo>> = self.ask_each(&unread, Attribute::PortInfo)?;
        let read = unread.iter().zip(names.into_iter().zip(ports));
        let mut read: BTreeMap<_, _> = read.map(|(lead, read)| (lead.1.guid, read)).collect();

        let chips = leads
            .into_iter()
            .zip(infos)
            .filter_map(|((route, node), info)| {
                let old = known.chips.get(&node.guid);
                let (name, port_0) = read.remove(&node.guid).unwrap_or_default();
                let mut links = old.map(|old| old.links.clone()).unwrap_or_default();
                links.resize(usize::from(node.ports) + 1, None);
                Some(Chip {
                    name: name.map(description).or(old.map(|old| old.name.clone()))?,
                    port_0: port_0.or(old.map(|old| old.port_0))?,
                    info: info?,
                    route: Some(route),
                    node,
                    links,
                })
            });
        Ok(chips.collect())
    }

    /// The ports of a switch that may have changed. Port 0 holds its LID.
    fn ports_to_read(&self, chip: &Chip) -> Vec<u8> {
        let guid = chip.node.guid;
        let old = self.known.chips.get(&guid);
        let all = self.thorough
            || self.doubted.contains(&guid)
            || chip.info.port_changed()
            || old.is_none_or(|old| old.route.is_none())
            || chip
                .cabled()
                .any(|(_, link)| link.state != LinkState::Active);
        if all {
            return (0..=chip.node.ports).collect();
        }
        let unsure = chip
            .cabled()
            .filter(|(_, l)| !matches!(l.far, Far::Adapter(..)));
        unsure.map(|(port, _)| port.0).collect()
    }

    fn read_ports(&mut self, level: &mut [Chip]) -> Result<(), Error> {
        let mut ports: Vec<(u8, usize)> = Vec::new();
        for (index, chip) in level.iter().enumerate() {
            ports.extend(self.ports_to_read(chip).into_iter().map(|p| (p, index)));
        }
        // By port first, so that neighbouring requests go to different switches.
        ports.sort_unstable();
        let leads: Vec<Lead> = level
            .iter()
            .map(|chip| (chip.route.clone().unwrap_or_default(), chip.node))
            .collect();
        let request =
            |&(port, chip): &(u8, usize)| self.get(&leads[chip], Attribute::PortInfo, port);
        let requests: Vec<_> = ports.iter().map(request).collect();
        let infos: Vec<Option<PortInfo>> = self.session.ask(requests)?;

        let mut probes = Vec::new();
        for ((port, index), info) in ports.into_iter().zip(infos) {
            let (chip, Some(info)) = (&mut level[index], info) else {
                continue;
            };
            if port == 0 {
                chip.port_0 = info;
                continue;
            }
            let doubted = self.thorough || self.doubted.contains(&chip.node.guid);
            let unchanged = note_link(chip, Port(port), &info);
            if info.state != LinkState::Down && (doubted || !unchanged) {
                let route = leads[index].0.then(Port(port));
                probes.extend(route.map(|route| (index, usize::from(port), route)));
            }
        }
        self.probe(level, probes)
    }

    /// Finds who is at the far end of each link.
    fn probe(
        &mut self,
        level: &mut [Chip],
        probes: Vec<(usize, usize, Route)>,
    ) -> Result<(), Error> {
        let requests = probes.iter().map(|(chip, port, route)| {
            let expected = level[*chip].links[*port]
                .as_ref()
                .and_then(|l| match &l.far {
                    Far::Switch(node) | Far::Adapter(node, ..) => Some(node.port_guid),
                    Far::Unknown => None,
                });
            Request::get(route, Attribute::NodeInfo, 0).with_key(self.keys.of(expected))
        });
        let nodes: Vec<Option<NodeInfo>> = self.session.ask(requests)?;
        let mut found = Vec::new();
        let (mut adapters, mut places) = (Vec::new(), Vec::new());
        for ((chip, port, route), node) in probes.into_iter().zip(nodes) {
            match node {
                Some(node) if node.kind == NodeKind::Switch => {
                    found.push(((chip, port), Far::Switch(node)));
                }
                Some(node) => {
                    adapters.push((route, node));
                    places.push((chip, port));
                }
                None => {}
            }
        }
        // For an adapter, port number 0 stands for the port by which the request came in.
        let ports: Vec<Option<PortInfo>> = self.ask_each(&adapters, Attribute::PortInfo)?;
        let names: Vec<Option<Payload>> = self.ask_each(&adapters, Attribute::NodeDescription)?;
        for (index, (_, node)) in adapters.into_iter().enumerate() {
            if let (Some(port), Some(name)) = (ports[index], names[index]) {
                found.push((
                    places[index],
                    Far::Adapter(node, port.address, description(name)),
                ));
            }
        }
        for ((chip, port), far) in found {
            if let Some(link) = &mut level[chip].links[port] {
                link.far = far;
            }
        }
        Ok(())
    }

    /// Adds the known switches that a working link leads to, although they did not answer.
    fn keep_silent(&self, map: &mut Map) {
        let neighbours = |chip: &Chip| chip.neighbours().map(|n| n.1.guid).collect::<Vec<_>>();
        let mut next: Vec<Guid> = map.chips.values().flat_map(neighbours).collect();
        // What a silent switch last said of a neighbour is outweighed by those that answer.
        let linked: BTreeSet<Guid> = next.iter().copied().collect();
        let answering: BTreeSet<Guid> = map.chips.keys().copied().collect();
        let is_there = |old: &&Chip| {
            let hidden = || neighbours(old).iter().all(|guid| !answering.contains(guid));
            linked.contains(&old.node.guid) || hidden()
        };
        while let Some(guid) = next.pop() {
            let Some(old) = self.known.chips.get(&guid).filter(is_there) else {
                continue;
            };
            map.chips.entry(guid).or_insert_with(|| {
                next.extend(neighbours(old));
                Chip {
                    route: None,
                    ..old.clone()
                }
            });
        }
    }
}

/// Records a port's state. Returns whether its link was known and active, and still is.
fn note_link(chip: &mut Chip, port: Port, info: &PortInfo) -> bool {
    let old = chip.links[port.index()].take();
    let unchanged = info.state == LinkState::Active
        && old
            .as_ref()
            .is_some_and(|old| old.state == info.state && old.far != Far::Unknown);
    chip.links[port.index()] = (info.state != LinkState::Down).then(|| Link {
        state: info.state,
        rate: info.rate(&chip.port_0),
        far: old.map_or(Far::Unknown, |old| old.far),
    });
    unchanged
}
