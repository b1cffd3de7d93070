//! Tables are refused, or fit the fabric that they are laid on.
#![no_main]

use std::sync::LazyLock;

use reweave_formats::capture::{self, Capture};
use reweave_formats::tables;

const TEXT: &[u8] = include_bytes!("../../crates/formats/tests/data/lab.topo");
static LAB: LazyLock<Capture> = LazyLock::new(|| capture::read("lab", TEXT).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(laid) = tables::read("fuzz", bytes, &LAB.fabric) {
        assert!(laid.routing.tables.fit(&laid.routing.fabric));
    }
});
