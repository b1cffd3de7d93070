//! The time from losing the leader in the middle of a plan until another manager is writing.

#[path = "../tests/failover/site.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod site;

use std::time::SystemTime;

use self::site::{Site, all_ready};

const FABRIC: &str = "bridge:33x6,planes=2,hosts=8";
const LEAF: &str = "leaf(13,2)";
const RUNS: usize = 3;
const TARGET_SECONDS: f64 = 5.0;

#[derive(Clone, Copy)]
enum Loss {
    Killed,
    Stopped,
    CutOff,
    ShutDown,
}

const LOSSES: [(Loss, &str); 4] = [
    (Loss::Killed, "killed"),
    (Loss::Stopped, "stopped"),
    (Loss::CutOff, "cut off from peers and etcd"),
    (Loss::ShutDown, "shut down"),
];

impl Loss {
    fn inflict(self, site: &mut Site) {
        match self {
            Self::Killed => site.manager(0).kill(),
            Self::Stopped => site.manager(0).signal("STOP"),
            Self::CutOff => cut_off(site, true),
            Self::ShutDown => site.manager(0).signal("TERM"),
        }
    }

    fn mend(self, site: &mut Site) {
        match self {
            Self::Killed | Self::ShutDown => site.start(0),
            Self::Stopped => site.manager(0).signal("CONT"),
            Self::CutOff => cut_off(site, false),
        }
    }
}

fn cut_off(site: &Site, cut: bool) {
    site.cut_from_peers(0, cut);
    site.cut_from_etcd(0, cut);
}

/// Seconds until the successor leads, starts its first stage, has it read back, and has settled.
/// `None` if the old leader had finished its plan, so that there was nothing to write.
fn fail_over(site: &mut Site, loss: Loss, drain: bool) -> Option<[f64; 4]> {
    site.begin_plan(0, LEAF, drain);
    let lost = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    loss.inflict(site);
    let successor = site.settled_leader(&[1, 2]);
    let mut journal = site.journal(successor);
    journal.retain(|event| event.time > lost && event.by != "m0");

    loss.mend(site);
    site.until(successor, all_ready);
    site.wait(|| site.client(successor).handover(Some("m0")).ok());
    site.until(0, |status| status.settled && all_ready(status));
    let first = |kind| Some(journal.iter().find(|event| event.kind == kind)?.time - lost);
    Some([
        first("leading")?,
        first("writing")?,
        first("written")?,
        first("settled")?,
    ])
}

fn main() {
    let mut site = Site::new(FABRIC, 3, "", "");
    site.start_all();
    let mut drained = false;
    println!("{FABRIC}, default timers; seconds, the worst of {RUNS} runs\n");
    println!(
        "| The leader is | New leader | Writing | First stage read back | Settled | Target for writing |"
    );
    println!("|---|---|---|---|---|---|");
    for (loss, name) in LOSSES {
        let runs = (0..4 * RUNS).filter_map(|_| {
            drained = !drained;
            fail_over(&mut site, loss, drained)
        });
        let runs: Vec<_> = runs.take(RUNS).collect();
        assert_eq!(
            runs.len(),
            RUNS,
            "{}\nthe leader is seldom lost in mid-plan",
            site.logs()
        );
        let [leads, writing, written, settled] =
            [0, 1, 2, 3].map(|at| runs.iter().map(|run| run[at]).fold(0.0, f64::max));
        let verdict = if writing <= TARGET_SECONDS {
            "met"
        } else {
            "MISSED"
        };
        println!(
            "| {name} | {leads:.2} | {writing:.2} | {written:.2} | {settled:.2} | {TARGET_SECONDS} s: {verdict} |"
        );
    }
    site.assert_proved(if drained { &[LEAF] } else { &[] });
}
