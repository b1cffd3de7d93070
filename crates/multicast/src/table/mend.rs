//! Trees that keep the proof: new ones, and what is left of old ones after a fault.
//!
//! Every cable is added to one dependency graph with the unicast turns and those of all other
//! groups, and only if that stays free of cycles. A mend keeps what still works and joins the
//! pieces. If that fails it starts afresh from one root after another; the search is not
//! exhaustive, so "found none" does not prove that there is none.

use std::collections::BTreeSet;

use reweave_fabric::{Fabric, Islands, SwitchId};
use reweave_prove::Turns;
use thiserror::Error;

use super::draft::Draft;
use super::grow::{FAR, Growth, Style, distances, in_service, is_transit, shuffle};
use super::order::Order;
use super::{Group, Mlid, Pieces, live_channels};

/// The most fresh starts for one group, and the most steps that they may take.
const ATTEMPTS: u32 = 400;
const WORK: u64 = 500_000_000;
/// The most terminals by which the centre of a group is judged.
const SAMPLE: usize = 64;

/// Why there are no trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum NoTree {
    /// No tree can keep a proof that does not hold.
    #[error("the unicast tables can deadlock by themselves")]
    Unicast,
    /// The search gave up.
    #[error("found no tree for group {mlid} that keeps the fabric free of deadlock")]
    NotFound {
        /// The group.
        mlid: Mlid,
        /// A switch with members that the last attempt could not join.
        switch: SwitchId,
    },
}

/// Gives each group a tree over its working members that avoids drained parts and closes no cycle
/// with the `unicast` turns or the other trees. A group that is such a tree stays as it is, and a
/// new group is one that has only the ports of its members. Each island gets a tree of its own.
///
/// The result is for [`check`](super::check) to prove.
///
/// # Errors
/// If the unicast turns have a cycle, or no tree is found for some group.
pub fn mend(fabric: &Fabric, unicast: &Turns, groups: &[Group]) -> Result<Vec<Group>, NoTree> {
    let mut order = Order::new(unicast).ok_or(NoTree::Unicast)?;
    let islands = fabric.islands();
    // All groups claim the turns that they have before any looks for new ones.
    let drafts: Vec<_> = groups
        .iter()
        .map(|group| salvage(fabric, &mut order, group))
        .collect();
    let finish = |(group, mut draft): (&Group, Draft<'_>)| {
        let mlid = group.mlid;
        let joined = join(&mut draft, &mut order, &islands, mlid.0.into());
        joined.map_err(|switch| NoTree::NotFound { mlid, switch })?;
        let cables = draft.channels.iter().map(|&c| fabric.channel(c));
        let members = group.live_members(fabric).map(|(_, home)| home);
        Ok(Group::new(
            mlid,
            cables.map(|c| (c.from, c.port)).chain(members),
        ))
    };
    groups.iter().zip(drafts).map(finish).collect()
}

/// The cables of a group that can stay.
fn salvage<'a>(fabric: &'a Fabric, order: &mut Order<'_>, group: &Group) -> Draft<'a> {
    let mut draft = Draft {
        fabric,
        terminals: group
            .live_members(fabric)
            .map(|(_, (switch, _))| switch)
            .collect(),
        channels: BTreeSet::new(),
    };
    let mut pieces = Pieces::default();
    for cable in live_channels(fabric, &group.ports) {
        let ends = fabric.channel(cable);
        let has_room = |switch| {
            is_transit(fabric, switch) || live_channels(fabric, group.at(switch)).count() == 1
        };
        if cable < ends.reverse
            && group.takes(fabric, ends.reverse)
            && in_service(fabric, cable)
            && has_room(ends.from)
            && has_room(ends.to)
            && pieces.find(ends.from) != pieces.find(ends.to)
            && draft.link(order, cable)
        {
            pieces.join(fabric, cable);
        }
    }
    draft.prune(order);
    draft
}

fn join(
    draft: &mut Draft<'_>,
    order: &mut Order<'_>,
    islands: &Islands,
    salt: u32,
) -> Result<(), SwitchId> {
    let mut terminals: Vec<_> = draft.terminals.iter().copied().collect();
    terminals.sort_by_key(|&terminal| islands.of_switch(terminal));
    for terminals in terminals.chunk_by(|&a, &b| islands.of_switch(a) == islands.of_switch(b)) {
        if !rejoin(draft, order, terminals, salt) {
            let island = islands.of_switch(terminals[0]);
            afresh(draft, order, terminals, salt, |s| {
                islands.of_switch(s) == island
            })?;
        }
    }
    draft.prune(order);
    Ok(())
}

/// Joins the pieces that a draft has to the largest of them.
fn rejoin(draft: &mut Draft<'_>, order: &mut Order<'_>, terminals: &[SwitchId], salt: u32) -> bool {
    let (mut seen, mut pieces) = (BTreeSet::new(), Vec::new());
    for &terminal in terminals {
        if !seen.contains(&terminal) {
            let piece = draft.piece(terminal);
            seen.extend(piece.iter().map(|&(switch, _)| switch));
            pieces.push((piece.len(), terminal));
        }
    }
    match pieces.iter().max() {
        _ if pieces.len() == 1 => true,
        Some(&(2.., root)) => Growth::new(draft, order, Style::Lean, salt)
            .run(root, terminals)
            .is_ok(),
        _ => false,
    }
}

/// Tries the most central roots, the terminals that could not be joined, and then any switch.
fn afresh(
    draft: &mut Draft<'_>,
    order: &mut Order<'_>,
    terminals: &[SwitchId],
    salt: u32,
    on_island: impl Fn(SwitchId) -> bool,
) -> Result<(), SwitchId> {
    let roots = by_centrality(draft.fabric, terminals, salt);
    let (mut stuck, give_up) = (terminals[0], order.work + WORK);
    for attempt in 0..ATTEMPTS {
        let salt = salt + (attempt << 16);
        let root = match attempt % 4 {
            0 | 1 => roots.get(attempt as usize / 4 % roots.len().max(1)),
            2 => None,
            _ => roots.get(shuffle(attempt, salt) as usize % roots.len().max(1)),
        };
        let style = [Style::Low, Style::Lean][((attempt + attempt / 4) % 2) as usize];
        draft.clear(order, &on_island);
        match Growth::new(draft, order, style, salt).run(root.copied().unwrap_or(stuck), terminals)
        {
            Ok(()) => return Ok(()),
            Err(terminal) => stuck = terminal,
        }
        if order.work > give_up {
            break;
        }
    }
    Err(stuck)
}

/// The switches that can be a root, from the one whose farthest terminal is nearest.
fn by_centrality(fabric: &Fabric, terminals: &[SwitchId], salt: u32) -> Vec<SwitchId> {
    let mut scores = vec![(0, 0_u32); fabric.switches().len()];
    for &terminal in terminals.iter().step_by(terminals.len().div_ceil(SAMPLE)) {
        for ((farthest, sum), hops) in scores
            .iter_mut()
            .zip(distances(fabric, &[terminal], |_| true))
        {
            (*farthest, *sum) = (hops.max(*farthest), sum.saturating_add(hops));
        }
    }
    let usable = |&switch: &SwitchId| is_transit(fabric, switch) && scores[switch.index()].0 != FAR;
    let mut roots: Vec<_> = fabric.switch_ids().filter(usable).collect();
    roots.sort_by_key(|switch| (scores[switch.index()], shuffle(switch.0, salt)));
    roots
}
