//! No string of bits makes a switch panic or a packet circle, and the decoder and the switches agree.
#![no_main]

use std::sync::LazyLock;

use reweave_fabric::Fabric;
use reweave_multicast::{Header, Tree};
use reweave_shape::Spec;

/// A two-way tree, a fat tree with room to grow, and an uneven one.
static TREES: LazyLock<[(Fabric, Tree); 3]> = LazyLock::new(|| {
    [
        "twoway:levels=4,hosts=3",
        "fattree:levels=3,radix=6,pods=5",
        "torus:5x4,hosts=2",
    ]
    .map(|spec| {
        let fabric = spec.parse::<Spec>().unwrap().build().unwrap();
        let tree = Tree::new(&fabric).unwrap();
        (fabric, tree)
    })
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, source, rest @ ..] = bytes else {
        return;
    };
    let (fabric, tree) = &TREES[usize::from(choice >> 3) % TREES.len()];
    let source = tree.hosts()[usize::from(*source) % tree.hosts().len()];
    let length = (rest.len() * 8).saturating_sub(usize::from(choice & 7));
    let header: Header = (0..length)
        .map(|at| rest[at / 8] << (at % 8) >> 7 == 1)
        .collect();
    let _ = String::from_utf8_lossy(rest).parse::<Header>();

    let (decoded, delivery) = (
        tree.decode(source, &header),
        tree.deliver(fabric, source, &header),
    );
    // Only the source knows its Level, so a false one just must not do harm.
    let honest = tree.encode(source, &[source]).unwrap();
    if !header
        .bits()
        .iter()
        .take(7)
        .eq(honest.bits().iter().take(7))
    {
        return;
    }
    assert_eq!(decoded.is_ok(), delivery.is_ok());
    if let (Ok(decoded), Ok(delivery)) = (decoded, delivery) {
        assert_eq!(decoded.members, delivery.received);
        assert!(
            delivery
                .links
                .iter()
                .all(|link| link.header.len() <= length)
        );
    }
});
