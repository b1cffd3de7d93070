//! Which of the switches that cannot be seen have failed, and which are only out of sight.
//!
//! The manager sees a dead switch and a switch behind dead cables alike. It blames one only if it
//! has seen most of its cables go down. Of the others it knows nothing, so they are not counted as
//! faults and not held out when they return. A drained switch is expected to go down, often with all
//! those above it, so for that one the word of two neighbours is enough.

use std::collections::BTreeSet;
use std::time::Duration;

use reweave_fabric::{Fabric, Guid, Part, SwitchId};

use crate::event::{counted, listed};

/// The links of switches that return do not all come up at once. For this long, none is blamed.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(crate) struct Sight {
    out_of_sight: BTreeSet<Guid>,
    blamed: BTreeSet<Guid>,
    grace_ends: Option<Duration>,
}

impl Sight {
    pub(crate) fn update(&mut self, now: Duration, fabric: &Fabric, drained: &[Part]) {
        let is_gone = |guid: &Guid| {
            fabric
                .switch_by_guid(*guid)
                .is_some_and(|s| !fabric.switch_is_live(s))
        };
        if !self.out_of_sight.iter().all(is_gone) {
            self.grace_ends = Some(now + GRACE);
        }
        self.grace_ends.take_if(|end| now >= *end);
        self.blamed.retain(is_gone);
        self.out_of_sight.clear();
        let blamed_before = self.blamed.clone();
        for switch in fabric.switch_ids().filter(|&s| !fabric.switch_is_live(s)) {
            let guid = fabric.switch(switch).guid;
            let ends = fabric.channels_from(switch).map(|c| fabric.channel(c).to);
            let ends = ends.filter(|&to| !blamed_before.contains(&fabric.switch(to).guid));
            let (seen, unseen): (Vec<_>, Vec<_>) = ends.partition(|&to| fabric.switch_is_live(to));
            let is_expected =
                || seen.iter().any(|&to| to != seen[0]) && drained.contains(&Part::Switch(switch));
            if self.grace_ends.is_none() && (seen.len() > unseen.len() || is_expected()) {
                self.blamed.insert(guid);
            } else if !blamed_before.contains(&guid) {
                self.out_of_sight.insert(guid);
            }
        }
    }

    /// Whether a part may be down without having failed: it is an unseen switch or a cable to one,
    /// or switches have only just returned.
    pub(crate) fn excuses(&self, fabric: &Fabric, part: Part) -> bool {
        self.grace_ends.is_some() || switches_of(fabric, part).any(|s| self.is_unseen(fabric, s))
    }

    /// Whether time alone has made another [`Self::update`] due.
    pub(crate) fn is_due(&self, now: Duration) -> bool {
        self.grace_ends.is_some_and(|end| now >= end)
    }

    pub(crate) fn len(&self) -> usize {
        self.out_of_sight.len()
    }

    /// Whether nothing is known of a part. Of a cable, one end in sight tells enough.
    pub(crate) fn hides(&self, fabric: &Fabric, part: Part) -> bool {
        switches_of(fabric, part).any(|switch| self.is_unseen(fabric, switch))
            && !switches_of(fabric, part).any(|switch| fabric.switch_is_live(switch))
    }

    fn is_unseen(&self, fabric: &Fabric, switch: SwitchId) -> bool {
        self.out_of_sight.contains(&fabric.switch(switch).guid)
    }

    fn switches(&self, fabric: &Fabric) -> Vec<SwitchId> {
        let guids = self.out_of_sight.iter();
        guids
            .filter_map(|&guid| fabric.switch_by_guid(guid))
            .collect()
    }

    pub(crate) fn describe(&self, fabric: &Fabric) -> Option<String> {
        let switches = self.switches(fabric);
        (!switches.is_empty()).then(|| {
            let number = counted(switches.len(), "switch");
            let named = listed(fabric, switches.into_iter().map(Part::Switch));
            format!("{number} out of sight, and left alone: {named}")
        })
    }
}

/// A switch itself, or the two at the ends of a cable.
pub(crate) fn switches_of(fabric: &Fabric, part: Part) -> impl Iterator<Item = SwitchId> {
    let switches = match part {
        Part::Switch(switch) => [Some(switch), None],
        Part::Cable(cable) => [fabric.channel(cable).from, fabric.channel(cable).to].map(Some),
        Part::Adapter(_) => [None, None],
    };
    switches.into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use reweave_fabric::State;
    use reweave_shape::Spec;

    use super::*;

    /// How many switches are out of sight once those with such names are down, and drained or not.
    fn out_of_sight(is_down: impl Fn(&str) -> bool, is_drained: bool) -> usize {
        let spec: Spec = "fattree:levels=3,radix=4".parse().unwrap();
        let (fabric, mut sight) = (spec.build().unwrap(), Sight::default());
        let down = fabric
            .switch_ids()
            .filter(|&s| is_down(&fabric.switch(s).name));
        let down: Vec<Part> = down.map(Part::Switch).collect();
        let drained = if is_drained { &down[..] } else { &[] };
        let fabric = fabric.with_state(&down, State::Down);
        sight.update(Duration::ZERO, &fabric, drained);
        sight.len()
    }

    #[test]
    fn drained_switches_that_go_down_with_their_plane_are_seen_to() {
        let plane = |name: &str| {
            name.starts_with("top(0,") || name.starts_with("middle") && name.ends_with(",0)")
        };
        assert_eq!(out_of_sight(plane, false), 6);
        assert_eq!(out_of_sight(plane, true), 2);
    }

    #[test]
    fn a_manager_that_is_cut_off_blames_no_drained_switch() {
        assert_eq!(out_of_sight(|name| name != "leaf(0,0)", true), 19);
    }
}
