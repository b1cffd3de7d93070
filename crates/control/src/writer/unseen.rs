//! What OpenSM's file holds for the switches and the ports that cannot be seen.
//!
//! OpenSM empties a switch that its file lacks, as soon as it sees it. That may be long after the
//! manager has died, so the file keeps the last tables of every switch that is down or out of sight.
//!
//! The rest of the fabric may have been repaired meanwhile, and old and new entries together could
//! close a cycle. So the whole is checked as if every part were back. If it fails, those switches
//! lose their entries that lead to the others. Nothing that leaves the working part then comes back
//! to it, and every path that stays among them is kept. Switches that went at different times are
//! parted in the same way. That is tried first: it keeps the ways back from those that went last.

use std::collections::BTreeSet;

use reweave_fabric::{Channel, Fabric, Guid, Peer, Port, Reconciled, Routing, SwitchId, Tables};
use reweave_prove::Ledger;

use crate::planning::SCOPE;

#[derive(Debug, Default)]
pub(crate) struct Unseen {
    /// The last entries of every switch for every LID. `None` until the file has been read.
    last: Option<Tables>,
    /// Those of them that the file has.
    written: Option<Tables>,
    /// The ports that led to something dead when their switch last worked.
    dead_ends: BTreeSet<(Guid, Port)>,
    /// With every part in service. It is kept, so that a check costs only what has changed.
    ledger: Option<Ledger>,
}

impl Unseen {
    pub(crate) fn written(&self) -> Option<&Tables> {
        self.written.as_ref()
    }

    /// Starts from the file as it was found. A switch that it lacks gets what the store has.
    pub(crate) fn begin(&mut self, fabric: &Fabric, file: Option<Tables>, goal: Option<&Routing>) {
        let mut last = file.unwrap_or_else(|| Tables::empty(fabric));
        let stored = goal
            .into_iter()
            .flat_map(|goal| [Some(&goal.tables), goal.baseline.as_ref()]);
        for stored in stored.flatten() {
            let is_blank =
                |&s: &SwitchId| fabric.lids().all(|(lid, _)| last.get(s, lid) == Port::NONE);
            let blank: Vec<SwitchId> = fabric.switch_ids().filter(is_blank).collect();
            copy_switches(fabric, &blank, stored, &mut last);
        }
        self.ledger = Some(Ledger::new(&fabric.intact(), last.clone(), SCOPE));
        (self.written, self.last) = (Some(last.clone()), Some(last));
    }

    pub(crate) fn rewire(&mut self, merged: &Reconciled) {
        self.last = self.last.take().map(|last| merged.carry(&last));
        self.written = self.written.take().map(|written| merged.carry(&written));
        self.ledger = None;
    }

    /// `tables` have been put in the file.
    pub(super) fn remember(&mut self, fabric: &Fabric, tables: &Tables) {
        self.last = Some(self.with_last_entries(fabric, tables));
        self.written = Some(tables.clone());
    }

    /// Takes in a new state of the fabric.
    pub(crate) fn observe(&mut self, fabric: &Fabric) {
        // A switch that is back has been given what the file has, which may be less than it had.
        if let (Some(last), Some(written)) = (&mut self.last, &self.written) {
            let given = last
                .changes(written)
                .filter(|c| fabric.switch_is_live(c.switch));
            for change in Vec::from_iter(given) {
                last.set(change.switch, change.lid, change.new);
            }
        }
        let is_dead = |guid| {
            fabric
                .switch_by_guid(guid)
                .is_some_and(|s| !fabric.switch_is_live(s))
        };
        self.dead_ends.retain(|end| is_dead(end.0));
        let dead = fabric
            .channel_ids()
            .filter(|&c| !fabric.channel_is_live(c))
            .map(|c| fabric.channel(c));
        let dead = dead.filter(|channel| fabric.switch_is_live(channel.from));
        self.dead_ends
            .extend(dead.map(|channel| (fabric.switch(channel.from).guid, channel.port)));
    }

    /// `tables` with all that the switches that are down can safely be given when they return.
    pub(super) fn complete(&mut self, fabric: &Fabric, tables: &Tables) -> Tables {
        let whole = self.with_last_entries(fabric, tables);
        if dead_switches(fabric).is_empty() || self.is_free_of_cycles(fabric, &whole) {
            return whole;
        }
        let in_groups = self.without_dead_ends(fabric, &whole);
        if self.is_free_of_cycles(fabric, &in_groups) {
            return in_groups;
        }
        let apart = without(fabric, &whole, |channel| fabric.switch_is_live(channel.to));
        if self.is_free_of_cycles(fabric, &apart) {
            return apart;
        }
        let both = self.without_dead_ends(fabric, &apart);
        // If none will do, the cycle is among entries that those switches hold anyway, and to part
        // them would only lose routes.
        match self.is_free_of_cycles(fabric, &both) {
            true => both,
            false => whole,
        }
    }

    /// `tables` without the entries that lead from one group of dead switches to another.
    fn without_dead_ends(&self, fabric: &Fabric, tables: &Tables) -> Tables {
        let is_dead_end = |s, port| {
            !fabric.switch_is_live(s) && self.dead_ends.contains(&(fabric.switch(s).guid, port))
        };
        without(fabric, tables, |c| {
            is_dead_end(c.from, c.port) || is_dead_end(c.to, c.to_port)
        })
    }

    fn with_last_entries(&self, fabric: &Fabric, tables: &Tables) -> Tables {
        let mut whole = tables.clone();
        if let Some(last) = &self.last {
            copy_switches(fabric, &dead_switches(fabric), last, &mut whole);
        }
        whole
    }

    fn is_free_of_cycles(&mut self, fabric: &Fabric, tables: &Tables) -> bool {
        let intact = fabric.intact();
        let fresh = || Ledger::new(&intact, tables.clone(), SCOPE);
        let ledger = self.ledger.get_or_insert_with(fresh);
        ledger.update(&intact, tables.clone());
        ledger.ranks().is_some()
    }
}

/// `tables` without the entries of dead switches that take some channels.
fn without(fabric: &Fabric, tables: &Tables, is_cut: impl Fn(&Channel) -> bool) -> Tables {
    let (mut tables, dead) = (tables.clone(), dead_switches(fabric));
    for (lid, _) in fabric.lids() {
        for &switch in &dead {
            let peer = fabric.peer(switch, tables.get(switch, lid));
            if matches!(peer, Peer::Channel(channel) if is_cut(fabric.channel(channel))) {
                tables.set(switch, lid, Port::NONE);
            }
        }
    }
    tables
}

fn dead_switches(fabric: &Fabric) -> Vec<SwitchId> {
    let dead = fabric.switch_ids().filter(|&s| !fabric.switch_is_live(s));
    dead.collect()
}

fn copy_switches(fabric: &Fabric, switches: &[SwitchId], from: &Tables, to: &mut Tables) {
    for (lid, _) in fabric.lids() {
        switches
            .iter()
            .for_each(|&s| to.set(s, lid, from.get(s, lid)));
    }
}
