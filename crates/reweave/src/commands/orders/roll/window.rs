//! The switches that are out at the same time, and how they are chosen.

use std::fmt;

use anyhow::Result;
use reweave_campaign::{Candidate, Service, Subject};
use reweave_fabric::{
    Endpoint, Fabric, Guid, Lid, Machines, Part, Routing, State, SwitchId, count, printable,
};
use reweave_prove::Scope;
use reweave_repair::Planner;
use serde::{Deserialize, Serialize};

use crate::text::{hosts_of, some};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Switch {
    pub(super) guid: Guid,
    pub(super) lid: Lid,
    pub(super) name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Window {
    pub(super) switches: Vec<Switch>,
    /// The hosts that go down with them.
    pub(super) hosts: usize,
    /// The machines of those, as a Slurm host list.
    pub(super) machines: String,
    /// The highest load in the rehearsal.
    pub(super) max_load: u32,
    /// The keys of their cables to other switches that worked before.
    pub(super) cables: Vec<String>,
    /// The keys of their adapters that worked before.
    pub(super) adapters: Vec<String>,
    /// Whether the manager's own port is on one of them.
    #[serde(default)]
    pub(super) cuts_off_manager: bool,
}

/// A switch that is not rolled.
#[derive(Debug, Serialize)]
pub(super) struct LeftOut {
    part: String,
    reason: String,
}

/// What a window may cost.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) load_factor: f64,
    pub(super) machines: Option<usize>,
}

/// Packs `units` into windows, each rehearsed on these tables. A switch that is out of service is
/// someone else's business, and is left out.
pub(super) fn schedule(
    routing: Routing,
    units: &[Vec<Guid>],
    limits: Limits,
) -> Result<(Vec<Window>, Vec<LeftOut>)> {
    let subject = Subject::new(routing, Scope::Adapters)?;
    let fabric = subject.fabric();
    let (mut candidates, mut left_out) = (Vec::new(), Vec::new());
    for unit in units {
        let switches = unit.iter().filter_map(|&guid| fabric.switch_by_guid(guid));
        let parts: Vec<Part> = switches.map(Part::Switch).collect();
        let (part, reason) = match parts.iter().find(|&&part| fabric.state(part) != State::Up) {
            _ if parts.len() < unit.len() => (unit[0].to_string(), "is gone"),
            Some(&out) if fabric.state(out) == State::Down => {
                (fabric.describe(out), "is down or out of sight")
            }
            Some(&out) => (fabric.describe(out), "is drained or held out"),
            None => {
                candidates.extend(Candidate::of(fabric, "a chassis", parts));
                continue;
            }
        };
        let reason = reason.to_owned();
        left_out.push(LeftOut { part, reason });
    }
    let service = Service::new(&subject, &candidates, limits.load_factor);
    let packed = service.by_machines(limits.machines).pack_all(&[]);
    left_out.extend(packed.refused.iter().map(|(candidate, obstacle)| LeftOut {
        part: candidate.description.clone(),
        reason: obstacle.to_string(),
    }));
    let windows = packed.windows.iter().map(|window| {
        let parts: Vec<Part> = window
            .parts
            .iter()
            .flat_map(|c| &c.parts)
            .copied()
            .collect();
        Window::new(fabric, &parts, window.impact.max_load)
    });
    Ok((windows.collect(), left_out))
}

impl Window {
    fn new(fabric: &Fabric, parts: &[Part], max_load: u32) -> Self {
        let switches = fabric
            .switch_ids()
            .filter(|&s| parts.contains(&Part::Switch(s)));
        let switches: Vec<SwitchId> = switches.collect();
        let cables = switches.iter().flat_map(|&s| fabric.live_channels_from(s));
        let adapters = switches.iter().flat_map(|&s| fabric.adapters_on(s));
        let adapters = adapters.filter(|&adapter| fabric.adapter_is_live(adapter));
        let machines = Machines::going_down_with(fabric, parts);
        let named = switches.iter().map(|&switch| Switch {
            guid: fabric.switch(switch).guid,
            lid: fabric.switch(switch).address.lid,
            name: printable(&fabric.name(Endpoint::Switch(switch))).into_owned(),
        });
        Self {
            switches: named.collect(),
            hosts: machines.hosts(),
            machines: machines.host_list(),
            max_load,
            cables: cables.map(|c| fabric.key(fabric.cable(c))).collect(),
            adapters: adapters.map(|a| fabric.key(Part::Adapter(a))).collect(),
            cuts_off_manager: false,
        }
    }

    /// The routing as it will be when this window is back in service.
    pub(super) fn restored_in(&self, routing: Routing) -> Result<Routing> {
        let keys = [self.keys(), self.cables.clone(), self.adapters.clone()].concat();
        let parts = keys.iter().flat_map(|key| routing.fabric.parts_named(key));
        let back = routing
            .fabric
            .with_state(&Vec::from_iter(parts.flatten()), State::Up);
        Ok(Planner::new(routing)
            .sparing_traffic()
            .plan(&back)?
            .routing())
    }

    /// The keys of its switches.
    pub(super) fn keys(&self) -> Vec<String> {
        self.switches.iter().map(|s| s.guid.to_string()).collect()
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (switches, load) = (some(self.switches.len(), "switch"), count(self.max_load));
        write!(f, "{switches}; max load {load}")?;
        if self.cuts_off_manager {
            f.write_str("; CUTS OFF the manager, so nothing is repaired meanwhile")?;
        }
        match self.hosts {
            0 => Ok(()),
            hosts => write!(f, "; TAKES DOWN {}", hosts_of(hosts, &self.machines)),
        }
    }
}

impl fmt::Display for Switch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", self.name, self.guid)
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.part, self.reason)
    }
}
