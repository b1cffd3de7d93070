//! From the claims of a capture to a fabric, with a warning for each kind of gap in them.

use reweave_fabric::{
    Adapter, AdapterKind, Address, BuildError, Endpoint, Fabric, FabricBuilder, Guid, Lid, Node,
    Port, Rate, Speed, Switch,
};
use rustc_hash::FxHashMap;

use super::Capture;
use super::draft::{Cable, Device, Draft, Holder, Kind, Socket};
use super::page::At;
use crate::{Diagnostic, scan};

pub(super) fn assemble(mut draft: Draft<'_>) -> Result<Capture, Diagnostic> {
    check_port_counts(&draft)?;
    tell_planes_apart(&mut draft);
    let mut warnings = std::mem::take(&mut draft.warnings);
    let layout = Layout::of(&draft);
    warnings.extend(gaps(&draft, layout.usual_rate));
    let mut addresses: Vec<_> = layout.holders().map(|(_, h)| address(h).0).collect();
    let unaddressed = layout.holders().zip(&addresses);
    let unaddressed = unaddressed.filter(|(_, address)| !address.lid.is_unicast());
    let unaddressed: Vec<_> = unaddressed.map(|((d, h), _)| lid_line(d, h)).collect();

    let mut built = layout.build(&addresses);
    if let Err(BuildError::SharedLid(..)) = built {
        warnings.extend(layout.separate_subnets(&mut addresses));
        built = layout.build(&addresses);
    }
    let fabric = built.map_err(|error| layout.explain(error))?;
    if let Some(lines) = draft.two_lids {
        let message = "these lines give one port two LIDs; two devices may share a GUID";
        return Err(draft.page.report(message, &lines));
    }
    if fabric.check_lids().is_ok() {
        let what = "ports without a LID, given provisional ones that OpenSM maps back by port GUID";
        warnings.extend(draft.tally(what, unaddressed.iter().map(|&at| [at])));
    }
    Ok(Capture { fabric, warnings })
}

fn check_port_counts(draft: &Draft<'_>) -> Result<(), Diagnostic> {
    for cable in &draft.cables {
        for (index, port) in cable.ends {
            let device = &draft.devices[index as usize];
            if let (Some(ports), Some(record)) = (device.ports, device.declared)
                && port.0 > ports
            {
                let message = format!("a cable is on port {port} of a node with {ports} ports");
                return Err(draft.page.report(message, &[record, cable.line]));
            }
        }
    }
    Ok(())
}

/// A card of an XDR fabric has a port in each plane, and all may show the same port GUID. Each
/// after the first gets one of its own.
fn tell_planes_apart(draft: &mut Draft<'_>) {
    let is_xdr = |cable: &Cable| rate(cable).is_some_and(|rate| rate.speed == Speed::Xdr);
    if !draft.cables.iter().any(is_xdr) {
        return;
    }
    let mut changed = Vec::new();
    for card in draft.devices.iter_mut().filter(|d| d.kind != Kind::Switch) {
        let first = card.holders.iter().min_by_key(|holder| holder.port);
        let Some((first, Some((shared, _)))) = first.map(|holder| (holder.port, holder.guid))
        else {
            continue;
        };
        for holder in card.holders.iter_mut().filter(|h| h.port != first) {
            if let Some((guid, at)) = holder.guid.as_mut().filter(|own| own.0 == shared) {
                guid.0 ^= u64::from(holder.port.0) << 56;
                changed.push([*at]);
            }
        }
    }
    let what = "ports of an XDR card that share its port GUID, given provisional ones that no \
                tables will match";
    draft.warn_of(what, changed);
}

