//! OpenSM on ibsim.

use std::fs;
use std::time::{Duration, Instant};

use reweave_testkit::{Ibsim, OpenSm};

/// An OpenSM that has computed its tables.
pub(crate) struct Routed {
    pub(crate) opensm: OpenSm,
    /// The time of routing alone.
    pub(crate) seconds: f64,
    /// The engine that ran, which is minhop where the one asked for gave up.
    pub(crate) engine: String,
    pub(crate) megabytes: f64,
}

/// A number in one of a process's files under /proc.
fn figure(pid: u32, file: &str, label: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    let (_, rest) = text.split_once(label).unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// OpenSM sends nothing while it routes, so its routing time is the longest silence at the
/// simulator between the first packet and the last block of the tables.
pub(crate) fn route(sim: &Ibsim, args: &[&str]) -> Routed {
    let traffic = || figure(sim.pid(), "io", "syscr:");
    let (mut packets, mut last_heard, mut silence) = (traffic(), None::<Instant>, Duration::ZERO);
    let mut opensm = OpenSm::spawn(sim, None, args);
    let engine = loop {
        std::thread::sleep(Duration::from_millis(1));
        let (engine, now) = (opensm.engine(), traffic());
        silence = silence.max(last_heard.map_or(Duration::ZERO, |heard| heard.elapsed()));
        if now != packets {
            (packets, last_heard) = (now, Some(Instant::now()));
        }
        if let Some(engine) = engine {
            break engine;
        }
        let gave_up = opensm.process().ended().is_some() || silence.as_secs() > 600;
        assert!(!gave_up, "OpenSM made no tables:\n{}", opensm.log());
    };
    Routed {
        megabytes: figure(opensm.process().pid(), "status", "VmHWM:") as f64 * 1024.0 / 1e6,
        opensm,
        seconds: silence.as_secs_f64(),
        engine,
    }
}
