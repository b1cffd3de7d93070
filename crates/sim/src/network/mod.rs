//! The switches and links, a cycle at a time.
//!
//! A head flit spends one cycle each on routing, winning a virtual channel, winning the crossbar
//! and crossing it; the flits behind it need only the last two. Both allocators are one round of
//! iSLIP.
//!
//! Flits are never stored: a buffer is a count and a list of packets. Nothing loops over switches
//! or ports either. Each stage has one list for the whole network, of the lanes that can use the
//! stage in this cycle, and a lane that is blocked is on no list until the flit, credit or release
//! that it waits for arrives. So a cycle costs what moves in it.

mod allocate;
mod crossbar;
mod damage;
mod deadlock;
mod fork;
mod layout;
mod packet;
mod wheel;

use std::ops::Range;

use reweave_fabric::{AdapterId, Fabric, Port, SwitchId};

use self::allocate::Claim;
use self::crossbar::{Bid, Pace};
use self::fork::Forks;
use self::layout::{FarEnd, Lane, Layout, Link};
pub(crate) use self::packet::{Address, Loss, Owner, Packet};
use self::packet::{PacketId, Packets};
use self::wheel::{Signal, Wheel};
use crate::model::{Model, Switching};
use crate::outcome::{Flits, Reason};

/// No lane, link or packet.
const NONE: u32 = u32::MAX;
/// In [`Lane::out`]: no head flit is at the front.
const IDLE: u32 = NONE;
/// In [`Lane::out`]: the front packet is being routed or waits for a virtual channel.
const WAITING: u32 = NONE - 1;
/// In [`Lane::out`]: the front packet is being thrown away.
const DISCARDING: u32 = NONE - 2;
/// In [`Lane::out`]: the front packet is being replicated.
const FORKING: u32 = NONE - 3;
/// In [`Lane::holder`]: a host sends on this lane.
const HOST: u32 = NONE - 4;
/// Real lanes have smaller numbers than this.
const MARKS: u32 = HOST;

/// A port and the virtual channels that a packet may take on it.
pub(crate) struct Exit {
    pub(crate) port: Port,
    pub(crate) vcs: Range<u8>,
}

/// What a switch does with a packet.
pub(crate) enum Decision {
    Forward(Exit),
    /// Replicate it, once its header is in.
    Fork,
    Drop(Port, Reason),
}

/// The routing logic of the switches.
pub(crate) trait Steer {
    fn route(&mut self, at: SwitchId, packet: &mut Packet) -> Decision;

    /// The copies of a packet for which [`Self::route`] said [`Decision::Fork`].
    fn replicate(&mut self, at: SwitchId, packet: &Packet) -> Vec<(Packet, Decision)>;
}

/// How a packet left the network.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Delivered(AdapterId),
    Lost(Loss),
    /// It lives on in its copies.
    Replicated,
}

pub(crate) struct Network {
    layout: Layout,
    links: Vec<Link>,
    /// `vcs` lanes for each link, then the read ports of forks.
    lanes: Vec<Lane>,
    claims: Vec<Claim>,
    /// By link. Empty if all links are equally fast.
    paces: Vec<Pace>,
    packets: Packets,
    wheel: Wheel,
    forks: Forks,
    vcs: u32,
    cut_through: bool,

    routing: Vec<u32>,
    allocating: Vec<u32>,
    granted: Vec<u32>,
    bids: Vec<Bid>,
    tails: Vec<u32>,
    discarding: Vec<u32>,

    flits: Flits,
    flit_hops: u64,
    /// Packets whose last flit has left the network, for the caller to take.
    pub(crate) finished: Vec<(Packet, Fate)>,
    /// Hosts whose link has new room, for the caller to take.
    pub(crate) unblocked: Vec<AdapterId>,
}

impl Network {
    pub(crate) fn new(fabric: &Fabric, model: &Model, vcs: u8) -> Self {
        let (layout, links, paces) = Layout::new(fabric, model);
        let (lanes, claims) = layout.lanes(&links, vcs, model.buffer);
        let longest = links.iter().map(|link| link.delay).max().unwrap_or(1);
        let mut network = Self {
            wheel: Wheel::new(longest),
            layout,
            links,
            lanes,
            claims,
            paces,
            packets: Packets::default(),
            forks: Forks::default(),
            vcs: vcs.into(),
            cut_through: model.switching == Switching::CutThrough,
            routing: Vec::new(),
            allocating: Vec::new(),
            granted: Vec::new(),
            bids: Vec::new(),
            tails: Vec::new(),
            discarding: Vec::new(),
            flits: Flits::default(),
            flit_hops: 0,
            finished: Vec::new(),
            unblocked: Vec::new(),
        };
        network.set_health(fabric);
        network
    }

