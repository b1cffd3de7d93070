//! The failures and returns of one trial.

use reweave_shape::Seeded;

use crate::Reliability;

/// Candidates, by their place in the campaign's list.
#[derive(Debug, Default)]
pub(crate) struct Timeline {
    /// Those that are down at the start.
    first: Vec<usize>,
    /// In order of time, those that fail if they work and return if they don't.
    flips: Vec<usize>,
}

impl Timeline {
    pub(crate) fn at_once(first: Vec<usize>) -> Self {
        let flips = Vec::new();
        Self { first, flips }
    }

    /// The times have no memory, so a part that is down at the start has a whole repair ahead.
    pub(crate) fn draw(
        rates: impl Iterator<Item = Reliability>,
        duration: f64,
        draws: &mut Seeded,
    ) -> Self {
        let (mut first, mut flips) = (Vec::new(), Vec::new());
        for (place, rate) in rates.enumerate() {
            let (mut down, mut now) = (uniform(draws) < rate.unavailability(), 0.0);
            if down {
                first.push(place);
            }
            while now < duration {
                now -= uniform(draws).ln() * if down { rate.mttr } else { rate.mtbf };
                down = !down;
                flips.extend((now < duration).then_some((now, place)));
            }
        }
        flips.sort_by(|a, b| a.0.total_cmp(&b.0));
        let flips = flips.into_iter().map(|(_, place)| place).collect();
        Self { first, flips }
    }

    /// Those that are down at some time, in ascending order.
    pub(crate) fn failing(&self) -> Vec<usize> {
        let mut failing = [&self.first[..], &self.flips].concat();
        failing.sort_unstable();
        failing.dedup();
        failing
    }

    /// What is down after each change.
    pub(crate) fn states(&self) -> impl Iterator<Item = Vec<usize>> {
        let later = self.flips.iter().scan(self.first.clone(), |down, &flip| {
            match down.binary_search(&flip) {
                Ok(at) => drop(down.remove(at)),
                Err(at) => down.insert(at, flip),
            }
            Some(down.clone())
        });
        let start = (!self.first.is_empty()).then(|| self.first.clone());
        start.into_iter().chain(later)
    }
}

/// A number strictly between 0 and 1.
fn uniform(draws: &mut Seeded) -> f64 {
    const HALF: usize = 1 << 26;
    let (high, low) = (draws.below(HALF) as f64, draws.below(HALF) as f64);
    (high + (low + 0.5) / HALF as f64) / HALF as f64
}
