//! Three real managers on ibsim, with etcd and two OpenSMs, lose their leader in every way.

mod leader;
mod operating;
mod site;

use reweave_formats::tables;
use reweave_manager::Status;

use self::site::{MANAGERS, Site};

const FABRIC: &str = "bridge:5x5,hosts=2";
const LEAVES: [&str; 2] = ["leaf(2,2)", "leaf(3,4)"];

/// The lease is long enough that a busy machine does not depose a leader by itself.
fn site(etcd_members: usize, flags: &str) -> Site {
    let flags = format!("--pause 0.1 {flags}");
    Site::new(FABRIC, etcd_members, &flags, "lease.seconds = 10")
}

fn summary(status: &Status) -> &str {
    status
        .cluster
        .as_ref()
        .and_then(|cluster| cluster["summary"].as_str())
        .unwrap_or_default()
}

/// The leader has these drains, the switches have proved tables that follow them, and so does the
/// file on every host.
#[track_caller]
fn assert_whole(site: &Site, leader: usize, drained: &[&str]) {
    let status = site.until(leader, |status| status.settled);
    let listed = |leaf: &&str| {
        status
            .drains
            .iter()
            .any(|d| d.part.contains(leaf) && d.reason == "service")
    };
    assert!(
        drained.iter().all(listed) && status.drains.len() == drained.len(),
        "{status}"
    );
    let held = site.assert_proved(drained);
    for rank in 0..MANAGERS {
        site.wait(|| {
            let filed = tables::read(
                "file",
                std::fs::File::open(site.file(rank)).ok()?,
                &held.fabric,
            )
            .ok()?;
            (filed.routing.tables == held.tables).then_some(())
        });
    }
}

/// Who wrote stages, in order, by the journal. It must show one writer for each term, and rising terms.
#[track_caller]
fn writers(site: &Site, rank: usize) -> Vec<String> {
    let mut writes = site.journal(rank);
    writes.retain(|event| event.kind == "writing" || event.kind == "written");
    for pair in writes.windows(2) {
        let (a, b) = (&pair[0], &pair[1]);
        let in_order = a.term < b.term && a.time < b.time || a.term == b.term && a.by == b.by;
        assert!(in_order, "{}\n{a}\n{b}", site.logs());
    }
    let mut names: Vec<_> = writes.into_iter().map(|event| event.by).collect();
    names.dedup();
    names
}
