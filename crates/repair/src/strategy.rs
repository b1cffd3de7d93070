//! New tables for broken entries, by strategies from the gentlest to the most thorough.

use std::cell::OnceCell;

use reweave_fabric::{Lid, Port, SwitchId, Tables};
use reweave_prove::Ledger;
use reweave_shape::Bridge;

use crate::Method;
use crate::dependencies::Dependencies;
use crate::detour::Detours;
use crate::mend::{MendOptions, Mended, Mender, WhenStuck};
use crate::ranking::Core;
use crate::start::Start;
use crate::survey::Survey;
use crate::turn_rule::TurnRule;
use crate::view::{Destination, FabricView};
use crate::walk::PathLengths;

/// One way to mend the broken entries.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Strategy {
    /// Fits new paths into the dependency graph of the present ones.
    Search(Search),
    /// Ranks the switches so that most present paths obey, and reroutes the broken and the rest.
    /// Unlike a search, it cannot get stuck.
    Rank,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Search {
    options: MendOptions,
    /// With the turns of the broken paths kept in the graph there is less room, but old and new
    /// paths can run side by side.
    keeps_broken_turns: bool,
    /// On a fat tree, whether paths may turn up again only where some do already.
    keeps_to_tiers: bool,
    tries: usize,
}

const SHORTEST: MendOptions = MendOptions {
    avoids_backward_turns: false,
    moves_working_paths: false,
    when_stuck: WhenStuck::Stop,
};
const FORWARD_FIRST: MendOptions = MendOptions {
    avoids_backward_turns: true,
    ..SHORTEST
};
const WIDENING: MendOptions = MendOptions {
    moves_working_paths: true,
    ..FORWARD_FIRST
};

/// For moving paths that work: a destination keeps them unless all can move.
pub(crate) const OPTIONAL: MendOptions = MendOptions {
    when_stuck: WhenStuck::Skip,
    ..SHORTEST
};

const PLAIN: Search = Search {
    options: SHORTEST,
    keeps_broken_turns: true,
    keeps_to_tiers: false,
    tries: 1,
};

/// Mends the paths that fit beside the working ones, and leaves the others broken.
pub(crate) const WHAT_FITS: Strategy = Strategy::Search(Search {
    options: MendOptions {
        when_stuck: WhenStuck::MendTheRest,
        ..FORWARD_FIRST
    },
    ..PLAIN
});

const fn search(options: MendOptions, keeps_broken_turns: bool, tries: usize) -> Strategy {
    Strategy::Search(Search {
        options,
        keeps_broken_turns,
        tries,
        ..PLAIN
    })
}

/// What is tried first on a fat tree. One of the two always gives tables.
pub(crate) const FOR_TREES: [Strategy; 2] = [
    Strategy::Search(Search {
        keeps_to_tiers: true,
        ..PLAIN
    }),
    Strategy::Rank,
];

/// For any fabric, in the order in which they are tried. Only the ranking is left after them.
pub(crate) const SEARCHES: [Strategy; 5] = [
    Strategy::Search(PLAIN),
    search(FORWARD_FIRST, true, 3),
    search(FORWARD_FIRST, false, 3),
    search(WIDENING, true, 2),
    search(WIDENING, false, 3),
];

/// Tables to move to, and how they were found.
pub(crate) struct NewTables {
    pub(crate) tables: Tables,
    pub(crate) method: Method,
}

/// The damage to mend, and all that the strategies share.
pub(crate) struct Mending<'a> {
    start: &'a Start<'a>,
    view: &'a FabricView,
    survey: &'a Survey,
    bridge: Option<&'a Bridge>,
    hints: Option<&'a Tables>,
    without_broken: OnceCell<Ledger>,
}

impl<'a> Mending<'a> {
    /// On a bridge, the published detours are tried before any search.
    pub(crate) fn new(start: &'a Start<'a>, survey: &'a Survey) -> Self {
        Self {
            start,
            view: &start.view,
            survey,
            bridge: start.known.bridge(),
            hints: None,
            without_broken: OnceCell::new(),
        }
    }

    /// Mends as if the parts had the states of `view`.
    pub(crate) fn seeing(self, view: &'a FabricView) -> Self {
        Self {
            view,
            bridge: None,
            ..self
        }
    }

    /// Keeps the entries of `tables` wherever they serve.
    pub(crate) fn keeping(self, tables: &'a Tables) -> Self {
        Self {
            hints: Some(tables),
            ..self
        }
    }

