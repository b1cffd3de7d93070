//! Attaches open switches to their neighbours, nearest to the destination first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use reweave_fabric::{ChannelId, SwitchId};

use super::rescue::Stuck;
use super::{Aim, Mender};
use crate::dependencies::{Standing, turns_of};

const NOT_QUEUED: u16 = u16::MAX;
/// The entry that a switch has wins against paths up to about 3% less loaded: it needs no write.
const KEEP: f64 = 0.8;
/// The ways of one length that are weighed against each other.
const FEW: usize = 8;

type Queue = BinaryHeap<Reverse<(u16, u32, SwitchId)>>;

/// A way out of an open switch, with what makes it worse than another, gravest first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
struct Way {
    distance: u16,
    backward_turns: usize,
    strain: f64,
    channel: ChannelId,
}

impl Mender<'_> {
    /// Whether every open switch got a route.
    pub(super) fn attach_all(&mut self, aim: Aim<'_>, broken: &[SwitchId]) -> bool {
        let mut queue = Queue::new();
        self.expecting
            .drain(..)
            .for_each(|channel| self.expected[channel.index()] = 0);
        let (mut exits, mut ways, mut stuck) = (Vec::new(), Vec::new(), Stuck::default());
        for &switch in broken {
            self.queued[switch.index()] = NOT_QUEUED;
            if self.is_open(switch) {
                self.exits(aim, switch, &mut exits);
                if let Some(nearest) = exits.iter().map(|&(distance, _)| distance).min() {
                    self.enqueue(aim, switch, nearest, &mut queue);
                }
            }
        }
        loop {
            while let Some(Reverse((_, _, switch))) = queue.pop() {
                if !self.is_open(switch) {
                    continue;
                }
                self.queued[switch.index()] = NOT_QUEUED;
                self.exits(aim, switch, &mut exits);
                if self.attach(aim, switch, &mut exits, &mut ways) {
                    self.expect_senders(aim, switch);
                    self.wake_neighbours(aim, switch, &mut queue);
                } else {
                    stuck.add(switch);
                }
            }
            let Some(settled) = self.rescue_one(aim, &mut stuck) else {
                return !broken.iter().any(|&switch| self.is_open(switch));
            };
            for switch in settled {
                self.wake_neighbours(aim, switch, &mut queue);
            }
        }
    }

    /// Notes the hosts that point at a switch without any of its own, since they will likely stay.
    /// Otherwise all such switches would choose the same path before the first host came.
    fn expect_senders(&mut self, aim: Aim<'_>, switch: SwitchId) {
        let ground = self.ground;
        if !aim.goal.weighs || ground.hosts(switch) > 0 {
            return;
        }
        let hosts: u32 = ground
            .feeders(switch, &self.column)
            .map(|(feeder, _)| ground.hosts(feeder))
            .sum();
        for channel in ground
            .path(ground.exit(switch, &self.column), &self.column)
            .filter(|_| hosts > 0)
        {
            self.expected[channel.index()] += hosts;
            self.expecting.push(channel);
        }
    }

    fn enqueue(&mut self, aim: Aim<'_>, switch: SwitchId, distance: u16, queue: &mut Queue) {
        if distance < self.queued[switch.index()] {
            self.queued[switch.index()] = distance;
            // Mixing in the LID keeps the same switch from always having the first choice.
            let turn = (switch.0 ^ u32::from(aim.goal.lid.0)).wrapping_mul(0x9e37_79b9);
            queue.push(Reverse((distance, turn, switch)));
        }
    }

    fn wake_neighbours(&mut self, aim: Aim<'_>, settled: SwitchId, queue: &mut Queue) {
        let fabric = &self.ground.fabric;
        let Some(distance) = self.distance(aim, settled) else {
            return;
        };
        for back in fabric.channels_from(settled).map(|c| fabric.channel(c)) {
            if self.is_open(back.to) && aim.permit.allows(fabric, back.reverse) {
                self.enqueue(aim, back.to, distance + 1, queue);
            }
        }
    }

    /// The channels to neighbours that have a route, with the length of the path that each starts.
    fn exits(&mut self, aim: Aim<'_>, switch: SwitchId, exits: &mut Vec<(u16, ChannelId)>) {
        let ground = self.ground;
        exits.clear();
        for channel in ground.fabric.channels_from(switch) {
            let next = ground.head(channel);
            if !self.is_open(next) && aim.permit.allows(&ground.fabric, channel) {
                exits.extend(self.distance(aim, next).map(|hops| (hops + 1, channel)));
            }
        }
    }

    fn attach(
        &mut self,
        aim: Aim<'_>,
        switch: SwitchId,
        exits: &mut [(u16, ChannelId)],
        ways: &mut Vec<Way>,
    ) -> bool {
        let ground = self.ground;
        let sends = aim.goal.depends && ground.sends(switch);
        let weight = if aim.goal.weighs {
            ground.hosts(switch)
        } else {
            0
        };
        let kept = ground.exit(switch, &self.column);
        exits.sort_unstable();
        for alike in exits.chunk_by_mut(|a, b| a.0 == b.0) {
            let mut channels = alike.iter().map(|&(_, channel)| channel);
            let keeps = weight == 0 && channels.any(|channel| Some(channel) == kept);
            let spread = alike[(aim.goal.lid.index() + switch.index()) % alike.len()].1;
            let quick = if keeps {
                kept
            } else {
                (!aim.goal.depends).then_some(spread)
            };
            if quick.is_some_and(|channel| self.take(aim, switch, channel, sends)) {
                return true;
            }
            // The best of a few is nearly as good as the best of all, so the rest wait their turn.
            self.draws = self
                .draws
                .wrapping_mul(0x2c92_77b5)
                .wrapping_add(0xac56_4b05);
            alike.rotate_left((self.draws >> 16) as usize % alike.len());
            if let Some(place) = alike.iter().position(|&(_, channel)| Some(channel) == kept) {
                alike.swap(0, place);
            }
            for few in alike.chunks(FEW) {
                ways.clear();
                ways.extend(
                    few.iter()
                        .filter_map(|&exit| self.way(exit, weight, sends, kept)),
                );
                while let Some(best) =
                    (0..ways.len()).reduce(|a, b| if ways[b] < ways[a] { b } else { a })
                {
                    if self.take(aim, switch, ways.swap_remove(best).channel, sends) {
                        return true;
                    }
                }
            }
        }
        false
    }

    fn way(
        &self,
        (distance, channel): (u16, ChannelId),
        weight: u32,
        sends: bool,
        kept: Option<ChannelId>,
    ) -> Option<Way> {
        let mut way = Way {
            distance,
            backward_turns: 0,
            strain: 0.0,
            channel,
        };
        let mut held = None;
        for next in self.ground.path(Some(channel), &self.column) {
            way.strain += self.strain(
                next,
                if weight > 0 {
                    weight
                } else {
                    self.expected[next.index()]
                },
            );
            match held
                .replace(next)
                .map(|held| self.dependencies.standing((held, next)))
            {
                Some(Standing::Refused) if sends => return None,
                Some(Standing::Refused | Standing::Backward) => way.backward_turns += 1,
                _ => {}
            }
        }
        if kept == Some(channel) {
            way.strain *= KEEP;
        }
        Some(way)
    }

    /// Settles a switch on a channel, unless it sends and the turns of that path do not fit.
    fn take(&mut self, aim: Aim<'_>, switch: SwitchId, channel: ChannelId, sends: bool) -> bool {
        if sends {
            let turns = || turns_of(self.ground.path(Some(channel), &self.column));
            // A path without hosts at both ends counts in no figure, so its length is worth no such turn.
            let counts = aim.goal.weighs && self.ground.hosts(switch) > 0;
            let wasteful = (self.manner.thrifty || !counts)
                && turns().any(|turn| self.dependencies.standing(turn) != Standing::Free);
            if wasteful || self.dependencies.offer(turns()).is_err() {
                return false;
            }
        }
        self.point(channel);
        self.close(aim.goal, switch);
        true
    }
}
