//! A search for a sender that no neighbour's path will take.
//!
//! It goes channel by channel, since whether a way is open depends on how a switch was entered. It
//! may rewrite entries that no sender uses, and, when widening, at a high price those in use.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use reweave_fabric::{ChannelId, SwitchId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Aim, Mender};
use crate::dependencies::{Standing, Turn, turns_of};

const HOP: u32 = 4;
const REWRITE: u32 = 3;
const BACKWARD_TURN: u32 = 24;
const MOVE_A_WORKING_PATH: u32 = 200;
/// A path is found first and its turns are tried after, so each failure means a new search.
const SEARCHES: usize = 200;

/// The senders that are waiting for a rescue.
#[derive(Default)]
pub(super) struct Stuck {
    all: FxHashSet<SwitchId>,
    fresh: VecDeque<SwitchId>,
    /// Those that have been found to need a backward turn.
    hard: VecDeque<SwitchId>,
}

impl Stuck {
    pub(super) fn add(&mut self, switch: SwitchId) {
        if self.all.insert(switch) {
            self.fresh.push_back(switch);
        }
    }
}

#[derive(Default)]
struct Search {
    may_go_backward: bool,
    blocked: FxHashSet<Turn>,
    /// For each switch met: the channels by which working paths enter it, if any path passes it.
    traffic: FxHashMap<SwitchId, Option<Vec<ChannelId>>>,
    /// The cost of reaching each channel, and the channel before it.
    reached: FxHashMap<ChannelId, (u32, Option<ChannelId>)>,
}

impl Search {
    fn back_from(&self, last: Option<ChannelId>) -> impl Iterator<Item = ChannelId> {
        std::iter::successors(last, |channel| self.reached[channel].1)
    }
}