fn gaps(draft: &Draft<'_>, usual_rate: Rate) -> impl Iterator<Item = Diagnostic> {
    let cables = draft.cables.iter();
    let one_ended = cables.clone().filter(|c| c.echo.is_none());
    let unrated = cables.clone().filter(|c| rate(c).is_none());
    let disputed = cables.filter_map(|cable| {
        let (line, rate) = cable.echo?;
        (rate? != cable.rate?).then_some([cable.line, line])
    });
    let undeclared = draft.devices.iter().filter(|d| d.declared.is_none());
    let cards = draft.devices.iter().filter(|d| d.kind != Kind::Switch);
    let unnamed = cards.flat_map(|d| d.holders.iter().map(move |h| (d, h)));
    let unnamed = unnamed.filter(|(_, holder)| holder.guid.is_none());
    let warnings = [
        draft
            .tally(
                "nodes that only their neighbours list, as in a capture that was cut off",
                undeclared.map(|device| [device.mentioned]),
            )
            .map(Diagnostic::of_cut_capture),
        draft.tally(
            "cables listed from one end only, which are kept",
            one_ended.map(|cable| [cable.line]),
        ),
        draft.tally(
            "cables whose ends disagree on the rate, taken at the slower",
            disputed,
        ),
        draft.tally(
            &format!("cables of unknown rate, taken as {usual_rate}"),
            unrated.map(|cable| [cable.line]),
        ),
        draft.tally(
            "ports without a port GUID, taken as the node GUID plus the port number",
            unnamed.map(|(device, holder)| [lid_line(device, holder)]),
        ),
    ];
    warnings.into_iter().flatten()
}

fn by_speed(rate: &Rate) -> (u32, u8) {
    (rate.mbps(), rate.width)
}

fn rate(cable: &Cable) -> Option<Rate> {
    let echoed = cable.echo.and_then(|(_, rate)| rate);
    cable.rate.into_iter().chain(echoed).min_by_key(by_speed)
}

fn address(holder: &Holder) -> (Address, Option<At>) {
    let hearsay = holder.hearsay.map(|(lid, at)| (lid, 0, at));
    match holder.own.or(hearsay) {
        Some((lid, lmc, at)) => (Address::new(lid, lmc), Some(at)),
        None => (Address::default(), None),
    }
}

fn lid_line(device: &Device<'_>, holder: &Holder) -> At {
    let line = address(holder).1.or(device.declared);
    line.unwrap_or(device.mentioned)
}

fn port_guid(device: &Device<'_>, holder: &Holder) -> Guid {
    let customary = Guid(device.guid.0.wrapping_add(holder.port.0.into()));
    holder.guid.map_or(customary, |(guid, _)| guid)
}

/// The draft, numbered as a [`FabricBuilder`] numbers it.
struct Layout<'d, 'a> {
    draft: &'d Draft<'a>,
    /// For each device, the number of its switch or of its first adapter.
    first: Vec<u32>,
    usual_rate: Rate,
}

impl<'d, 'a> Layout<'d, 'a> {
    fn of(draft: &'d Draft<'a>) -> Self {
        let mut totals = [0, 0];
        let first = draft.devices.iter().map(|device| {
            let total = &mut totals[usize::from(device.kind == Kind::Switch)];
            std::mem::replace(total, *total + device.holders.len() as u32)
        });
        let mut votes = FxHashMap::<Rate, usize>::default();
        for rate in draft.cables.iter().filter_map(rate) {
            *votes.entry(rate).or_default() += 1;
        }
        let usual = votes.iter().max_by_key(|&(rate, n)| (n, by_speed(rate)));
        let slowest = Rate {
            width: 4,
            speed: Speed::Sdr,
        };
        Self {
            draft,
            first: first.collect(),
            usual_rate: usual.map_or(slowest, |(&rate, _)| rate),
        }
    }

    fn holders(&self) -> impl Iterator<Item = (&'d Device<'a>, &'d Holder)> + use<'d, 'a> {
        let devices = self.draft.devices.iter();
        devices.flat_map(|device| device.holders.iter().map(move |holder| (device, holder)))
    }

    fn node(&self, (index, port): Socket) -> (Node, Port) {
        let (device, first) = (
            &self.draft.devices[index as usize],
            self.first[index as usize],
        );
        if device.kind == Kind::Switch {
            return (Node::Switch(first), port);
        }
        let before = device.holders.iter().take_while(|h| h.port != port);
        (Node::Adapter(first + before.count() as u32), port)
    }

