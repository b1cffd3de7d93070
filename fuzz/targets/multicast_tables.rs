//! Multicast tables are refused, or can be judged and mended into groups that pass the proof.
#![no_main]

use std::sync::LazyLock;

use reweave_formats::capture::{self, Capture};
use reweave_formats::multicast;
use reweave_multicast::{check, mend};
use reweave_prove::Turns;

const TEXT: &[u8] = include_bytes!("../../crates/formats/tests/data/lab.topo");
static LAB: LazyLock<Capture> = LazyLock::new(|| capture::read("lab", TEXT).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(read) = multicast::read("fuzz", bytes, &LAB.fabric) {
        let (fabric, turns) = (&LAB.fabric, Turns::none(&LAB.fabric));
        assert_eq!(
            check(fabric, &turns, &read.groups).verdicts().len(),
            read.groups.len()
        );
        let trees = mend(fabric, &turns, &read.groups).unwrap();
        assert!(check(fabric, &turns, &trees).proven().is_some());
    }
});
