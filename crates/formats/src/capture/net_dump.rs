//! ibdiagnet's `net_dump`: a table for each switch, with a row for each port.
//!
//! Adapters appear only as neighbours, with one GUID. A neighbour's port is given by the label on its
//! front, which its own table turns into a number.

use reweave_fabric::{Guid, Rate};
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, Kind, Mention, Record};
use super::page::{At, Page};
use super::rates;
use crate::Diagnostic;
use crate::scan::Scan;

const COLUMNS: [&str; 9] = [
    "#",
    "IB#",
    "Sta",
    "LWA",
    "LSA",
    "Neighbor Guid",
    "N#",
    "NLID",
    "Neighbor Description",
];
const SWITCH: &str = "expected a switch, as in: \"name\", Mellanox, 0x0002c90300a1b2c0, LID 4";
const PORT: &str = "expected a port, with a cell for each column of the heading above";
const LABEL: &str = "the neighbour's port is a label, and the neighbour has no table that says \
                     which number that is";

struct Row<'a> {
    at: At,
    near: Mention<'a>,
    label: &'a [u8],
    is_up: bool,
    /// The neighbour, the label of its port, and the rate.
    far: Option<(Mention<'a>, &'a [u8], Option<Rate>)>,
}

pub(super) fn is_sign(line: Scan<'_>) -> bool {
    { line }.past("# : IB# :").is_some()
}

