//! A capture is refused, or gives a fabric that can be written and read again.
#![no_main]

use reweave_formats::capture;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match capture::read("fuzz", bytes) {
        Ok(first) => {
            let mut text = Vec::new();
            capture::write(&mut text, &first.fabric).unwrap();
            let second = capture::read("written", &text[..]).unwrap();
            assert!(first.fabric.links().eq(second.fabric.links()));
        }
        Err(error) => assert!(error.to_string().starts_with("fuzz:")),
    }
});
