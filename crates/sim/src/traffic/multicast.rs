//! One host sends the same packet to a group, again and again, by one of three methods.

use std::ops::Range;

use reweave_fabric::{AdapterId, Fabric};

use super::replication::Replication;
use crate::error::{Error, within};
use crate::experiment::{MAX_CYCLES, check_hosts};
use crate::hosts::{Hosts, Message};
use crate::model::Model;
use crate::network::{Fate, Owner, Packet};
use crate::outcome::Multicasts;

/// How a packet reaches many hosts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The switches copy it, as its multi-region header tells them. Needs a fat tree.
    #[default]
    Switches,
    /// The members pass it on along a binomial tree, the farthest half first.
    Tree,
    /// The source sends it to each member in turn.
    Unicasts,
}

/// Multicasts from the end of the warm-up on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Multicast {
    /// The sender. It gets no copy, even if it is in the group.
    pub from: AdapterId,
    /// The group.
    pub to: Vec<AdapterId>,
    /// How the copies are made.
    pub method: Method,
    /// The cycles from one multicast to the next. By default 1,000, or twice what the source needs
    /// to send a packet to each member if that is more, so that no method queues behind itself.
    pub every: Option<u64>,
    /// The cycles that a member's software takes before it passes a packet on.
    pub overhead: u64,
}

impl Multicast {
    /// By the switches, at the default pace.
    #[must_use]
    pub fn new(from: AdapterId, to: Vec<AdapterId>) -> Self {
        Self {
            from,
            to,
            method: Method::default(),
            every: None,
            overhead: 0,
        }
    }
}

/// A checked multicast.
#[derive(Debug)]
pub(crate) struct Group {
    /// The source, then the members in the order of their ids, on round from the source's. So the
    /// halves of a binomial tree are neighbours in the fabric.
    ranks: Vec<AdapterId>,
    method: Method,
    pub(crate) replication: Option<Replication>,
    packet: u32,
    every: u64,
    overhead: u64,
}

impl Group {
    pub(crate) fn new(
        multicast: &Multicast,
        fabric: &Fabric,
        model: &Model,
    ) -> Result<Self, Error> {
        let &Multicast {
            from,
            method,
            overhead,
            ..
        } = multicast;
        let members = multicast.to.iter().copied().filter(|&host| host != from);
        let mut ranks: Vec<_> = std::iter::once(from).chain(members).collect();
        check_hosts(fabric, &ranks)?;
        if ranks.len() < 2 {
            return Err(Error::Traffic(
                "the group has no member but its source".to_owned(),
            ));
        }
        ranks.sort_unstable_by_key(|host| host.0.wrapping_sub(from.0));
        let unhurried = (2 * ranks.len() as u64 * u64::from(model.packet)).max(1_000);
        let every = multicast.every.unwrap_or(unhurried);
        within("every", every, 1, MAX_CYCLES)?;
        within("overhead", overhead, 0, MAX_CYCLES)?;
        let in_switches = || Replication::new(fabric, from, &ranks[1..], model);
        Ok(Self {
            replication: (method == Method::Switches).then(in_switches).transpose()?,
            ranks,
            method,
            packet: model.packet,
            every,
            overhead,
        })
    }

    fn rank(&self, host: AdapterId) -> Option<usize> {
        let place = |host: &AdapterId| host.0.wrapping_sub(self.ranks[0].0);
        self.ranks.binary_search_by_key(&place(&host), place).ok()
    }

