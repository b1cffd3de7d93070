//! Lays a fresh capture over the fabric that some tables were made for.

use rustc_hash::FxHashMap;

use crate::union::Union;
use crate::{AdapterId, BuildError, Endpoint, Fabric, Guid, Part, Peer, Port, SwitchId, Tables};

/// A known fabric and a fresh capture of it, as one fabric.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reconciled {
    /// All that the capture has, and the known parts that it lacks. Each known part keeps its
    /// known state and coordinates, even if it is absent now or is back: the caller decides.
    pub fabric: Fabric,
    /// The known parts that the capture lacks, but for those that hang on an absent switch.
    pub absent: Vec<Part>,
    /// The parts that only the capture has.
    pub added: Vec<Part>,
    /// Devices with a new GUID on the ports of an absent one, with the GUID of the old one. They
    /// inherit its state, its coordinates and its entries.
    pub replaced: Vec<(Endpoint, Guid)>,
    known: Fabric,
    /// The known endpoint that each endpoint of `fabric` is, or replaces.
    origins: FxHashMap<Endpoint, Endpoint>,
}

impl Fabric {
    /// Merges `seen`, a fresh capture, into this fabric. Parts are matched by GUID.
    ///
    /// The states of `seen` are ignored. Where a port has been recabled, the capture is right.
    ///
    /// # Errors
    /// If a switch of one has the GUID of an adapter of the other.
    pub fn reconcile(&self, seen: &Self) -> Result<Reconciled, BuildError> {
        let heirs = heirs(self, seen);
        let union = Union::of(self, seen, &heirs).build()?;
        let find = |fabric: &Self, endpoint| union.counterpart(fabric, endpoint);
        let origins = self.endpoints().filter_map(|old| {
            let new = heirs
                .get(&old)
                .map_or_else(|| find(self, old), |&heir| find(seen, heir));
            Some((new?, old))
        });
        let mut merged = Reconciled {
            origins: origins.collect(),
            known: self.clone(),
            fabric: union.clone(),
            absent: Vec::new(),
            added: Vec::new(),
            replaced: Vec::new(),
        };
        let mut states = Vec::new();
        for part in union.parts() {
            match merged.origin(part) {
                Some(old) => states.push((part, self.state(old))),
                None => merged.added.push(part),
            }
            if is_absent(&union, part, seen) {
                merged.absent.push(part);
            }
        }
        merged.fabric = union.with_states(states);
        let renamed = |(&new, &old): (&Endpoint, &Endpoint)| {
            (self.port_guid(old) != union.port_guid(new)).then(|| (new, self.port_guid(old)))
        };
        merged.replaced = merged.origins.iter().filter_map(renamed).collect();
        merged.replaced.sort_unstable();
        Ok(merged)
    }
}

impl Reconciled {
    /// Restates tables of the known fabric for the merged one. A column follows its port to a new
    /// LID; new switches and new LIDs have no routes.
    #[must_use]
    pub fn carry(&self, tables: &Tables) -> Tables {
        let (known, fabric) = (&self.known, &self.fabric);
        let rows: Vec<_> = fabric.switch_ids().map(|s| self.old_switch(s)).collect();
        let renumbered: Vec<_> = self
            .replaced
            .iter()
            .filter_map(|r| self.port_map(r.0))
            .collect();
        let same_rows =
            renumbered.is_empty() && rows.iter().copied().eq(known.switch_ids().map(Some));
        let mut carried = Tables::empty(fabric);
        for (&new, &old) in &self.origins {
            for (lid, old_lid) in fabric.address(new).lids().zip(known.address(old).lids()) {
                if same_rows && lid == old_lid {
                    carried.share_column(lid, tables);
                    continue;
                }
                let column = tables.column(old_lid);
                let entry =
                    |row: &Option<SwitchId>| row.map_or(Port::NONE.0, |s| column[s.index()]);
                let mut column: Vec<u8> = rows.iter().map(entry).collect();
                for (switch, ports) in &renumbered {
                    column[switch.index()] = ports[usize::from(column[switch.index()])].0;
                }
                carried.set_column(lid, column);
            }
        }
        carried
    }

    fn old_switch(&self, switch: SwitchId) -> Option<SwitchId> {
        match self.origins.get(&Endpoint::Switch(switch))? {
            Endpoint::Switch(old) => Some(*old),
            Endpoint::Adapter(_) => None,
        }
    }