impl Mender<'_> {
    /// Routes one stuck sender, and returns the open switches that this settles. Those that can use
    /// the turns of earlier detours go first, so that the others can follow them.
    pub(super) fn rescue_one(&mut self, aim: Aim<'_>, stuck: &mut Stuck) -> Option<Vec<SwitchId>> {
        while let Some(switch) = stuck.fresh.pop_front() {
            match self.rescue(aim, switch, false) {
                None => stuck.hard.push_back(switch),
                settled => return settled,
            }
        }
        stuck.hard.retain(|&switch| self.is_open(switch));
        let mut attempts = stuck.hard.iter().enumerate();
        let (failed, settled) =
            attempts.find_map(|(n, &s)| Some((n, self.rescue(aim, s, true)?)))?;
        stuck.hard.rotate_left(failed);
        if self.manner.thrifty {
            stuck.fresh.append(&mut stuck.hard);
        }
        Some(settled)
    }

    fn rescue(
        &mut self,
        aim: Aim<'_>,
        from: SwitchId,
        may_go_backward: bool,
    ) -> Option<Vec<SwitchId>> {
        self.is_open(from).then_some(())?;
        let fabric = &self.ground.fabric;
        let mut search = Search {
            may_go_backward,
            ..Search::default()
        };
        for _ in 0..SEARCHES {
            let path = self.cheapest_path(aim, from, &mut search)?;
            let tail = |channel| fabric.channel(channel).from;
            let mut turns: Vec<Turn> = turns_of(path.iter().copied()).collect();
            let mut widens = false;
            for &channel in path.iter().filter(|&&c| !self.is_entry(c)) {
                if let Some(entering) = &search.traffic[&tail(channel)] {
                    let staying = entering
                        .iter()
                        .filter(|&&e| !path.iter().any(|&c| tail(c) == tail(e)));
                    turns.extend(staying.map(|&entering| (entering, channel)));
                    widens = true;
                }
            }
            if let Err(turn) = self.dependencies.offer(turns) {
                self.effort = self.effort.checked_sub(fabric.channels().len() / 8)?;
                search.blocked.insert(turn);
                continue;
            }
            self.widened |= widens;
            path.iter().for_each(|&channel| self.point(channel));
            self.probe.forget();
            let settled = path.iter().map(|&channel| tail(channel));
            let settled: Vec<_> = settled.filter(|&switch| self.is_open(switch)).collect();
            settled
                .iter()
                .for_each(|&switch| self.close(aim.goal, switch));
            return Some(settled);
        }
        None
    }

    /// A path through another open sender would serve that one too, so the search can start there.
    fn awaits_its_own_rescue(&self, aim: Aim<'_>, switch: SwitchId) -> bool {
        self.is_open(switch) && aim.goal.depends && self.ground.sends(switch)
    }

    fn is_entry(&self, channel: ChannelId) -> bool {
        let channel = self.ground.fabric.channel(channel);
        self.column[channel.from.index()] == channel.port.0
    }

    fn cheapest_path(
        &mut self,
        aim: Aim<'_>,
        from: SwitchId,
        search: &mut Search,
    ) -> Option<Vec<ChannelId>> {
        let ground = self.ground;
        search.reached.clear();
        let mut queue = BinaryHeap::from([Reverse((0, 0, None))]);
        let mut passed = Vec::new();
        while let Some(Reverse((cost, _, last))) = queue.pop() {
            if last.is_some_and(|last| search.reached[&last].0 < cost) {
                continue;
            }
            let at = last.map_or(from, |last| ground.head(last));
            if at == aim.goal.home {
                let mut path: Vec<_> = search.back_from(last).collect();
                path.reverse();
                return Some(path);
            }
            self.effort = self
                .effort
                .checked_sub(ground.fabric.channels_from(at).len())?;
            passed.clear();
            passed.extend(
                search
                    .back_from(last)
                    .map(|c| ground.fabric.channel(c).from),
            );
            search
                .traffic
                .entry(at)
                .or_insert_with(|| self.traffic(aim, at));
            for channel in ground.fabric.live_channels_from(at) {
                if !aim.permit.allows(&ground.fabric, channel)
                    || passed.contains(&ground.head(channel))
                    || self.awaits_its_own_rescue(aim, ground.head(channel))
                {
                    continue;
                }
                let Some(cost) = self.price(last, channel, search).map(|price| cost + price) else {
                    continue;
                };
                if search
                    .reached
                    .get(&channel)
                    .is_none_or(|&(known, _)| cost < known)
                {
                    search.reached.insert(channel, (cost, last));
                    queue.push(Reverse((cost, self.loads[channel.index()], Some(channel))));
                }
            }
        }
        None
    }

    fn traffic(&mut self, aim: Aim<'_>, at: SwitchId) -> Option<Vec<ChannelId>> {
        self.carries(aim.goal, at).then_some(())?;
        let mut feeders: Vec<_> = self.ground.feeders(at, &self.column).collect();
        feeders.retain(|&(feeder, _)| self.manner.widens && self.carries(aim.goal, feeder));
        Some(feeders.into_iter().map(|(_, channel)| channel).collect())
    }

    /// The price of leaving a switch by `channel`, or `None` if that is not allowed.
    fn price(&self, last: Option<ChannelId>, channel: ChannelId, search: &Search) -> Option<u32> {
        let at = self.ground.fabric.channel(channel).from;
        let (price, others) = match &search.traffic[&at] {
            _ if self.is_entry(channel) || self.is_open(at) => (HOP, &[][..]),
            None => (HOP + REWRITE, &[][..]),
            Some(entering) if self.manner.widens && search.may_go_backward => {
                (HOP + MOVE_A_WORKING_PATH, &entering[..])
            }
            Some(_) => return None,
        };
        let turns = last
            .iter()
            .chain(others)
            .map(|&entering| (entering, channel));
        let prices = turns.map(|turn| match self.dependencies.standing(turn) {
            _ if search.blocked.contains(&turn) => None,
            Standing::Free => Some(0),
            Standing::Backward => search.may_go_backward.then_some(BACKWARD_TURN),
            Standing::Refused => None,
        });
        Some(price + prices.sum::<Option<u32>>()?)
    }
}
