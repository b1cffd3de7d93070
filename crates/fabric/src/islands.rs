//! The pieces into which a fabric falls.

use crate::{AdapterId, Attachment, Endpoint, Fabric, SwitchId};

const NOWHERE: u32 = u32::MAX;

/// The connected pieces of the live fabric. Two adapters back to back are a piece of their own.
///
/// Islands are numbered from the one with the most adapters down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Islands {
    of_switch: Vec<u32>,
    of_adapter: Vec<u32>,
    /// The adapters and the switches of each island.
    sizes: Vec<(usize, usize)>,
}

impl Fabric {
    /// Finds the connected pieces. Drained parts still connect.
    #[must_use]
    pub fn islands(&self) -> Islands {
        let mut of_switch = vec![NOWHERE; self.switches().len()];
        let mut sizes = Vec::new();
        let mut stack = Vec::new();
        for seed in self.switch_ids().filter(|&s| self.switch_is_live(s)) {
            if of_switch[seed.index()] != NOWHERE {
                continue;
            }
            let (island, mut switches) = (sizes.len() as u32, 0);
            of_switch[seed.index()] = island;
            stack.push(seed);
            while let Some(switch) = stack.pop() {
                switches += 1;
                for next in self.live_channels_from(switch).map(|c| self.channel(c).to) {
                    if std::mem::replace(&mut of_switch[next.index()], island) == NOWHERE {
                        stack.push(next);
                    }
                }
            }
            sizes.push((0, switches));
        }
        let mut of_adapter = vec![NOWHERE; self.adapters().len()];
        for adapter in self.adapter_ids().filter(|&a| self.adapter_is_live(a)) {
            let island = match self.attachment(adapter) {
                Attachment::Switch(switch, _) => of_switch[switch.index()],
                Attachment::BackToBack(other) if other < adapter => of_adapter[other.index()],
                Attachment::BackToBack(_) => {
                    sizes.push((0, 0));
                    sizes.len() as u32 - 1
                }
            };
            of_adapter[adapter.index()] = island;
            sizes[island as usize].0 += 1;
        }

        let mut order: Vec<usize> = (0..sizes.len()).collect();
        order.sort_by_key(|&island| std::cmp::Reverse(sizes[island]));
        let mut number = vec![0; order.len()];
        (0..).zip(&order).for_each(|(new, &old)| number[old] = new);
        for island in of_switch.iter_mut().chain(&mut of_adapter) {
            *island = number.get(*island as usize).copied().unwrap_or(NOWHERE);
        }
        Islands {
            of_switch,
            of_adapter,
            sizes: order.into_iter().map(|island| sizes[island]).collect(),
        }
    }
}

impl Islands {
    /// The number of islands.
    #[must_use]
    pub fn len(&self) -> usize {
        self.sizes.len()
    }

    /// Whether nothing is live.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.sizes.is_empty()
    }

    /// Whether some live adapters cannot reach each other. A stranded switch alone is no split.
    #[must_use]
    pub fn is_split(&self) -> bool {
        self.sizes.get(1).is_some_and(|&(adapters, _)| adapters > 0)
    }

    /// The island of a live switch.
    #[inline]
    #[must_use]
    pub fn of_switch(&self, switch: SwitchId) -> Option<usize> {
        let island = self.of_switch[switch.index()];
        (island != NOWHERE).then_some(island as usize)
    }

    /// The island of a live adapter.
    #[must_use]
    pub fn of_adapter(&self, adapter: AdapterId) -> Option<usize> {
        let island = self.of_adapter[adapter.index()];
        (island != NOWHERE).then_some(island as usize)
    }

    /// The island of a live endpoint.
    #[must_use]
    pub fn of(&self, endpoint: Endpoint) -> Option<usize> {
        match endpoint {
            Endpoint::Switch(switch) => self.of_switch(switch),
            Endpoint::Adapter(adapter) => self.of_adapter(adapter),
        }
    }

    /// The number of adapters on an island.
    #[must_use]
    pub fn adapters(&self, island: usize) -> usize {
        self.sizes[island].0
    }

    /// The number of switches on an island.
    #[must_use]
    pub fn switches(&self, island: usize) -> usize {
        self.sizes[island].1
    }
}
