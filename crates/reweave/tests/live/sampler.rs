//! Reads the switches from a far host, again and again, and finds the pairs of hosts that are lost.
//!
//! A dump takes time, so it may mix two stages into a way that never existed. Each capture is
//! therefore taken between two dumps, and a way counts only if it is the same in both. The ways are
//! followed here, by the LIDs that the ports have then, with no help from the prover.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{JoinHandle, sleep};
use std::time::{Duration, Instant};

use reweave_fabric::{AdapterId, Endpoint, Fabric, Guid, Lid, Peer, Port, SwitchId};
use reweave_formats::capture;
use reweave_testkit::wait_until;

const SHORTEST_REST: Duration = Duration::from_millis(20);

/// Each switch's ports by LID.
type Dump = BTreeMap<Guid, Vec<Port>>;

/// What one capture showed of the ordered pairs of hosts that had worked, and have been in sight since.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub(crate) at: Duration,
    /// The pairs that work.
    pub(crate) working: u64,
    /// Those whose way ends at a link that is down, which is what any fault does until its repair.
    pub(crate) cut: u64,
    /// Those whose way ends at a missing entry, in a loop or at another port.
    pub(crate) lost: u64,
    pub(crate) example: Option<String>,
}

pub(crate) struct Samples {
    pub(crate) samples: Vec<Sample>,
}

impl Samples {
    pub(crate) fn most_lost(&self) -> u64 {
        self.samples.iter().map(|s| s.lost).max().unwrap_or(0)
    }

    pub(crate) fn most_cut(&self) -> u64 {
        self.samples.iter().map(|s| s.cut).max().unwrap_or(0)
    }

    /// No pair was ever lost, and some worked.
    #[track_caller]
    pub(crate) fn assert_no_loss(&self) {
        let worst = self.samples.iter().max_by_key(|sample| sample.lost);
        if let Some(Sample {
            at,
            lost,
            example: Some(example),
            ..
        }) = worst
        {
            let before = self.samples.iter().rev().skip_while(|s| s.at > *at);
            let before = Vec::from_iter(before.take(8).map(|s| (s.at, s.working, s.cut, s.lost)));
            panic!(
                "{lost} pairs were lost after {at:.2?}, such as {example}\n\
                 working, cut and lost, from then back: {before:.2?}"
            );
        }
        assert!(self.samples.iter().any(|sample| sample.working > 0));
    }
}

#[derive(Default)]
struct Progress {
    taken: AtomicUsize,
    stop: AtomicBool,
}

pub(crate) struct Sampler {
    progress: Arc<Progress>,
    thread: Option<JoinHandle<Vec<Sample>>>,
}

impl Sampler {
    /// Returns once it has its first sample. The commands run `ibnetdiscover` and `dump_fts -n`.
    pub(crate) fn start(mut discover: Command, mut dump: Command) -> Self {
        let progress = Arc::<Progress>::default();
        let shared = Arc::clone(&progress);
        let thread = std::thread::spawn(move || {
            let (began, mut samples, mut worked) = (Instant::now(), Vec::new(), Worked::default());
            let mut before = read_dump(&output(&mut dump));
            while !shared.stop.load(Relaxed) {
                let at = began.elapsed();
                let capture = capture::read("ibnetdiscover", output(&mut discover).as_bytes());
                let after = read_dump(&output(&mut dump));
                // A capture that overlaps a change may contradict itself.
                if let Ok(capture) = capture {
                    let sample = worked.sample(&capture.fabric, [&before, &after]);
                    samples.push(Sample { at, ..sample });
                    shared.taken.fetch_add(1, Relaxed);
                }
                before = after;
                sleep(SHORTEST_REST);
            }
            samples
        });
        let sampler = Self {
            progress,
            thread: Some(thread),
        };
        sampler.wait_for_sample();
        sampler
    }

    /// Waits for a sample whose dumps both began after now.
    pub(crate) fn wait_for_sample(&self) {
        let enough = self.progress.taken.load(Relaxed) + 3;
        wait_until("a sample", || {
            assert!(self.thread.as_ref().is_some_and(|t| !t.is_finished()));
            (self.progress.taken.load(Relaxed) >= enough).then_some(())
        });
    }

