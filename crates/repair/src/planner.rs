//! Chooses the tables to move to.

use std::sync::Arc;

use reweave_fabric::{Fabric, Part, Routing, State, SwitchId, Tables};
use reweave_prove::{Ledger, Loss, SafeStage, Scope};
use reweave_shape::{Bridge, Shape, recognise};

use crate::ground::{Ground, outages};
use crate::ladder::{Ladder, RUNGS, Rung, reroute};
use crate::plan::{Draft, Figures};
use crate::sequence::Sequencer;
use crate::survey::Survey;
use crate::{Method, Plan, PlanError};

/// Tables and the state of the parts, with all that makes the next change quick to plan.
///
/// Making one costs a full proof; a plan from it costs about what it changes. It can be shared
/// between threads.
#[derive(Clone, Debug)]
pub struct Planner {
    pub(crate) ledger: Ledger,
    pub(crate) baseline: Option<Tables>,
    pub(crate) figures: Figures,
    /// Whether every route arrives.
    pub(crate) sound: bool,
    pub(crate) bridge: Option<Arc<Bridge>>,
}

/// The stages to some new tables, and how those were found.
pub(crate) type Way = (Vec<SafeStage>, Method);

impl Planner {
    /// Starts from any tables: proved or not, complete or not. If no baseline is given and every
    /// switch and cable is in service, they are the baseline.
    ///
    /// # Panics
    /// If the tables do not fit the fabric, or it fails [`Fabric::check_lids`].
    #[must_use]
    pub fn new(routing: Routing) -> Self {
        Self::with_scope(routing, Scope::Adapters)
    }

    /// As [`Planner::new`], with a choice of whose paths must be free of cycles.
    #[must_use]
    pub fn with_scope(routing: Routing, scope: Scope) -> Self {
        let Routing {
            fabric,
            tables,
            baseline,
        } = routing;
        let whole = outages(&fabric).next().is_none();
        let baseline = baseline.or_else(|| whole.then(|| tables.clone()));
        let (ledger, shape) = rayon::join(
            || Ledger::new(&fabric, tables, scope),
            || recognise(&fabric),
        );
        Self {
            figures: Figures::of(&ledger.verdict()),
            sound: ledger.is_complete(),
            ledger,
            baseline,
            bridge: match shape {
                Shape::Bridge(bridge) => Some(Arc::new(bridge)),
                _ => None,
            },
        }
    }

    /// The fabric, in the state that the present tables are for.
    #[must_use]
    pub fn fabric(&self) -> &Fabric {
        self.ledger.fabric()
    }

    /// The present tables.
    #[must_use]
    pub fn tables(&self) -> &Tables {
        self.ledger.tables()
    }

    /// Plans the move to other states of the parts: repair, drain and restore in one.
    ///
    /// Entries that are broken, missing or that lead through a drained part get new routes. If a
    /// switch or a cable comes back, or none is out, the tables move toward the baseline; where
    /// none is known, that is [`Planner::rebalance`].
    ///
    /// # Errors
    /// Only if the prover refuses the planner's own work.
    ///
    /// # Panics
    /// If `fabric` has other wiring.
    pub fn plan(&self, fabric: &Fabric) -> Result<Plan, PlanError> {
        let returns = outages(self.fabric()).any(|(part, state)| fabric.state(part) < state);
        let whole = outages(fabric).next().is_none();
        match &self.baseline {
            Some(baseline) if returns || (whole && baseline != self.tables()) => {
                self.toward(fabric, baseline, Method::Baseline)
            }
            None if returns => self.rebalance(fabric),
            _ => self.mend(fabric),
        }
    }

    /// As [`Planner::plan`], but changes only what it must: a part that comes back stays unused.
    ///
    /// # Errors
    /// As [`Planner::plan`].
    pub fn mend(&self, fabric: &Fabric) -> Result<Plan, PlanError> {
        let mut draft = self.draft(fabric);
        let way = self.in_place(&mut draft)?;
        draft.finish(way, self.baseline.as_ref())
    }

