//! The switches that can stand for each subtree, and the ports that lead to them.

use std::cmp::Reverse;

use reweave_fabric::{ChannelId, Endpoint, Fabric, Part, Port, State, SwitchId};

use super::nest::{Below, Nest, Subtree};
use crate::Ports;

/// For each switch, the subtree of which it is a root.
struct Roles<'a> {
    fabric: &'a Fabric,
    of: Vec<Option<u32>>,
}

impl<'a> Roles<'a> {
    fn new(fabric: &'a Fabric, nest: &Nest) -> Self {
        let mut of = vec![None; fabric.switches().len()];
        for (subtree, id) in nest.subtrees.iter().zip(0..) {
            subtree.roots.iter().for_each(|r| of[r.index()] = Some(id));
        }
        Self { fabric, of }
    }

    /// The channels from a switch to the roots of a subtree.
    fn toward(&self, switch: SwitchId, subtree: u32) -> impl Iterator<Item = ChannelId> + Clone {
        let leads =
            move |&c: &ChannelId| self.of[self.fabric.channel(c).to.index()] == Some(subtree);
        self.fabric.channels_from(switch).filter(leads)
    }

    fn reaches(&self, switch: SwitchId, subtree: u32) -> bool {
        self.toward(switch, subtree).next().is_some()
    }
}

/// Makes every free switch that has a cable for each branch of a subtree one more of its roots.
pub(super) fn add_equivalents(fabric: &Fabric, nest: &mut Nest) {
    let mut roles = Roles::new(fabric, nest);
    // A host has one cable, so a root with hosts has no equivalent. The widest choose first.
    let mut order: Vec<u32> = (0..nest.subtrees.len() as u32).rev().collect();
    order.retain(|&id| nest.subtree(id).children().count() == nest.subtree(id).branches.len());
    order.sort_by_key(|&id| Reverse(nest.subtree(id).branches.len()));
    while order
        .iter()
        .fold(false, |grew, &id| recruit(&mut roles, nest, id) | grew)
    {}

    // A packet that climbed to a root with no cable further up would be stuck.
    for subtree in &mut nest.subtrees {
        let Some(parent) = subtree.parent else {
            continue;
        };
        subtree.roots.retain(|&root| {
            let stays = roles.reaches(root, parent);
            roles.of[root.index()] = roles.of[root.index()].filter(|_| stays);
            stays
        });
    }
}

fn recruit(roles: &mut Roles<'_>, nest: &mut Nest, id: u32) -> bool {
    let (fabric, subtree) = (roles.fabric, nest.subtree(id));
    let mut found = Vec::new();
    let first_child = subtree.children().take(1);
    for &root in first_child.flat_map(|child| &nest.subtree(child).roots) {
        for switch in fabric.channels_from(root).map(|c| fabric.channel(c).to) {
            let free = roles.of[switch.index()].is_none();
            if free && subtree.children().all(|child| roles.reaches(switch, child)) {
                roles.of[switch.index()] = Some(id);
                found.push(switch);
            }
        }
    }
    nest.subtrees[id as usize].roots.extend(&found);
    !found.is_empty()
}

/// How well a root or a way to it serves, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Service {
    /// Some live hosts below it are out of its reach.
    Broken,
    Drained,
    Whole,
}

/// What each root can still do in the fabric's present state.
struct Survey<'a> {
    roles: Roles<'a>,
    /// By switch: how it serves a packet that descends from it.
    down: Vec<Service>,
    /// By switch: how it serves a packet that climbs to it and may turn there or at any level above.
    up: Vec<Service>,
}

impl<'a> Survey<'a> {
    fn new(fabric: &'a Fabric, nest: &Nest) -> Self {
        let mut survey = Self {
            roles: Roles::new(fabric, nest),
            down: vec![Service::Broken; fabric.switches().len()],
            up: vec![Service::Broken; fabric.switches().len()],
        };
        for subtree in nest.subtrees.iter().rev() {
            let alive = |&child: &u32| {
                let Subtree { first, hosts, .. } = *nest.subtree(child);
                let hosts = &nest.hosts[first as usize..][..hosts as usize];
                hosts.iter().any(|&host| fabric.adapter_is_live(host))
            };
            let children: Vec<u32> = subtree.children().filter(alive).collect();
            for &root in &subtree.roots {
                let best = |&child: &u32| {
                    let ways = survey.roles.toward(root, child).map(|c| survey.descent(c));
                    ways.max().unwrap_or(Service::Broken)
                };
                // Hosts have no other way in, so a drained switch serves its own as well as ever.
                let own = match fabric.state(Part::Switch(root)) {
                    State::Drained if subtree.children().next().is_none() => Service::Whole,
                    state => service(state),
                };
                survey.down[root.index()] = children.iter().map(best).fold(own, Ord::min);
            }
        }
        for subtree in &nest.subtrees {
            for &root in &subtree.roots {
                let ways = subtree
                    .parent
                    .into_iter()
                    .flat_map(|p| survey.roles.toward(root, p));
                let above = ways.map(|c| survey.ascent(c)).max();
                survey.up[root.index()] =
                    survey.down[root.index()].min(above.unwrap_or(Service::Whole));
            }
        }
        survey
    }

    fn cable(&self, channel: ChannelId) -> Service {
        let fabric = self.roles.fabric;
        match fabric.channel_is_live(channel) {
            true => service(fabric.state(Part::Cable(channel))),
            false => Service::Broken,
        }
    }

    fn descent(&self, channel: ChannelId) -> Service {
        let to = self.roles.fabric.channel(channel).to;
        self.down[to.index()].min(self.cable(channel))
    }

    fn ascent(&self, channel: ChannelId) -> Service {
        let to = self.roles.fabric.channel(channel).to;
        self.up[to.index()].min(self.cable(channel))
    }

    /// The ports toward a subtree that `grade` puts first.
    fn best<G: Ord>(
        &self,
        root: SwitchId,
        subtree: u32,
        grade: impl Fn(ChannelId) -> G,
    ) -> Vec<Port> {
        let fabric = self.roles.fabric;
        let grade = |channel| Some((fabric.channel_is_live(channel), grade(channel)));
        let ways = self.roles.toward(root, subtree);
        let best = ways.clone().map(grade).max().flatten();
        let chosen = ways.filter(|&channel| grade(channel) == best);
        chosen.map(|channel| fabric.channel(channel).port).collect()
    }
}

fn service(state: State) -> Service {
    match state {
        State::Up => Service::Whole,
        State::Drained => Service::Drained,
        State::Down => Service::Broken,
    }
}

/// What each switch is told of its ports: for each way, those that serve best in this state.
pub(super) fn ports(fabric: &Fabric, nest: &Nest) -> Vec<Ports> {
    let survey = Survey::new(fabric, nest);
    let mut all = vec![Ports::default(); fabric.switches().len()];
    for subtree in &nest.subtrees {
        for &root in &subtree.roots {
            let up = subtree
                .parent
                .map(|parent| survey.best(root, parent, |c| (survey.ascent(c), survey.descent(c))));
            let mut ports = Ports::new(up.unwrap_or_default());
            for &(first, below) in &subtree.branches {
                match below {
                    Below::Host => {
                        let home = fabric.home(Endpoint::Adapter(nest.hosts[first as usize]));
                        ports.add_branch(1, true, home.map(|(_, port)| port).as_slice());
                    }
                    Below::Subtree(child) => {
                        let down = survey.best(root, child, |c| survey.descent(c));
                        ports.add_branch(nest.subtree(child).hosts, false, &down);
                    }
                }
            }
            all[root.index()] = ports;
        }
    }
    all
}