    /// The known part that a part of the merged fabric is, or replaces.
    fn origin(&self, part: Part) -> Option<Part> {
        let of = |endpoint| self.origins.get(&endpoint).map(|&old| old.into());
        match part {
            Part::Switch(switch) => of(Endpoint::Switch(switch)),
            Part::Adapter(adapter) => of(Endpoint::Adapter(adapter)),
            Part::Cable(id) => [id, self.fabric.channel(id).reverse]
                .into_iter()
                .find_map(|id| {
                    let channel = self.fabric.channel(id);
                    let (from, to) = (self.old_switch(channel.from)?, self.old_switch(channel.to)?);
                    let Peer::Channel(old) = self.known.peer(from, channel.port) else {
                        return None;
                    };
                    (self.known.channel(old).to == to).then(|| self.known.cable(old))
                }),
        }
    }

    /// For a replacement switch, the port that now does the job of each port of the old one.
    fn port_map(&self, endpoint: Endpoint) -> Option<(SwitchId, Vec<Port>)> {
        let Endpoint::Switch(switch) = endpoint else {
            return None;
        };
        let mut ports: Vec<Port> = (0..=u8::MAX).map(Port).collect();
        for channel in self
            .fabric
            .channels_from(switch)
            .map(|c| self.fabric.channel(c))
        {
            let neighbour = self.old_switch(channel.to);
            if let Some(Peer::Channel(old)) = neighbour.map(|n| self.known.peer(n, channel.to_port))
            {
                ports[self.known.channel(old).to_port.index()] = channel.port;
            }
        }
        for adapter in self.fabric.adapters_on(switch).map(Endpoint::Adapter) {
            let old = self
                .origins
                .get(&adapter)
                .and_then(|&old| self.known.home(old));
            if let (Some((_, old)), Some((_, new))) = (old, self.fabric.home(adapter)) {
                ports[old.index()] = new;
            }
        }
        Some((switch, ports))
    }
}

fn same_switch(of: &Fabric, switch: SwitchId, within: &Fabric) -> Option<SwitchId> {
    within.switch_by_guid(of.switch(switch).guid)
}

fn same_adapter(of: &Fabric, adapter: AdapterId, within: &Fabric) -> Option<AdapterId> {
    within.adapter_by_guid(of.adapter(adapter).guid)
}

fn is_absent(union: &Fabric, part: Part, seen: &Fabric) -> bool {
    let present = |switch| same_switch(union, switch, seen);
    match part {
        Part::Switch(switch) => present(switch).is_none(),
        Part::Cable(channel) => {
            let channel = union.channel(channel);
            let ends = present(channel.from).zip(present(channel.to));
            ends.is_some_and(|(from, _)| seen.peer(from, channel.port) == Peer::Open)
        }
        Part::Adapter(adapter) => {
            let home = union.home(Endpoint::Adapter(adapter));
            same_adapter(union, adapter, seen).is_none()
                && home.is_none_or(|(switch, _)| present(switch).is_some())
        }
    }
}

/// For each known endpoint that lives on, the endpoint of `seen` that it is or that replaces it.
fn heirs(known: &Fabric, seen: &Fabric) -> FxHashMap<Endpoint, Endpoint> {
    let mut heirs = FxHashMap::default();
    let mut predecessors = Vec::new();
    for new in seen.switch_ids() {
        let old = same_switch(seen, new, known).or_else(|| {
            let mut candidates = seen.channels_from(new).filter_map(|channel| {
                let channel = seen.channel(channel);
                match known.peer(same_switch(seen, channel.to, known)?, channel.to_port) {
                    Peer::Channel(old) => Some(known.channel(old).to),
                    _ => None,
                }
            });
            let old = candidates.next()?;
            let vacant = same_switch(known, old, seen).is_none()
                && !heirs.contains_key(&Endpoint::Switch(old));
            (vacant && candidates.all(|other| other == old)).then_some(old)
        });
        heirs.extend(old.map(|old| (Endpoint::Switch(old), Endpoint::Switch(new))));
        predecessors.push(old);
    }
    for new in seen.adapter_ids() {
        let old = same_adapter(seen, new, known).or_else(|| {
            let (switch, port) = seen.home(Endpoint::Adapter(new))?;
            match known.peer(predecessors[switch.index()]?, port) {
                Peer::Adapter(old) if same_adapter(known, old, seen).is_none() => Some(old),
                _ => None,
            }
        });
        heirs.extend(old.map(|old| (Endpoint::Adapter(old), Endpoint::Adapter(new))));
    }
    heirs
}
