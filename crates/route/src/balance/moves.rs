//! One pass of moves over all destinations.

use super::flows::Flows;
use crate::column::{Choices, Column};
use crate::net::{Link, Net};

/// A channel's *pressure* is its load times its `scale`. It is *hot* above `limit`.
#[derive(Clone, Copy)]
struct Gauge<'a> {
    scale: &'a [f32],
    limit: f32,
}

pub(super) struct Mover<'a, C> {
    net: &'a Net<'a>,
    choices: &'a C,
    loads: Vec<u32>,
    flows: Flows<'a>,
    /// By switch: whether its path has a hot channel, as far as is known.
    suspect: Vec<bool>,
    /// By switch: the highest pressure before it on the path in question, or zero if it is off it.
    before: Vec<f32>,
    path: Vec<usize>,
}

impl<'a, C: Choices> Mover<'a, C> {
    pub(super) fn new(net: &'a Net<'a>, choices: &'a C, loads: Vec<u32>) -> Self {
        Self {
            net,
            choices,
            loads,
            flows: Flows::new(net),
            suspect: vec![false; net.len()],
            before: vec![0.0; net.len()],
            path: Vec::new(),
        }
    }

    pub(super) fn loads(&self) -> &[u32] {
        &self.loads
    }

    /// Relieves the channels whose load times `scale` is above `limit`. Says whether anything moved.
    pub(super) fn pass(&mut self, columns: &mut [Column], scale: &[f32], limit: f32) -> bool {
        let (net, gauge) = (self.net, Gauge { scale, limit });
        let links = (0..net.len()).flat_map(|at| net.links(at).iter().map(move |&link| (at, link)));
        let mut hot: Vec<_> = links
            .filter(|&(_, link)| self.is_hot(gauge, link))
            .collect();
        let mut moved = false;
        for column in columns.iter_mut().filter(|column| column.target.is_host) {
            // With few hot channels, looking for them is cheaper than following the paths.
            let few = hot.len() < self.flows.sources();
            if few && !hot.iter().any(|&(at, link)| column.ports[at] == link.port) {
                continue;
            }
            if self.relieve(gauge, column.target.home, column.ports_mut()) {
                moved = true;
                if few {
                    hot.retain(|&(_, link)| self.is_hot(gauge, link));
                }
            }
        }
        moved
    }

    fn pressure(&self, gauge: Gauge<'_>, link: Link, more: u32) -> f32 {
        (self.loads[link.channel()] + more) as f32 * gauge.scale[link.channel()]
    }

    fn is_hot(&self, gauge: Gauge<'_>, link: Link) -> bool {
        self.pressure(gauge, link, 0) > gauge.limit
    }

    /// Works outward from the destination, so that sources move together where they can.
    fn relieve(&mut self, gauge: Gauge<'_>, home: usize, ports: &mut [u8]) -> bool {
        self.flows.trace(home, ports);
        self.suspect[home] = false;
        let mut moved = false;
        for index in 0..self.flows.order.len() {
            let (at, link) = self.flows.order[index];
            self.suspect[at] = self.suspect[link.to()] || self.is_hot(gauge, link);
            if self.suspect[at]
                && let Some(better) = self.better_link(gauge, home, ports, at)
            {
                let sources = self.flows.through[at];
                self.shift(home, ports, at, |count| *count -= sources);
                ports[at] = better.port;
                self.shift(home, ports, at, |count| *count += sources);
                moved = true;
            }
        }
        moved
    }

    /// Changes the counts all along the path from `at`.
    fn shift(&mut self, home: usize, ports: &[u8], mut at: usize, change: impl Fn(&mut u32)) {
        while at != home {
            let link = self.net.link(at, ports[at]);
            at = link.to();
            change(&mut self.loads[link.channel()]);
            change(&mut self.flows.through[at]);
        }
    }

    fn better_link(
        &mut self,
        gauge: Gauge<'_>,
        home: usize,
        ports: &[u8],
        start: usize,
    ) -> Option<Link> {
        let (net, sources) = (self.net, self.flows.through[start]);
        self.path.drain(..).for_each(|at| self.before[at] = 0.0);
        let (mut at, mut peak) = (start, f32::MIN_POSITIVE);
        while at != home {
            let link = net.link(at, ports[at]);
            (at, peak) = (link.to(), peak.max(self.pressure(gauge, link, 0)));
            self.before[at] = peak;
            self.path.push(at);
        }
        if peak <= gauge.limit {
            return None;
        }
        let mut best = None;
        for &first in net
            .links(start)
            .iter()
            .filter(|link| link.port != ports[start])
        {
            let mut entered = self.pressure(gauge, first, sources);
            if entered >= peak || !self.choices.allows(home, ports, start, first) {
                continue;
            }
            // Follow the other path until it joins the present one.
            let mut at = first.to();
            while self.before[at] == 0.0 && entered < peak {
                let link = net.link(at, ports[at]);
                (at, entered) = (link.to(), entered.max(self.pressure(gauge, link, sources)));
            }
            if entered < peak && self.before[at] > entered.max(gauge.limit) {
                (best, peak) = (Some(first), entered);
            }
        }
        best
    }
}
