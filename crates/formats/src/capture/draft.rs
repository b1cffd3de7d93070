//! What the lines of a capture claim, each claim with its line, checked against earlier ones.

use std::collections::hash_map::Entry;

use reweave_fabric::{Guid, Lid, Port, Rate, count};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::page::{At, Page};
use crate::{Diagnostic, scan};

const MAX_NODES: usize = 1 << 20;
/// Fewer adapters than this could all have even LIDs by chance.
const TELLING: usize = 4;
const MASKED: &str = "a GUID on this line is masked, and only GUIDs tell nodes apart; replace each \
                      with a made-up one in hex instead";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Switch,
    Adapter,
    Router,
}

impl Kind {
    /// What a neighbour is that a capture does not describe. No card has many ports, and managed
    /// switches have names of one form.
    pub(super) fn of_unlisted(name: &[u8], port: u32) -> Self {
        if port > 4 || name.starts_with(b"MF0;") {
            Self::Switch
        } else {
            Self::Adapter
        }
    }
}

/// The `vendid=` and like lines that come before a node.
#[derive(Clone, Copy, Default)]
pub(super) struct Identity {
    pub(super) vendor: u32,
    pub(super) device: u16,
    pub(super) system: Option<Guid>,
}

/// What one line says about one port of a node.
#[derive(Clone, Copy)]
pub(super) struct Mention<'a> {
    pub(super) kind: Kind,
    pub(super) node: Guid,
    pub(super) port: u32,
    pub(super) port_guid: Option<Guid>,
    pub(super) lid: Option<u32>,
    pub(super) lmc: u32,
    pub(super) name: Option<&'a [u8]>,
}

impl Mention<'_> {
    pub(super) fn new(kind: Kind, node: Guid, port: u32) -> Self {
        Self {
            kind,
            node,
            port,
            port_guid: None,
            lid: None,
            lmc: 0,
            name: None,
        }
    }
}

/// A port with what is known of its node, from a form that has no line for the node itself.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) mention: Mention<'a>,
    pub(super) ports: Option<u32>,
    pub(super) identity: Identity,
}

impl Record<'_> {
    pub(super) fn new(kind: Kind, node: Guid, port: u32) -> Self {
        Mention::new(kind, node, port).into()
    }
}

impl<'a> From<Mention<'a>> for Record<'a> {
    fn from(mention: Mention<'a>) -> Self {
        Self {
            mention,
            ports: None,
            identity: Identity::default(),
        }
    }
}

/// A switch or a card.
pub(super) struct Device<'a> {
    pub(super) kind: Kind,
    pub(super) guid: Guid,
    pub(super) mentioned: At,
    /// Its own record. A capture that was cut off lacks some.
    pub(super) declared: Option<At>,
    pub(super) name: Option<&'a [u8]>,
    pub(super) ports: Option<u8>,
    pub(super) top_port: u8,
    pub(super) identity: Identity,
    /// Port 0 of a switch, or each cabled port of a card.
    pub(super) holders: Vec<Holder>,
}

/// A port that has a GUID and LIDs.
pub(super) struct Holder {
    pub(super) port: Port,
    pub(super) guid: Option<(Guid, At)>,
    /// The LID and the LMC on the port's own line.
    pub(super) own: Option<(Lid, u8, At)>,
    /// The LID that a neighbour's line gives it.
    pub(super) hearsay: Option<(Lid, At)>,
}

/// A port, by the index of its device.
pub(super) type Socket = (u32, Port);

pub(super) struct Cable {
    pub(super) ends: [Socket; 2],
    pub(super) line: At,
    pub(super) rate: Option<Rate>,
    /// The line that lists it from the second end, and the rate there.
    pub(super) echo: Option<(At, Option<Rate>)>,
}

