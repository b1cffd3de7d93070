//! A name map is refused, or changes nothing but names.
#![no_main]

use reweave_formats::{NameMap, capture};

const LAB: &[u8] = include_bytes!("../../crates/formats/tests/data/lab.topo");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(map) = NameMap::read("fuzz", bytes) {
        let lab = capture::read("lab", LAB).unwrap().fabric;
        assert!(map.apply(lab.clone()).0.links().eq(lab.links()));
    }
});
