//! The tasks that find things out, and who is told of each finding.

use std::time::Duration;

use reweave_fabric::Tables;
use reweave_subnet::{Block, Sighting};

use super::Controller;
use super::step::Task;
use crate::event::counted;
use crate::journal::AlarmKind;
use crate::recheck::Recheck;
use crate::view::{Merged, View, raise_alarms};
use crate::watch::Surveyed;
use crate::{Action, Error, Ports, Reply, Via, Way};

impl Controller {
    /// The longest that a switch may hold a packet, if they say.
    pub(super) fn lifetime(&self) -> Option<Duration> {
        self.watch.sighting()?.lifetime
    }

    pub(super) fn work(&mut self) {
        let now = self.step.now();
        if self.watch.may_use_port(now) {
            let lifetime = self.lifetime();
            self.writer
                .note_time(now, |switches| self.settings.pause_for(lifetime, switches));
            self.step.then([
                Task::AskOpenSm,
                Task::Look,
                Task::FirstView,
                Task::TendFile,
                Task::Consult,
            ]);
        }
    }

    pub(super) fn first_view(&mut self) {
        let is_current = |view: &View| !view.sight().is_due(self.step.now());
        if !self.view.as_ref().is_some_and(is_current)
            && let Err(error) = self.update_view()
        {
            self.fabric_failed(error);
        }
    }

    pub(super) fn read_doubted(&mut self) -> Option<Action> {
        let view = self.view.as_mut().filter(|view| view.has_doubts())?;
        self.step.wake_by(self.step.now());
        Some(view.read_doubted())
    }

    pub(super) fn handle_finding(
        &mut self,
        task: &Task,
        action: Action,
        reply: Reply,
    ) -> Result<(), Error> {
        let now = self.step.now();
        match (action, reply) {
            (Action::Survey { thorough }, Reply::Sighting(sighting)) => {
                if let (Task::Resurvey, Some(recheck)) = (task, &mut self.recheck) {
                    recheck.surveyed();
                }
                self.handle_survey(sighting, thorough)?
            }
            (Action::Read { blocks, .. }, Reply::Blocks(ports)) => match task {
                Task::Plan => self.handle_read_for_plan(&blocks, ports),
                _ => self.handle_doubted(&blocks, ports),
            },
            (Action::AskSuspicion, Reply::Suspicion(suspicion)) => {
                if let Some(view) = &mut self.view {
                    self.audit.handle_suspicion(suspicion, view);
                }
            }
            // OpenSM loads whatever is in its file at the next sweep, so that is put right before.
            (Action::CheckFile, Reply::FileSpoilt(true)) => {
                self.journal
                    .say("drift", "someone else has changed OpenSM's file");
                self.writer.file().forget();
                self.agenda.change(now);
            }
            (Action::CheckFile, Reply::FileSpoilt(false)) => {}
            (action, reply) => return self.handle_polled(action, reply),
        }
        Ok(())
    }

    fn handle_survey(&mut self, sighting: Sighting, thorough: bool) -> Result<(), Error> {
        let now = self.step.now();
        match self
            .watch
            .handle_survey(now, sighting, thorough, &self.settings.config)?
        {
            Surveyed::TooEarly => return Ok(()),
            Surveyed::Changed => {
                self.writer.file().restart_reminders();
                self.update_view()?;
            }
            // A silence may have gone on for too long, and a failure may not have been taken in.
            Surveyed::Same
                if self.watch.has_silent_switches()
                    || self.journal.is_raised(AlarmKind::Fabric) =>
            {
                self.update_view()?;
            }
            Surveyed::Same => {}
        }
        self.watch.survey_taken_in(now);
        self.journal.alarm(AlarmKind::Fabric, None);
        Ok(())
    }