    /// The first half of a cycle: flits and credits come off the links.
    pub(crate) fn receive(&mut self, now: u64) {
        let arrivals = self.wheel.take(now, Signal::Flit);
        arrivals.iter().for_each(|&lane| self.buffer_flits(lane, 1));
        self.wheel.give_back(now, Signal::Flit, arrivals);

        let deliveries = self.wheel.take(now, Signal::Delivery);
        deliveries.iter().for_each(|&lane| self.deliver(lane, now));
        self.wheel.give_back(now, Signal::Delivery, deliveries);

        let credits = self.wheel.take(now, Signal::Credit);
        credits.iter().for_each(|&lane| self.credit(lane));
        self.wheel.give_back(now, Signal::Credit, credits);
    }

    /// The second half: every stage of every switch. Each sees the state from before the cycle.
    pub(crate) fn switch(&mut self, now: u64, steer: &mut impl Steer) {
        self.allocate();
        self.route(steer);
        self.feed_forks(steer);
        self.cross(now);
        self.discard(now);
        self.release_forks(now);
        for index in 0..self.granted.len() {
            self.bid_if_ready(self.granted[index]);
        }
        self.granted.clear();
    }

    /// Whether nothing will move until a host sends or a part changes.
    pub(crate) fn is_still(&self) -> bool {
        self.bids.is_empty()
            && self.routing.is_empty()
            && self.allocating.is_empty()
            && self.discarding.is_empty()
            && self.wheel.is_empty()
    }

    #[inline]
    fn buffer_flits(&mut self, id: u32, flits: u32) {
        let lane = &mut self.lanes[id as usize];
        lane.flits += flits;
        if lane.flits != flits {
            return;
        }
        if lane.out == IDLE {
            lane.out = WAITING;
            self.routing.push(id);
        } else if lane.out < MARKS {
            self.bid_if_ready(id);
        }
    }

    #[inline]
    fn credit(&mut self, id: u32) {
        let lane = &mut self.lanes[id as usize];
        lane.credits += 1;
        if lane.credits != 1 && !self.cut_through {
            return;
        }
        match lane.holder {
            HOST => self.unblocked.push(self.layout.sender(lane.link)),
            NONE if self.cut_through => {
                let link = lane.link;
                self.wake_waiters(link);
            }
            holder if holder < MARKS && lane.credits == 1 => self.bid_if_ready(holder),
            _ => {}
        }
    }

    /// A host takes a flit at once, so its lane never holds one.
    #[inline]
    fn deliver(&mut self, id: u32, now: u64) {
        self.return_credit(id, now);
        let lane = &mut self.lanes[id as usize];
        if lane.left == 0 {
            lane.left = self.packets[lane.front].flits;
        }
        lane.left -= 1;
        if lane.left == 0 {
            let FarEnd::Host(host) = self.layout.far_end(lane.link) else {
                unreachable!("only links to hosts carry deliveries")
            };
            let packet = self.pop(id);
            self.finish(packet, Fate::Delivered(host));
        }
    }

    #[inline]
    fn return_credit(&mut self, id: u32, now: u64) {
        let link = &self.links[self.lanes[id as usize].link as usize];
        self.wheel
            .send(now + 1 + u64::from(link.delay), Signal::Credit, id);
    }

    fn route(&mut self, steer: &mut impl Steer) {
        for index in 0..self.routing.len() {
            let id = self.routing[index];
            let lane = &mut self.lanes[id as usize];
            let at = self.layout.switch_at(lane.link);
            let packet = &mut self.packets[lane.front];
            lane.left = packet.flits;
            let decision = match packet.lost {
                Some(loss) => Decision::Drop(loss.port, loss.reason),
                None => steer.route(at, packet),
            };
            self.follow(id, at, decision);
        }
        self.routing.clear();
    }

    #[inline]
    fn follow(&mut self, id: u32, at: SwitchId, decision: Decision) {
        match decision {
            Decision::Forward(Exit { port, vcs }) => {
                self.claims[id as usize].want(self.layout.link_from(at, port), vcs);
                self.allocating.push(id);
            }
            Decision::Fork => self.open_fork(id),
            Decision::Drop(port, reason) => self.start_discarding(id, Loss::new(at, port, reason)),
        }
    }

    fn start_discarding(&mut self, id: u32, loss: Loss) {
        let lane = &mut self.lanes[id as usize];
        lane.out = DISCARDING;
        self.packets[lane.front].lost.get_or_insert(loss);
        self.discarding.push(id);
    }

    fn discard(&mut self, now: u64) {
        let mut discarding = std::mem::take(&mut self.discarding);
        discarding.retain(|&id| self.lanes[id as usize].flits == 0 || !self.consume(id, now));
        self.discarding = discarding;
    }

    /// Takes a flit out of a switch's buffer for good. True if that ended its packet.
    fn consume(&mut self, id: u32, now: u64) -> bool {
        self.return_credit(id, now);
        let lane = &mut self.lanes[id as usize];
        lane.flits -= 1;
        lane.left -= 1;
        if lane.left > 0 {
            return false;
        }
        let forked = lane.out == FORKING;
        let packet = self.pop(id);
        if forked {
            // Its copies carry any loss on.
            self.packets[packet].lost = None;
        }
        self.finish(packet, Fate::Replicated);
        true
    }

