//! The ways to new tables, from the gentlest to a fresh start.

use std::cell::OnceCell;

use reweave_fabric::{Fabric, Lid, Part, Port, State, Tables};
use reweave_prove::{Certificate, Ledger, Scope};
use reweave_route::{Options, route};
use reweave_shape::Bridge;

use crate::dependencies::Dependencies;
use crate::detour::Detours;
use crate::ground::{Goal, Ground};
use crate::mend::{Manner, Mender};
use crate::survey::Survey;
use crate::{Method, PlanError};

/// One way to mend the broken entries.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rung {
    manner: Manner,
    /// With the turns of the broken paths kept in the graph there is less room, but old and new
    /// paths can run side by side.
    keeps_broken_turns: bool,
    tries: usize,
}

const fn rung(thrifty: bool, widens: bool, keeps_broken_turns: bool, tries: usize) -> Rung {
    Rung {
        manner: Manner { thrifty, widens },
        keeps_broken_turns,
        tries,
    }
}

pub(crate) const RUNGS: [Rung; 5] = [
    rung(false, false, true, 1),
    rung(true, false, true, 3),
    rung(true, false, false, 3),
    rung(true, true, true, 2),
    rung(true, true, false, 3),
];

/// Fresh tables, which owe nothing to the old ones. Hosts that are down get routes too.
pub(crate) fn reroute(fabric: &Fabric, scope: Scope) -> Result<Tables, PlanError> {
    let adapters = fabric
        .adapter_ids()
        .map(|adapter| (Part::Adapter(adapter), State::Up));
    let routed = route(
        &fabric.with_states(adapters),
        &Options::default().scope(scope),
    )?;
    Ok(routed.proven.tables().clone())
}

/// What all rungs share.
pub(crate) struct Ladder<'a> {
    ground: &'a Ground,
    survey: &'a Survey,
    bridge: Option<&'a Bridge>,
    /// Tables whose entries are worth keeping where they serve.
    hints: Option<&'a Tables>,
    without_broken: OnceCell<Ledger>,
}

impl<'a> Ladder<'a> {
    pub(crate) fn new(
        ground: &'a Ground,
        survey: &'a Survey,
        bridge: Option<&'a Bridge>,
        hints: Option<&'a Tables>,
    ) -> Self {
        Self {
            ground,
            survey,
            bridge,
            hints,
            without_broken: OnceCell::new(),
        }
    }

    /// New tables for those of `base`, the ledger that was surveyed, if this rung finds any.
    pub(crate) fn climb(&self, rung: Rung, base: &Ledger) -> Option<(Tables, Method)> {
        let graph = if rung.keeps_broken_turns {
            base
        } else {
            self.without_broken(base)
        };
        self.mend(base, graph, rung.manner, rung.tries)
    }

    fn without_broken(&self, base: &Ledger) -> &Ledger {
        self.without_broken.get_or_init(|| {
            let (mut ledger, mut tables) = (base.clone(), base.tables().clone());
            for damage in &self.survey.damage {
                let column = tables.column_mut(damage.goal.lid);
                damage
                    .switches
                    .iter()
                    .for_each(|s| column[s.index()] = Port::NONE.0);
            }
            ledger.update(&self.ground.fabric, tables);
            ledger
        })
    }

    fn mend(
        &self,
        base: &Ledger,
        graph: &Ledger,
        manner: Manner,
        tries: usize,
    ) -> Option<(Tables, Method)> {
        let fabric = &self.ground.fabric;
        let mut tables = base.tables().clone();
        for &(switch, lid) in &self.survey.dangling {
            tables.set(switch, lid, Port::NONE);
        }
        let detours = self
            .bridge
            .and_then(|bridge| Detours::of(fabric, bridge, base.turns()));
        let by_detour = |goal: &Goal, column: &[u8]| {
            detours
                .as_ref()
                .map_or_else(Vec::new, |d| d.propose(goal, column))
        };
        let by_hint = |goal: &Goal, _: &[u8]| {
            let changes = self
                .hints
                .iter()
                .flat_map(|hints| base.tables().changes_for(hints, goal.lid));
            changes
                .filter(|c| c.new != Port::NONE)
                .map(|c| (c.switch, c.new))
                .collect()
        };
        // A destination that got stuck has the first choice next time.
        let mut hard: Vec<Lid> = Vec::new();
        for _ in 0..tries {
            let mut damage: Vec<_> = self.survey.damage.iter().collect();
            damage
                .sort_by_key(|d| std::cmp::Reverse(hard.iter().position(|&lid| lid == d.goal.lid)));
            let first = damage.first().map(|damage| damage.goal.lid);
            let mender = Mender::new(self.ground, Dependencies::of(graph)?, base.loads(), manner);
            let mended =
                match mender.run(tables.clone(), damage.into_iter(), &[&by_hint, &by_detour]) {
                    Ok(mended) => mended,
                    Err(lid) if Some(lid) == first || hard.contains(&lid) => return None,
                    Err(lid) => {
                        hard.push(lid);
                        continue;
                    }
                };
            let method = match detours.filter(|_| mended.proposals_taken[1]) {
                _ if mended.widened => Method::Widened,
                None => Method::Local,
                Some(detours) if detours.is_shared() => Method::Pivot,
                Some(_) => Method::Detour,
            };
            return Some((mended.tables, method));
        }
        None
    }
}
