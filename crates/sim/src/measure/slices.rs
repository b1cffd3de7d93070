//! Totals over equal slices of time, for a run whose length is not known beforehand.

/// Totals that add up.
pub(super) trait Total: Default {
    /// Adds the slice that follows this one.
    fn absorb(&mut self, later: Self);
}

/// At most `limit` slices: when they run out, neighbours merge and the width doubles.
pub(super) struct Slices<T> {
    start: u64,
    width: u64,
    limit: usize,
    closed: Vec<T>,
    pub(super) current: T,
}

impl<T: Total> Slices<T> {
    pub(super) fn new(start: u64, width: u64, limit: usize) -> Self {
        debug_assert!(limit.is_multiple_of(2));
        Self {
            start,
            width: width.max(1),
            limit,
            closed: Vec::new(),
            current: T::default(),
        }
    }

    fn current_start(&self) -> u64 {
        self.start + self.width * self.closed.len() as u64
    }

    /// Makes `current` the slice that holds `now`. `close` has the last word on each that ends.
    #[inline]
    pub(super) fn advance(&mut self, now: u64, mut close: impl FnMut(&mut T)) {
        while now >= self.current_start() + self.width {
            close(&mut self.current);
            self.closed.push(std::mem::take(&mut self.current));
            if self.closed.len() == self.limit {
                self.halve();
            }
        }
    }

    fn halve(&mut self) {
        let mut slices = std::mem::take(&mut self.closed).into_iter();
        while let (Some(mut first), Some(second)) = (slices.next(), slices.next()) {
            first.absorb(second);
            self.closed.push(first);
        }
        self.width *= 2;
    }

    /// Each slice with its first cycle and its length, up to `end`.
    pub(super) fn finish(mut self, end: u64, mut close: impl FnMut(&mut T)) -> Vec<(u64, u64, T)> {
        self.advance(end.saturating_sub(1), &mut close);
        close(&mut self.current);
        let slices = self.closed.into_iter().chain([self.current]).zip(0..);
        let slices = slices.map(|(total, index)| {
            let start = self.start + index * self.width;
            (start, self.width.min(end.saturating_sub(start)), total)
        });
        slices.filter(|&(_, length, _)| length > 0).collect()
    }
}
