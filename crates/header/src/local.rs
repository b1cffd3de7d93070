//! Hypercube routing from local information, after Chen and Shin.
//!
//! A message lists the dimensions that it has yet to cross, and takes the first that works. If none
//! does, it tags them all, steps aside along the lowest untagged dimension that works, tags that
//! too, and lists it last to undo it. A dimension is a spare at most once, so no message wanders.

use std::fmt;

use crate::cube::MAX_DIMENSIONS;

/// `(k, [d1..dk], payload, tag)`. Dimensions count from 0 here and from 1 in print.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Message {
    tag: u32,
    /// A listed dimension is never a spare, so none is listed twice.
    list: [u8; MAX_DIMENSIONS],
    listed: u8,
    dimensions: u8,
}

impl Message {
    /// For a source and a destination that differ in these bits.
    #[inline]
    pub(crate) fn new(mut difference: u32, dimensions: u8) -> Self {
        let mut message = Self {
            tag: 0,
            list: [0; MAX_DIMENSIONS],
            listed: 0,
            dimensions,
        };
        while difference != 0 {
            message.append(difference.trailing_zeros() as u8);
            difference &= difference - 1;
        }
        message
    }

    fn append(&mut self, dimension: u8) {
        self.list[usize::from(self.listed)] = dimension;
        self.listed += 1;
    }

    fn list(&self) -> &[u8] {
        &self.list[..self.listed.into()]
    }

    /// The dimension to cross, given a bit for each that works here. It must not have arrived.
    #[inline]
    pub(crate) fn step(&mut self, working: u32) -> Option<u8> {
        if let Some(place) = self.list().iter().position(|&d| working >> d & 1 == 1) {
            let dimension = self.list[place];
            self.list.copy_within(place + 1.., place);
            self.listed -= 1;
            return Some(dimension);
        }
        self.tag |= self.list().iter().fold(0, |bits, &d| bits | 1 << d);
        let spares = working & !self.tag;
        let spare = (spares != 0).then(|| spares.trailing_zeros() as u8)?;
        self.tag |= 1 << spare;
        self.append(spare);
        Some(spare)
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list: Vec<_> = self.list().iter().map(|d| (d + 1).to_string()).collect();
        let (tag, width) = (self.tag, self.dimensions.into());
        write!(f, "({},[{}],m,{tag:0width$b})", self.listed, list.join(","))
    }
}