    fn build(&self, addresses: &[Address]) -> Result<Fabric, BuildError> {
        let mut builder = FabricBuilder::new();
        for ((device, holder), &address) in self.holders().zip(addresses) {
            match device.kind {
                Kind::Switch => builder.switch(switch(device, holder, address)),
                Kind::Adapter | Kind::Router => builder.adapter(adapter(device, holder, address)),
            };
        }
        for cable in &self.draft.cables {
            let [a, b] = cable.ends.map(|end| self.node(end));
            builder.cable(a, b, rate(cable).unwrap_or(self.usual_rate));
        }
        builder.build()
    }

    /// Two subnets in one file have a subnet manager each, so their LIDs may well overlap. The
    /// larger keeps its LIDs, and the ports of the other that clash lose theirs.
    fn separate_subnets(&self, addresses: &mut [Address]) -> Option<Diagnostic> {
        let wiring = self
            .build(&vec![Address::default(); addresses.len()])
            .ok()?;
        let islands = wiring.islands();
        let island = |(device, holder): (&Device<'_>, &Holder)| {
            islands.of(match device.kind {
                Kind::Switch => Endpoint::Switch(wiring.switch_by_guid(device.guid)?),
                _ => Endpoint::Adapter(wiring.adapter_by_guid(port_guid(device, holder))?),
            })
        };
        let islands: Vec<_> = self.holders().map(island).collect();
        let mut keeper = FxHashMap::default();
        for (address, &island) in addresses.iter().zip(&islands) {
            for lid in address.lids() {
                let kept = keeper.entry(lid).or_insert(island);
                *kept = island.min(*kept);
            }
        }
        let mut moved = Vec::new();
        for ((address, island), (d, h)) in addresses.iter_mut().zip(islands).zip(self.holders()) {
            if address.lids().any(|lid| keeper[&lid] != island) {
                address.lid = Lid::NONE;
                moved.push([lid_line(d, h)]);
            }
        }
        let what = "ports whose LID a separate subnet uses too, given provisional ones";
        self.draft.tally(what, moved.into_iter())
    }

    fn explain(&self, error: BuildError) -> Diagnostic {
        let find = |node: &Node| {
            let (Node::Switch(number) | Node::Adapter(number)) = *node;
            let is_switch = matches!(node, Node::Switch(_));
            let holders = self.holders();
            let mut alike = holders.filter(|(d, _)| (d.kind == Kind::Switch) == is_switch);
            alike.nth(number as usize).map(|(d, h)| lid_line(d, h))
        };
        let nodes = match &error {
            BuildError::SharedGuid(_, nodes) | BuildError::SharedLid(_, nodes) => &nodes[..],
            BuildError::BadAddress(_, node) => std::slice::from_ref(node),
            _ => &[],
        };
        let lines: Vec<_> = nodes.iter().filter_map(find).collect();
        self.draft.page.report(error.to_string(), &lines)
    }
}

fn name(device: &Device<'_>) -> String {
    scan::text(device.name.unwrap_or_default())
}

fn switch(device: &Device<'_>, holder: &Holder, address: Address) -> Switch {
    let ports = device.ports.unwrap_or(device.top_port);
    let mut switch = Switch::new(device.guid, name(device), ports);
    switch.port_guid = port_guid(device, holder);
    switch.system_guid = device.identity.system.unwrap_or(device.guid);
    (switch.vendor, switch.device) = (device.identity.vendor, device.identity.device);
    switch.address = address;
    switch
}

fn adapter(device: &Device<'_>, holder: &Holder, address: Address) -> Adapter {
    let mut adapter = Adapter::new(port_guid(device, holder), name(device));
    adapter.node_guid = device.guid;
    adapter.system_guid = device.identity.system.unwrap_or(device.guid);
    adapter.port = holder.port;
    adapter.node_ports = device.ports.unwrap_or(device.top_port);
    (adapter.vendor, adapter.device) = (device.identity.vendor, device.identity.device);
    adapter.address = address;
    adapter.kind = match device.kind {
        Kind::Router => AdapterKind::Router,
        _ => AdapterKind::of_channel_adapter(adapter.device, &adapter.name),
    };
    adapter
}