    /// New tables for those of `base`, the ledger that was surveyed, if the strategy finds any.
    pub(crate) fn by(&self, strategy: Strategy, base: &Ledger) -> Option<NewTables> {
        let _span = tracing::trace_span!("new tables", ?strategy).entered();
        match strategy {
            Strategy::Rank if self.survey.damage.is_empty() && base.ranks().is_some() => None,
            Strategy::Rank => self.rank(base),
            Strategy::Search(search) if search.keeps_broken_turns => {
                self.search(base, base, search)
            }
            Strategy::Search(search) => self.search(base, self.without_broken(base), search),
        }
    }

    fn without_broken(&self, base: &Ledger) -> &Ledger {
        self.without_broken.get_or_init(|| {
            let (mut ledger, mut tables) = (base.clone(), base.tables().clone());
            for damage in &self.survey.damage {
                let column = tables.column_mut(damage.destination.lid);
                damage
                    .switches
                    .iter()
                    .for_each(|s| column[s.index()] = Port::NONE.0);
            }
            ledger.update(&self.view.fabric, tables);
            ledger
        })
    }

    fn search(&self, base: &Ledger, graph: &Ledger, search: Search) -> Option<NewTables> {
        let tables = self.survey.without_dangling(base.tables());
        let detours = self
            .bridge
            .and_then(|bridge| Detours::of(&self.view.fabric, bridge, base.turns()));
        let by_detour = |destination: &Destination, column: &[u8]| {
            detours
                .as_ref()
                .map_or_else(Vec::new, |d| d.propose(destination, column))
        };
        let by_hint = |destination: &Destination, _: &[u8]| self.hint(base, destination.lid);
        let rule = self
            .start
            .known
            .tiers
            .clone()
            .filter(|_| search.keeps_to_tiers);
        // A destination that got stuck has the first choice next time.
        let mut hard: Vec<Lid> = Vec::new();
        for _ in 0..search.tries {
            let mut damage: Vec<_> = self.survey.damage.iter().collect();
            damage.sort_by_key(|d| {
                std::cmp::Reverse(hard.iter().position(|&lid| lid == d.destination.lid))
            });
            let first = damage.first().map(|damage| damage.destination.lid);
            let dependencies = Dependencies::of(graph)?.adding_only(rule.clone());
            let mender = Mender::new(self.view, dependencies, base.loads(), search.options);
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
            return Some(NewTables {
                tables: mended.tables,
                method,
            });
        }
        None
    }

    fn hint(&self, base: &Ledger, lid: Lid) -> Vec<(SwitchId, Port)> {
        let hints = self.hints.iter();
        let changes = hints.flat_map(|hints| base.tables().changes_for(hints, lid));
        changes
            .filter(|change| change.new != Port::NONE)
            .map(|change| (change.switch, change.new))
            .collect()
    }

    fn rank(&self, base: &Ledger) -> Option<NewTables> {
        let joined = self.view.joined();
        let view = joined.as_ref().unwrap_or(self.view);
        let fabric = &view.fabric;
        let ranking = self
            .start
            .ranking(&Core::of(fabric), self.without_broken(base), None);
        let rule = TurnRule::of_rankings(fabric, [&ranking; 2]);
        let tables = obeying(&rule, view, base)?.tables;
        Some(NewTables {
            method: self.method_of(base.tables(), &tables),
            tables,
        })
    }

    /// Says whose working paths have moved.
    fn method_of(&self, old: &Tables, new: &Tables) -> Method {
        let (view, mut method) = (self.view, Method::Local);
        let mut lengths = PathLengths::new(view);
        let destinations = old.differing_lids(new).filter_map(|l| view.destination(l));
        for destination in destinations.filter(|d| d.counts_in_turns) {
            let (old, new) = (old.column(destination.lid), new.column(destination.lid));
            let allowed = view.allowed_toward(destination.home);
            lengths.forget();
            for source in view.fabric.switch_ids().filter(|&s| view.sends(s)) {
                let works =
                    lengths.distance(view, &destination, old, source, |c| allowed.contains(c));
                if works.is_none() || view.path(source, old).eq(view.path(source, new)) {
                    continue;
                }
                match self.start.ancestors() {
                    Some(tree) if !tree.shared_by(source, destination.home) => {
                        method = Method::NewPivot;
                    }
                    _ => return Method::Widened,
                }
            }
        }
        method
    }
}

/// The tables of `base`, with new routes for the broken paths and those that break a ranking's rule.
pub(crate) fn obeying(rule: &TurnRule, view: &FabricView, base: &Ledger) -> Option<Mended> {
    let _span = tracing::trace_span!("obeying").entered();
    let survey = Survey::under(rule, view, base.tables());
    let dependencies = Dependencies::ranked(rule.clone());
    let mender = Mender::new(view, dependencies, base.loads(), SHORTEST);
    let tables = survey.without_dangling(base.tables());
    mender.run(tables, survey.damage.iter(), &[]).ok()
}