    /// Lays the last sighting over what is known.
    pub(super) fn update_view(&mut self) -> Result<(), Error> {
        let Some(sighting) = self
            .watch
            .sighting()
            .filter(|_| self.storage.is_loaded())
            .cloned()
        else {
            return Ok(());
        };
        let (now, leads) = (self.step.now(), self.leads());
        let long_silent = self
            .watch
            .long_silent(now, self.settings.config.watch.silence);
        let (view, goal) = (self.view.as_ref(), self.goal.routing());
        let forgotten = &self.policy.record().forgotten;
        let merged = Merged::new(
            &sighting,
            view,
            goal,
            &long_silent,
            forgotten,
            &self.settings,
        )?;
        let fabric = &merged.fabric;

        if leads && merged.renumbered > 0 {
            self.suspect();
        }
        if leads && merged.has_new_cables() && self.goal.routing().is_some() {
            self.policy.set_rebalance(true);
        }
        if let Some(rewired) = &merged.rewired {
            self.abandon_plan();
            self.writer.rewire(rewired);
            // The plug-in's file has each port's LID too, for the time that the port is away.
            if merged.renumbered > 0 && self.settings.way() == Way::Plugin {
                self.writer.file().forget();
            }
            self.goal.rewire(rewired);
            self.policy.rewire(rewired);
            self.journal.extend(merged.notes());
            self.agenda.change(now);
        }
        self.writer.file().observe(fabric);
        if let Some(view) = &mut self.view {
            if view.update(&merged, self.writer.last_entries(), &mut self.journal) {
                self.agenda.read_first();
            }
            // Otherwise that is left to `consult`, which must see the difference to plan for it.
            if merged.rewired.is_some() || !leads {
                view.set_wanted(self.policy.wanted(fabric));
            }
        } else {
            self.view = Some(View::new(fabric, self.policy.wanted(fabric)));
            if leads {
                let switches = counted(fabric.switches().len(), "switch");
                let adapters = counted(fabric.adapters().len(), "adapter");
                self.journal
                    .say("fabric", format!("{switches}, {adapters}"));
            }
        }
        let drains = self.policy.record().drains.iter();
        let drained = Vec::from_iter(drains.filter_map(|drain| fabric.find(drain.part)));
        if let Some(view) = &mut self.view
            && view.look_around(now, &sighting, &drained)
            && leads
        {
            // Each stage by OpenSM is a sweep, which drops a silent port that the plan does not keep.
            if self.settings.via == Via::OpenSm && !sighting.unexplored.is_empty() {
                self.abandon_plan();
            }
            self.agenda.change(now);
        }
        if let Some(view) = self.view.as_ref().filter(|_| leads) {
            let sight = view.sight();
            let excused = |part| sight.excuses(fabric, part);
            self.policy.observe(now.as_secs_f64(), fabric, excused);
            self.journal.alarm(AlarmKind::Sight, sight.describe(fabric));
            self.agenda.note_policy_change();
            raise_alarms(view, &sighting, &mut self.journal);
        }
        Ok(())
    }

    fn handle_doubted(&mut self, blocks: &[Block], ports: Vec<Ports>) {
        let Some(view) = &mut self.view else {
            return;
        };
        let before = view.held().tables().clone();
        let reading = view.handle_read(blocks, ports);
        if !reading.altered.is_empty() && self.recheck.is_none() {
            self.suspect_since(before);
        } else if reading.unowned_altered {
            self.agenda.change(self.step.now());
        }
    }

    /// The tables or the LIDs may not be what they were last found to be, anywhere.
    pub(super) fn suspect(&mut self) {
        match &self.view {
            Some(view) => self.suspect_since(view.held().tables().clone()),
            None => self.begin_recheck(None),
        }
    }

    /// The same, where the switches were known to hold `before`.
    fn suspect_since(&mut self, before: Tables) {
        self.begin_recheck(Some(before));
        self.agenda.change(self.step.now());
    }

    pub(super) fn begin_recheck(&mut self, before: Option<Tables>) {
        let fabric = self.view.as_ref().map(|view| view.fabric().clone());
        let (now, sweeps) = (self.step.now(), self.watch.sweeps());
        self.recheck = Some(Recheck::begin(
            self.recheck.take(),
            now,
            sweeps,
            fabric.zip(before),
        ));
    }
}
