//! A header outlives the growth of its machine.

use reweave_shape::Seeded;

use crate::{receivers, some_group, with_tree};

fn assert_headers_survive(small: &str, larger: &[&str]) {
    let (_, tree) = with_tree(small);
    for (fabric, grown) in larger.iter().map(|spec| with_tree(spec)) {
        assert_eq!(grown.geometry(), tree.geometry());
        let mut random = Seeded::new(1);
        for _ in 0..300 {
            let source = tree.hosts()[random.below(tree.hosts().len())];
            let group = some_group(&tree, &mut random);
            let header = tree.encode(source, &group).unwrap();
            assert_eq!(receivers(&fabric, &grown, source, &header), group);
            assert_eq!(grown.encode(source, &group).unwrap(), header);
        }
    }
}

#[test]
fn a_two_way_tree_doubles_by_a_level() {
    assert_headers_survive("twoway:levels=1,hosts=4", &["twoway:levels=2,hosts=4"]);
    let larger = ["twoway:levels=5,hosts=3", "twoway:levels=9,hosts=3"];
    assert_headers_survive("twoway:levels=4,hosts=3", &larger);
}

#[test]
fn a_fat_tree_doubles_by_pods() {
    let larger = [
        "fattree:levels=3,radix=8,pods=4",
        "fattree:levels=3,radix=8,pods=8",
    ];
    assert_headers_survive("fattree:levels=3,radix=8,pods=2", &larger);
    assert_headers_survive(
        "fattree:levels=2,radix=12,pods=6",
        &["fattree:levels=2,radix=12"],
    );
}
