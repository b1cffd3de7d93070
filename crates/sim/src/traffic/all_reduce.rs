//! Ring all-reduce: in each of 2(n - 1) steps every host passes a chunk to the next, and it may do
//! so only once it has the chunk of the step before.

use reweave_fabric::{AdapterId, Fabric};

use crate::hosts::{Hosts, Message};
use crate::network::Owner;
use crate::outcome::AllReduces;

pub(crate) struct AllReduce<'a> {
    ring: &'a [AdapterId],
    chunk: u64,
    /// By [`AdapterId`]: its place in the ring, and the flits that it has had in this round.
    progress: Vec<(u32, u64)>,
    /// The hosts that still miss a chunk of this round.
    unfinished: usize,
    /// No round starts from this cycle on.
    until: u64,
    completed: u64,
    last_completed_at: u64,
}

impl<'a> AllReduce<'a> {
    pub(crate) fn start(
        fabric: &Fabric,
        ring: &'a [AdapterId],
        (chunk, until): (u64, u64),
        hosts: &mut Hosts,
    ) -> Self {
        let mut job = Self {
            ring,
            chunk,
            progress: vec![(0, 0); fabric.adapters().len()],
            unfinished: 0,
            until,
            completed: 0,
            last_completed_at: 0,
        };
        job.start_round(0, hosts);
        job
    }

    fn start_round(&mut self, now: u64, hosts: &mut Hosts) {
        self.unfinished = self.ring.len();
        for (place, host) in (0..).zip(self.ring) {
            self.progress[host.index()] = (place, 0);
            self.pass_on(place as usize, now, hosts);
        }
    }

    fn pass_on(&self, place: usize, now: u64, hosts: &mut Hosts) {
        let next = self.ring[(place + 1) % self.ring.len()];
        let chunk = Message::unicast(next, self.chunk, now, Owner::Job);
        hosts.post(self.ring[place], chunk);
    }

    pub(crate) fn delivered(&mut self, now: u64, at: AdapterId, flits: u32, hosts: &mut Hosts) {
        let (place, received) = &mut self.progress[at.index()];
        let steps_before = *received / self.chunk;
        *received += u64::from(flits);
        let (place, steps) = (*place as usize, *received / self.chunk);
        if steps == steps_before {
            return;
        }
        if steps < 2 * (self.ring.len() as u64 - 1) {
            return self.pass_on(place, now, hosts);
        }
        self.unfinished -= 1;
        if self.unfinished == 0 {
            self.completed += 1;
            self.last_completed_at = now;
            if now < self.until {
                self.start_round(now, hosts);
            }
        }
    }

    pub(crate) fn outcome(&self) -> AllReduces {
        AllReduces {
            completed: self.completed,
            cycles_mean: (self.completed > 0)
                .then(|| self.last_completed_at as f64 / self.completed as f64),
            stalled: self.unfinished > 0,
        }
    }
}