    /// Routes the whole wiring afresh for a new baseline, as new cables call for, and moves toward
    /// it. If that cannot be done without an interruption, this is [`Planner::mend`] with a note.
    ///
    /// # Errors
    /// As [`Planner::plan`].
    pub fn rebalance(&self, fabric: &Fabric) -> Result<Plan, PlanError> {
        let baseline = reroute(&fabric.intact(), self.ledger.scope())?;
        self.toward(fabric, &baseline, Method::Rebalanced)
    }

    /// Plans the move to given tables, which become the baseline if no switch or cable is out.
    ///
    /// # Errors
    /// If they fail the proof.
    ///
    /// # Panics
    /// If they do not fit the fabric.
    pub fn plan_to(&self, tables: &Tables) -> Result<Plan, PlanError> {
        self.to_given(tables, false)
    }

    /// As [`Planner::plan_to`], but takes tables that fail the proof, for a return to someone
    /// else's. Only an operator's explicit `--force` is a reason to call this.
    ///
    /// # Errors
    /// If they have a forwarding loop, which no stage may add.
    pub fn force_to(&self, tables: &Tables) -> Result<Plan, PlanError> {
        self.to_given(tables, true)
    }

    fn to_given(&self, tables: &Tables, force: bool) -> Result<Plan, PlanError> {
        let target = without_dead_rows(self.fabric(), tables);
        let verdict = Ledger::new(self.fabric(), target.clone(), self.ledger.scope()).verdict();
        let loops = verdict.lost.iter().any(|lost| lost.loss == Loss::Loop);
        if !verdict.holds() && (loops || !force) {
            return Err(PlanError::Unprovable(Box::new(verdict)));
        }
        let mut draft = self.draft(self.fabric());
        draft.forced = !verdict.holds();
        let stages = Sequencer::at_any_cost(
            &draft.ground,
            &mut draft.ledger,
            &target,
            !verdict.deadlock_free(),
        )?;
        draft.finish((stages, Method::Given), self.baseline.as_ref())
    }

    pub(crate) fn draft(&self, fabric: &Fabric) -> Draft<'_> {
        // A switch that was down holds nothing when it returns, whatever the tables say.
        let tables = without_dead_rows(fabric, &without_dead_rows(self.fabric(), self.tables()));
        let returns = self
            .fabric()
            .out_of_service()
            .any(|(part, state)| fabric.state(part) < state);
        let mut ledger = self.ledger.clone();
        let survey = || {
            let ground = Ground::new(fabric, self.ledger.scope());
            (Survey::of(&ground, &tables, self.sound && !returns), ground)
        };
        let ((), (survey, ground)) = rayon::join(|| ledger.update(fabric, tables.clone()), survey);
        Draft::new(self, ground, ledger, survey)
    }

    fn in_place(&self, draft: &mut Draft<'_>) -> Result<Way, PlanError> {
        let ladder = Ladder::new(&draft.ground, &draft.survey, self.bridge.as_deref(), None);
        let found = climb(&draft.ground, &mut draft.ledger, |rung, ledger| {
            ladder.climb(rung, ledger)
        })?;
        let gentlest = match found {
            Climb::Hitless(way) => return Ok(way),
            Climb::Blocked(gentlest) => gentlest,
        };
        if let Some(stages) = with_a_barrier(draft)? {
            return Ok((stages, Method::Widened));
        }
        let (target, method) = match gentlest {
            Some(gentlest) => gentlest,
            None => (
                reroute(&draft.ground.fabric, draft.ground.scope)?,
                Method::Rerouted,
            ),
        };
        Ok((
            Sequencer::at_any_cost(&draft.ground, &mut draft.ledger, &target, false)?,
            method,
        ))
    }

    /// The target is the baseline, mended for the parts that stay out. So the tables depend on
    /// what is out now, and not on all that has ever failed.
    fn toward(
        &self,
        fabric: &Fabric,
        baseline: &Tables,
        method: Method,
    ) -> Result<Plan, PlanError> {
        let mut draft = self.draft(fabric);
        let mut base = self.ledger.clone();
        base.update(&fabric.intact(), baseline.clone());
        let sound = base.is_complete();
        base.update(fabric, without_dead_rows(fabric, baseline));
        let survey = Survey::of(&draft.ground, base.tables(), sound);
        let ladder = Ladder::new(
            &draft.ground,
            &survey,
            self.bridge.as_deref(),
            Some(&draft.start),
        );

        let whole = outages(fabric).next().is_none();
        let exact = whole && method == Method::Baseline;
        let found = match climb(&draft.ground, &mut draft.ledger, |rung, _| {
            ladder.climb(rung, &base)
        })? {
            Climb::Hitless((stages, _)) => Some(stages),
            Climb::Blocked(Some((target, _))) if exact => Some(Sequencer::at_any_cost(
                &draft.ground,
                &mut draft.ledger,
                &target,
                false,
            )?),
            Climb::Blocked(_) => None,
        };
        match found {
            Some(stages) => draft.finish((stages, method), Some(baseline)),
            None => {
                draft.off_baseline = true;
                let way = self.in_place(&mut draft)?;
                draft.finish(way, self.baseline.as_ref())
            }
        }
    }
}

