//! The manager's account of itself.

use reweave_fabric::{AdapterId, Endpoint, Fabric, Part, Routing, State};

use super::Controller;
use crate::policy::Drain;
use crate::view::View;
use crate::{Activity, DrainStatus, Error, Event, OutOfService, Role, Severity, Status, Totals};

impl Controller {
    /// What it is doing, and what is out of service. `socket` and `cluster` are the driver's to set.
    #[must_use]
    pub fn status(&self) -> Status {
        let activity = self.activity();
        let fabric = self.view.as_ref().map(View::wanted);
        let drains = &self.policy.record().drains;
        let hosts = |test: fn(&Fabric, AdapterId) -> bool| {
            self.view.as_ref().map(View::fabric).map_or(0, |fabric| {
                let hosts = fabric
                    .adapter_ids()
                    .filter(|&a| fabric.adapter(a).is_host());
                hosts.filter(|&host| test(fabric, host)).count()
            })
        };
        let status = Status {
            name: self.settings.name.clone(),
            activity,
            condition: Severity::Ok,
            summary: String::new(),
            settled: activity == Activity::Settled,
            observed: self.watch.observed().as_secs_f64(),
            age_seconds: 0.0,
            leader: self.role.term().is_some(),
            led_by: match &self.role {
                Role::Leader { .. } => Some(self.settings.name.clone()),
                Role::Standby { leader, .. } => leader.clone(),
            },
            write: self.settings.write,
            via: self.settings.via,
            way: self.settings.way(),
            own_switch: self.own_switch(),
            switches: fabric.map_or(0, |fabric| fabric.switches().len()),
            adapters: fabric.map_or(0, |fabric| fabric.adapters().len()),
            links: fabric.map_or(0, |fabric| {
                fabric.channels().len() / 2 + fabric.adapters().len()
            }),
            hosts: hosts(|_, _| true),
            hosts_down: hosts(|fabric, host| fabric.state(Part::Adapter(host)) == State::Down),
            hosts_out_of_reach: hosts(|fabric, host| {
                fabric.state(Part::Adapter(host)) == State::Up && !fabric.adapter_is_live(host)
            }),
            parts_down: fabric.map_or(0, |fabric| self.parts_down(fabric)),
            out_of_sight: self.view.as_ref().map_or(0, |view| view.sight().len()),
            traffic: None,
            opensm: self.watch.health.state(),
            max_load: self.goal.max_load(),
            assumptions: self.audit.features(),
            plan: self.writer.status().or(self.agenda.unwritten().cloned()),
            out_of_service: fabric
                .map(|fabric| self.out_of_service(fabric))
                .unwrap_or_default(),
            drains: drains
                .iter()
                .map(|drain| self.drain_status(drain))
                .collect(),
            jobs: self.jobs_status(activity),
            alarms: self.journal.alarms(),
            totals: Totals {
                faults: self.totals.faults + self.policy.faults(),
                ..self.totals
            },
            socket: None,
            cluster: None,
        };
        status.summed_up()
    }

    /// What it is doing.
    #[must_use]
    pub fn activity(&self) -> Activity {
        let has_planned = self.goal.max_load().is_some() || self.agenda.unwritten().is_some();
        if self.role.term().is_none() {
            Activity::Standby
        } else if self.journal.stops_writing() {
            Activity::Stopped
        } else if self.writer.rollout().is_some() {
            Activity::Writing
        } else if self.view.is_none() || !has_planned {
            Activity::Starting
        } else if self.agenda.is_pending() {
            Activity::Planning
        } else if self.agenda.unwritten().is_some() {
            Activity::Watching
        } else {
            Activity::Settled
        }
    }

    /// The fabric in the state that it wants, with the tables that the switches hold. A standby
    /// gives the leader's goal.
    #[must_use]
    pub fn routing(&self) -> Option<Routing> {
        let goal = self.goal.routing();
        match &self.view {
            Some(view) if self.leads() && self.activity() != Activity::Starting => Some(Routing {
                fabric: view.wanted().clone(),
                tables: view.held().tables().clone(),
                baseline: goal.and_then(|goal| goal.baseline.clone()),
            }),
            _ => goal.cloned(),
        }
    }

    /// What has stopped it for good, if anything has.
    #[must_use]
    pub fn fatal(&self) -> Option<&Error> {
        self.journal.fatal()
    }

    /// The events since this was last called.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.journal.take_unshown()
    }

    /// The last events since it started, oldest first.
    #[must_use]
    pub fn recent_events(&self) -> Vec<Event> {
        self.journal.recent()
    }

    /// A part that an operator has drained is expected to go down, and so are its cables.
    fn parts_down(&self, fabric: &Fabric) -> usize {
        let drains = &self.policy.record().drains;
        let is_expected = |part| {
            let key = fabric.part_key(part);
            let mut ordered = drains.iter().filter(|drain| !drain.automatic);
            ordered.any(|drain| drain.part == key || key.hangs_on(drain.part))
        };
        let counts = |&(part, state): &(Part, State)| {
            state == State::Down && !matches!(part, Part::Adapter(_)) && !is_expected(part)
        };
        let down = fabric.out_of_service().filter(counts);
        down.filter(|&(part, _)| !self.is_out_of_sight(part))
            .count()
    }

    fn own_switch(&self) -> Option<String> {
        let fabric = self.view.as_ref()?.fabric();
        let port = fabric.adapter_by_guid(self.watch.sighting()?.local_port)?;
        let (switch, _) = fabric.home(Endpoint::Adapter(port))?;
        Some(fabric.key(Part::Switch(switch)))
    }

    fn is_out_of_sight(&self, part: Part) -> bool {
        let hides = |view: &View| view.sight().hides(view.fabric(), part);
        self.view.as_ref().is_some_and(hides)
    }

    fn out_of_service(&self, fabric: &Fabric) -> Vec<OutOfService> {
        let holds = self.policy.holds(fabric);
        let parts = fabric.out_of_service().map(|(part, state)| OutOfService {
            part: fabric.describe(part),
            key: fabric.key(part),
            state,
            held_until: holds.get(&part).copied(),
            out_of_sight: self.is_out_of_sight(part),
        });
        parts.collect()
    }

    pub(super) fn drain_status(&self, drain: &Drain) -> DrainStatus {
        let fabric = self.view.as_ref().map(View::fabric);
        let found = fabric.and_then(|fabric| Some((fabric, fabric.find(drain.part)?)));
        let part = found.map(|(fabric, part)| fabric.describe(part));
        let reached = self
            .goal
            .routing()
            .filter(|_| !self.policy.record().writing);
        let avoids = |goal: &Routing| {
            let part = goal.fabric.find(drain.part);
            part.is_some_and(|part| goal.fabric.state(part) != State::Up)
        };
        let is_unsure = found.is_some_and(|(_, part)| self.is_out_of_sight(part))
            || self.agenda.waits_to_clear(drain.part);
        DrainStatus {
            part: part.unwrap_or_else(|| drain.part.to_string()),
            key: drain.part.to_string(),
            reason: drain.reason.clone(),
            since: drain.since,
            automatic: drain.automatic,
            in_effect: reached.is_some_and(avoids) && !is_unsure,
        }
    }
}
