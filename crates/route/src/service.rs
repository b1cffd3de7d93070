//! Which cables the engines may use, given what is drained.
//!
//! A drained switch is a *stub*: paths start and end there, and none passes through. Where that
//! would cut an island in pieces, just enough is let back in to join them. What is let back in
//! forms a tree over the pieces, so it lies on no path within a piece.

use reweave_fabric::{Channel, ChannelId, Fabric, Part, State, SwitchId};
use reweave_shape::Sets;
use rustc_hash::FxHashSet;

pub(crate) struct Service {
    /// By channel, and the same for both directions of a cable.
    pub(crate) usable: Vec<bool>,
    /// By switch.
    pub(crate) stubs: Vec<bool>,
}

/// Why a working cable is better left out, from the weakest reason to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Objection {
    None,
    Unwanted,
    AtDrainedSwitch,
    Drained,
    BetweenDrainedSwitches,
}

impl Service {
    /// Cables that are `unwanted` are also left out, unless an island needs them.
    pub(crate) fn new(fabric: &Fabric, unwanted: impl Fn(&Channel) -> bool) -> Self {
        let drained = |switch| fabric.state(Part::Switch(switch)) == State::Drained;
        let objection = |id: ChannelId| {
            let channel = fabric.channel(id);
            match (drained(channel.from), drained(channel.to)) {
                _ if !fabric.channel_is_live(id) || channel.from == channel.to => None,
                (true, true) => Some(Objection::BetweenDrainedSwitches),
                _ if fabric.state(Part::Cable(id)) == State::Drained => Some(Objection::Drained),
                (true, _) | (_, true) => Some(Objection::AtDrainedSwitch),
                _ if unwanted(channel) => Some(Objection::Unwanted),
                _ => Some(Objection::None),
            }
        };
        let objections: Vec<_> = fabric.channel_ids().map(objection).collect();
        let needed = needed(fabric, &objections);
        let mut ends = vec![0; fabric.switches().len()];
        needed
            .iter()
            .for_each(|&(from, ..)| ends[from.index()] += 1);
        let is_stub = |switch: SwitchId| drained(switch) && ends[switch.index()] < 2;

        let usable =
            fabric
                .channels()
                .iter()
                .zip(objections)
                .map(|(c, objection)| match objection {
                    None => false,
                    Some(Objection::None) => true,
                    Some(Objection::AtDrainedSwitch) if is_stub(c.from) || is_stub(c.to) => true,
                    Some(objection) => needed.contains(&(c.from, c.to, objection)),
                });
        Self {
            usable: usable.collect(),
            stubs: fabric.switch_ids().map(is_stub).collect(),
        }
    }
}

/// The pairs of switches, both ways round, whose cables must be used despite an objection.
fn needed(
    fabric: &Fabric,
    objections: &[Option<Objection>],
) -> FxHashSet<(SwitchId, SwitchId, Objection)> {
    let mut needed = FxHashSet::default();
    if objections
        .iter()
        .all(|&objection| objection <= Some(Objection::None))
    {
        return needed;
    }
    let cables = objections.iter().zip(fabric.channels());
    let mut cables: Vec<_> = cables
        .filter_map(|(&o, c)| Some((o?, c.from, c.to)))
        .collect();
    cables.sort_unstable();
    let mut pieces = Sets::new(fabric.switches().len());
    for (objection, a, b) in cables {
        if pieces.find(a.index()) != pieces.find(b.index()) {
            pieces.join(a.index(), b.index());
            if objection != Objection::None {
                needed.extend([(a, b, objection), (b, a, objection)]);
            }
        }
    }
    needed
}
