//! The planner's requests. Each goes one way, and no later step calls an earlier one:
//!
//! ```text
//! start.rs         search/                             plan.rs
//! survey     ->    new tables    ->    stages     ->   proof and summary
//!                  strategy.rs         sequence.rs
//!                  ranking.rs          ways.rs, dropping.rs
//! ```

use std::sync::Arc;

use reweave_fabric::{Fabric, Routing, State, Tables};
use reweave_prove::Scope;
use reweave_route::Options;
use reweave_traffic::Jobs;

use crate::known::{Known, is_whole};
use crate::search::{Search, Staged};
use crate::start::Start;
use crate::trail::Trail;
use crate::view::outages;
use crate::{Method, Plan, PlanError};

/// Tables and the state of the parts, with all that makes the next change quick to plan.
///
/// Making one costs a full proof; a plan from it costs about what it changes. It can be shared
/// between threads.
#[derive(Clone, Debug)]
pub struct Planner {
    known: Known,
    spares_traffic: bool,
}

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
        Self {
            known: Known::of(routing, scope),
            spares_traffic: false,
        }
    }

    /// A planner that stays off the baseline rather than interrupt traffic to reach it, even when
    /// every part is back. It then takes other tables that use the returning parts, and the summary
    /// says [`off_baseline`](crate::Summary::off_baseline). The planners that follow do the same.
    #[must_use]
    pub fn sparing_traffic(self) -> Self {
        Self {
            spares_traffic: true,
            ..self
        }
    }

    /// The fabric, in the state that the present tables are for.
    #[must_use]
    pub fn fabric(&self) -> &Fabric {
        self.known.fabric()
    }

    /// The present tables.
    #[must_use]
    pub fn tables(&self) -> &Tables {
        self.known.tables()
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
        let returns = self.sees_a_return(fabric);
        match &self.known.baseline {
            Some(baseline) if returns || (is_whole(fabric) && baseline != self.tables()) => {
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
        let mut plan = self.run(fabric, |search| search.in_place())?;
        let only_drains =
            || !is_whole(fabric) && outages(fabric).all(|out| out.1 == State::Drained);
        if only_drains() && self.known.is_at_baseline() {
            plan.next.trail = Some(Arc::new(Trail::of(self.tables(), fabric, plan.stages())));
        }
        Ok(plan)
    }

    /// Routes the whole wiring afresh for a new baseline, as new cables call for, and moves toward
    /// it. If that cannot be done without an interruption, it mends the present tables and
    /// spreads their load, and the summary says so.
    ///
    /// # Errors
    /// As [`Planner::plan`].
    pub fn rebalance(&self, fabric: &Fabric) -> Result<Plan, PlanError> {
        self.toward(fabric, &self.fresh_baseline(fabric)?, Method::Rebalanced)
    }

    /// Lowers the highest load without harm to traffic, for the parts as they are. Repairs keep
    /// every path that works, so many of them leave tables worse than fresh ones. The plan has no
    /// stages if there is nothing to gain. Look at
    /// [`max_load_on_the_way`](crate::Summary::max_load_on_the_way) before carrying it out.
    ///
    /// # Errors
    /// As [`Planner::plan`].
    pub fn improve(&self) -> Result<Plan, PlanError> {
        self.run(self.fabric(), |search| search.improve())
    }

    /// Plans the move to given tables, which become the baseline if no switch or cable is out.
    ///
    /// # Errors
    /// If they fail the proof.
    ///
    /// # Panics
    /// If they do not fit the fabric.
    pub fn plan_to(&self, tables: &Tables) -> Result<Plan, PlanError> {
        self.run(self.fabric(), |search| search.given(tables, false))
    }

    /// As [`Planner::plan_to`], but takes tables that fail the proof, for a return to someone
    /// else's. Only an operator's explicit `--force` is a reason to call this.
    ///
    /// # Errors
    /// If they have a forwarding loop, which no stage may add.
    pub fn force_to(&self, tables: &Tables) -> Result<Plan, PlanError> {
        self.run(self.fabric(), |search| search.given(tables, true))
    }

    /// As [`Planner::plan`], and then gives the flows of `jobs` paths of their own, as far as the
    /// fabric has any. The jobs are all that run, oldest first.
    ///
    /// The tuning is hitless, and comes after the stages of any repair. It leaves no job with a lower
    /// share than it found. Entries that were tuned for other jobs go back to the baseline, which
    /// stays as it is. A move adds at most a tenth to the usual load of a channel, or twice the
    /// hosts of a switch if that is more.
    ///
    /// # Errors
    /// As [`Planner::plan`].
    pub fn tune(&self, fabric: &Fabric, jobs: &Jobs) -> Result<Plan, PlanError> {
        self.tune_toward(fabric, self.baseline_for(fabric, jobs)?, jobs)
    }

    /// The stages of [`Planner::tune`] that come before the tuning, for a repair that must not wait
    /// for it. Unlike [`Planner::plan`], it leaves the flows of `jobs` the paths that work.
    ///
    /// # Errors
    /// As [`Planner::plan`].
    pub fn plan_beside(&self, fabric: &Fabric, jobs: &Jobs) -> Result<Plan, PlanError> {
        let baseline = self.baseline_for(fabric, jobs)?;
        self.run(fabric, |search| search.beside(baseline, jobs))
    }

    pub(crate) fn tune_toward(
        &self,
        fabric: &Fabric,
        baseline: Option<(Tables, Method)>,
        jobs: &Jobs,
    ) -> Result<Plan, PlanError> {
        self.run(fabric, |search| {
            let staged = search.beside(baseline, jobs)?;
            search.tune(staged, jobs)
        })
    }

    /// The baseline to move toward while `jobs` run, if there is a reason to.
    fn baseline_for(
        &self,
        fabric: &Fabric,
        jobs: &Jobs,
    ) -> Result<Option<(Tables, Method)>, PlanError> {
        let returns = self.sees_a_return(fabric);
        let is_idle = is_whole(fabric) && jobs.all().iter().all(|job| job.flows().is_empty());
        Ok(match &self.known.baseline {
            Some(baseline) if returns || (is_idle && baseline != self.tables()) => {
                Some((baseline.clone(), Method::Baseline))
            }
            None if returns => Some((self.fresh_baseline(fabric)?, Method::Rebalanced)),
            _ => None,
        })
    }

    /// Whether some switch or cable is in a better state in `fabric`.
    fn sees_a_return(&self, fabric: &Fabric) -> bool {
        outages(self.fabric()).any(|(part, state)| fabric.state(part) < state)
    }

    pub(crate) fn fresh_baseline(&self, fabric: &Fabric) -> Result<Tables, PlanError> {
        let options = Options::default().scope(self.known.ledger.scope());
        Ok(reweave_route::baseline(
            fabric,
            &self.known.shape,
            &options,
        )?)
    }

    fn toward(
        &self,
        fabric: &Fabric,
        baseline: &Tables,
        method: Method,
    ) -> Result<Plan, PlanError> {
        // With everything back the operator expects the very baseline, even at a price.
        let insists = is_whole(fabric) && method == Method::Baseline && !self.spares_traffic;
        self.run(fabric, |search| match search.toward(baseline, method)? {
            Some(staged) => Ok(staged),
            None if insists && search.has_target() => Ok(Staged {
                method,
                ..search.at_a_price(None)?
            }),
            None => {
                let mended = search.in_place()?;
                Ok(Staged {
                    off_baseline: true,
                    ..search.spread(mended)?
                })
            }
        })
    }

    fn run(
        &self,
        fabric: &Fabric,
        search: impl FnOnce(&mut Search<'_>) -> Result<Staged, PlanError>,
    ) -> Result<Plan, PlanError> {
        let (start, mut ledger) = Start::survey(&self.known, fabric);
        let staged = search(&mut Search::new(&start, &mut ledger))?;
        let mut plan = Plan::new(start, staged, ledger)?;
        plan.spares_traffic = self.spares_traffic;
        Ok(plan)
    }
}

impl Plan {
    /// The planner for the change after this one, at no cost.
    #[must_use]
    pub fn into_planner(self) -> Planner {
        Planner {
            known: self.next,
            spares_traffic: self.spares_traffic,
        }
    }
}