pub(super) struct Draft<'a> {
    pub(super) page: Page<'a>,
    pub(super) devices: Vec<Device<'a>>,
    pub(super) cables: Vec<Cable>,
    pub(super) warnings: Vec<Diagnostic>,
    /// The first port to which two lines give different LIDs. Often a symptom, so reported last.
    pub(super) two_lids: Option<[At; 2]>,
    by_guid: FxHashMap<Guid, u32>,
    by_socket: FxHashMap<Socket, u32>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(page: Page<'a>) -> Self {
        let ports = page.estimated_ports();
        Self {
            page,
            devices: Vec::with_capacity(ports / 4),
            cables: Vec::with_capacity(ports / 2),
            warnings: Vec::new(),
            two_lids: None,
            by_guid: FxHashMap::with_capacity_and_hasher(ports / 4, FxBuildHasher),
            by_socket: FxHashMap::with_capacity_and_hasher(ports, FxBuildHasher),
        }
    }

    /// A line that cannot be read: a warning if the file was cut off there, else an error.
    pub(super) fn garbled(&mut self, expected: &str, at: At) -> Result<(), Diagnostic> {
        if scan::is_masked(self.page.line(at)) {
            return Err(self.page.report(MASKED, &[at]));
        }
        if !self.page.is_last(at) || self.devices.is_empty() {
            return Err(self.page.report(expected, &[at]));
        }
        let message = "the capture is cut off; its last line is left out";
        self.warn_of_cut(message, at);
        Ok(())
    }

    pub(super) fn warn_of_cut(&mut self, message: &str, at: At) {
        self.warnings
            .push(self.page.report(message, &[at]).of_cut_capture());
    }

    /// One warning for all cases of a kind, with the lines of the first.
    pub(super) fn tally<const N: usize>(
        &self,
        what: &str,
        mut cases: impl Iterator<Item = [At; N]>,
    ) -> Option<Diagnostic> {
        let first = cases.next()?;
        let message = match cases.count() {
            0 => format!("{what}: 1"),
            more => format!("{what}: {}; the first", count(more + 1)),
        };
        Some(self.page.report(message, &first))
    }

    pub(super) fn warn_of(&mut self, what: &str, cases: Vec<[At; 1]>) {
        self.warnings.extend(self.tally(what, cases.into_iter()));
    }

    /// For a `form` that has no LMC: warns if the LIDs suggest one, and says `how` to capture it.
    pub(super) fn warn_of_hidden_lmc(&mut self, form: &str, how: &str) {
        let adapters = self.devices.iter().filter(|d| d.kind != Kind::Switch);
        let lids = adapters.flat_map(|device| &device.holders);
        let mut lids = lids.filter_map(|h| Some(h.own?.0).filter(|lid| lid.is_unicast()));
        if lids.clone().count() >= TELLING && lids.all(|lid| lid.0.is_multiple_of(2)) {
            let message = format!(
                "all adapters have even LIDs, but {form} does not show the LMC and it is taken as \
                 0; if it is higher, capture {how}"
            );
            self.warnings.push(self.page.report(message, &[]));
        }
    }

    /// Notes a line that speaks for both ends of a cable.
    pub(super) fn link(
        &mut self,
        [a, b]: &[Record<'a>; 2],
        rate: Option<Rate>,
        at: At,
    ) -> Result<(), Diagnostic> {
        for (near, far) in [(a, b), (b, a)] {
            let index = self.device(&near.mention, at)?;
            if let (Some(ports), None) = (near.ports, self.devices[index as usize].declared) {
                self.declare(&near.mention, ports, near.identity, at)?;
            }
            self.list(&near.mention, at)?;
            self.connect(index, [&near.mention, &far.mention], rate, at)?;
        }
        Ok(())
    }

    /// Notes a node's own record, and returns its index.
    pub(super) fn declare(
        &mut self,
        node: &Mention<'a>,
        ports: u32,
        identity: Identity,
        at: At,
    ) -> Result<u32, Diagnostic> {
        let (page, index) = (self.page, self.device(node, at)?);
        let device = &mut self.devices[index as usize];
        if let Some(first) = device.declared.replace(at) {
            let mut message = shared_guid(node.node);
            if page.line(first) == page.line(at) {
                message += ", or the file holds the capture twice";
            }
            return Err(page.report(message, &[first, at]));
        }
        let Some(ports) = u8::try_from(ports).ok().filter(|&p| p <= Port::MAX.0) else {
            let message = "the node is past InfiniBand's limit of 254 ports";
            return Err(page.report(message, &[at]));
        };
        (device.ports, device.identity) = (Some(ports), identity);
        device.name = node.name.or(device.name);
        if node.kind == Kind::Switch {
            self.address(index, Port::SELF, node, true, at)?;
        }
        Ok(index)
    }

    /// Notes a port-list line's own port, which stands in for the record of its node.
    pub(super) fn list(&mut self, port: &Mention<'a>, at: At) -> Result<u32, Diagnostic> {
        let index = self.device(port, at)?;
        let device = &mut self.devices[index as usize];
        if device.declared.is_none() {
            (device.declared, device.name) = (Some(at), port.name.or(device.name));
        }
        self.socket(index, port, at)?;
        Ok(index)
    }

    /// Notes a cable, as the line of `near`, a port of the device `index`, lists it.
    pub(super) fn connect(
        &mut self,
        index: u32,
        [near, far]: [&Mention<'a>; 2],
        rate: Option<Rate>,
        at: At,
    ) -> Result<(), Diagnostic> {
        let far_index = self.device(far, at)?;
        let ends = [
            self.socket(index, near, at)?,
            self.socket(far_index, far, at)?,
        ];
        self.cable(ends, rate, at)?;
        self.address(index, ends[0].1, near, true, at)?;
        self.address(far_index, ends[1].1, far, false, at)
    }

    fn device(&mut self, node: &Mention<'a>, at: At) -> Result<u32, Diagnostic> {
        let next = self.devices.len() as u32;
        let index = *self.by_guid.entry(node.node).or_insert(next);
        if index == next {
            if self.devices.len() == MAX_NODES {
                let message = format!("past the limit of {} nodes", count(MAX_NODES));
                return Err(self.page.report(message, &[at]));
            }
            self.devices.push(Device {
                kind: node.kind,
                guid: node.node,
                mentioned: at,
                declared: None,
                name: None,
                ports: None,
                top_port: 0,
                identity: Identity::default(),
                holders: Vec::new(),
            });
        }
        let device = &mut self.devices[index as usize];
        if device.kind != node.kind {
            let lines = [device.declared.unwrap_or(device.mentioned), at];
            return Err(self.page.report(shared_guid(node.node), &lines));
        }
        device.name = device.name.or(node.name);
        Ok(index)
    }

    fn socket(&mut self, index: u32, end: &Mention<'_>, at: At) -> Result<Socket, Diagnostic> {
        let Ok(port @ 1..=254) = u8::try_from(end.port) else {
            let message = "ports are numbered from 1 to InfiniBand's limit of 254";
            return Err(self.page.report(message, &[at]));
        };
        let device = &mut self.devices[index as usize];
        device.top_port = device.top_port.max(port);
        Ok((index, Port(port)))
    }

    fn cable(&mut self, ends: [Socket; 2], rate: Option<Rate>, at: At) -> Result<(), Diagnostic> {
        if ends[0] == ends[1] {
            return Err(self.page.report("a port is cabled to itself", &[at]));
        }
        let next = self.cables.len() as u32;
        for end in ends {
            let cable = match self.by_socket.entry(end) {
                Entry::Vacant(vacant) => {
                    vacant.insert(next);
                    continue;
                }
                Entry::Occupied(known) => &mut self.cables[*known.get() as usize],
            };
            if cable.ends == [ends[1], ends[0]] {
                cable.echo = Some((at, rate));
            } else if cable.ends != ends {
                let (guid, port) = (self.devices[end.0 as usize].guid, end.1);
                let message = format!(
                    "these lines disagree on what port {port} of {guid} is cabled to; \
                     two devices may share a GUID"
                );
                return Err(self.page.report(message, &[cable.line, at]));
            }
            return Ok(());
        }
        self.cables.push(Cable {
            ends,
            line: at,
            rate,
            echo: None,
        });
        Ok(())
    }

    /// Notes the port GUID and the LID of a mention, which is on the port's `own` line or not.
    pub(super) fn address(
        &mut self,
        index: u32,
        port: Port,
        end: &Mention<'_>,
        own: bool,
        at: At,
    ) -> Result<(), Diagnostic> {
        let page = self.page;
        let holder = self.devices[index as usize].holder(port);
        if let Some(guid) = end.port_guid {
            let (known, line) = *holder.guid.get_or_insert((guid, at));
            if known != guid {
                let message = format!("these lines give one port two GUIDs, {known} and {guid}");
                return Err(page.report(message, &[line, at]));
            }
        }
        let Some(lid) = end.lid else { return Ok(()) };
        let (Ok(lid), Ok(lmc @ 0..=7)) = (u16::try_from(lid).map(Lid), u8::try_from(end.lmc))
        else {
            return Err(page.report("a LID is at most 65535 and an LMC at most 7", &[at]));
        };
        let earlier = holder.own.map(|(lid, _, at)| (lid, at)).or(holder.hearsay);
        if let Some((other, line)) = earlier
            && (other != lid && other.is_unicast() && lid.is_unicast())
        {
            self.two_lids.get_or_insert([line, at]);
        }
        if own {
            holder.own.get_or_insert((lid, lmc, at));
        } else {
            holder.hearsay.get_or_insert((lid, at));
        }
        Ok(())
    }
}

impl Device<'_> {
    fn holder(&mut self, port: Port) -> &mut Holder {
        let port = match self.kind {
            Kind::Switch => Port::SELF,
            Kind::Adapter | Kind::Router => port,
        };
        let known = self.holders.iter().position(|holder| holder.port == port);
        let index = known.unwrap_or_else(|| {
            self.holders.reserve_exact(1);
            self.holders.push(Holder {
                port,
                guid: None,
                own: None,
                hearsay: None,
            });
            self.holders.len() - 1
        });
        &mut self.holders[index]
    }
}

fn shared_guid(guid: Guid) -> String {
    format!("two devices share the GUID {guid}")
}

/// Reads rates such as `4xHDR`. A capture repeats a few of them, so the last is remembered.
#[derive(Default)]
pub(super) struct Rates<'a>(&'a [u8], Option<Rate>);

impl<'a> Rates<'a> {
    pub(super) fn parse(&mut self, text: &'a [u8]) -> Option<Rate> {
        if text != self.0 {
            *self = Self(text, str::from_utf8(text).ok().and_then(|t| t.parse().ok()));
        }
        self.1
    }
}
