//! The shortest legal paths between all switches, found for many homes at a time.
//!
//! A switch's *key* for a home is twice its distance, plus one if it must first go to an earlier
//! switch. A switch that can get there through later switches alone always does, since packets that
//! arrive from an earlier one may do nothing else.

use std::array::from_fn;

use rayon::prelude::*;

use crate::column::complete;
use crate::net::{Link, NO_PORT, Net};

/// The homes that are worked on at once. The loops over them compile to vector instructions.
const LANES: usize = 64;
const NO_PATH: u8 = u8::MAX;

type Lanes = [u8; LANES];

/// The way to one home, by switch.
#[derive(Default)]
pub(super) struct Toward {
    /// Empty if the home has no adapters, as they are then not needed again.
    pub(super) keys: Vec<u8>,
    /// One shortest path. Ties fall differently for each switch and home.
    pub(super) ports: Vec<u8>,
}

/// The key that a switch must have if its hop to one with `key` is on a shortest legal path.
#[inline]
pub(super) fn key_behind(key: u8, to_earlier: bool) -> Option<u8> {
    let behind = (key | u8::from(to_earlier)).saturating_add(2);
    (behind != NO_PATH && (to_earlier || key & 1 == 0)).then_some(behind)
}

/// By home.
pub(super) fn all(net: &Net<'_>, ranks: &[u32]) -> Vec<Toward> {
    let order = in_order(net, ranks);
    let firsts = (0..net.len().div_ceil(LANES))
        .into_par_iter()
        .map(|batch| batch * LANES);
    let homes = firsts.flat_map_iter(|first| {
        let (keys, ports) = fastest_sweep(net.len(), &order, first);
        (first..net.len().min(first + LANES)).map(move |home| {
            let lane =
                |rows: &[Lanes]| rows.iter().map(|row| row[home - first]).collect::<Vec<_>>();
            if net.island(home).is_none() {
                return Toward::default();
            }
            let mut ports = lane(&ports);
            complete(net, home, &mut ports);
            Toward {
                keys: if net.has_adapters(home) {
                    lane(&keys)
                } else {
                    Vec::new()
                },
                ports,
            }
        })
    });
    homes.collect()
}

/// A switch's links to those ranked before it and after it.
struct Sorted {
    at: usize,
    earlier: Vec<Link>,
    later: Vec<Link>,
}

fn in_order(net: &Net<'_>, ranks: &[u32]) -> Vec<Sorted> {
    let mut order: Vec<_> = net.live_switches().collect();
    order.sort_unstable_by_key(|&switch| ranks[switch]);
    let split = |&at: &usize| {
        let (earlier, later) = net
            .links(at)
            .iter()
            .partition(|link| ranks[link.to()] < ranks[at]);
        Sorted { at, earlier, later }
    };
    order.iter().map(split).collect()
}

#[cfg_attr(
    target_arch = "x86_64",
    expect(unsafe_code, reason = "vector width is chosen at run time")
)]
fn fastest_sweep(switches: usize, order: &[Sorted], first: usize) -> (Vec<Lanes>, Vec<Lanes>) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide(switches: usize, order: &[Sorted], first: usize) -> (Vec<Lanes>, Vec<Lanes>) {
            sweep(switches, order, first)
        }
        // SAFETY: this processor has AVX2, which is all that `wide` asks for.
        return unsafe { wide(switches, order, first) };
    }
    sweep(switches, order, first)
}

/// The keys and the ports of all switches for the homes from `first` on. It is inlined so that it
/// is compiled for the vector width of each caller.
#[inline(always)]
fn sweep(switches: usize, order: &[Sorted], first: usize) -> (Vec<Lanes>, Vec<Lanes>) {
    let mut keys = vec![[NO_PATH; LANES]; switches];
    let mut ports = vec![[NO_PORT; LANES]; switches];
    for Sorted { at, later, .. } in order.iter().rev() {
        (keys[*at], ports[*at]) = nearest(&keys, later, at + first, 0);
        if let Some(lane) = at.checked_sub(first).filter(|&lane| lane < LANES) {
            keys[*at][lane] = 0;
        }
    }
    for Sorted { at, earlier, .. } in order {
        let (key, port) = nearest(&keys, earlier, at + first, 1);
        let (own_key, own_port) = (keys[*at], ports[*at]);
        ports[*at] = from_fn(|lane| {
            if own_key[lane] == NO_PATH {
                port[lane]
            } else {
                own_port[lane]
            }
        });
        keys[*at] = from_fn(|lane| {
            if own_key[lane] == NO_PATH {
                key[lane]
            } else {
                own_key[lane]
            }
        });
    }
    (keys, ports)
}

/// The best key through any of `links`, and its port. Among equals, each lane takes the last link
/// up to a position of its own.
#[inline(always)]
fn nearest(keys: &[Lanes], links: &[Link], turn: usize, odd: u8) -> (Lanes, Lanes) {
    let (mut best, mut ports) = ([NO_PATH; LANES], [NO_PORT; LANES]);
    let Some(last) = links.len().checked_sub(1) else {
        return (best, ports);
    };
    // Steps of the golden ratio spread the positions evenly over the links, for any number of them.
    let phase: Lanes = from_fn(|lane| (turn as u8).wrapping_add(lane as u8).wrapping_mul(159));
    let own: Lanes = from_fn(|lane| ((u16::from(phase[lane]) * (last as u16 + 1)) >> 8) as u8);
    for (link, position) in links.iter().zip(0..=u8::MAX) {
        let beyond = &keys[link.to()];
        for lane in 0..LANES {
            let key = (beyond[lane] | odd).saturating_add(2);
            let wins = (key < best[lane]) | ((key == best[lane]) & (position <= own[lane]));
            ports[lane] = if wins { link.port } else { ports[lane] };
            best[lane] = best[lane].min(key);
        }
    }
    (
        best,
        from_fn(|lane| {
            if best[lane] == NO_PATH {
                NO_PORT
            } else {
                ports[lane]
            }
        }),
    )
}

#[cfg(test)]
mod tests {
    use reweave_shape::{Seeded, Spec};

    use super::*;

    #[test]
    fn every_vector_width_finds_the_same_paths() {
        let fabric = "fattree:levels=3,radix=8"
            .parse::<Spec>()
            .unwrap()
            .build()
            .unwrap();
        let net = Net::new(&fabric);
        let ranks: Vec<_> = Seeded::new(1)
            .permutation(net.len())
            .into_iter()
            .map(|r| r as u32)
            .collect();
        let order = in_order(&net, &ranks);
        for first in [0, LANES] {
            assert_eq!(
                fastest_sweep(net.len(), &order, first),
                sweep(net.len(), &order, first)
            );
        }
    }
}
