//! The published way round a leaf of a K-ary N-bridge.
//!
//! Packets correct their coordinates from the highest dimension down, so a cycle needs a turn from
//! a lower dimension to a higher one. A detour makes that turn at one leaf only, the *pivot*, and
//! no path that leaves the pivot comes back to it. These are proposals: the mender takes one only
//! if its turns fit, and otherwise searches.

use reweave_fabric::{ChannelId, Fabric, Part, Port, State, SwitchId};
use reweave_prove::Turns;
use reweave_shape::{Bridge, Place};

use crate::ground::Goal;

pub(crate) struct Detours<'a> {
    fabric: &'a Fabric,
    bridge: &'a Bridge,
    /// The points whose leaves are down, drained or missing.
    shielded: Vec<usize>,
    /// The pivot that all detours share in two dimensions.
    pivot: Option<usize>,
}

impl<'a> Detours<'a> {
    /// `None` if no leaf is out, or if several are and no pivot serves them all.
    pub(crate) fn of(fabric: &'a Fabric, bridge: &'a Bridge, in_use: &Turns) -> Option<Self> {
        let grid = bridge.grid();
        let mut detours = Self {
            fabric,
            bridge,
            shielded: Vec::new(),
            pivot: None,
        };
        detours.shielded = (0..grid.points())
            .filter(|&p| detours.leaf(p).is_none())
            .collect();
        let &first = detours.shielded.first()?;
        if grid.dimensions() == 2 {
            detours.pivot = detours.choose_pivot(first, in_use);
        }
        (detours.shielded.len() == 1 || detours.pivot.is_some()).then_some(detours)
    }

    /// Whether all detours go through one leaf because there are several to shield.
    pub(crate) fn is_shared(&self) -> bool {
        self.shielded.len() > 1
    }

    fn leaf(&self, point: usize) -> Option<SwitchId> {
        let leaf = self.bridge.leaf(point);
        leaf.filter(|&leaf| self.fabric.state(Part::Switch(leaf)) == State::Up)
    }

    fn ahead(&self, point: usize, dimension: usize, steps: usize) -> usize {
        let grid = self.bridge.grid();
        grid.moved(point, dimension, grid.coordinate(point, dimension) + steps)
    }

    /// The leaf that earlier detours turn at, or else the first from (y+1,x+1) on, of those whose
    /// lines have no fault.
    fn choose_pivot(&self, first: usize, in_use: &Turns) -> Option<usize> {
        let grid = self.bridge.grid();
        let (columns, rows) = (grid.sizes()[0], grid.sizes()[1]);
        let steps = (1..rows).flat_map(|y| (1..columns).map(move |x| (y, x)));
        let points = steps.map(|(y, x)| self.ahead(self.ahead(first, 1, y), 0, x));
        let clear = |&point: &usize| {
            (0..2).all(|d| {
                grid.line(point, d)
                    .all(|p| self.uplinks(p, d).next().is_some())
            })
        };
        let turns_up = |&point: &usize| {
            let mut entering = self
                .uplinks(point, 0)
                .map(|c| self.fabric.channel(c).reverse);
            entering.any(|from| self.uplinks(point, 1).any(|to| in_use.contains(from, to)))
        };
        let mut candidates = points.filter(clear);
        candidates
            .clone()
            .find(turns_up)
            .or_else(|| candidates.next())
    }

    /// The channels in service from a leaf to the roots of one of its lines.
    fn uplinks(&self, point: usize, dimension: usize) -> impl Iterator<Item = ChannelId> {
        let roots = (0..self.bridge.planes()).map(move |q| self.bridge.root(point, dimension, q));
        roots.filter_map(move |root| self.cable(self.leaf(point)?, root?))
    }

    fn cable(&self, from: SwitchId, to: SwitchId) -> Option<ChannelId> {
        let serves = |&c: &ChannelId| {
            self.fabric.channel(c).to == to && self.fabric.in_service_toward(c, from)
        };
        self.fabric.channels_from(from).find(serves)
    }

    /// The entries that take a destination's packets round every shielded leaf on their way.
    pub(crate) fn propose(&self, goal: &Goal, column: &[u8]) -> Vec<(SwitchId, Port)> {
        let (grid, mut channels) = (self.bridge.grid(), Vec::new());
        let Place::Leaf(target) = self.bridge.place(goal.home) else {
            return Vec::new();
        };
        for &dead in &self.shielded {
            // A leaf is on the way in every dimension above the highest one that is left to correct.
            let left = grid
                .highest_difference(dead, target)
                .unwrap_or(grid.dimensions());
            for dimension in left + 1..grid.dimensions() {
                channels.extend(self.round(dead, dimension, column).unwrap_or_default());
            }
        }
        let entries = channels
            .into_iter()
            .map(|channel| self.fabric.channel(channel));
        entries
            .map(|channel| (channel.from, channel.port))
            .collect()
    }

    /// From the roots before `dead` to a leaf beside it, and along the next dimension to the pivot.
    /// From there the normal rule leads back.
    fn round(&self, dead: usize, dimension: usize, column: &[u8]) -> Option<Vec<ChannelId>> {
        let (grid, bridge, lower) = (self.bridge.grid(), self.bridge, dimension - 1);
        let pivot = self
            .pivot
            .unwrap_or_else(|| self.ahead(self.ahead(dead, dimension, 1), lower, 1));
        let side = grid.moved(dead, dimension, grid.coordinate(pivot, dimension));
        let (side_leaf, pivot_leaf) = (self.leaf(side)?, self.leaf(pivot)?);

        // The destination stays in the plane that it has.
        let plane_of = |channel: ChannelId| match bridge.place(self.fabric.channel(channel).to) {
            Place::Root { plane, .. } => Some(plane),
            Place::Leaf(_) => None,
        };
        let in_use = |&c: &ChannelId| self.fabric.channel(c).port.0 == column[side_leaf.index()];
        let plane = self
            .uplinks(side, dimension)
            .find(in_use)
            .and_then(plane_of);
        let across = self
            .uplinks(side, lower)
            .filter_map(|up| Some([up, self.cable(self.fabric.channel(up).to, pivot_leaf)?]));
        let across = across.min_by_key(|&[up, _]| plane_of(up) != plane)?;
        let down = self
            .uplinks(side, dimension)
            .map(|up| self.fabric.channel(up).reverse);
        Some(down.chain(across).collect())
    }
}
