//! Repair, drain and restore of forwarding tables, in stages that are safe under traffic.
//!
//! A [`Planner`] holds tables and the state of every part. Give it the same wiring with other
//! states, and it answers with a [`Plan`]: the new tables, proved, and the stages that lead there,
//! each checked by the prover.
//!
//! ```
//! use reweave_fabric::{Routing, State};
//! use reweave_prove::Certificate;
//! use reweave_repair::Planner;
//!
//! let fabric = "bridge:6x5".parse::<reweave_shape::Spec>()?.build()?;
//! let routed = reweave_route::route(&fabric, &Default::default())?;
//! let tables = routed.proven.tables().clone();
//! let planner = Planner::new(Routing { fabric: fabric.clone(), tables: tables.clone(), baseline: None });
//!
//! let leaf = fabric.parts_named("leaf(3,2)")?;
//! let shield = planner.plan(&fabric.with_state(&leaf, State::Drained))?;
//! assert!(shield.hitless());
//!
//! let renew = shield.into_planner().plan(&fabric)?;
//! assert_eq!(renew.end().tables(), &tables);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dependencies;
mod detour;
mod dropping;
mod file;
mod fit;
mod known;
mod mend;
mod plan;
mod planner;
mod ranking;
pub mod rules;
mod search;
mod sequence;
mod spread;
mod stage;
mod start;
mod strategy;
mod summary;
mod survey;
mod trail;
mod tune;
mod turn_rule;
mod usual_load;
mod view;
mod walk;
mod ways;

use reweave_prove::{Hazard, Verdict};
use thiserror::Error;

pub use file::{FileError, PlanFile};
pub use fit::Fit;
pub use plan::Plan;
pub use planner::Planner;
pub use reweave_prove::WrongStart as Mismatch;
pub use rules::cut_off;
pub use summary::{Method, Summary, Writes};
pub use usual_load::{Strain, UsualLoad};

/// Why there is no plan.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The tables to move to fail the proof.
    #[error("the new tables fail the proof:\n{}", .0.to_string().trim_end())]
    Unprovable(Box<Verdict>),
    /// The prover refused a stage.
    #[error("the prover refused a stage: {0}")]
    Unsafe(#[from] Hazard),
    /// A stage does not start from what the one before it leaves.
    #[error(transparent)]
    OutOfOrder(#[from] Mismatch),
    /// The fabric had to be routed afresh, and could not be.
    #[error(transparent)]
    Route(#[from] reweave_route::RouteError),
}
