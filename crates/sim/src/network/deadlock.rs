//! Telling deadlock from congestion, exactly.
//!
//! A lane *waits* for others when its front flit cannot move before one of theirs does. Lanes that
//! wait only for each other will never move, whatever the rest of the network does; any other lane
//! will. So there is no timeout to tune, and a deadlock in one corner is found while traffic still
//! flows elsewhere.

use reweave_fabric::{Fabric, Peer, Port};

use super::wheel::Signal;
use super::{MARKS, NONE, Network, WAITING};
use crate::outcome::Waiter;

impl Network {
    /// A cycle of waiting packets, in which each waits for the next, if there is a deadlock.
    pub(crate) fn deadlock(&self, fabric: &Fabric) -> Option<Vec<Waiter>> {
        let edges = self.waits();
        let stuck = self.stuck(&edges);
        let next = |lane: u32| edges[edges.partition_point(|&(waiter, _)| waiter < lane)].1;
        let mut lane = stuck.iter().position(|&stuck| stuck)? as u32;
        let mut seen = vec![false; stuck.len()];
        while !std::mem::replace(&mut seen[lane as usize], true) {
            lane = next(lane);
        }
        let mut cycle = vec![lane];
        while next(lane) != cycle[0] {
            lane = next(lane);
            cycle.push(lane);
        }
        // Where a packet waits for a lane that another holds, that other is stuck behind the same
        // full buffer. Leaving it out makes the cycle a walk along channels.
        let links = cycle.iter().zip(cycle.iter().cycle().skip(1));
        let links = links.filter(|&(&waiter, &on)| {
            let held = self.lanes[on as usize].out;
            self.lanes[waiter as usize].out != WAITING || !self.wanted(waiter).contains(&held)
        });
        Some(
            links
                .filter_map(|(_, &id)| self.waiter(fabric, id))
                .collect(),
        )
    }

    /// Pairs of a lane and a lane that it waits for, in order. Any one of them can free it.
    fn waits(&self) -> Vec<(u32, u32)> {
        let mut credits: Vec<u32> = self.lanes.iter().map(|lane| lane.credits).collect();
        for lane in self.wheel.pending(Signal::Credit) {
            credits[lane as usize] += 1;
        }
        let mut unrouted = vec![false; self.lanes.len()];
        for &lane in &self.routing {
            unrouted[lane as usize] = true;
        }
        let mut edges: Vec<_> = self.held_forks().collect();
        for (id, lane) in (0..).zip(&self.lanes) {
            if lane.out < MARKS && credits[lane.out as usize] == 0 {
                edges.push((id, lane.out));
            } else if lane.out == WAITING && !unrouted[id as usize] {
                let obstacle = |out: u32| match self.lanes[out as usize].holder {
                    NONE => (credits[out as usize] < self.room_needed(id)).then_some(out),
                    holder => Some(holder),
                };
                let dead = self.links[self.claims[id as usize].link as usize].dead;
                if !dead && self.wanted(id).all(|out| obstacle(out).is_some()) {
                    edges.extend(self.wanted(id).filter_map(obstacle).map(|on| (id, on)));
                }
            }
        }
        edges.sort_unstable();
        edges
    }

    /// The largest set of lanes that wait only for each other.
    fn stuck(&self, edges: &[(u32, u32)]) -> Vec<bool> {
        let mut stuck = vec![false; self.lanes.len()];
        for &(waiter, _) in edges {
            stuck[waiter as usize] = true;
        }
        let mut reversed: Vec<_> = edges.iter().map(|&(waiter, on)| (on, waiter)).collect();
        reversed.sort_unstable();
        let awaited = reversed.iter().map(|&(on, _)| on);
        let mut moving: Vec<_> = awaited.filter(|&on| !stuck[on as usize]).collect();
        moving.dedup();
        while let Some(lane) = moving.pop() {
            let from = reversed.partition_point(|&(on, _)| on < lane);
            for &(_, waiter) in reversed[from..].iter().take_while(|&&(on, _)| on == lane) {
                if std::mem::take(&mut stuck[waiter as usize]) {
                    moving.push(waiter);
                }
            }
        }
        stuck
    }

    /// The front packet of a lane, unless the lane is a read port or comes from a host.
    fn waiter(&self, fabric: &Fabric, id: u32) -> Option<Waiter> {
        let lane = &self.lanes[id as usize];
        let port = Port(self.links[lane.link as usize].to_port);
        let Peer::Channel(back) = fabric.peer(self.layout.switch_at(lane.link), port) else {
            return None;
        };
        let packet = &self.packets[lane.front];
        Some(Waiter {
            from: packet.from,
            to: packet.to,
            channel: fabric.channel(back).reverse,
            vc: (id % self.vcs) as u8,
        })
    }
}
