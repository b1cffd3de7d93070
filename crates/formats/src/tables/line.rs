//! One line of table text. The three dialects differ only in their punctuation:
//!
//! ```text
//! 0x0002 019 # Switch portguid 0x00066a00eb002cb2: 'name'      OpenSM's dump
//! 0x0002 019 : (Switch portguid 0x00066a00eb002cb2: 'name')    ibroute and dump_fts
//! 0x0002 : 019  : 01   : yes                                   opensm.fdbs
//! ```

use reweave_fabric::{Guid, Lid, Port};

use crate::scan::Scan;

pub(super) enum Line {
    /// The table of this switch follows.
    Unicast(Guid),
    /// A multicast table follows.
    Multicast,
    Entry(Entry),
    /// A line that should have been a heading or an entry, and what was expected.
    Garbled(&'static str),
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) lid: Lid,
    pub(super) port: Port,
    /// The port that had the LID when the tables were written.
    pub(super) guid: Option<Guid>,
}

const ENTRY: &str = "expected a unicast LID in hex and a port up to 255, as in: 0x001a 007";
const HEADING: &str = "expected the GUID of a switch in this heading";

#[inline]
pub(super) fn parse(line: &[u8]) -> Line {
    let scan = if line.starts_with(b"0x") {
        Scan(line)
    } else {
        Scan::line(line)
    };
    match scan.0 {
        [b'0', b'x' | b'X', ..] => entry(scan).map_or(Line::Garbled(ENTRY), Line::Entry),
        [] | [b'#', ..] => Line::Other,
        _ => heading(scan),
    }
}

#[inline]
fn entry(mut scan: Scan<'_>) -> Option<Entry> {
    let lid = Lid(scan.hex()?.try_into().ok()?);
    scan.eat(":");
    let port = match scan.decimal() {
        Some(port) => Port(port.try_into().ok()?),
        None => scan.expect("UNREACHABLE").map(|()| Port::NONE)?,
    };
    let glued = |byte: &u8| byte.is_ascii_graphic() && !b"#:".contains(byte);
    if lid > Lid::MAX || scan.0.first().is_some_and(glued) {
        return None;
    }
    let guid = port_guid(scan.0);
    Some(Entry { lid, port, guid })
}

#[inline]
fn port_guid(comment: &[u8]) -> Option<Guid> {
    // In what the tools write, the first `g` is that of `portguid`.
    let first = memchr::memchr(b'g', comment)?;
    let mut scan = Scan(&comment[first..]);
    if !comment[..first].ends_with(b"port") || !scan.eat("guid") {
        scan.past("portguid")?;
    }
    let before = scan.0.len();
    let guid = scan.hex().filter(|&guid| guid != 0)?;
    let whole = !scan.0.is_empty() || before >= " 0x0123456789abcdef".len();
    whole.then_some(Guid(guid))
}

#[cold]
fn heading(mut scan: Scan<'_>) -> Line {
    let after = |mut scan: Scan<'_>, word| {
        let guid = scan.past(word).and_then(|_| scan.hex());
        guid.map_or(Line::Garbled(HEADING), |guid| Line::Unicast(Guid(guid)))
    };
    if { scan }.past("Unicast lids").is_some() {
        after(scan, "guid")
    } else if { scan }.past("Multicast mlids").is_some() {
        Line::Multicast
    } else if scan.past("dump_ucast_routes:").is_some() {
        after(scan, "Switch")
    } else {
        Line::Other
    }
}
