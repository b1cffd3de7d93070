//! The tasks that lead to a plan: when to make one, what to look at first, and how much of it to write.

use std::slice;
use std::time::Duration;

use reweave_fabric::{Fabric, Part, PartKey, Routing, State};
use reweave_prove::{SafeStage, verify};
use reweave_subnet::Block;

use super::Controller;
use super::step::{AUDIT, Task};
use crate::action::wrong_reply;
use crate::event::{Note, counted};
use crate::journal::AlarmKind;
use crate::planning::{Aim, ChosenPlan, SCOPE, Situation};
use crate::recheck::Need;
use crate::rollout::Stop;
use crate::view::View;
use crate::{Action, Error, PlanStatus, Ports, Reply, TICK};

/// The quiet time after repairs before their load is looked into.
const BEFORE_IMPROVING: Duration = Duration::from_secs(30);

/// What comes of planning.
enum Choice {
    Anchor,
    Write(ChosenPlan),
    /// What can be mended while a plan needs approval: so many stages of that one, or of another.
    Mend(ChosenPlan, usize),
    Wait(ChosenPlan),
}

impl Controller {
    /// Plans once a burst of changes is over.
    pub(super) fn decide(&mut self) {
        let now = self.step.now();
        self.tidy_when_quiet();
        let Some(due) = self.agenda.plan_at(now, &self.settings.config.burst) else {
            return self.step.then(AUDIT);
        };
        let Some(view) = self.view.as_mut().filter(|_| now >= due) else {
            return self.step.wake_by(due.max(now));
        };
        if self.writer.file().awaits_sweep(now, self.watch.sweeps()) {
            return self.step.wake_by(now + TICK / 2);
        }
        let recheck = self.recheck.as_mut();
        let need = recheck.map_or(Need::Nothing, |it| it.advance(now, self.watch.sweeps()));
        match need {
            Need::Wait => return self.step.wake_by(now + TICK / 2),
            Need::DoubtAll => view.doubt_all(),
            Need::Survey | Need::Nothing => {}
        }
        // The burst is over only if a survey after the quiet time finds nothing new.
        let unsurveyed = self.watch.surveyed() < due;
        self.step.wake_by(now);
        if (need != Need::Nothing || self.agenda.reads_first()) && view.has_doubts() {
            self.step.then([Task::ReadDoubted]);
        } else if need != Need::Nothing || unsurveyed && !has_news(view, self.goal.routing()) {
            // OpenSM would not sweep but for this plan, and drops the ports that do not answer then.
            self.step.then([Task::Resurvey]);
        } else if unsurveyed {
            self.watch.survey_soon();
        } else if self.settings.write && self.writer.last_entries().is_none() {
            self.step.then([Task::ReadFile]);
        } else if self.goal.max_load().is_none() {
            // The audit, which checks the assumptions from then on, may not have had a turn yet.
            self.step.then([Task::CheckFeatures, Task::Plan]);
        } else {
            self.step.then([Task::Plan]);
        }
    }

    /// New cables come into use, repairs are evened out, and jobs are tuned for, only once nothing else is going on.
    fn tidy_when_quiet(&mut self) {
        let (now, settings) = (self.step.now(), &self.settings);
        let sees_most = !self.view.as_ref().is_some_and(View::is_cut_off);
        let may_tidy = settings.write && sees_most;
        let is_quiet_for = |time| may_tidy && self.agenda.is_quiet_for(now, time);
        if self.policy.record().rebalance && is_quiet_for(settings.config.damping.quiet) {
            self.agenda.aim_at(now, Aim::NewCables);
        } else if is_quiet_for(BEFORE_IMPROVING)
            && self.agenda.take_load_unchecked()
            && self.goal.is_overloaded()
        {
            self.agenda.aim_at(now, Aim::LessLoad);
        } else if self.jobs.is_due(now, &settings.config.jobs)
            && may_tidy
            && self.agenda.is_quiet_for(now, Duration::ZERO)
        {
            self.agenda.aim_at_jobs(now);
        }
    }

    pub(super) fn handle_file_read(&mut self, reply: Result<Reply, Error>) {
        match (reply, &self.view) {
            (Ok(Reply::File(tables)), Some(view)) => {
                self.writer
                    .file()
                    .handle_read(view.fabric(), tables, self.goal.routing());
            }
            (reply, _) => self.retry_plan(&Stop::Failed(reply.err().unwrap_or_else(wrong_reply))),
        }
    }

    pub(super) fn read_for_plan(&mut self) -> Option<Action> {
        if self.settings.write && self.journal.is_raised(AlarmKind::Assumptions) {
            self.agenda.retry(self.step.now());
            return None;
        }
        let view = self.view.as_mut()?;
        let (file, via) = (self.writer.file(), self.settings.via);
        let ahead = file.blocks_ahead(via, view.fabric(), view.held().tables());
        view.held_mut().forget(&ahead);
        Some(view.read_unknown())
    }

