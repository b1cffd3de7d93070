//! A random way up a fat tree, and then down.
//!
//! No packet turns from down to up, so channels are used in one order and no cycle can close. The
//! ways are those of the tree as it stood when the router was made, missing cables and all. Of a
//! later fault only the switches at its ends know: they choose among the ports that still work.

use std::sync::OnceLock;

use reweave_fabric::{ChannelId, Fabric, SwitchId};
use reweave_shape::Tree;

use crate::step::{Failure, Step};

/// In a column: the switch is above the destination, or is it. The other bits count the hops.
const ABOVE: u8 = 0x80;
const UNREACHABLE: u8 = 0x7f;

#[derive(Debug)]
pub(crate) struct UpDown {
    /// The channels that lead up from each switch, and those that lead down, with their far ends.
    up: Vec<Vec<(SwitchId, ChannelId)>>,
    down: Vec<Vec<(SwitchId, ChannelId)>>,
    top_first: Vec<SwitchId>,
    /// For each destination switch, how each switch reaches it. Worked out at its first packet.
    columns: Vec<OnceLock<Box<[u8]>>>,
}

impl UpDown {
    pub(crate) fn new(fabric: &Fabric, tree: &Tree) -> Self {
        let tier = |switch| tree.tier(switch);
        let toward = |side: std::cmp::Ordering| {
            let of = |switch| {
                let channels = fabric.live_channels_from(switch);
                let ends = channels.map(|id| (fabric.channel(id).to, id));
                ends.filter(|&(to, _)| tier(to).cmp(&tier(switch)) == side)
                    .collect()
            };
            fabric.switch_ids().map(of).collect()
        };
        let mut top_first: Vec<_> = fabric.switch_ids().collect();
        top_first.sort_by_key(|&switch| std::cmp::Reverse(tier(switch)));
        Self {
            up: toward(std::cmp::Ordering::Greater),
            down: toward(std::cmp::Ordering::Less),
            top_first,
            columns: fabric.switch_ids().map(|_| OnceLock::new()).collect(),
        }
    }

    fn column(&self, to: SwitchId) -> Box<[u8]> {
        let mut column = vec![UNREACHABLE; self.up.len()];
        column[to.index()] = ABOVE;
        let mut queue = std::collections::VecDeque::from([to]);
        while let Some(switch) = queue.pop_front() {
            let further = column[switch.index()].saturating_add(1);
            for &(parent, _) in &self.up[switch.index()] {
                if column[parent.index()] == UNREACHABLE {
                    column[parent.index()] = further;
                    queue.push_back(parent);
                }
            }
        }
        for &switch in &self.top_first {
            if column[switch.index()] == UNREACHABLE {
                let parents = self.up[switch.index()].iter();
                let nearest = parents.map(|&(up, _)| column[up.index()] & !ABOVE).min();
                column[switch.index()] = nearest.map_or(UNREACHABLE, |n| UNREACHABLE.min(n + 1));
            }
        }
        column.into()
    }

    /// For a packet that has not arrived. Each choice uses up some of its `entropy`.
    #[inline]
    pub(crate) fn step(
        &self,
        fabric: &Fabric,
        at: SwitchId,
        to: SwitchId,
        entropy: &mut u64,
    ) -> Step {
        let column = self.columns[to.index()].get_or_init(|| self.column(to));
        let own = column[at.index()];
        let (ways, mask, failure) = match own {
            UNREACHABLE => return Step::Fail(Failure::NoCommonAncestor),
            ABOVE.. => (&self.down[at.index()], u8::MAX, Failure::NoWayDown),
            _ => (&self.up[at.index()], !ABOVE, Failure::NoWayUp),
        };
        let leads_on = |&(next, channel): &(SwitchId, ChannelId)| {
            column[next.index()] & mask == own - 1 && fabric.channel_is_live(channel)
        };
        // Going up, nearly every way will do. A first guess that fits is as fair as a full count.
        let guess = (own < ABOVE).then(|| &ways[draw(entropy, ways.len())]);
        let chosen = guess.filter(|way| leads_on(way)).or_else(|| {
            let mut good = ways.iter().filter(|way| leads_on(way));
            let (first, others) = (good.next()?, good.clone().count());
            draw(entropy, others + 1)
                .checked_sub(1)
                .map_or(Some(first), |n| good.nth(n))
        });
        chosen.map_or(Step::Fail(failure), |&(_, channel)| Step::Forward {
            port: fabric.channel(channel).port,
            class: 0,
        })
    }
}

/// A number below `count`: the next digit of `entropy`, read as a fraction in that base.
#[inline]
fn draw(entropy: &mut u64, count: usize) -> usize {
    let product = u128::from(*entropy) * count as u128;
    *entropy = product as u64;
    (product >> 64) as usize
}
