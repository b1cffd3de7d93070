//! Disjoint sets.

/// A partition of the numbers below a bound. A set is known by its lowest member.
pub(crate) struct Sets(Vec<usize>);

impl Sets {
    pub(crate) fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    pub(crate) fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    pub(crate) fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
    }

    /// The set of each of `members`, numbered in order of appearance, and the number of sets.
    pub(crate) fn number(&mut self, members: impl Iterator<Item = usize>) -> (Vec<usize>, usize) {
        let mut numbers = vec![usize::MAX; self.0.len()];
        let mut count = 0;
        let numbered = members.map(|member| {
            let number = &mut numbers[self.find(member)];
            if *number == usize::MAX {
                (*number, count) = (count, count + 1);
            }
            *number
        });
        (numbered.collect(), count)
    }
}
