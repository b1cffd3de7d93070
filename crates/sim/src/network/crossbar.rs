//! Switch allocation and traversal: the loop that every flit goes through at every hop.
//!
//! One round of iSLIP for all switches at once. A round-robin arbiter picks the requester that is
//! nearest after its pointer, which is a minimum over wrapping differences, so each phase is a
//! pass over the bids without a branch, and their order does not matter.

use super::wheel::Signal;
use super::{NONE, Network};

pub(super) const NO_BID: u32 = u32::MAX;

/// A lane that has a flit, an output lane and a credit for it.
#[derive(Clone, Copy)]
pub(super) struct Bid {
    lane: u32,
    out: u32,
    input: u32,
    output: u32,
    /// Its distance from the pointer of the arbiter that now judges it; [`NO_BID`] once it lost.
    rank: u32,
    in_port: u8,
    out_port: u8,
    vc: u8,
}

/// The rate of a link, in fixed point, where some links are slower than the fastest.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    free_at: u64,
    per_flit: u64,
}

impl Pace {
    const SHIFT: u32 = 16;

    /// From each link's megabits a second. The fastest carries one flit in a cycle.
    pub(super) fn of_links(rates: &[Option<u32>]) -> Vec<Self> {
        let fastest = rates.iter().flatten().copied().max().unwrap_or(1);
        if rates.iter().flatten().all(|&rate| rate == fastest) {
            return Vec::new();
        }
        let pace = |rate: &Option<u32>| Self {
            free_at: 0,
            per_flit: (u64::from(fastest) << Self::SHIFT) / u64::from(rate.unwrap_or(fastest)),
        };
        rates.iter().map(pace).collect()
    }

    #[inline]
    pub(super) fn is_free(self, now: u64) -> bool {
        self.free_at >> Self::SHIFT <= now
    }

    #[inline]
    pub(super) fn occupy(&mut self, now: u64) {
        self.free_at = self.free_at.max(now << Self::SHIFT) + self.per_flit;
    }
}

impl Network {
    /// Enters a lane that holds an output lane, and is not bidding yet, if it can send.
    #[inline]
    pub(super) fn bid_if_ready(&mut self, id: u32) {
        let lane = &self.lanes[id as usize];
        let out = &self.lanes[lane.out as usize];
        if lane.flits > 0 && out.credits > 0 {
            let [in_port, vc] = self.claims[id as usize].seat.to_be_bytes();
            self.bids.push(Bid {
                lane: id,
                out: lane.out,
                input: lane.link,
                output: out.link,
                rank: NO_BID,
                in_port,
                out_port: self.links[out.link as usize].from_port,
                vc,
            });
        }
    }

    pub(super) fn cross(&mut self, now: u64) {
        let mut bids = std::mem::take(&mut self.bids);
        self.request(&mut bids, now);
        self.grant(&mut bids);
        let mut kept = 0;
        for index in 0..bids.len() {
            let bid = bids[index];
            let input = &mut self.links[bid.input as usize];
            let accepted = (bid.rank == input.best_grant) & (bid.rank != NO_BID);
            let again = !accepted || self.traverse(bid, now);
            bids[kept] = bid;
            kept += usize::from(again);
        }
        bids.truncate(kept);
        self.bids = bids;
    }

    fn request(&mut self, bids: &mut [Bid], now: u64) {
        let (links, paces) = (&mut self.links[..], &self.paces[..]);
        for bid in bids {
            let vc = bid.vc.wrapping_sub(links[bid.input as usize].next_vc);
            let output = &mut links[bid.output as usize];
            bid.rank = u32::from(bid.in_port.wrapping_sub(output.next_input)) << 8 | u32::from(vc);
            if let Some(pace) = paces.get(bid.output as usize)
                && !pace.is_free(now)
            {
                bid.rank = NO_BID;
            }
            output.best_bid = output.best_bid.min(bid.rank);
        }
    }

    fn grant(&mut self, bids: &mut [Bid]) {
        let links = &mut self.links[..];
        for bid in bids {
            let output = &mut links[bid.output as usize];
            let won = (bid.rank == output.best_bid) & (bid.rank != NO_BID);
            // The winner clears the arbiter for the next cycle: `NO_BID` is all ones.
            let if_won = u32::from(won).wrapping_neg();
            output.best_bid |= if_won;
            let input = &mut links[bid.input as usize];
            bid.rank = u32::from(bid.out_port.wrapping_sub(input.next_output)) | !if_won;
            input.best_grant = input.best_grant.min(bid.rank);
        }
    }

    /// Moves a flit. True if the lane can send another in the next cycle.
    #[inline]
    fn traverse(&mut self, bid: Bid, now: u64) -> bool {
        let input = &mut self.links[bid.input as usize];
        input.best_grant = NO_BID;
        input.next_output = bid.out_port.wrapping_add(1);
        input.next_vc = bid.vc.wrapping_add(1);
        let back = now + 1 + u64::from(input.delay);
        self.wheel.send(back, Signal::Credit, bid.lane);

        let output = &mut self.links[bid.output as usize];
        output.next_input = bid.in_port.wrapping_add(1);
        output.carried += 1;
        let onward = now + 2 + u64::from(output.delay);
        self.wheel.send(onward, output.arrival, bid.out);
        if let Some(pace) = self.paces.get_mut(bid.output as usize) {
            pace.occupy(now);
        }
        self.flit_hops += 1;

        let out = &mut self.lanes[bid.out as usize];
        out.credits -= 1;
        let has_credit = out.credits > 0;
        let lane = &mut self.lanes[bid.lane as usize];
        lane.flits -= 1;
        lane.left -= 1;
        if lane.left > 0 {
            return (lane.flits > 0) & has_credit;
        }
        self.lanes[bid.out as usize].holder = NONE;
        self.wake_waiters(bid.output);
        self.pop(bid.lane);
        false
    }
}
