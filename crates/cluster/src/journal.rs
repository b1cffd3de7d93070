//! The journal's events as pages in etcd: one JSON event a line.

use reweave_manager::Event;

use crate::store::Records;

/// A page is closed at this size. With the cap on parts, it always fits a request.
const PAGE_BYTES: usize = 128 << 10;
const MOST_PARTS: usize = 4096;

pub(crate) fn pages(events: &[Event]) -> Vec<Vec<u8>> {
    let mut pages: Vec<Vec<u8>> = Vec::new();
    for event in events {
        let mut event = event.clone();
        event.parts.truncate(MOST_PARTS);
        let mut line = serde_json::to_vec(&event).expect("a plain struct is JSON");
        line.push(b'\n');
        match pages.last_mut() {
            Some(page) if page.len() < PAGE_BYTES => page.extend(line),
            _ => pages.push(line),
        }
    }
    pages
}

/// The last events, oldest first.
pub(crate) fn last(records: &Records, count: usize) -> Result<Vec<Event>, String> {
    let mut events = Vec::new();
    records.journal(|page| {
        let lines = page
            .rsplit(|&byte| byte == b'\n')
            .filter(|line| !line.is_empty());
        events.extend(lines.map(serde_json::from_slice::<Event>));
        events.len() < count
    })?;
    let events: Result<_, _> = events.into_iter().take(count).rev().collect();
    events.map_err(|error| format!("the journal in etcd is damaged: {error}"))
}
