//! Who leads, as a state machine with no I/O: `poll_*` hands out requests, `handle_*` takes replies.
//!
//! A manager leads exactly while etcd's leader key is attached to its own lease. The ring election
//! only settles who asks for a vacant key, so a split ring or a late message can cost time, but never
//! makes a second leader. The key moves in two ways: its lease ends, by when its holder has stopped
//! (see [`crate::lease`]); or its holder stops, waits for its last batch, and gives it away.

mod ballot;
mod fitness;
mod handover;
mod permit;
mod status;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use ballot::ROUND;
pub(crate) use view::{Card, Chosen, Holding, Term, Title, View};

use reweave_election::Message;
use reweave_fabric::Guid;

use self::ballot::Ballot;
use self::fitness::Fitness;
use self::handover::Handover;
use self::permit::Permit;
use crate::etcd::{EtcdError, LeaseCall, LeaseId, LeaseReply, Txn, TxnReply};
use crate::keys::Keys;
use crate::lease::{Lease, Time, Timing};
use crate::ring::Signal;

/// How often etcd is asked when no peer has news.
const LOOK_PERIOD: Duration = Duration::from_millis(100);
/// How long the ring has to decide. Each rank waits a little longer, so rank still counts without it.
const RING_PATIENCE: Duration = Duration::from_millis(800);
const RANK_PATIENCE: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub(crate) struct Leadership {
    /// All managers, by rank.
    names: Vec<String>,
    rank: usize,
    keys: Keys,
    timing: Timing,
    lease: Lease,
    view: View,
    /// When the request that brought `view` was sent.
    viewed: Option<Time>,
    /// When the open transaction was sent, and whether it changes something.
    in_flight: Option<(Time, bool)>,
    next_look: Time,
    trouble: Option<EtcdError>,
    /// Rises whenever the peers should look at etcd.
    news: u64,
    card: Card,
    fitness: Fitness,
    vacant_since: Option<Time>,
    ballot: Option<Ballot>,
    handover: Option<Handover>,
    permit: Option<Permit>,
    overruns_seen: BTreeMap<String, u64>,
    suspicions: u64,
    /// The term that the control loop was last told of, and has loaded its state in.
    acting: Option<Term>,
    /// The master OpenSM's port, while no manager is on its host.
    unattended: Option<Guid>,
}

impl Leadership {
    pub(crate) fn new(names: Vec<String>, rank: usize, keys: Keys, timing: Timing) -> Self {
        Self {
            names,
            rank,
            keys,
            timing,
            lease: Lease::new(timing),
            view: View::default(),
            viewed: None,
            in_flight: None,
            next_look: Time::ZERO,
            trouble: None,
            news: 0,
            card: Card::default(),
            fitness: Fitness::default(),
            vacant_since: None,
            ballot: None,
            handover: None,
            permit: None,
            overruns_seen: BTreeMap::new(),
            suspicions: 0,
            acting: None,
            unattended: None,
        }
    }

    pub(crate) fn poll_lease(&mut self, now: Time) -> Option<LeaseCall> {
        // If requests get through and answers do not, renewing would keep the lead where it is no use.
        let deaf = self.viewed.is_some_and(|at| now > at + self.timing.lease);
        if deaf && !self.lease.is_leaving() {
            return None;
        }
        self.lease.poll(now)
    }

    pub(crate) fn handle_lease(&mut self, reply: Result<LeaseReply, EtcdError>) {
        self.lease.handle(reply);
    }

    /// The next transaction. Each brings back a whole [`View`], so no reply is ever needed twice:
    /// a claim whose answer was lost shows in the next look.
    pub(crate) fn poll_txn(&mut self, now: Time) -> Option<Txn> {
        self.card.ready = self.is_fit(now);
        self.stand_for_vacancy(now);
        self.give_way_if_unfit(now);
        let due = now >= self.next_look;
        if self.in_flight.is_some() || self.has_left() || (self.trouble.is_some() && !due) {
            return None;
        }
        let change = self.standing(now).and_then(|lease| {
            let change = self.transfer(now, lease).or_else(|| self.claim(now, lease));
            change.or_else(|| self.publish(lease))
        });
        if change.is_none() && !due {
            return None;
        }
        self.in_flight = Some((now, change.is_some()));
        self.next_look = now + LOOK_PERIOD;
        Some(change.unwrap_or_else(|| View::look(&self.keys)))
    }

    pub(crate) fn handle_txn(&mut self, now: Time, reply: Result<TxnReply, EtcdError>) {
        let Some((sent, changes)) = self.in_flight.take() else {
            return;
        };
        match reply {
            Ok(reply) => {
                self.news += u64::from(changes && reply.applied);
                let view = View::from_reply(&reply);
                let same_vacancy = self
                    .vacant_since
                    .filter(|_| view.last_term == self.view.last_term);
                self.view = view;
                (self.viewed, self.trouble) = (Some(sent), None);
                let vacant = self.view.leader.is_none();
                self.vacant_since = vacant.then(|| same_vacancy.unwrap_or(now));
                self.note_overruns();
                self.finish_handover();
            }
            Err(error) => {
                self.trouble = Some(error);
            }
        }
    }

