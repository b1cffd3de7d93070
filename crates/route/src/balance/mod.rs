//! Evens out loads that a rule has left uneven, within the choices that the rule allows.
//!
//! A move changes one entry, and so takes the sources behind one switch to another path. It is made
//! if the busiest channel that they enter ends up less busy than the busiest that they leave. Only
//! channels above their fair share start a move, so whatever is regular keeps its regular routes.

mod flows;
mod moves;

use rayon::prelude::*;

use crate::column::{Choices, Column};
use crate::net::{Link, Net};
use flows::Flows;
use moves::Mover;

/// How far above its fair share a channel may stay, unless it is the busiest of all.
const TOLERANCE: f32 = 1.02;
/// How far above its fair share the busiest channel may stay.
const NEAR: f32 = 1.004;
/// The entries that the passes of one phase may look at, if that makes more than the fewest.
const EFFORT: usize = 10_000_000;
const FEWEST_PASSES: usize = 2;
const MOST_PASSES: usize = 16;

/// `group` numbers the channels that should be equally busy, given a switch and its link.
pub(crate) fn balance(
    net: &Net<'_>,
    choices: &impl Choices,
    columns: &mut [Column],
    group: impl Fn(usize, Link) -> usize,
) {
    let loads = count_loads(net, columns);
    let shares = fair_shares(net, &loads, group);
    let mut mover = Mover::new(net, choices, loads);
    let hosts = columns
        .iter()
        .filter(|column| column.target.is_host)
        .count();
    let passes = (EFFORT / (hosts * net.len()).max(1)).clamp(FEWEST_PASSES, MOST_PASSES);

    let relative: Vec<_> = net
        .slowness
        .iter()
        .zip(&shares)
        .map(|(slow, share)| slow / share)
        .collect();
    for _ in 0..passes {
        if !mover.pass(columns, &relative, TOLERANCE) {
            break;
        }
    }
    for _ in 0..passes {
        let busy = mover
            .loads()
            .iter()
            .zip(&net.slowness)
            .map(|(&load, slow)| load as f32 * slow);
        let over = busy
            .clone()
            .zip(&shares)
            .filter(|&(busy, &share)| busy > share * NEAR);
        let peak = over.fold(0.0, |peak, (busy, _)| busy.max(peak));
        let improvable = peak > 0.0 && busy.fold(0.0, f32::max) <= peak;
        let limit = (peak / TOLERANCE).max(one_destination(net));
        if !improvable || !mover.pass(columns, &net.slowness, limit) {
            break;
        }
    }
}

fn count_loads(net: &Net<'_>, columns: &[Column]) -> Vec<u32> {
    let share = columns
        .len()
        .div_ceil(4 * rayon::current_num_threads())
        .max(1);
    let counts = columns.par_chunks(share).map(|columns| {
        let (mut flows, mut loads) = (Flows::new(net), vec![0; net.channels()]);
        for column in columns.iter().filter(|column| column.target.is_host) {
            flows.trace(column.target.home, &column.ports);
            flows
                .order
                .iter()
                .for_each(|&(at, link)| loads[link.channel()] += flows.through[at]);
        }
        loads
    });
    let add = |a: Vec<u32>, b: Vec<u32>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
    counts.reduce(|| vec![0; net.channels()], add)
}

/// The load of a channel that one destination has to itself. There is nothing to gain below it,
/// since the destination's own cable carries as much.
fn one_destination(net: &Net<'_>) -> f32 {
    let most = net.hosts.iter().max().unwrap_or(&0);
    (net.hosts.iter().sum::<u32>() - most).max(1) as f32
}

/// For each channel, the load times slowness that it would have if its group were even.
fn fair_shares(net: &Net<'_>, loads: &[u32], group: impl Fn(usize, Link) -> usize) -> Vec<f32> {
    let links = (0..net.len()).flat_map(|at| net.links(at).iter().map(move |&link| (at, link)));
    let grouped: Vec<_> = links
        .map(|(at, link)| (link.channel(), group(at, link)))
        .collect();
    let groups = grouped
        .iter()
        .map(|&(_, group)| group + 1)
        .max()
        .unwrap_or(0);
    let mut totals = vec![(0.0, 0.0); groups];
    for &(channel, group) in &grouped {
        totals[group].0 += f64::from(loads[channel]);
        totals[group].1 += 1.0 / f64::from(net.slowness[channel]);
    }
    let mut shares = vec![one_destination(net); loads.len()];
    for (channel, group) in grouped {
        let (load, capacity) = totals[group];
        shares[channel] = shares[channel].max((load / capacity) as f32);
    }
    shares
}
