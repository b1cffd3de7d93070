//! The manager's state machine: look, consult the policy, plan, write, and remember.
//!
//! Each part keeps its own state and knows nothing of the controller, which only passes what one
//! finds on to the next, in the order that [`step`] lays out.

mod foresight;
mod jobs;
mod lead;
mod observe;
mod orders;
mod plans;
mod polling;
mod report;
mod step;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

use self::step::{Step, Task};
use crate::action::wrong_reply;
use crate::agenda::Agenda;
use crate::audit::Audit;
use crate::goal::Goal;
use crate::jobs::RunningJobs;
use crate::journal::{AlarmKind, Journal};
use crate::policy::{Policy, Record};
use crate::recheck::Recheck;
use crate::storage::Storage;
use crate::view::View;
use crate::watch::Watch;
use crate::writer::Writer;
use crate::{Action, Error, Order, Receipt, Reply, Role, Settings, Totals};

/// A tick or an order that waits for its turn.
#[derive(Debug)]
struct Input {
    now: Duration,
    role: Role,
    order: Option<Order>,
}

/// Decides what keeps proved tables in a fabric's switches, and does none of it itself.
///
/// Give it a tick or an order. Then carry out what [`Self::poll_action`] asks and hand the result to
/// [`Self::handle_reply`], until it asks nothing more.
#[derive(Debug)]
pub struct Controller {
    settings: Settings,
    role: Role,
    inputs: VecDeque<Input>,
    step: Step,
    /// The action that the driver is carrying out, and the task that it is for.
    pending: Option<(Task, Action)>,
    answers: VecDeque<Result<Receipt, Error>>,

    watch: Watch,
    /// `None` until the store has been loaded and the fabric seen.
    view: Option<View>,
    policy: Policy,
    goal: Goal,
    agenda: Agenda,
    jobs: RunningJobs,
    /// From when the tables are first found to be unexpected until the next plan.
    recheck: Option<Recheck>,
    writer: Writer,
    audit: Audit,
    storage: Storage,
    journal: Journal,
    totals: Totals,
    last_change: Option<Duration>,
}

impl Controller {
    /// A controller that has not looked at anything yet.
    #[must_use]
    pub fn new(settings: Settings) -> Self {
        Self {
            role: Role::Standby {
                leader: None,
                why: String::new(),
            },
            inputs: VecDeque::new(),
            step: Step::default(),
            pending: None,
            answers: VecDeque::new(),
            watch: Watch::default(),
            view: None,
            policy: Policy::new(settings.config.clone(), Record::default()),
            goal: Goal::default(),
            agenda: Agenda::default(),
            jobs: RunningJobs::default(),
            recheck: None,
            writer: Writer::default(),
            audit: Audit::default(),
            storage: Storage::default(),
            journal: Journal::new(settings.name.clone()),
            totals: Totals::default(),
            last_change: None,
            settings,
        }
    }

    /// Asks for one step, the next small piece of work.
    ///
    /// `now` is the time since 1970, and must not go back. A step writes at most one batch of
    /// blocks, and none unless everything before it is in the journal.
    pub fn handle_tick(&mut self, now: Duration, role: Role) {
        self.inputs.push_back(Input {
            now,
            role,
            order: None,
        });
    }

    /// Takes in a hint that a link has changed, such as a trap. The next step looks.
    pub fn handle_news(&mut self) {
        self.watch.survey_soon();
    }

    /// Takes in when any manager may last have changed a route. Without that, a new leader counts
    /// its first pause from the start of its term.
    pub fn handle_last_change(&mut self, time: Duration) {
        self.last_change = Some(time);
    }

    /// Takes an order, to which [`Self::poll_answer`] gives the answer.
    pub fn handle_order(&mut self, now: Duration, role: Role, order: Order) {
        let order = Some(order);
        self.inputs.push_back(Input { now, role, order });
    }

    /// What is to be done next, which stays the same until it has had its reply. `None` once all
    /// ticks and orders have been dealt with.
    pub fn poll_action(&mut self) -> Option<&Action> {
        while self.pending.is_none() {
            if let Some(task) = self.step.pop() {
                self.pending = self.start(&task).map(|action| (task, action));
            } else {
                let input = self.inputs.pop_front()?;
                self.begin(input);
            }
        }
        self.pending.as_ref().map(|(_, action)| action)
    }

    /// Takes in what came of the action that [`Self::poll_action`] gave.
    pub fn handle_reply(&mut self, reply: Result<Reply, Error>) {
        let handled = match self.pending.take() {
            Some((task, action)) => self.finish(task, action, reply),
            None => Err(wrong_reply()),
        };
        if let Err(error) = handled {
            self.fabric_failed(error);
        }
    }

    /// When the next tick is due.
    #[must_use]
    pub fn poll_timeout(&self) -> Duration {
        self.step.wake()
    }

    /// The answer to the oldest order that has one, once it is in the store.
    pub fn poll_answer(&mut self) -> Option<Result<Receipt, Error>> {
        self.answers.pop_front()
    }

