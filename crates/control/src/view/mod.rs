//! The fabric as the manager knows it: all that it has ever seen, what works now, and what the
//! switches hold.

mod alarms;
mod merge;
mod sight;

use std::collections::BTreeSet;
use std::time::Duration;

use reweave_fabric::{Endpoint, Fabric, Guid, Lid, Part, Port, SwitchId, Tables};
use reweave_subnet::{Block, Sighting};

pub(crate) use self::alarms::raise_alarms;
pub(crate) use self::merge::Merged;
use self::sight::Sight;
pub(crate) use self::sight::switches_of;
use crate::event::Note;
use crate::held::{Held, Reading};
use crate::journal::Journal;
use crate::policy::Wanted;
use crate::{Action, Ports};

/// The most doubted blocks read in one step, so that a fault is never kept waiting for long.
const SLICE: usize = 1024;

#[derive(Debug)]
pub(crate) struct View {
    /// Parts that do not work are down, and all others up.
    fabric: Fabric,
    /// The same with the policy's drains and holds.
    wanted: Wanted,
    held: Held,
    /// Blocks to read again soon, since someone may have written them.
    doubted: BTreeSet<Block>,
    sight: Sight,
    /// The switches, and the ports with a live link, that do not answer.
    silent: (Vec<Guid>, Vec<(Guid, Port)>),
}

impl View {
    /// A fabric whose tables have not been read.
    pub(crate) fn new(fabric: &Fabric, wanted: Wanted) -> Self {
        Self {
            fabric: fabric.clone(),
            wanted,
            held: Held::unread(fabric),
            doubted: BTreeSet::new(),
            sight: Sight::default(),
            silent: Default::default(),
        }
    }

    pub(crate) fn fabric(&self) -> &Fabric {
        &self.fabric
    }

    /// The fabric in the state that the tables should be made for.
    pub(crate) fn wanted(&self) -> &Fabric {
        &self.wanted.fabric
    }

    /// Returns whether that is another state than before.
    pub(crate) fn set_wanted(&mut self, wanted: Wanted) -> bool {
        std::mem::replace(&mut self.wanted, wanted).fabric != self.wanted.fabric
    }

    pub(crate) fn sight(&self) -> &Sight {
        &self.sight
    }

    /// Whether most switches are out of sight.
    pub(crate) fn is_cut_off(&self) -> bool {
        2 * self.sight.len() > self.fabric.switches().len()
    }

    /// Takes in what a sighting says besides the fabric. Returns whether other devices are silent
    /// than before.
    pub(crate) fn look_around(
        &mut self,
        now: Duration,
        sighting: &Sighting,
        drained: &[Part],
    ) -> bool {
        self.sight.update(now, &self.fabric, drained);
        self.held.set_top(&self.fabric, sighting.top);
        let silent = (sighting.silent.clone(), sighting.unexplored.clone());
        std::mem::replace(&mut self.silent, silent) != self.silent
    }

    pub(crate) fn held(&self) -> &Held {
        &self.held
    }

    pub(crate) fn held_mut(&mut self) -> &mut Held {
        &mut self.held
    }

    /// Takes in a new state of the fabric, and marks the blocks that must be read for it. Returns
    /// whether it doubts blocks that the next plan depends on.
    ///
    /// `file` is what OpenSM loads. After a change of wiring, [`Self::set_wanted`] must follow.
    pub(crate) fn update(
        &mut self,
        merged: &Merged,
        file: Option<&Tables>,
        journal: &mut Journal,
    ) -> bool {
        let fabric = &merged.fabric;
        let old = std::mem::replace(&mut self.fabric, fabric.clone());
        let in_old = |endpoint: Endpoint| old.same_part(fabric, endpoint.into());
        let was_live = |endpoint| in_old(endpoint).is_some_and(|part| old.part_is_live(part));
        let (back, gone): (BTreeSet<Endpoint>, BTreeSet<Endpoint>) = fabric
            .endpoints()
            .filter(|&endpoint| was_live(endpoint) != fabric.is_live(endpoint))
            .partition(|&endpoint| fabric.is_live(endpoint));
        // The policy tells of switches, and an adapter that only follows its switch is no news.
        let is_news = |&&endpoint: &&Endpoint| {
            let flipped = |part| old.state(part) != fabric.state(endpoint.into());
            matches!(endpoint, Endpoint::Adapter(_)) && in_old(endpoint).is_some_and(flipped)
        };
        for (kind, endpoints) in [("up", &back), ("down", &gone)] {
            let adapters: Vec<Part> = endpoints
                .iter()
                .filter(is_news)
                .map(|&e| e.into())
                .collect();
            journal.extend(Note::about(kind, fabric, &adapters, ""));
        }

        if merged.rewired.is_some() {
            self.held = self.held.rewired(&old, fabric);
            if !self.doubted.is_empty() {
                self.doubt_all();
            }
        }
        if let Some(file) = file {
            let lids = back.iter().flat_map(|&port| fabric.address(port).lids());
            lids.for_each(|lid| self.held.expect_entries_of(lid, file));
        }
        !back.is_empty() && self.doubt_returned(&back)
    }

    /// While a part was away, OpenSM may have wiped its table, or the entries for it. Returns
    /// whether any block is doubted for the second reason.
    fn doubt_returned(&mut self, back: &BTreeSet<Endpoint>) -> bool {
        let lids = back
            .iter()
            .flat_map(|&port| self.fabric.address(port).lids());
        let wiped: BTreeSet<usize> = lids.map(Lid::block).collect();
        let mut doubts = false;
        for block in self.held.all_blocks(&self.fabric) {
            if back.contains(&Endpoint::Switch(block.switch)) {
                self.held.forget(&[block]);
            } else if wiped.contains(&block.number) {
                self.doubted.insert(block);
                doubts = true;
            }
        }
        doubts
    }

    pub(crate) fn doubt_all(&mut self) {
        self.doubted = self.held.all_blocks(&self.fabric).collect();
    }

    pub(crate) fn doubt_switch(&mut self, switch: SwitchId) {
        let numbers = 0..=self.held.top_block();
        self.doubted
            .extend(numbers.map(|number| Block { number, switch }));
    }

    /// Doubts the tables of those of the switches that work.
    pub(crate) fn doubt_live(&mut self, guids: &[Guid]) {
        for &guid in guids {
            let switch = self.fabric.switch_by_guid(guid);
            if let Some(switch) = switch.filter(|&switch| self.fabric.switch_is_live(switch)) {
                self.doubt_switch(switch);
            }
        }
    }

    pub(crate) fn has_doubts(&self) -> bool {
        !self.doubted.is_empty()
    }

    /// Asks for some of the doubted blocks, which then count as doubted no longer.
    pub(crate) fn read_doubted(&mut self) -> Action {
        let fabric = self.fabric.clone();
        let blocks = std::iter::from_fn(|| self.doubted.pop_first()).take(SLICE);
        let blocks = blocks
            .filter(|block| fabric.switch_is_live(block.switch))
            .collect();
        Action::Read { fabric, blocks }
    }

    /// Asks for all blocks of live switches whose entries are not known.
    pub(crate) fn read_unknown(&mut self) -> Action {
        self.held.ignore_dead_switches(&self.fabric);
        Action::Read {
            fabric: self.fabric.clone(),
            blocks: self.held.unknown().collect(),
        }
    }

    pub(crate) fn handle_read(&mut self, blocks: &[Block], ports: Vec<Ports>) -> Reading {
        self.held.handle_read(&self.fabric, blocks, ports)
    }
}
