use reweave_fabric::{Fabric, State};

use super::{fabric, routed, subject, subject_of};

/// Tries every set of switches. Hosts in excess of a half have their own cables cut.
fn bisection(fabric: &Fabric) -> u64 {
    let cost = |set: u32| {
        let inside = |switch: u32| set >> switch & 1 == 1;
        let leaves = |c: &&reweave_fabric::Channel| inside(c.from.0) && !inside(c.to.0);
        let switches = fabric.switch_ids().filter(|s| inside(s.0));
        let hosts: usize = switches.map(|s| fabric.adapters_on(s).count()).sum();
        let excess = (2 * hosts).abs_diff(fabric.adapters().len()) / 2;
        (fabric.channels().iter().filter(leaves).count() + excess) as u64
    };
    (0..1 << (fabric.switches().len() - 1))
        .map(cost)
        .min()
        .unwrap()
}

#[test]
fn the_classic_shapes_have_their_textbook_figures_exactly() {
    for (spec, switches, cables, diameter, width) in [
        ("fattree:levels=3,radix=8", 80, 256, 4, 64),
        ("fattree:levels=2,radix=12,taper=2", 16, 48, 2, 24),
        ("hypercube:6,hosts=2", 64, 192, 6, 32),
        ("torus:8x8,hosts=4", 64, 128, 8, 16),
        ("mesh:6x6", 36, 60, 10, 6),
        ("hyperx:4x4,hosts=4", 16, 48, 2, 16),
    ] {
        let profile = subject(spec).profile();
        let counts = (profile.switches, profile.cables, profile.diameter);
        assert_eq!(counts, (switches, cables, Some(diameter)), "{spec}");
        let found = profile.bisection;
        assert_eq!(
            (found.low, found.high, found.exact),
            (width, width, true),
            "{spec}"
        );
    }
}

#[test]
fn the_bounds_enclose_the_true_bisection() {
    let random =
        (1..=12).map(|seed| format!("random:12,degree=3,hosts={},seed={seed}", seed % 4 + 1));
    let regular = [
        "bridge:3x3,hosts=3",
        "twoway:levels=2,hosts=5",
        "torus:5x3,hosts=3",
        "mesh:3",
    ];
    for spec in random.chain(regular.map(String::from)) {
        let (found, truth) = (
            subject(&spec).profile().bisection,
            bisection(&fabric(&spec)),
        );
        assert!(
            (1..=truth).contains(&found.low),
            "{spec}: {found:?}, {truth}"
        );
        assert!(
            (truth..=truth + 1).contains(&found.high),
            "{spec}: {found:?}, {truth}"
        );
        assert_eq!(found.exact, found.low == found.high);
    }
}

#[test]
fn a_split_fabric_has_no_diameter() {
    let line = fabric("mesh:4");
    let middle = line
        .parts()
        .filter(|p| matches!(p, reweave_fabric::Part::Cable(_)))
        .nth(1);
    let profile = subject_of(&routed(line.with_state(&[middle.unwrap()], State::Down))).profile();
    assert_eq!(
        (profile.cables, profile.diameter, profile.bisection.high),
        (2, None, 0)
    );
}