    pub(super) fn handle_read_for_plan(&mut self, blocks: &[Block], ports: Vec<Ports>) {
        let (Some(view), Some(sighting)) = (&mut self.view, self.watch.sighting()) else {
            return;
        };
        let silent = view.handle_read(blocks, ports).silent;
        if !silent.is_empty() {
            return self.retry_plan(&Stop::Silent(silent));
        }
        let fabric = view.fabric().clone();
        let known = &self.policy.record().followers;
        let followers =
            view.held_mut()
                .sort_unowned(&fabric, sighting, known, !self.watch.sweeps().is_mute());
        self.policy.set_followers(followers);
        let fixed = view.held().unowned().describe_fixed(&fabric);
        self.journal.alarm(AlarmKind::Lids, fixed);
        let (via, held) = (self.settings.via, view.held().tables());
        if self.recheck.is_none() && self.writer.file().would_lose_entries(via, &fabric, held) {
            return self.suspect();
        }
        if let Some(recheck) = self.recheck.take() {
            let drifted = recheck.drifted(&fabric, view.held().tables());
            self.totals.drifts += u64::from(!drifted.is_empty());
            let note = Note::about("drift", &fabric, &drifted, ": the tables have changed");
            self.journal.extend(note);
        }
        if let Err(error) = self.plan() {
            self.retry_plan(&Stop::Failed(error));
        }
    }

    fn situation(&self, view: &View, wanted: &Fabric, aim: Aim) -> Situation {
        Situation {
            cut_off: view.is_cut_off(),
            wanted: wanted.clone(),
            held: view
                .held()
                .with_absent_ports_of(wanted, self.writer.last_entries()),
            read: view.held().tables().clone(),
            goal: self.goal.routing().cloned(),
            planner: self.goal.planner(),
            may_adopt: self.agenda.may_adopt() || !self.settings.write,
            jobs: self.jobs_to_plan_for(),
            aim,
        }
    }

    fn plan(&mut self) -> Result<(), Error> {
        let (Some(view), now) = (&self.view, self.step.now()) else {
            return Ok(());
        };
        let mut situation = self.situation(view, view.wanted(), self.agenda.aim());
        if !situation.is_settled() || situation.cut_off {
            situation.aim = Aim::Needed;
        }
        match self.choose(&situation)? {
            Choice::Anchor => {
                self.writer.begin_anchor(now, situation.anchor());
                self.agenda.begin_anchor();
            }
            Choice::Write(plan) => {
                let (plan, free) = self.hurry(&situation, plan);
                let stages = plan.stages().len();
                if matches!(situation.aim, Aim::NewCables | Aim::Rebalance) {
                    self.policy.set_rebalance(false);
                }
                self.journal.alarm(AlarmKind::Approval, None);
                self.announce(&plan, stages);
                self.note_plan_for_jobs(situation.aim, &plan);
                self.agenda.begin_plan(situation.aim, true, stages);
                if situation.cut_off {
                    self.agenda.put_aim_off();
                }
                self.begin_plan(plan, stages, free);
            }
            Choice::Mend(plan, stages) => {
                if self.journal.is_raised(AlarmKind::Approval) {
                    let text =
                        "a further fault is being repaired; what is left then waits, as a new plan";
                    self.journal
                        .alarm(AlarmKind::Approval, Some(text.to_owned()));
                }
                self.announce(&plan, stages);
                self.agenda.begin_plan(Aim::Needed, false, stages);
                let free = self.free_stages(&plan, stages);
                self.begin_plan(plan, stages, free);
            }
            Choice::Wait(plan) => self.leave_unwritten(&plan),
        }
        Ok(())
    }

    /// Nothing blocks a repair: not a drain that has no hitless way, and not its own last stages.
    fn choose(&mut self, situation: &Situation) -> Result<Choice, Error> {
        let settings = &self.settings;
        if settings.write && self.writer.file().needs_anchor(settings.via, situation) {
            return Ok(Choice::Anchor);
        }
        let plan = situation.plan()?;
        if !settings.write && !plan.stages().is_empty() {
            return Ok(Choice::Wait(plan));
        }
        if !self.lacks_permission(&plan) {
            return Ok(Choice::Write(plan));
        }
        let repair = situation
            .repair_without_new_drains()
            .unwrap_or_else(|| plan.clone());
        let (stages, file) = (repair.stages_worth_writing(), self.writer.file());
        let is_in_file = |view: &View| file.holds(&situation.wanted, &situation.held, view.held());
        Ok(if stages > 0 {
            Choice::Mend(repair, stages)
        } else if self.view.as_ref().is_some_and(is_in_file) {
            Choice::Wait(plan)
        } else {
            Choice::Anchor
        })
    }