    fn begin(&mut self, Input { now, role, order }: Input) {
        self.journal.set_time(now);
        if let Some(order) = order {
            self.follow_role(role);
            self.begin_order(now, &order);
            return self.step.wake_by(now);
        }
        self.step.begin(now);
        if self.journal.fatal().is_none() {
            self.follow_role(role);
            self.step.then([Task::Sync, Task::Work, Task::Sync]);
        }
    }

    /// Does a task up to the action that it needs, if it needs one.
    fn start(&mut self, task: &Task) -> Option<Action> {
        let now = self.step.now();
        match task {
            Task::Sync => return self.sync(),
            Task::StoreOrder(accepted) => return self.store_order(accepted),
            Task::AskOpenSm => return self.ask_opensm(),
            Task::InspectOpenSm => return Some(self.inspect_opensm()),
            Task::Look => return self.look(),
            Task::Survey => return Some(Action::Survey { thorough: false }),
            Task::Resurvey => return Some(Action::Survey { thorough: true }),
            Task::ReadFile => return Some(Action::ReadFile(self.view.as_ref()?.fabric().clone())),
            Task::TendFile => return self.tend_file(),
            Task::Write => return self.write(None),
            Task::Remind => return self.remind_opensm(),
            Task::Plan => return self.read_for_plan(),
            Task::AskSuspicion => return Some(Action::AskSuspicion),
            Task::Rounds => {
                return self
                    .audit
                    .next_batch(now, self.view.as_mut()?, &self.settings.config);
            }
            Task::CheckFile => return self.writer.file().is_known().then_some(Action::CheckFile),
            Task::CheckFeatures => {
                return self.audit.check_features(now, self.view.as_ref()?.fabric());
            }
            Task::ReadDoubted => return self.read_doubted(),
            Task::Work => self.work(),
            Task::FirstView => self.first_view(),
            Task::Consult => self.consult(),
            Task::Act => self.act(),
            Task::Decide => self.decide(),
        }
        None
    }

    /// Does the rest of a task. An error is one of the local port or the fabric, and ends the step.
    fn finish(
        &mut self,
        task: Task,
        action: Action,
        reply: Result<Reply, Error>,
    ) -> Result<(), Error> {
        match task {
            Task::Sync => self.handle_sync(reply),
            Task::StoreOrder(accepted) => self.handle_order_stored(*accepted, reply),
            Task::TendFile => self.handle_tended(reply),
            Task::Remind => self.handle_reminded(reply),
            Task::ReadFile => self.handle_file_read(reply),
            Task::Write => _ = self.write(Some((action, reply))),
            _ => return self.handle_finding(&task, action, reply?),
        }
        Ok(())
    }

    fn leads(&self) -> bool {
        self.role.term().is_some() && self.storage.is_loaded() && self.journal.fatal().is_none()
    }

    /// With a new term, nothing that was planned or left unstored in the old one counts.
    fn follow_role(&mut self, role: Role) {
        if role == self.role {
            return;
        }
        if role.term() != self.role.term() {
            self.storage = Storage::default();
            self.writer = Writer::default();
            (self.agenda, self.recheck) = (Agenda::default(), None);
            self.journal.change_term(role.term());
        }
        match &role {
            Role::Leader { .. } if self.settings.write => {
                let text = format!("writes via {}", self.settings.way());
                self.journal.say("leading", text);
            }
            Role::Leader { .. } => self.journal.say("leading", "watches only, without --write"),
            Role::Standby { why, .. } => self.journal.say("standby", why),
        }
        self.role = role;
    }

    fn sync(&mut self) -> Option<Action> {
        if self.step.now() < self.storage.retry_at() || self.journal.fatal().is_some() {
            return None;
        }
        if !self.leads() {
            return Some(self.storage.load());
        }
        self.policy.set_alarms(self.journal.lasting_alarms());
        let events = self.journal.unstored_with(&[]);
        match self.storage.commit(self.policy.record(), events) {
            Ok(Some(commit)) => return Some(commit),
            nothing => self.note_store_health(nothing.map(drop)),
        }
        None
    }

    fn handle_sync(&mut self, reply: Result<Reply, Error>) {
        let synced = reply.and_then(|reply| match reply {
            Reply::Loaded { revision, records } => self.handle_loaded(revision, records),
            Reply::Done if self.leads() => {
                self.storage.handle_committed(self.policy.record());
                self.journal.stored_with(Vec::new());
                Ok(())
            }
            Reply::Done => Ok(()),
            _ => Err(wrong_reply()),
        });
        self.note_store_health(synced);
    }

    fn note_store_health(&mut self, synced: Result<(), Error>) {
        match synced {
            Ok(()) => self.journal.alarm(AlarmKind::Store, None),
            Err(error) => {
                self.storage.failed(self.step.now());
                self.journal.fail(AlarmKind::Store, error);
            }
        }
    }

    fn handle_loaded(&mut self, revision: u64, records: [Option<Vec<u8>>; 2]) -> Result<(), Error> {
        let (record, goal) = self.storage.handle_loaded(revision, records)?;
        self.goal.load(goal);
        self.totals.faults += self.policy.faults();
        self.policy = Policy::new(self.settings.config.clone(), record);
        self.view = None;
        if self.leads() {
            self.journal.remember(&self.policy.record().alarms);
            self.begin_term();
        }
        Ok(())
    }
}
