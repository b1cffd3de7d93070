//! What a planner knows between two plans.

use std::sync::Arc;

use reweave_fabric::{Fabric, Routing, Tables};
use reweave_prove::{Ledger, Scope};
use reweave_shape::{Bridge, Shape, Tree, recognise};

use crate::summary::Figures;
use crate::trail::Trail;
use crate::turn_rule::TurnRule;
use crate::view::outages;

/// The present tables with the working of their proof, so that a plan costs only what it changes.
#[derive(Clone, Debug)]
pub(crate) struct Known {
    pub(crate) ledger: Ledger,
    pub(crate) baseline: Option<Tables>,
    pub(crate) figures: Figures,
    pub(crate) shape: Arc<Shape>,
    /// On a fat tree, the rule of paths that go up and then down.
    pub(crate) tiers: Option<TurnRule>,
    /// The drain that has led away from the baseline, if this planner has made it.
    pub(crate) trail: Option<Arc<Trail>>,
}

impl Known {
    /// Follows every path. With no baseline given and nothing out, the tables are the baseline.
    pub(crate) fn of(routing: Routing, scope: Scope) -> Self {
        let Routing {
            fabric,
            tables,
            baseline,
        } = routing;
        let baseline = baseline.or_else(|| is_whole(&fabric).then(|| tables.clone()));
        let (ledger, shape) = rayon::join(
            || Ledger::new(&fabric, tables, scope),
            || recognise(&fabric),
        );
        Self {
            figures: Figures::of(&ledger.verdict()),
            tiers: match &shape {
                Shape::FatTree(tree) => Some(TurnRule::of_tiers(&fabric, tree)),
                _ => None,
            },
            shape: Arc::new(shape),
            trail: None,
            ledger,
            baseline,
        }
    }

    /// What is known at other tables of the same wiring, with the same baseline.
    pub(crate) fn at(&self, mut ledger: Ledger) -> Self {
        ledger.rank_afresh();
        Self {
            figures: Figures::of(&ledger.verdict()),
            ledger,
            baseline: self.baseline.clone(),
            shape: self.shape.clone(),
            tiers: self.tiers.clone(),
            trail: None,
        }
    }

    /// Whether the tables are the baseline, with every part in service and every host up.
    pub(crate) fn is_at_baseline(&self) -> bool {
        self.fabric().out_of_service().next().is_none()
            && self.baseline.as_ref() == Some(self.tables())
    }

    pub(crate) fn fabric(&self) -> &Fabric {
        self.ledger.fabric()
    }

    pub(crate) fn tables(&self) -> &Tables {
        self.ledger.tables()
    }

    pub(crate) fn tree(&self) -> Option<&Tree> {
        match &*self.shape {
            Shape::FatTree(tree) => Some(tree),
            _ => None,
        }
    }

    pub(crate) fn bridge(&self) -> Option<&Bridge> {
        match &*self.shape {
            Shape::Bridge(bridge) => Some(bridge),
            _ => None,
        }
    }
}

/// Whether every switch and cable is in service.
pub(crate) fn is_whole(fabric: &Fabric) -> bool {
    outages(fabric).next().is_none()
}
