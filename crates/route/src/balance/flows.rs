//! How many hosts' paths to one destination pass each switch.

use crate::net::{Link, NO_PORT, Net};

pub(super) struct Flows<'a> {
    net: &'a Net<'a>,
    sources: Vec<usize>,
    /// The switches on those paths but the last, each after the one that it sends to.
    pub(super) order: Vec<(usize, Link)>,
    /// By switch: zero for those off the paths.
    pub(super) through: Vec<u32>,
}

impl<'a> Flows<'a> {
    pub(super) fn new(net: &'a Net<'a>) -> Self {
        Self {
            net,
            sources: (0..net.len())
                .filter(|&switch| net.hosts[switch] > 0)
                .collect(),
            order: Vec::new(),
            through: vec![0; net.len()],
        }
    }

    pub(super) fn sources(&self) -> usize {
        self.sources.len()
    }

    pub(super) fn trace(&mut self, home: usize, ports: &[u8]) {
        let (net, through) = (self.net, &mut self.through[..]);
        self.order.clear();
        // While the paths are found, 1 marks a switch that is on one.
        through.fill(0);
        through[home] = 1;
        for &source in self
            .sources
            .iter()
            .filter(|&&source| ports[source] != NO_PORT)
        {
            let (mut at, start) = (source, self.order.len());
            while through[at] == 0 {
                let link = net.link(at, ports[at]);
                through[at] = 1;
                self.order.push((at, link));
                at = link.to();
            }
            if self.order.len() > start + 1 {
                self.order[start..].reverse();
            }
        }
        for &(at, link) in self.order.iter().rev() {
            through[at] = through[at] - 1 + net.hosts[at];
            through[link.to()] += through[at];
        }
    }
}
