//! Which parts fail in which trial.

use std::collections::{BTreeMap, BTreeSet};

use reweave_shape::Seeded;

use crate::timeline::Timeline;
use crate::{Candidate, Error, Kind};

/// The most trials of one campaign.
pub const MOST_TRIALS: usize = 1_000_000;
/// The most failures and returns that a campaign by rates may be expected to plan.
pub(crate) const MOST_EVENTS: u64 = 10_000_000;

/// How a kind of part alternates between working and waiting for repair. Both times are the means
/// of exponential distributions, in the unit of the design's `duration`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reliability {
    /// From a repair to the next failure.
    pub mtbf: f64,
    /// From a failure to its repair.
    pub mttr: f64,
}

impl Reliability {
    /// The share of the time in which a part is down.
    pub(crate) fn unavailability(self) -> f64 {
        self.mttr / (self.mtbf + self.mttr)
    }
}

/// The trials of a campaign.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Design {
    /// Every set of one size.
    Every {
        /// The size.
        faults: usize,
    },
    /// Sets of one size, each drawn evenly from all of them.
    Random {
        /// The size.
        faults: usize,
        /// The number of trials.
        samples: usize,
        /// Fixes the draws.
        seed: u64,
    },
    /// Stretches of time, each from a random moment in the life of the fabric.
    Rates {
        /// For every kind among the candidates.
        rates: BTreeMap<Kind, Reliability>,
        /// The length of a stretch. With 0, a trial is what is down at that moment.
        duration: f64,
        /// The number of trials.
        samples: usize,
        /// Fixes the draws.
        seed: u64,
    },
}

impl Design {
    /// Whether the trials are all cases, so that their figures have no sampling error.
    #[must_use]
    pub fn is_exhaustive(&self) -> bool {
        matches!(self, Self::Every { .. })
    }

    /// The number of trials, if the design fits the candidates and can finish.
    pub(crate) fn trials(&self, candidates: &[Candidate]) -> Result<usize, Error> {
        let (faults, trials) = match *self {
            Self::Every { faults } => (faults, binomial(candidates.len(), faults)),
            Self::Random {
                faults, samples, ..
            } => (faults, Some(samples as u64)),
            Self::Rates { samples, .. } => (1, Some(samples as u64)),
        };
        if faults > candidates.len() {
            let candidates = candidates.len();
            return Err(Error::TooFewParts { candidates, faults });
        }
        if faults == 0 || trials == Some(0) {
            return Err(Error::Range("a campaign needs a fault and a trial"));
        }
        let allowed = trials.filter(|&trials| trials <= MOST_TRIALS as u64);
        let trials = allowed.ok_or(Error::TooManyTrials(trials))? as usize;
        if let Self::Rates {
            rates, duration, ..
        } = self
        {
            let events = trials as f64 * expected_events(candidates, rates, *duration)?;
            if events > MOST_EVENTS as f64 {
                return Err(Error::TooManyEvents(events as u64));
            }
        }
        Ok(trials)
    }

    pub(crate) fn timeline(&self, candidates: &[Candidate], trial: usize) -> Timeline {
        // The odd multiplier keeps the trials of neighbouring seeds apart.
        let draws = |seed: u64| {
            let first = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            Seeded::new(first.wrapping_add(trial as u64))
        };
        match *self {
            Self::Every { faults } => Timeline::at_once(nth_set(candidates.len(), faults, trial)),
            Self::Random { faults, seed, .. } => {
                Timeline::at_once(random_set(candidates.len(), faults, &mut draws(seed)))
            }
            Self::Rates {
                ref rates,
                duration,
                seed,
                ..
            } => {
                let each = candidates.iter().map(|candidate| rates[&candidate.kind]);
                Timeline::draw(each, duration, &mut draws(seed))
            }
        }
    }
}

fn expected_events(
    candidates: &[Candidate],
    rates: &BTreeMap<Kind, Reliability>,
    duration: f64,
) -> Result<f64, Error> {
    if !(0.0..f64::INFINITY).contains(&duration) {
        return Err(Error::Range("the duration must be finite and not negative"));
    }
    let sound = |r: &&Reliability| r.mtbf > 0.0 && r.mttr > 0.0 && (r.mtbf + r.mttr).is_finite();
    let events = candidates.iter().map(|candidate| {
        let rate = rates.get(&candidate.kind).filter(sound);
        let rate = rate.ok_or(Error::NoRate(candidate.kind))?;
        Ok(2.0 * duration / (rate.mtbf + rate.mttr))
    });
    events.sum()
}

/// The ways to choose `k` of `n`, or `None` past 64 bits.
fn binomial(n: usize, k: usize) -> Option<u64> {
    let Some(rest) = n.checked_sub(k) else {
        return Some(0);
    };
    (0..k.min(rest)).try_fold(1, |ways: u64, taken| {
        u64::try_from(u128::from(ways) * (n - taken) as u128 / (taken + 1) as u128).ok()
    })
}

/// The set of `k` numbers below `n` that has this rank in the combinatorial number system.
fn nth_set(n: usize, k: usize, rank: usize) -> Vec<usize> {
    let (mut set, mut rank, mut above) = (vec![0; k], rank as u64, n);
    for size in (1..=k).rev() {
        let (mut fits, mut skipped) = (size - 1, 0);
        while above - fits > 1 {
            let middle = usize::midpoint(fits, above);
            match binomial(middle, size).filter(|&sets| sets <= rank) {
                Some(sets) => (fits, skipped) = (middle, sets),
                None => above = middle,
            }
        }
        (set[size - 1], rank, above) = (fits, rank - skipped, fits);
    }
    set
}

/// Floyd's sampling: `k` draws, however close `k` is to `n`.
fn random_set(n: usize, k: usize, draws: &mut Seeded) -> Vec<usize> {
    let mut set = BTreeSet::new();
    for top in n - k..n {
        if !set.insert(draws.below(top + 1)) {
            set.insert(top);
        }
    }
    set.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_give_every_set_once() {
        for k in 1..=9 {
            let ranks = 0..binomial(9, k).unwrap() as usize;
            let mask = |set: Vec<usize>| set.iter().map(|member| 1u32 << member).sum();
            let masks: Vec<u32> = ranks.map(|rank| mask(nth_set(9, k, rank))).collect();
            let all = (0..512u32).filter(|mask| mask.count_ones() as usize == k);
            assert_eq!(masks, all.collect::<Vec<_>>());
        }
    }

    #[test]
    fn huge_counts_do_not_wrap() {
        assert_eq!(binomial(8_511, 2), Some(36_214_305));
        assert_eq!(binomial(8_511, 8_510), Some(8_511));
        assert_eq!(binomial(8_511, 40), None);
    }

    #[test]
    fn every_random_set_is_as_likely() {
        let (mut draws, mut seen) = (Seeded::new(1), BTreeMap::new());
        for _ in 0..10_000 {
            *seen.entry(random_set(5, 3, &mut draws)).or_insert(0) += 1;
        }
        assert_eq!(seen.len(), 10);
        assert!(seen.values().all(|n| (880..1_120).contains(n)), "{seen:?}");
    }
}