    /// The ranks to which a rank sends unicasts.
    fn children(&self, rank: usize) -> Vec<usize> {
        let count = self.ranks.len();
        match self.method {
            Method::Unicasts if rank == 0 => (1..count).collect(),
            Method::Tree => {
                let levels = (rank | count.next_power_of_two()).trailing_zeros();
                let children = (0..levels).rev().map(|level| rank + (1 << level));
                children.filter(|&child| child < count).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// A multicast that has not reached every member.
struct Open {
    started: u64,
    reached: Vec<bool>,
    missing: usize,
}

/// Sends a group's multicasts in a run, and checks each copy.
pub(crate) struct Caster<'a> {
    group: &'a Group,
    /// From the next start to the cycle by which the last must have had its time.
    starts: Range<u64>,
    /// By number.
    open: Vec<Option<Open>>,
    completed: u64,
    copies: u64,
    stray: u64,
    latency: u64,
    link_flits: u64,
}

impl<'a> Caster<'a> {
    pub(crate) fn new(group: &'a Group, starts: Range<u64>) -> Self {
        Self {
            group,
            starts,
            open: Vec::new(),
            completed: 0,
            copies: 0,
            stray: 0,
            latency: 0,
            link_flits: 0,
        }
    }

    pub(crate) fn next_due(&self) -> u64 {
        let has_time = self.starts.start + self.group.every <= self.starts.end;
        if has_time || self.open.is_empty() {
            self.starts.start
        } else {
            u64::MAX
        }
    }

    pub(crate) fn post(&mut self, now: u64, hosts: &mut Hosts) {
        if now < self.next_due() {
            return;
        }
        let (group, owner) = (self.group, Owner::Multicast(self.open.len() as u32));
        self.starts.start += group.every;
        self.open.push(Some(Open {
            started: now,
            reached: vec![false; group.ranks.len()],
            missing: group.ranks.len() - 1,
        }));
        self.pass_on(0, now, owner, hosts);
        let source = group.ranks[0];
        for (address, header_flits) in group.replication.iter().flat_map(Replication::addresses) {
            let flits = u64::from(group.packet - 1 + header_flits);
            let mut message = Message::unicast(source, flits, now, owner);
            message.group = Some((address, header_flits));
            hosts.post(source, message);
        }
    }

    fn pass_on(&self, rank: usize, created: u64, owner: Owner, hosts: &mut Hosts) {
        let Group { ranks, packet, .. } = self.group;
        for child in self.group.children(rank) {
            let message = Message::unicast(ranks[child], (*packet).into(), created, owner);
            hosts.post(ranks[rank], message);
        }
    }

    /// Takes note of a packet of the multicast `number` that has left the network.
    pub(crate) fn ended(
        &mut self,
        now: u64,
        number: u32,
        (packet, fate): (&Packet, Fate),
        hosts: &mut Hosts,
    ) {
        self.link_flits += u64::from(packet.links) * u64::from(packet.flits);
        let Fate::Delivered(host) = fate else {
            return;
        };
        let slot = &mut self.open[number as usize];
        let member = self.group.rank(host).filter(|&rank| rank > 0);
        let first = member
            .zip(slot.as_mut())
            .filter(|(rank, open)| !open.reached[*rank]);
        let Some((rank, open)) = first else {
            self.stray += 1;
            return;
        };
        open.reached[rank] = true;
        open.missing -= 1;
        self.copies += 1;
        if open.missing == 0 {
            self.completed += 1;
            self.latency += now - open.started;
            *slot = None;
        }
        self.pass_on(rank, now + self.group.overhead, packet.owner, hosts);
    }

    pub(crate) fn outcome(&self) -> Multicasts {
        let (sent, replication) = (self.open.len() as u64, self.group.replication.as_ref());
        let unicasts = self.group.children(0).len();
        Multicasts {
            sent,
            completed: self.completed,
            copies: self.copies,
            missed: sent * (self.group.ranks.len() as u64 - 1) - self.copies,
            stray: self.stray,
            latency_mean: (self.completed > 0).then(|| self.latency as f64 / self.completed as f64),
            link_flits: self.link_flits as f64 / sent.max(1) as f64,
            source_packets: replication.map_or(unicasts, |r| r.addresses().count()),
            header_bits: replication.map_or(0, Replication::header_bits),
        }
    }
}
