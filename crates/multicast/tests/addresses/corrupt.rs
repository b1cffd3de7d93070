//! Cut and corrupt headers.

use reweave_fabric::{AdapterId, Fabric};
use reweave_multicast::{Copies, Flaw, Header, Tree};
use reweave_shape::Seeded;

use crate::{fabric, ragged, receivers, some_group, with_tree};

/// Calls `test` with seeded headers of trees of each kind.
fn for_headers(rounds: usize, mut test: impl FnMut(&Fabric, &Tree, AdapterId, Vec<bool>)) {
    let specs = [
        "twoway:levels=5,hosts=3",
        "fattree:levels=3,radix=6,pods=5",
        "torus:5x4,hosts=2",
    ];
    let mut random = Seeded::new(1);
    for fabric in specs.map(fabric).into_iter().chain([ragged()]) {
        let tree = Tree::new(&fabric).unwrap();
        for _ in 0..rounds {
            let source = tree.hosts()[random.below(tree.hosts().len())];
            let header = tree
                .encode(source, &some_group(&tree, &mut random))
                .unwrap();
            test(&fabric, &tree, source, header.bits().iter().collect());
        }
    }
}

#[test]
fn a_header_cut_anywhere_or_with_a_bit_to_spare_is_refused() {
    for_headers(60, |fabric, tree, source, bits| {
        let cuts = (0..bits.len()).map(|length| (bits[..length].to_vec(), Flaw::Cut));
        let longer = [false, true].map(|bit| ([&bits[..], &[bit]].concat(), Flaw::Trailing));
        for (bits, flaw) in cuts.chain(longer) {
            let header = Header::from_iter(bits);
            assert_eq!(tree.decode(source, &header).unwrap_err().flaw, flaw);
            assert_eq!(
                tree.deliver(fabric, source, &header).unwrap_err().flaw,
                flaw
            );
        }
    });
}

#[test]
fn after_a_flipped_bit_the_switches_and_the_decoder_agree() {
    let (mut refused, mut accepted) = (0, 0);
    for_headers(60, |fabric, tree, source, bits| {
        for flipped in 0..bits.len() {
            let header: Header = (0..bits.len()).map(|n| bits[n] ^ (n == flipped)).collect();
            let delivered = tree.deliver(fabric, source, &header);
            // Only the source knows its level, so a false Level just must not do harm.
            if (2..7).contains(&flipped) {
                continue;
            }
            match tree.decode(source, &header) {
                Ok(mut decoded) => {
                    decoded.members.sort_unstable();
                    assert_eq!(receivers(fabric, tree, source, &header), decoded.members);
                    accepted += 1;
                }
                Err(_) => {
                    assert!(delivered.is_err(), "{header}");
                    refused += 1;
                }
            }
        }
    });
    assert!(refused > 1000 && accepted > 1000);
}

#[test]
fn a_switch_that_refuses_a_header_sends_nothing() {
    let (fabric, tree) = with_tree("twoway:levels=2,hosts=2");
    let top = fabric.switch_ids().last().unwrap();
    let mut copies = Copies::default();
    let mut step = |text: &str| {
        let header: Header = text.parse().unwrap();
        let result = tree.forward(&fabric, top, header.bits(), 0, &mut copies);
        (result.err().map(|error| error.flaw), copies.iter().len())
    };
    assert_eq!(step("01 00010 00000  0 11  0 00  0 01 0110"), (None, 2));
    for (text, flaw) in [
        ("01 00010 00000  0 11  0 00  0 01 0000", Flaw::Empty),
        ("01 00010 00000  0 11  0 00  0 10 1 01 01", Flaw::Order),
        ("01 00010 00000  0 11  0 00  10 0 11", Flaw::TooDeep),
        ("10 00010 00000  0 00", Flaw::Version),
        ("01 00010 00001  0 00", Flaw::Level),
        ("01 11111 11111  0 00", Flaw::Level),
    ] {
        assert_eq!(step(text), (Some(flaw), 0), "{text}");
    }
}

#[test]
fn text_is_read_back_and_bad_text_is_named() {
    for_headers(20, |_, _, _, bits| {
        let header = Header::from_iter(bits);
        assert_eq!(header.to_string().parse(), Ok(header.clone()));
        assert_eq!(format!("{header:b}").parse(), Ok(header));
    });
    for (text, cause) in [
        ("19:406e", "19 bits are 5 hex digits, not 4"),
        ("19:406e1", "a bit is set after the last of 19"),
        ("19:406g0", "'g' is not a hex digit"),
        ("406e0", "'4' is not a binary digit"),
        ("-1:", "\"-1\" is not a length"),
    ] {
        let error = text.parse::<Header>().unwrap_err().to_string();
        assert!(error.starts_with(cause), "{error}");
    }
}
