//! Gives broken entries new routes, and leaves the others alone.
//!
//! The result is free of deadlock because it starts from a dependency graph without a cycle that
//! holds every path that is kept, and a sender gets a new path only if all its turns fit that graph.
//!
//! A broken switch is *open* until it has a route. Open switches attach to their neighbours
//! nearest first, each sender by the cheapest way at that moment, which spreads the sources of one
//! destination over all that is left. For a sender that fits nowhere, [`rescue`] searches further.

mod attach;
mod rescue;

use reweave_fabric::{ChannelId, Lid, Port, SwitchId, Tables};

use crate::dependencies::{Dependencies, turns_of};
use crate::ground::{Goal, Ground, Permit};
use crate::probe::{Marks, Probe, Upstream};
use crate::survey::Damage;

/// Past this much search, routing afresh is both quicker and better.
const EFFORT_FOR_A_CHANNEL: usize = 600;

/// How an attempt chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Manner {
    /// Goes against the order of the channels only where nothing else works, even if paths get
    /// longer. Such turns are what blocks later ones.
    pub(crate) thrifty: bool,
    /// May move paths that work.
    pub(crate) widens: bool,
}

/// Entries to try for a destination before any search, given its column.
pub(crate) type Proposer<'a> = &'a dyn Fn(&Goal, &[u8]) -> Vec<(SwitchId, Port)>;

/// The result of an attempt.
#[derive(Debug)]
pub(crate) struct Mended {
    pub(crate) tables: Tables,
    /// Whether a path that worked was moved.
    pub(crate) widened: bool,
    /// For each proposer, whether any proposal of its was taken.
    pub(crate) proposals_taken: Vec<bool>,
}

pub(crate) struct Mender<'a> {
    ground: &'a Ground,
    manner: Manner,
    dependencies: Dependencies,
    loads: Vec<u32>,
    /// Load that the present destination will likely bring, and the channels that have any.
    expected: Vec<u32>,
    expecting: Vec<ChannelId>,
    probe: Probe,
    upstream: Upstream,
    open: Marks,
    /// The distance at which each open switch is in the queue, if it is.
    queued: Vec<u16>,
    column: Vec<u8>,
    /// The state of a generator that varies which ways are weighed.
    draws: u32,
    /// The steps of search that are left. A count, not a time, so that results repeat.
    effort: usize,
    widened: bool,
}

/// The destination that is being mended.
#[derive(Clone, Copy)]
struct Aim<'a> {
    goal: &'a Goal,
    permit: &'a Permit,
}

impl<'a> Mender<'a> {
    pub(crate) fn new(
        ground: &'a Ground,
        dependencies: Dependencies,
        loads: &[u32],
        manner: Manner,
    ) -> Self {
        Self {
            ground,
            manner,
            dependencies,
            loads: loads.to_vec(),
            expected: vec![0; loads.len()],
            expecting: Vec::new(),
            probe: Probe::new(ground),
            upstream: Upstream::new(ground),
            open: Marks::of_switches(ground),
            queued: vec![0; ground.fabric.switches().len()],
            column: Vec::new(),
            draws: 0,
            effort: EFFORT_FOR_A_CHANNEL * loads.len().max(4096),
            widened: false,
        }
    }

    /// Mends the destinations in turn. The error is the first that cannot be.
    pub(crate) fn run<'d>(
        mut self,
        mut tables: Tables,
        damage: impl Iterator<Item = &'d Damage>,
        proposers: &[Proposer<'_>],
    ) -> Result<Mended, Lid> {
        let mut proposals_taken = vec![false; proposers.len()];
        let mut permit: Option<Permit> = None;
        for Damage { goal, switches } in damage {
            let permit = match &mut permit {
                Some(permit) if permit.home() == goal.home => permit,
                stale => stale.insert(self.ground.permit(goal.home)),
            };
            let aim = Aim { goal, permit };
            self.begin(goal, tables.column(goal.lid), switches);
            for (propose, taken) in proposers.iter().zip(&mut proposals_taken) {
                *taken |= self.consider(aim, propose(goal, &self.column), switches);
            }
            if !self.attach_all(aim, switches) {
                return Err(goal.lid);
            }
            tables.set_column(goal.lid, &self.column[..]);
        }
        Ok(Mended {
            tables,
            widened: self.widened,
            proposals_taken,
        })
    }