    /// The next signal for the successor on the ring.
    pub(crate) fn poll_ring(&mut self, now: Time) -> Option<Signal> {
        self.stand_for_vacancy(now);
        let ballot = self.ballot.as_mut()?;
        let (after, message) = (ballot.after, ballot.poll_send(now)?);
        Some(Signal::Token { after, message })
    }

    /// Whether [`Self::poll_ring`] should be asked every round.
    pub(crate) fn is_electing(&self) -> bool {
        self.ballot.as_ref().is_some_and(Ballot::has_more_to_send)
    }

    pub(crate) fn handle_signal(&mut self, now: Time, signal: Signal) {
        if signal != Signal::Ping {
            self.next_look = now;
        }
        if let Signal::Token { after, message } = signal {
            self.handle_token(now, after, message);
        }
    }

    /// The control loop has had a look at the fabric in this step.
    pub(crate) fn see_fabric(&mut self) {
        self.fitness.see_fabric();
    }

    pub(crate) fn news(&self) -> u64 {
        self.news
    }

    /// The stored state has changed, which the peers should hear at once.
    pub(crate) fn announce(&mut self) {
        self.news += 1;
    }

    /// Puts a report on this manager's card. Returns whether it is new.
    pub(crate) fn hold(&mut self, holding: Holding) -> bool {
        self.card.file.replace(holding) != self.card.file
    }

    /// What the manager on the master OpenSM's host has reported; `None` asks about no host.
    pub(crate) fn holding_at(&mut self, master: Option<Guid>) -> Option<Holding> {
        let reports = self
            .view
            .members
            .values()
            .filter_map(|member| member.card.file.as_ref());
        let found = reports
            .filter(|holding| Some(holding.port) == master)
            .min_by_key(|holding| holding.order);
        self.unattended = master.filter(|_| found.is_none());
        found.cloned()
    }

    pub(crate) fn view(&self) -> &View {
        &self.view
    }

    pub(crate) fn timing(&self) -> Timing {
        self.timing
    }

    pub(crate) fn name(&self) -> &str {
        &self.names[self.rank]
    }

    /// The lease, while both it and the view are recent enough to act on.
    fn standing(&self, now: Time) -> Option<LeaseId> {
        let recent = now < self.viewed? + self.timing.reliable();
        self.lease.reliable(now).filter(|_| recent)
    }

    fn is_fit(&self, now: Time) -> bool {
        !self.lease.is_leaving() && self.fitness.flaw(now, self.timing).is_none()
    }

    fn is_candidate(&self, now: Time) -> bool {
        self.is_fit(now) && self.standing(now).is_some()
    }

    fn patience(&self) -> Duration {
        RING_PATIENCE + RANK_PATIENCE * self.rank as u32
    }

    /// The election for the vacancy after a term, unless a later one is under way.
    fn ballot_after(&mut self, term: Term, now: Time) -> Option<&mut Ballot> {
        let patience = self.patience();
        // Terms fall only when etcd is restored from a backup.
        self.ballot.take_if(|open| {
            open.after < term || (open.after > term && now > open.opened + patience)
        });
        let ballot = self
            .ballot
            .get_or_insert_with(|| Ballot::new(term, self.rank, now));
        (ballot.after == term).then_some(ballot)
    }

    fn stand_for_vacancy(&mut self, now: Time) {
        if self.vacant_since.is_some()
            && self.is_candidate(now)
            && let Some(ballot) = self.ballot_after(self.view.last_term, now)
        {
            ballot.stand(now);
        }
    }

    /// A token is also news of the vacancy, so a manager that could lead wakes before it takes the
    /// token. Otherwise whoever noticed first would win, whatever its rank.
    fn handle_token(&mut self, now: Time, after: Term, message: Message) {
        let stands = self.is_candidate(now) && self.view.last_term <= after;
        if let Some(ballot) = self.ballot_after(after, now) {
            if stands {
                ballot.stand(now);
            }
            ballot.receive(now, message);
        }
    }

    fn claim(&self, now: Time, lease: LeaseId) -> Option<Txn> {
        let vacant_since = self.vacant_since.filter(|_| self.is_fit(now))?;
        let won = |ballot: &Ballot| ballot.after == self.view.last_term && ballot.is_won();
        let chosen = if self.ballot.as_ref().is_some_and(won) {
            Chosen::Ring
        } else {
            (now >= vacant_since + self.patience()).then_some(Chosen::Timeout)?
        };
        let name = self.name().to_owned();
        Some(View::appoint(&self.keys, 0, &Title { name, chosen }, lease))
    }

    /// A card under another lease is that of an earlier run, or of a namesake, and is left alone.
    fn publish(&self, lease: LeaseId) -> Option<Txn> {
        let from = match self.view.members.get(self.name()) {
            Some(old) if old.lease != Some(lease) || old.card == self.card => return None,
            Some(old) => old.changed,
            None => 0,
        };
        Some(View::publish(
            &self.keys,
            self.name(),
            from,
            &self.card,
            lease,
        ))
    }
}
