//! Every host's own way down from a top switch.

use super::{Rule, Tiers};
use crate::column::Choices;
use crate::net::Link;

/// From the home's parent upward: each ancestor with the port by which it sends down.
type Descent = Vec<(usize, u8)>;

pub(super) struct Descents {
    /// By home, and then in the order of its hosts.
    by_home: Vec<Vec<Descent>>,
    /// How many pass each switch.
    pub(super) through: Vec<u32>,
    /// Whether the switches of each tier are alike in their hosts, cables and descents on each.
    pub(super) are_even: bool,
}

impl Descents {
    /// Climbs from each host by the cable with the fewest descents for its rate, and among equals
    /// to the parent with the fewest for its own cables.
    pub(super) fn choose(tiers: &Tiers<'_>, rule: &Rule) -> Self {
        let net = tiers.net;
        let narrowness = |switch: usize| {
            let links = if tiers.up[switch].is_empty() {
                net.links(switch)
            } else {
                &tiers.up[switch]
            };
            1.0 / links
                .iter()
                .map(|link| 1.0 / net.slowness[link.channel()])
                .sum::<f32>()
        };
        let narrowness: Vec<_> = (0..net.len()).map(narrowness).collect();
        let mut on_cable = vec![0u32; net.channels()];
        let mut through = vec![0u32; net.len()];
        let mut climb = |home: usize| {
            let (mut descent, mut at) = (Vec::new(), home);
            loop {
                let mut best: Option<((f32, f32), Link)> = None;
                for &up in &tiers.up[at] {
                    let cable = (on_cable[up.channel()] + 1) as f32 * net.slowness[up.channel()];
                    let cost = (cable, (through[up.to()] + 1) as f32 * narrowness[up.to()]);
                    if best.is_none_or(|(least, _)| cost < least)
                        && rule.allows(home, &[], up.to(), net.reverse(up))
                    {
                        best = Some((cost, up));
                    }
                }
                let Some((_, up)) = best else { return descent };
                at = up.to();
                on_cable[up.channel()] += 1;
                through[at] += 1;
                descent.push((at, net.reverse(up).port));
            }
        };
        let by_home =
            (0..net.len()).map(|home| (0..net.hosts[home]).map(|_| climb(home)).collect());
        let by_home = by_home.collect();
        Self {
            by_home,
            through,
            are_even: are_even(tiers, &on_cable),
        }
    }

    pub(super) fn to(&self, home: usize) -> &[Descent] {
        &self.by_home[home]
    }
}

fn are_even(tiers: &Tiers<'_>, on_cable: &[u32]) -> bool {
    let net = tiers.net;
    let mut models = vec![None; tiers.layout.tiers()];
    net.live_switches().all(|switch| {
        let up = &tiers.up[switch];
        let descents = up.first().map(|link| on_cable[link.channel()]);
        let is_plain = |link: &Link| {
            Some(on_cable[link.channel()]) == descents && net.slowness[link.channel()] == 1.0
        };
        let kind = (
            net.hosts[switch],
            net.links(switch).len(),
            up.len(),
            descents,
        );
        *models[tiers.tier(switch)].get_or_insert(kind) == kind && up.iter().all(is_plain)
    })
}