pub(super) fn parse(page: Page<'_>) -> Result<Draft<'_>, Diagnostic> {
    let mut draft = Draft::new(page);
    let (rows, unread) = rows(page)?;
    let switches: FxHashSet<Guid> = rows.iter().map(|row| row.near.node).collect();
    let listed: FxHashSet<_> = rows.iter().map(|r| (r.near.node, r.near.port)).collect();
    let numbers = rows.iter().map(|r| ((r.near.node, r.label), r.near.port));
    let numbers: FxHashMap<_, _> = numbers.collect();
    let mut cables_of = FxHashMap::<Guid, usize>::default();
    for (far, ..) in rows.iter().filter_map(|row| row.far) {
        *cables_of.entry(far.node).or_default() += 1;
    }
    let (mut silent, mut unlisted) = (Vec::new(), Vec::new());
    for row in &rows {
        let device = draft.list(&row.near, row.at)?;
        draft.address(device, reweave_fabric::Port::SELF, &row.near, true, row.at)?;
        let Some((mut far, label, rate)) = row.far else {
            silent.extend(row.is_up.then_some([row.at]));
            continue;
        };
        let number = numbers.get(&(far.node, label)).copied();
        far.port = (number.or(whole(label))).ok_or_else(|| page.report(LABEL, &[row.at]))?;
        if !switches.contains(&far.node) {
            far.kind = Kind::of_unlisted(far.name.unwrap_or_default(), far.port);
        } else if !listed.contains(&(far.node, far.port)) {
            unlisted.push([row.at]);
        }
        if far.kind == Kind::Switch {
            draft.connect(device, [&row.near, &far], rate, row.at)?;
            continue;
        }
        // A GUID that several ports have is their card's.
        far.port_guid = (cables_of[&far.node] == 1).then_some(far.node);
        draft.link(&[row.near, far].map(Record::from), rate, row.at)?;
    }
    if let Some((expected, at)) = unread {
        draft.garbled(expected, at)?;
    }
    draft.warn_of("links to a device that did not answer, left out", silent);
    let what = "ports that their switch's table lacks, as in a capture that was cut off";
    let cut = draft.tally(what, unlisted.into_iter());
    draft.warnings.extend(cut.map(Diagnostic::of_cut_capture));
    draft.warn_of_hidden_lmc("a net_dump", "with ibnetdiscover, or give the .db_csv");
    Ok(draft)
}

/// The first line that cannot be read, and what was expected there.
type Unread = Option<(&'static str, At)>;

fn rows(page: Page<'_>) -> Result<(Vec<Row<'_>>, Unread), Diagnostic> {
    let (mut rows, mut above, mut columns) = (Vec::new(), None, None);
    for (at, line) in page.lines() {
        let line = Scan::line(line);
        if is_sign(line) {
            columns = Some(heading(line).map_err(|message| page.report(message, &[at]))?);
        } else if line.0.starts_with(b"\"") {
            above = switch(line);
            if above.is_none() {
                return Ok((rows, Some((SWITCH, at))));
            }
        } else if is_row(line) {
            match above.zip(columns).and_then(|(s, c)| row(line, s, c, at)) {
                Some(row) => rows.push(row),
                None => return Ok((rows, Some((PORT, at)))),
            }
        }
    }
    Ok((rows, None))
}

/// A label and a number, each before a colon.
fn is_row(mut line: Scan<'_>) -> bool {
    let is_label = |label: &[u8]| !trimmed(label).contains(&b' ') && !label.contains(&b'#');
    line.past(":").is_some_and(is_label) && line.decimal().is_some() && line.eat(":")
}

/// The place of each of [`COLUMNS`]. The last must end the line, since a name may hold colons.
fn heading(line: Scan<'_>) -> Result<[usize; 9], String> {
    let cells: Vec<_> = line.0.split(|&b| b == b':').map(trimmed).collect();
    let mut places = [0; 9];
    for (place, name) in places.iter_mut().zip(COLUMNS) {
        let found = cells.iter().position(|cell| is_named(cell, name));
        *place = found.ok_or_else(|| format!("unknown layout: there is no column {name:?}"))?;
    }
    if places[8] + 1 != cells.len() {
        return Err("unknown layout: a column follows the neighbour's description".to_owned());
    }
    Ok(places)
}

/// `"name", Mellanox, 0x0002c90300a1b2c0, LID 4`
fn switch(mut scan: Scan<'_>) -> Option<Mention<'_>> {
    let name = scan.quoted(b'"')?;
    scan.past(", 0x")?;
    let mut switch = Mention::new(Kind::Switch, Guid(scan.hex()?), 0);
    scan.expect(",").and_then(|()| scan.expect("LID"))?;
    (switch.name, switch.lid) = (Some(name), Some(scan.decimal()?));
    Some(switch)
}

fn row<'a>(line: Scan<'a>, mut near: Mention<'a>, places: [usize; 9], at: At) -> Option<Row<'a>> {
    let cells: Vec<_> = line.0.splitn(places[8] + 1, |&b| b == b':').collect();
    let [label, number, state, width, speed, guid, port, lid, name] =
        places.map(|place| cells.get(place).map(|cell| trimmed(cell)));
    near.port = whole(number?)?;
    let is_up = !state?.eq_ignore_ascii_case(b"DOWN");
    let mut far = None;
    if is_up && !matches!(guid?, b"" | b"N/A") {
        let mut guid = Scan(guid?);
        let guid = guid.hex().filter(|_| guid.at_end())?;
        let mut neighbour = Mention::new(Kind::Switch, Guid(guid), 0);
        (neighbour.lid, neighbour.name) = (whole(lid?), Some(Scan(name?).quoted(b'"')?));
        far = Some((neighbour, port?, rates::spelt(width?, speed?)));
    }
    Some(Row {
        at,
        near,
        label: label?,
        is_up,
        far,
    })
}

fn is_named(cell: &[u8], name: &str) -> bool {
    let mut scan = Scan(cell);
    name.split(' ').all(|word| scan.eat(word)) && scan.at_end()
}

fn trimmed(cell: &[u8]) -> &[u8] {
    let cell = Scan::line(cell).0;
    let last = cell.iter().rposition(u8::is_ascii_graphic);
    &cell[..last.map_or(0, |last| last + 1)]
}

fn whole(cell: &[u8]) -> Option<u32> {
    let mut scan = Scan(cell);
    scan.decimal().filter(|_| scan.at_end())
}