    /// Takes a last sample, and returns all.
    pub(crate) fn finish(mut self) -> Samples {
        self.wait_for_sample();
        self.progress.stop.store(true, Relaxed);
        let samples = self.thread.take().unwrap().join().unwrap();
        Samples { samples }
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.progress.stop.store(true, Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

fn output(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    // When a block gets no answer, `dump_fts` says so and prints the entries of another.
    if String::from_utf8_lossy(&output.stderr).contains("SubnGet(LFT) failed") {
        return String::new();
    }
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// A table that `dump_fts` could not read to the end is left out.
fn read_dump(text: &str) -> Dump {
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let (mut dump, mut open) = (Dump::new(), None);
    for line in text.lines() {
        let mut words = line.split_whitespace();
        if line.starts_with("Unicast lids") {
            let guid = words.skip_while(|&word| word != "guid").nth(1);
            open = guid.and_then(hex).map(|guid| (Guid(guid), Vec::new()));
        } else if line.contains("lids dumped") {
            dump.extend(open.take());
        } else if let (Some((_, ports)), Some(lid)) = (&mut open, words.next().and_then(hex)) {
            ports.resize(lid as usize, Port::NONE);
            ports.extend(words.next().and_then(|port| port.parse().ok()).map(Port));
        }
    }
    dump
}

enum Way {
    Arrives,
    Cut,
    Lost(SwitchId),
    /// An entry differs between the dumps, or a switch is missing from one.
    Unsure,
}

/// The switches and hosts between which the way has worked, and which have been in sight since.
#[derive(Default)]
struct Worked(BTreeSet<(Guid, Guid)>);

impl Worked {
    fn sample(&mut self, fabric: &Fabric, dumps: [&Dump; 2]) -> Sample {
        let is_host = |&id: &AdapterId| {
            let adapter = fabric.adapter(id);
            adapter.computes() && !adapter.address.provisional
        };
        let rows = fabric.switches().iter();
        let rows: Vec<_> = rows.map(|s| dumps.map(|dump| dump.get(&s.guid))).collect();
        let (mut sample, mut worked) = (Sample::default(), BTreeSet::new());
        for from in fabric.switch_ids() {
            let hosts = fabric.adapters_on(from).filter(is_host).count() as u64;
            for to in fabric.adapter_ids().filter(|to| hosts > 0 && is_host(to)) {
                let home = fabric.home(Endpoint::Adapter(to));
                let pairs = hosts - u64::from(home.is_some_and(|(home, _)| home == from));
                let key = (fabric.switch(from).guid, fabric.adapter(to).guid);
                let way = follow(fabric, &rows, from, to);
                if !matches!(way, Way::Arrives) && !self.0.contains(&key) {
                    continue;
                }
                worked.insert(key);
                match way {
                    Way::Arrives => sample.working += pairs,
                    Way::Cut => sample.cut += pairs,
                    Way::Lost(at) if pairs > 0 => {
                        sample.lost += pairs;
                        sample.example.get_or_insert_with(|| {
                            let [from, at] = [from, at].map(|id| &fabric.switch(id).name);
                            format!("from {from} to {}, at {at}", fabric.adapter(to).name)
                        });
                    }
                    Way::Lost(_) | Way::Unsure => {}
                }
            }
        }
        self.0 = worked;
        sample
    }
}

fn follow(
    fabric: &Fabric,
    rows: &[[Option<&Vec<Port>>; 2]],
    mut at: SwitchId,
    to: AdapterId,
) -> Way {
    let lid: Lid = fabric.adapter(to).address.lid;
    let entry = |row: &Vec<Port>| row.get(usize::from(lid.0)).copied().unwrap_or(Port::NONE);
    for _ in 0..64 {
        let port = match rows[at.index()].map(|row| row.map(entry)) {
            [Some(before), Some(after)] if before == after => before,
            _ => return Way::Unsure,
        };
        // `dump_fts` leaves out such a top LID.
        if port == Port::NONE && lid == fabric.top_lid() && lid.0.is_multiple_of(64) {
            return Way::Unsure;
        }
        if port == Port::SELF || port.0 > fabric.switch(at).ports {
            return Way::Lost(at);
        }
        match fabric.peer(at, port) {
            Peer::Channel(channel) => at = fabric.channel(channel).to,
            Peer::Adapter(adapter) if adapter == to => return Way::Arrives,
            Peer::Adapter(_) => return Way::Lost(at),
            Peer::Open => return Way::Cut,
        }
    }
    Way::Lost(at)
}
