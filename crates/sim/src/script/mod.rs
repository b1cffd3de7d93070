//! Events, worked out before the run: the planner takes no simulated time, and a sweep's runs
//! share its plans.

mod event;
mod player;

use std::collections::BTreeSet;
use std::ops::Range;

use reweave_fabric::{Part, Routing, State, SwitchId, Tables};

pub use self::event::{Change, When};
pub(crate) use self::player::Player;
use crate::error::Error;
use crate::experiment::MAX_CYCLES;
use crate::steering::Situation;

#[derive(Debug)]
pub(crate) struct Script {
    pub(crate) start: Situation,
    cues: Vec<Cue>,
    /// The first tables, then every stage of every plan. Empty under a header-driven router.
    pub(crate) tables: Vec<Tables>,
    /// For each of them, the switches whose entries differ from the tables before.
    touched: Vec<Vec<SwitchId>>,
}

#[derive(Debug)]
struct Cue {
    when: When,
    label: String,
    effect: Effect,
}

#[derive(Debug)]
enum Effect {
    Health(Situation),
    /// Places in [`Script::tables`].
    Stages(Range<u32>),
}

/// The state after the events so far.
struct Writer {
    script: Script,
    now: Situation,
    /// The parts that are to carry no transit, whether or not they work.
    drained: BTreeSet<Part>,
    /// What the planner believes that the switches hold.
    routing: Option<Routing>,
    latest_cycle: u64,
}

impl Script {
    pub(crate) fn new(
        start: Situation,
        routing: Option<Routing>,
        events: &[(When, Change)],
    ) -> Result<Self, Error> {
        let drained = start.fabric.out_of_service();
        let drained = drained.filter_map(|(part, state)| (state == State::Drained).then_some(part));
        let mut writer = Writer {
            drained: drained.collect(),
            now: start.clone(),
            script: Self {
                start,
                cues: Vec::new(),
                tables: routing.iter().map(|r| r.tables.clone()).collect(),
                touched: vec![Vec::new()],
            },
            routing,
            latest_cycle: 0,
        };
        for ((when, change), number) in events.iter().zip(1..) {
            let label = change.describe(&writer.now.fabric);
            let effect = writer.schedule(*when).and_then(|()| writer.effect(change));
            let effect = effect.map_err(|cause| Error::Event {
                number,
                event: label.clone(),
                cause,
            })?;
            let when = *when;
            writer.script.cues.push(Cue {
                when,
                label,
                effect,
            });
        }
        Ok(writer.script)
    }

    /// Every state that the parts are in at some time.
    pub(crate) fn situations(&self) -> impl Iterator<Item = &Situation> {
        let later = self.cues.iter().filter_map(|cue| match &cue.effect {
            Effect::Health(situation) => Some(situation),
            Effect::Stages(_) => None,
        });
        std::iter::once(&self.start).chain(later)
    }

    /// The earliest cycle in which the last event can happen.
    pub(crate) fn last_cycle(&self) -> u64 {
        self.cues.iter().fold(0, |cycle, cue| match cue.when {
            When::At(at) => at.max(cycle),
            When::After(pause) => cycle + pause,
        })
    }
}

impl Writer {
    fn schedule(&mut self, when: When) -> Result<(), String> {
        match when {
            When::At(cycle) | When::After(cycle) if cycle >= MAX_CYCLES => {
                Err(format!("a run has at most {MAX_CYCLES} cycles"))
            }
            When::At(cycle) if cycle < self.latest_cycle => Err(format!(
                "cycle {cycle} is before the event at {}; give events in order of time",
                self.latest_cycle
            )),
            When::At(cycle) => {
                self.latest_cycle = cycle;
                Ok(())
            }
            When::After(_) => Ok(()),
        }
    }

    fn effect(&mut self, change: &Change) -> Result<Effect, String> {
        match change {
            Change::Fail(parts) => Ok(self.set(parts, State::Down)),
            Change::Return(parts) if !parts.iter().any(|&part| self.is_down(part)) => {
                Err("it is not down".to_owned())
            }
            Change::Return(parts) => Ok(self.set(parts, State::Up)),
            Change::Repair => self.plan(),
            Change::Drain(parts) => {
                self.drained.extend(parts);
                self.plan()
            }
            Change::Restore(parts) if parts.iter().any(|&part| self.is_down(part)) => {
                Err("it is still down; let it return first".to_owned())
            }
            Change::Restore(parts) => {
                self.drained.retain(|part| !parts.contains(part));
                self.plan()
            }
            Change::Stages(stages) => self.stages(stages.iter().cloned()),
        }
    }

    fn is_down(&self, part: Part) -> bool {
        self.now.fabric.state(part) == State::Down
    }

    fn set(&mut self, parts: &[Part], state: State) -> Effect {
        let fabric = self.now.fabric.with_state(parts, state);
        let router = self.now.router.as_ref().map(|router| router.on(&fabric));
        self.now = Situation { fabric, router };
        Effect::Health(self.now.clone())
    }

    fn routing(&mut self) -> Result<&mut Routing, String> {
        let cause = "a router that works from the header has no tables to change";
        self.routing.as_mut().ok_or_else(|| cause.to_owned())
    }

    fn plan(&mut self) -> Result<Effect, String> {
        let working = self.now.fabric.out_of_service();
        let down = working.filter(|&(_, state)| state == State::Down);
        let drained = self.drained.iter().map(|&part| (part, State::Drained));
        let wanted = self.now.fabric.intact().with_states(drained.chain(down));
        let _ = (wanted, self.routing()?);
        Err("the planner is not connected yet".to_owned())
    }

    fn stages(&mut self, stages: impl Iterator<Item = Tables>) -> Result<Effect, String> {
        self.routing()?;
        let first = self.script.tables.len() as u32;
        for stage in stages {
            if !stage.fit(&self.now.fabric) {
                return Err(Error::ForeignTables.to_string());
            }
            let before = std::mem::replace(&mut self.routing()?.tables, stage.clone());
            let mut touched = vec![false; self.now.fabric.switches().len()];
            for change in before.changes(&stage) {
                touched[change.switch.index()] = true;
            }
            let switches = self
                .now
                .fabric
                .switch_ids()
                .filter(|id| touched[id.index()]);
            self.script.touched.push(switches.collect());
            self.script.tables.push(stage);
        }
        Ok(Effect::Stages(first..self.script.tables.len() as u32))
    }
}
