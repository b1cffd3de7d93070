//! Finds the entries that need a new route.

use reweave_fabric::{ChannelId, Lid, Part, Peer, Port, State, SwitchId, Tables};

use crate::ground::{Goal, Ground, Permit};
use crate::probe::{Marks, Probe};

/// The switches that could reach a LID in service, and do not.
#[derive(Clone, Debug)]
pub(crate) struct Damage {
    pub(crate) goal: Goal,
    pub(crate) switches: Vec<SwitchId>,
}

#[derive(Debug, Default)]
pub(crate) struct Survey {
    /// In order of the destination's switch.
    pub(crate) damage: Vec<Damage>,
    /// Entries for LIDs out of reach that point into a dead cable. They are dropped, since they
    /// would come back to life with the cable, unproved.
    pub(crate) dangling: Vec<(SwitchId, Lid)>,
    /// Live switches and LIDs of live adapters whose path fails or takes a drained part.
    pub(crate) broken_entries: usize,
    /// The ordered pairs of live hosts on those paths.
    pub(crate) broken_pairs: u64,
}

impl Survey {
    /// With `sound`, all routes are known to arrive but for the parts that are out of service, so
    /// only what lies upstream of those is looked at.
    pub(crate) fn of(ground: &Ground, tables: &Tables, sound: bool) -> Self {
        let (fabric, islands) = (&ground.fabric, ground.fabric.islands());
        let closed = closed_ports(ground);
        let suspects = |lid: Lid| {
            let column = tables.column(lid);
            let using = closed
                .iter()
                .filter(move |(s, port)| column[s.index()] == port.0);
            using.map(|&(switch, _)| switch)
        };
        let lids = (0..=tables.top_lid().0).map(Lid);
        let lids = lids.filter(|&lid| !sound || suspects(lid).next().is_some());
        let goals = lids.filter_map(|lid| ground.goal(lid));
        let mut goals: Vec<Goal> = goals.collect();
        goals.sort_by_key(|goal| goal.home);

        let mut survey = Self::default();
        let (mut probe, mut seen) = (Probe::new(ground), Marks::of_switches(ground));
        let mut permit: Option<Permit> = None;
        for goal in goals {
            let column = tables.column(goal.lid);
            let island = islands.of_switch(goal.home).filter(|_| goal.live);
            let in_reach = |s| island.is_some() && islands.of_switch(s) == island;
            let dangling = suspects(goal.lid)
                .filter(|&s| !in_reach(s) && dangles(ground, tables, s, goal.lid));
            survey
                .dangling
                .extend(dangling.map(|switch| (switch, goal.lid)));
            if !goal.live {
                continue;
            }
            let mut switches: Vec<SwitchId> = suspects(goal.lid).collect();
            extend_upstream(ground, column, &mut switches, &mut seen);
            if !sound {
                switches.extend(
                    fabric
                        .switch_ids()
                        .filter(|&s| in_reach(s) && !seen.has(s.index())),
                );
            }
            let permit = match &mut permit {
                Some(permit) if permit.home() == goal.home => permit,
                stale => stale.insert(ground.permit(goal.home)),
            };
            probe.forget();
            switches.retain(|&s| {
                probe
                    .distance(ground, &goal, column, s, |c| permit.allows(fabric, c))
                    .is_none()
            });
            survey.count(ground, &goal, &switches);
            switches.retain(|&switch| in_reach(switch));
            if !switches.is_empty() {
                switches.sort_unstable();
                survey.damage.push(Damage { goal, switches });
            }
        }
        survey
    }

    fn count(&mut self, ground: &Ground, goal: &Goal, switches: &[SwitchId]) {
        if goal.serves {
            self.broken_entries += switches.len();
        }
        if goal.weighs {
            let others = |&s: &SwitchId| u64::from(ground.hosts(s) - u32::from(s == goal.home));
            self.broken_pairs += switches.iter().map(others).sum::<u64>();
        }
    }
}

/// The ports of live switches that lead into something dead or drained.
fn closed_ports(ground: &Ground) -> Vec<(SwitchId, Port)> {
    let fabric = &ground.fabric;
    let channels = fabric.channel_ids().zip(fabric.channels());
    let closed = channels
        .filter(|&(id, c)| fabric.switch_is_live(c.from) && !fabric.in_service_toward(id, c.from));
    closed
        .map(|(_, channel)| (channel.from, channel.port))
        .collect()
}

fn dangles(ground: &Ground, tables: &Tables, switch: SwitchId, lid: Lid) -> bool {
    let dead = |cable: ChannelId| ground.fabric.state(Part::Cable(cable)) == State::Down;
    matches!(ground.fabric.peer(switch, tables.get(switch, lid)), Peer::Channel(c) if dead(c))
}

/// Adds the switches whose paths pass any of `switches`, and leaves them all marked in `seen`.
pub(crate) fn extend_upstream(
    ground: &Ground,
    column: &[u8],
    switches: &mut Vec<SwitchId>,
    seen: &mut Marks,
) {
    seen.clear();
    switches.retain(|switch| seen.insert(switch.index()));
    let mut next = 0;
    while let Some(&switch) = switches.get(next) {
        let feeders = ground.feeders(switch, column).map(|(feeder, _)| feeder);
        switches.extend(feeders.filter(|feeder| seen.insert(feeder.index())));
        next += 1;
    }
}
