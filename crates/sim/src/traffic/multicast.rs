//! The same packet to every host of a group, by one of three methods.

use reweave_fabric::{AdapterId, Fabric};
use reweave_multicast::Header;

use super::replication::Replication;
use crate::error::{Error, within};
use crate::experiment::{MAX_CYCLES, check_hosts};
use crate::model::Model;

/// Each sender has its own order of the members.
const MAX_SENDERS_TIMES_MEMBERS: usize = 1 << 24;

/// How a packet reaches many hosts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The switches copy it, as its multi-region header tells them.
    #[default]
    Switches,
    /// The members pass it on along a binomial tree, the farthest half first.
    Tree,
    /// The sender sends it to each member in turn.
    Unicasts,
}

/// Multicasts from the end of the warm-up on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Multicast {
    /// The senders, which all start at once. None gets its own packet, even if it is in the group.
    pub from: Vec<AdapterId>,
    /// The group.
    pub to: Vec<AdapterId>,
    /// How the copies are made.
    pub method: Method,
    /// The cycles from one start to the next. By default 1,000, or twice what a sender needs to
    /// send a packet to each member if that is more, so that no method queues behind itself.
    pub every: Option<u64>,
    /// The cycles that a member's software takes before it passes a packet on.
    pub overhead: u64,
}

impl Multicast {
    /// By the switches, at the default pace.
    #[must_use]
    pub fn new(from: Vec<AdapterId>, to: Vec<AdapterId>) -> Self {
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
    pub(super) senders: Vec<Sender>,
    pub(crate) replication: Option<Replication>,
    pub(super) packet: u32,
    pub(super) every: u64,
    pub(super) overhead: u64,
}

#[derive(Debug)]
pub(super) struct Sender {
    /// Itself, then the members in the order of their ids, on round from its own. So the halves of
    /// a binomial tree are neighbours in the fabric.
    pub(super) ranks: Vec<AdapterId>,
    /// One for each packet that the switches are to copy.
    pub(super) headers: Vec<Header>,
    method: Method,
}

impl Group {
    pub(crate) fn new(
        multicast: &Multicast,
        fabric: &Fabric,
        model: &Model,
    ) -> Result<Self, Error> {
        let Multicast {
            from, to, method, ..
        } = multicast;
        check_hosts(fabric, from)?;
        check_hosts(fabric, to)?;
        within(
            "senders times members",
            from.len() * to.len(),
            1,
            MAX_SENDERS_TIMES_MEMBERS,
        )?;
        let unhurried = (2 * to.len() as u64 * u64::from(model.packet)).max(1_000);
        let every = multicast.every.unwrap_or(unhurried);
        within("every", every, 1, MAX_CYCLES)?;
        within("overhead", multicast.overhead, 0, MAX_CYCLES / 1_000)?;
        let replication = (*method == Method::Switches).then(|| Replication::new(fabric, model));
        let replication = replication.transpose()?;
        let sender = |&host: &AdapterId| Sender::new(host, multicast, replication.as_ref());
        Ok(Self {
            senders: from.iter().map(sender).collect::<Result<_, _>>()?,
            replication,
            packet: model.packet,
            every,
            overhead: multicast.overhead,
        })
    }
}

impl Sender {
    fn new(
        from: AdapterId,
        multicast: &Multicast,
        replication: Option<&Replication>,
    ) -> Result<Self, Error> {
        let members = multicast.to.iter().copied().filter(|&host| host != from);
        let mut ranks: Vec<_> = std::iter::once(from).chain(members).collect();
        if ranks.len() < 2 {
            return Err(Error::Traffic(
                "the group has no member but its sender".to_owned(),
            ));
        }
        ranks.sort_unstable_by_key(|host| host.0.wrapping_sub(from.0));
        let headers = replication.map(|switches| switches.headers(from, &ranks[1..]));
        Ok(Self {
            headers: headers.transpose()?.unwrap_or_default(),
            ranks,
            method: multicast.method,
        })
    }

    pub(super) fn rank(&self, host: AdapterId) -> Option<usize> {
        let place = |host: &AdapterId| host.0.wrapping_sub(self.ranks[0].0);
        self.ranks.binary_search_by_key(&place(&host), place).ok()
    }

    /// The ranks to which a rank sends unicasts.
    pub(super) fn children(&self, rank: usize) -> Vec<usize> {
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
