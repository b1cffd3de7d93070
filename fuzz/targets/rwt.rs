//! The input is a list of edits to the unpacked frames of a good file. They are packed again and
//! given a right checksum, so that the damage reaches the decoder and the merging of fabrics.
#![no_main]

use std::sync::LazyLock;

use reweave_formats::capture::{self, Capture};
use reweave_formats::tables;

const SAMPLE: &[u8] = include_bytes!("../../crates/formats/tests/data/lab-v1.rwt");
const TEXT: &[u8] = include_bytes!("../../crates/formats/tests/data/lab.topo");
const HEADER: usize = 13;

static LAB: LazyLock<Capture> = LazyLock::new(|| capture::read("lab", TEXT).unwrap());
static FRAMES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let (mut rest, mut frames) = (&SAMPLE[HEADER..SAMPLE.len() - 4], Vec::new());
    while let Some(lengths) = rest.split_off(..8) {
        let [raw, packed] = [0, 1].map(|n| u32::from_le_bytes(lengths.as_chunks().0[n]) as usize);
        frames.push(lz4_flex::decompress(rest.split_off(..packed).unwrap(), raw).unwrap());
    }
    frames
});

libfuzzer_sys::fuzz_target!(|edits: &[u8]| {
    let mut frames = FRAMES.clone();
    for &[frame, low, high, value] in edits.as_chunks().0.iter().take(16) {
        let frame = &mut frames[usize::from(frame) % FRAMES.len()];
        let at = usize::from(u16::from_le_bytes([low, high])) % frame.len();
        frame[at] = value;
    }
    let mut file = SAMPLE[..HEADER].to_vec();
    for raw in frames {
        let packed = lz4_flex::compress(&raw);
        file.extend(
            [raw.len(), packed.len()]
                .map(|n| (n as u32).to_le_bytes())
                .concat(),
        );
        file.extend(packed);
    }
    file.extend(crc32fast::hash(&file).to_le_bytes());
    if let Ok(laid) = tables::read("fuzz", &file[..], &LAB.fabric) {
        assert!(laid.routing.tables.fit(&laid.routing.fabric));
    }
});