    /// Whether a plan would interrupt pairs that work, and no operator has allowed that.
    pub(super) fn lacks_permission(&self, plan: &ChosenPlan) -> bool {
        plan.needs_approval()
            && !self.settings.allow_interruption
            && !self.agenda.is_approved(plan.id())
    }

    fn is_held_up(&self, plan: &ChosenPlan) -> bool {
        plan.mends() && self.writer.pauses(self.step.now())
    }

    /// How many of the first `stages` of a repair need not wait for the packets of the last plan.
    fn free_stages(&self, plan: &ChosenPlan, stages: usize) -> usize {
        match self.is_held_up(plan) {
            true => self.writer.free_stages(&plan.stages()[..stages]),
            false => 0,
        }
    }

    /// The plan, or one that has hosts wait less, with the number of its free stages.
    fn hurry(&self, situation: &Situation, plan: ChosenPlan) -> (ChosenPlan, usize) {
        let free = self.free_stages(&plan, plan.stages().len());
        let is_free = |stage: &SafeStage| self.writer.free_stages(slice::from_ref(stage)) > 0;
        let waits = self.is_held_up(&plan) && free < plan.stages().len();
        match waits
            .then(|| situation.hosts_first(&plan, is_free))
            .flatten()
        {
            Some(other) => (other, 1),
            None => (plan, free),
        }
    }

    fn leave_unwritten(&mut self, plan: &ChosenPlan) {
        let awaits_approval = self.settings.write;
        if awaits_approval {
            let text = format!("plan {} waits for approval: {plan}", plan.id());
            self.journal.alarm(AlarmKind::Approval, Some(text));
            self.policy.set_writing(false);
        } else {
            self.journal.say("would", format!("write {plan}"));
        }
        self.journal.alarm(AlarmKind::Plan, None);
        let status = PlanStatus {
            awaits_approval,
            ..plan.status(0)
        };
        let view = self.view.as_ref().filter(|_| awaits_approval);
        let avoided = view.map(avoided).unwrap_or_default();
        self.agenda.leave_unwritten(status, avoided);
    }

    fn announce(&mut self, plan: &ChosenPlan, stages: usize) {
        if stages > 0 {
            self.totals.plans += 1;
            self.policy.set_writing(true);
        }
        if stages < plan.stages().len() {
            let first = counted(stages, "stage");
            self.journal.say(
                "plan",
                format!("only the {first} before any interruption, of {plan}"),
            );
        } else if stages > 0 {
            self.journal.say("plan", plan.to_string());
        } else if self.agenda.may_adopt() {
            let text = "the tables in the switches are proved; nothing to write";
            self.journal.say("adopted", text);
        } else if let Some(remark) = plan.remark() {
            self.journal.say("kept", remark);
        }
    }

    /// The end of a whole plan becomes the goal, which is stored before the first stage is written.
    fn begin_plan(&mut self, plan: ChosenPlan, stages: usize, free: usize) {
        if stages == plan.stages().len() && self.goal.aim_at(&plan) {
            self.storage.set_goal(plan.end(), plan.baseline());
        }
        self.writer.begin_plan(self.step.now(), plan, stages, free);
    }

    /// The plan that it would make now for `wanted`. Nothing changes.
    pub(super) fn trial(&self, wanted: &Fabric, rebalance: bool) -> Result<ChosenPlan, Error> {
        let aim = if rebalance {
            Aim::Rebalance
        } else {
            Aim::Needed
        };
        self.situation(self.leading_view()?, wanted, aim).plan()
    }

    pub(super) fn approve_plan(&mut self) {
        self.agenda.approve(self.step.now());
    }

    pub(super) fn rebalance(&mut self) {
        self.agenda.aim_at(self.step.now(), Aim::Rebalance);
    }
}

/// The parts that should carry no transit, and carry none.
fn avoided(view: &View) -> Vec<PartKey> {
    let fabric = view.wanted();
    let used = verify(fabric, view.held().tables(), SCOPE).drained_in_use();
    let idle = fabric.out_of_service().filter(|out| !used.contains(&out.0));
    idle.map(|(part, _)| fabric.part_key(part)).collect()
}

/// Whether some part has gone down or come back since the goal was set.
fn has_news(view: &View, goal: Option<&Routing>) -> bool {
    fn down(fabric: &Fabric) -> impl Iterator<Item = (Part, State)> {
        fabric.out_of_service().filter(|out| out.1 == State::Down)
    }
    goal.is_none_or(|goal| !down(view.fabric()).eq(down(&goal.fabric)))
}