    /// Puts a packet at the back of a lane, before its head is sent.
    #[inline]
    fn enqueue(&mut self, id: u32, packet: PacketId) {
        self.packets[packet].links += 1;
        let lane = &mut self.lanes[id as usize];
        if lane.front == NONE {
            lane.front = packet;
        } else {
            self.packets[lane.back].next = packet;
        }
        lane.back = packet;
    }

    /// Takes off a lane the packet whose tail has left it, and starts on the next.
    #[inline]
    fn pop(&mut self, id: u32) -> PacketId {
        let lane = &mut self.lanes[id as usize];
        let packet = lane.front;
        lane.out = IDLE;
        lane.front = std::mem::replace(&mut self.packets[packet].next, NONE);
        if lane.flits > 0 {
            lane.out = WAITING;
            self.routing.push(id);
        }
        packet
    }

    fn finish(&mut self, id: PacketId, unless_lost: Fate) {
        let packet = self.packets.remove(id);
        let fate = packet.lost.map_or(unless_lost, Fate::Lost);
        match fate {
            Fate::Delivered(_) => self.flits.delivered += u64::from(packet.flits),
            Fate::Lost(_) => self.flits.dropped += u64::from(packet.flits),
            Fate::Replicated => self.flits.replicated -= i64::from(packet.flits),
        }
        self.finished.push((packet, fate));
    }

    /// The lane on which a host can start a packet now: the next in turn that has room.
    #[inline]
    pub(crate) fn free_lane(&self, host: AdapterId, last: u32, flits: u32) -> Option<u32> {
        let first = self.layout.link_of(host) * self.vcs;
        let room = if self.cut_through { flits } else { 1 };
        let start = last.wrapping_sub(first).saturating_add(1).min(self.vcs);
        let lanes = (start..self.vcs).chain(0..start).map(|vc| first + vc);
        lanes
            .into_iter()
            .find(|&lane| self.lanes[lane as usize].credits >= room)
    }

    /// Starts a packet on a lane from [`Self::free_lane`]; [`Self::inject`] sends its flits.
    #[inline]
    pub(crate) fn admit(&mut self, lane: u32, packet: Packet) {
        let id = self.packets.insert(packet);
        self.enqueue(lane, id);
    }

    #[inline]
    pub(crate) fn has_credit(&self, lane: u32) -> bool {
        self.lanes[lane as usize].credits > 0
    }

    /// Sends a flit from a host, unless its link is still busy with the last.
    #[inline]
    pub(crate) fn inject(&mut self, id: u32, now: u64) -> bool {
        let lane = &mut self.lanes[id as usize];
        if let Some(pace) = self.paces.get_mut(lane.link as usize) {
            if !pace.is_free(now) {
                return false;
            }
            pace.occupy(now);
        }
        lane.credits -= 1;
        let delay = u64::from(self.links[lane.link as usize].delay);
        self.wheel.send(now + 1 + delay, Signal::Flit, id);
        self.flits.injected += 1;
        true
    }

    /// The number of packets in the network.
    pub(crate) fn packets(&self) -> usize {
        self.packets.len()
    }

    /// Marks the packets now in the network; copies inherit the mark.
    pub(crate) fn mark_packets(&mut self) {
        self.packets.mark_all();
    }

    /// Whether a packet from before the last [`Self::mark_packets`] is still in the network.
    pub(crate) fn holds_marked_packets(&self) -> bool {
        self.packets.marked() > 0
    }

    pub(crate) fn injected(&self) -> u64 {
        self.flits.injected
    }

    pub(crate) fn flit_hops(&self) -> u64 {
        self.flit_hops
    }

    pub(crate) fn lane_count(&self) -> usize {
        self.lanes.len()
    }

    /// The flits that each channel has carried.
    pub(crate) fn carried(&self, fabric: &Fabric) -> Vec<u64> {
        let links = fabric.channels().iter();
        links
            .map(|c| self.links[self.layout.link_from(c.from, c.port) as usize].carried)
            .collect()
    }

    /// The account of all flits. Those in flight are counted where they are, not by subtraction.
    pub(crate) fn flits(&self) -> Flits {
        let on_links =
            self.wheel.pending(Signal::Flit).count() + self.wheel.pending(Signal::Delivery).count();
        let in_lanes = self.lanes.iter().map(|lane| {
            let at_host = matches!(self.layout.far_end(lane.link), FarEnd::Host(_));
            let consuming = lane.left > 0 && (at_host || matches!(lane.out, DISCARDING | FORKING));
            let taken = consuming.then(|| self.packets[lane.front].flits - lane.left);
            u64::from(lane.flits) + u64::from(taken.unwrap_or(0))
        });
        Flits {
            in_flight: on_links as u64 + in_lanes.sum::<u64>(),
            ..self.flits
        }
    }
}
