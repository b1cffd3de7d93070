//! The default and the grouped form: a record for each node, with a line for each cabled port.
//!
//! A number in a comment is believed only if the word that follows it is there too, because a
//! line that was cut or wrapped could end in half of it.

use reweave_fabric::{Guid, Rate};

use super::draft::{Draft, Identity, Kind, Mention, Rates};
use super::page::{At, Page};
use crate::Diagnostic;
use crate::scan::{self, Scan};

const NODE: &str = "expected a node, as in: Switch 36 \"S-0002c90300a1b2c0\" # \"name\" \
                    base port 0 lid 4 lmc 0";
const PORT: &str = "expected a cabled port, as in: [1] \"S-0002c90300a1b2c0\"[7] # \"name\" \
                    lid 4 4xHDR";

pub(super) fn parse(page: Page<'_>) -> Result<Draft<'_>, Diagnostic> {
    let mut parser = Parser {
        draft: Draft::new(page),
        identity: Identity::default(),
        switch_guids: None,
        node: None,
        rates: Rates::default(),
    };
    for (at, line) in page.lines() {
        parser.line(Scan::line(line), at)?;
    }
    Ok(parser.draft)
}

struct Parser<'a> {
    draft: Draft<'a>,
    /// For the next node.
    identity: Identity,
    /// The node GUID and the port GUID of the next switch.
    switch_guids: Option<(Guid, Guid)>,
    /// The node whose ports are being listed, and its index.
    node: Option<(Mention<'a>, u32)>,
    rates: Rates<'a>,
}

impl<'a> Parser<'a> {
    fn line(&mut self, scan: Scan<'a>, at: At) -> Result<(), Diagnostic> {
        match scan.0.first() {
            None | Some(b'#') => Ok(()),
            Some(b'[') => self.port(scan, at),
            Some(_) if self.attribute(scan).is_some() => {
                self.node = None;
                Ok(())
            }
            Some(_) => self.header(scan, at),
        }
    }

    fn attribute(&mut self, mut scan: Scan<'_>) -> Option<()> {
        if scan.eat("vendid=") {
            self.identity.vendor = scan.hex()?.try_into().ok()?;
        } else if scan.eat("devid=") {
            self.identity.device = scan.hex()?.try_into().ok()?;
        } else if scan.eat("sysimgguid=") {
            self.identity.system = scan.hex().filter(|&guid| guid != 0).map(Guid);
        } else if scan.eat("switchguid=") {
            self.switch_guids = scan.hex().map(Guid).zip(port_guid(&mut scan));
        } else if !scan.eat("caguid=") {
            scan.expect("rtguid=")?;
        }
        Some(())
    }

    fn header(&mut self, line: Scan<'a>, at: At) -> Result<(), Diagnostic> {
        let mut scan = line;
        let Some((kind, ports)) = opening(&mut scan) else {
            return self.stray(line, NODE, at);
        };
        let Some((_, guid)) = node_id(&mut scan).filter(|id| id.0 == kind) else {
            return self.draft.garbled(NODE, at);
        };
        let mut node = Mention::new(kind, guid, 0);
        if scan.eat("#") {
            node.name = description(&mut scan);
            if scan.past("port 0").is_some() {
                own_lid(&mut scan, &mut node);
            }
        }
        let switch_guids = self.switch_guids.take();
        node.port_guid = switch_guids.filter(|g| g.0 == guid).map(|g| g.1);
        let identity = std::mem::take(&mut self.identity);
        let index = self.draft.declare(&node, ports, identity, at)?;
        self.node = Some((Mention::new(kind, guid, 0), index));
        Ok(())
    }

    fn port(&mut self, line: Scan<'a>, at: At) -> Result<(), Diagnostic> {
        let mut scan = line;
        let near = port(&mut scan).filter(|_| { scan }.eat("\""));
        let Some((number, guid)) = near else {
            return self.stray(line, PORT, at);
        };
        let Some(mut far) = far_end(&mut scan) else {
            return self.draft.garbled(PORT, at);
        };
        let Some((mut near, index)) = self.node else {
            return self.orphan(at);
        };
        near.port = number;
        near.port_guid = guid.filter(|_| near.kind != Kind::Switch);
        let rate = self.comment(scan, &mut near, &mut far);
        self.draft.connect(index, [&near, &far], rate, at)
    }

    fn comment(
        &mut self,
        mut scan: Scan<'a>,
        near: &mut Mention<'a>,
        far: &mut Mention<'a>,
    ) -> Option<Rate> {
        scan.expect("#")?;
        if near.kind != Kind::Switch {
            own_lid(&mut scan, near);
        }
        far.name = scan.quoted(b'"');
        scan.expect("lid")?;
        let (lid, rate) = (scan.decimal()?, scan.word());
        far.lid = (!rate.is_empty()).then_some(lid);
        self.rates.parse(rate)
    }

    /// A port with no node above it. At the top of the file, the scrollback was too short.
    fn orphan(&mut self, at: At) -> Result<(), Diagnostic> {
        let page = self.draft.page;
        if !self.draft.devices.is_empty() {
            return Err(page.report("this port has no Switch, Ca or Rt line above it", &[at]));
        }
        if self.draft.warnings.is_empty() {
            let message = "the start of the capture is cut off; ports without a node are left out";
            self.draft.warn_of_cut(message, at);
        }
        Ok(())
    }

    /// A line of no known form is the terminal's, unless it names a node as the records do.
    fn stray(&mut self, line: Scan<'_>, expected: &str, at: At) -> Result<(), Diagnostic> {
        let names_a_node = line.0.windows(18).any(|id| {
            matches!(id, [b'S' | b'H' | b'R', b'-', ..])
                && id[2..].iter().all(u8::is_ascii_hexdigit)
        });
        let port_list = ["SW ", "CA ", "RT "].iter().any(|kind| { line }.eat(kind));
        // The tail of a wrapped line may hold a name that is such an id, but no record's start.
        let record = line.0.contains(&b'[') || line.0.contains(&b'#');
        let masked = line.0.starts_with(b"[") && line.0.contains(&b'"') && scan::is_masked(line.0);
        if masked || (names_a_node && record && !port_list) {
            return self.draft.garbled(expected, at);
        }
        Ok(())
    }
}

/// `Switch 36`, if a quote follows.
pub(super) fn opening(scan: &mut Scan<'_>) -> Option<(Kind, u32)> {
    let kinds = [
        ("Switch", Kind::Switch),
        ("Ca", Kind::Adapter),
        ("Hca", Kind::Adapter),
        ("Rt", Kind::Router),
    ];
    let (_, kind) = kinds.into_iter().find(|(word, _)| scan.eat(word))?;
    let ports = scan.decimal()?;
    { *scan }.eat("\"").then_some((kind, ports))
}

/// `"S-0002c90300a1b2c0"`
fn node_id(scan: &mut Scan<'_>) -> Option<(Kind, Guid)> {
    scan.expect("\"")?;
    let (kind, rest) = match scan.0 {
        [b'S', b'-', rest @ ..] => (Kind::Switch, rest),
        [b'H', b'-', rest @ ..] => (Kind::Adapter, rest),
        [b'R', b'-', rest @ ..] => (Kind::Router, rest),
        _ => return None,
    };
    scan.0 = rest;
    let guid = Guid(scan.hex()?);
    scan.expect("\"").map(|()| (kind, guid))
}

/// `[7]`, then perhaps the label on a chassis, `[ext 3]`, and perhaps the port's GUID.
pub(super) fn port(scan: &mut Scan<'_>) -> Option<(u32, Option<Guid>)> {
    scan.expect("[")?;
    let number = scan.decimal()?;
    scan.expect("]")?;
    if scan.eat("[ext") {
        scan.decimal()?;
        scan.expect("]")?;
    }
    let given = { *scan }.eat("(");
    let guid = if given { port_guid(scan)? } else { Guid(0) };
    Some((number, (guid != Guid(0)).then_some(guid)))
}

/// `(2c90300a1b2c1)`
fn port_guid(scan: &mut Scan<'_>) -> Option<Guid> {
    scan.expect("(")?;
    let guid = Guid(scan.hex()?);
    scan.expect(")").map(|()| guid)
}

fn far_end<'a>(scan: &mut Scan<'a>) -> Option<Mention<'a>> {
    let (kind, node) = node_id(scan)?;
    let (number, guid) = port(scan)?;
    let mut far = Mention::new(kind, node, number);
    far.port_guid = guid.filter(|_| kind != Kind::Switch);
    Some(far)
}

/// The name in a node's comment. The oldest captures do not quote it.
fn description<'a>(scan: &mut Scan<'a>) -> Option<&'a [u8]> {
    if { *scan }.eat("\"") {
        return scan.quoted(b'"');
    }
    let before = |phrase| { *scan }.past(phrase);
    let name = before("base port 0").or_else(|| before("enhanced port 0"));
    let name = name.unwrap_or(scan.0).trim_ascii();
    (!name.is_empty()).then_some(name)
}

/// `lid 4 lmc 0`
fn own_lid(scan: &mut Scan<'_>, port: &mut Mention<'_>) -> Option<()> {
    scan.expect("lid")?;
    let lid = scan.decimal()?;
    scan.expect("lmc")?;
    (port.lmc, port.lid) = (scan.decimal()?, Some(lid));
    Some(())
}
