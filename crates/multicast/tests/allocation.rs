//! A switch's step allocates nothing.

use reweave_fabric::Endpoint;
use reweave_multicast::{Copies, Tree};
use reweave_shape::Spec;

#[test]
fn no_step_of_any_delivery_allocates() {
    for spec in [
        "twoway:levels=8,hosts=4",
        "fattree:levels=2,radix=254,hosts=3",
    ] {
        let fabric = spec.parse::<Spec>().unwrap().build().unwrap();
        let tree = Tree::new(&fabric).unwrap();
        for stride in [1, 2, 7, 100] {
            let group: Vec<_> = tree
                .hosts()
                .iter()
                .copied()
                .skip(2)
                .step_by(stride)
                .collect();
            let header = tree.encode(tree.hosts()[0], &group).unwrap();
            let links = tree
                .deliver(&fabric, tree.hosts()[0], &header)
                .unwrap()
                .links;
            let (mut copies, mut sent) = (Copies::with_room(header.len()), 1);
            let counted = allocation_counter::measure(|| {
                for link in &links {
                    if let Endpoint::Switch(switch) = link.to {
                        tree.forward(&fabric, switch, link.header.bits(), 0, &mut copies)
                            .unwrap();
                        sent += copies.iter().len();
                    }
                }
            });
            assert_eq!((counted.count_total, sent), (0, links.len()));
        }
    }
}