    fn begin(&mut self, goal: &Goal, column: &[u8], broken: &[SwitchId]) {
        let ground = self.ground;
        self.column.clear();
        self.column.extend_from_slice(column);
        self.open.clear();
        self.probe.forget();
        for &switch in broken {
            self.open.insert(switch.index());
            // A path through a drained part still delivers, so its pairs are in the loads.
            if goal.weighs
                && ground.hosts(switch) > 0
                && self
                    .probe
                    .distance(ground, goal, column, switch, |_| true)
                    .is_some()
            {
                for channel in ground.path(ground.exit(switch, column), column) {
                    self.loads[channel.index()] =
                        self.loads[channel.index()].saturating_sub(ground.hosts(switch));
                }
            }
        }
        self.probe.forget();
        self.column[goal.home.index()] = goal.port.0;
        self.open.remove(goal.home.index());
    }

    /// Takes a proposal whole if it leaves working paths alone and its turns fit. Every open switch
    /// that then arrives keeps the entry it has.
    fn consider(
        &mut self,
        aim: Aim<'_>,
        mut entries: Vec<(SwitchId, Port)>,
        broken: &[SwitchId],
    ) -> bool {
        let ground = self.ground;
        entries.retain(|&(s, port)| {
            self.column[s.index()] != port.0 && s != aim.goal.home && !self.carries(aim.goal, s)
        });
        if entries.is_empty() {
            return false;
        }
        let before = self.column.clone();
        entries
            .iter()
            .for_each(|&(switch, port)| self.column[switch.index()] = port.0);
        self.probe.forget();
        let whole = entries
            .iter()
            .all(|&(s, _)| self.is_open(s) || self.distance(aim, s).is_some());
        let mut arriving = broken.to_vec();
        arriving.retain(|&s| self.is_open(s) && self.distance(aim, s).is_some());
        let senders = arriving
            .iter()
            .filter(|&&s| aim.goal.depends && ground.sends(s));
        let paths = senders.map(|&s| ground.path(ground.exit(s, &self.column), &self.column));
        let taken = whole
            && !arriving.is_empty()
            && self.dependencies.offer(paths.flat_map(turns_of)).is_ok();
        if taken {
            arriving
                .iter()
                .for_each(|&switch| self.close(aim.goal, switch));
        } else {
            self.column = before;
        }
        self.probe.forget();
        taken
    }

    #[inline]
    fn is_open(&self, switch: SwitchId) -> bool {
        self.open.has(switch.index())
    }

    #[inline]
    fn distance(&mut self, aim: Aim<'_>, from: SwitchId) -> Option<u16> {
        let allowed = |channel| aim.permit.allows(&self.ground.fabric, channel);
        self.probe
            .distance(self.ground, aim.goal, &self.column, from, allowed)
    }

    /// Whether a sender's working path passes a switch.
    fn carries(&mut self, goal: &Goal, switch: SwitchId) -> bool {
        let (ground, column, open) = (self.ground, &self.column, &self.open);
        let feeders = |at| {
            ground
                .feeders(at, column)
                .map(|(s, _)| s)
                .filter(|s| !open.has(s.index()))
        };
        goal.depends
            && !open.has(switch.index())
            && self.upstream.any(switch, feeders, |s| ground.sends(s))
    }

    fn point(&mut self, channel: ChannelId) {
        let channel = self.ground.fabric.channel(channel);
        self.column[channel.from.index()] = channel.port.0;
    }

    /// Settles an open switch whose entry now arrives.
    fn close(&mut self, goal: &Goal, switch: SwitchId) {
        let (ground, hosts) = (self.ground, self.ground.hosts(switch));
        self.open.remove(switch.index());
        if goal.weighs && hosts > 0 {
            for channel in ground.path(ground.exit(switch, &self.column), &self.column) {
                self.loads[channel.index()] += hosts;
            }
        }
    }

    /// A steeply convex cost of load over rate, so that the fullest channel of a path decides.
    #[inline]
    fn strain(&self, channel: ChannelId, more: u32) -> f64 {
        let rate = self.ground.fabric.channel(channel).rate.mbps();
        (f64::from(self.loads[channel.index()] + more) / f64::from(rate)).powi(8)
    }
}