enum Climb {
    Hitless(Way),
    /// The gentlest tables that were found, if any, though no hitless way leads to them.
    Blocked(Option<(Tables, Method)>),
}

/// Tries the rungs in turn until one gives tables with a hitless way, and moves the ledger there.
fn climb(
    ground: &Ground,
    ledger: &mut Ledger,
    tables_of: impl Fn(Rung, &Ledger) -> Option<(Tables, Method)>,
) -> Result<Climb, PlanError> {
    let mut tried: Vec<(Tables, Method)> = Vec::new();
    for rung in RUNGS {
        let found = tables_of(rung, ledger).filter(|new| tried.iter().all(|old| old.0 != new.0));
        if let Some((target, method)) = found {
            if let Some(stages) = Sequencer::hitless(ground, ledger, &target)? {
                return Ok(Climb::Hitless((stages, method)));
            }
            tried.push((target, method));
        }
    }
    Ok(Climb::Blocked(tried.into_iter().next()))
}

/// Where the way round a fault closes a ring, some switch on the ring must stop passing traffic on.
/// This tries the switches with the most damage as that barrier, by mending as if each were drained.
fn with_a_barrier(draft: &mut Draft<'_>) -> Result<Option<Vec<SafeStage>>, PlanError> {
    /// The entries that all tries may go through. On a large fabric one switch never helps.
    const EFFORT: usize = 200_000;
    let (fabric, scope) = (&draft.ground.fabric, draft.ground.scope);
    let entries = fabric.switches().len() * fabric.top_lid().index();
    let mut damaged = vec![0_usize; fabric.switches().len()];
    let broken = draft
        .survey
        .damage
        .iter()
        .flat_map(|damage| &damage.switches);
    broken.for_each(|switch| damaged[switch.index()] += 1);
    let mut candidates: Vec<SwitchId> = fabric.switch_ids().collect();
    candidates.retain(|&switch| fabric.state(Part::Switch(switch)) == State::Up);
    candidates.sort_by_key(|switch| std::cmp::Reverse(damaged[switch.index()]));
    for barrier in candidates
        .into_iter()
        .take((EFFORT / entries.max(1)).min(16))
    {
        let barred = fabric.with_state(&[Part::Switch(barrier)], State::Drained);
        let ground = Ground::new(&barred, scope);
        if ground.needs_drained {
            continue;
        }
        let survey = Survey::of(&ground, &draft.start, false);
        let ladder = Ladder::new(&ground, &survey, None, None);
        let found = climb(&draft.ground, &mut draft.ledger, |rung, ledger| {
            ladder.climb(rung, ledger)
        })?;
        if let Climb::Hitless((stages, _)) = found {
            return Ok(Some(stages));
        }
    }
    Ok(None)
}

fn without_dead_rows(fabric: &Fabric, tables: &Tables) -> Tables {
    let mut tables = tables.clone();
    for switch in fabric.switch_ids().filter(|&s| !fabric.switch_is_live(s)) {
        tables.clear_switch(switch);
    }
    tables
}
