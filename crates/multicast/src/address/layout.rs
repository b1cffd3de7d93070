//! Version 1 of the bit layout: the one place that reads, writes and sizes each field.
//!
//! ```text
//! header = Version Level Climb record
//! record = Info Degree body
//! Info   = { 1 branch } 0
//! body   = nothing                            Degree 00: the whole subtree
//!        | [Length] a bit for each host       Degree 01
//!        | [Width] Many numbers               Degree 10
//!        | Count { [branch] record }          Degree 11
//! ```

use super::geometry::width;
use super::{Bits, Flaw, Geometry, Header, HeaderError, Tier};

pub(crate) const VERSION: u32 = 1;
pub(crate) const VERSION_BITS: u32 = 2;
pub(crate) const LEVEL_BITS: u32 = 5;
pub(crate) const PREFIX_BITS: u32 = VERSION_BITS + 2 * LEVEL_BITS;
/// The 0 that ends Info, and the Degree.
pub(crate) const STOP_BITS: u32 = 3;
const WIDTH_BITS: u32 = 5;

/// The first two bits of Degree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Whole = 0,
    String = 1,
    List = 2,
    Children = 3,
}

/// What the front of a record says.
#[derive(Clone, Copy)]
pub(crate) enum Front {
    /// The record lies further down this branch.
    Descend(u32),
    /// The record is at this level.
    Here(Kind),
}

/// Where the numbers of a list lie. They ascend, but the smallest comes last: the drop ends the
/// list, which therefore needs no count.
#[derive(Clone, Copy)]
pub(crate) struct List {
    at: usize,
    pub(crate) count: usize,
    pub(crate) width: u32,
}

impl List {
    /// The `n`th smallest number.
    #[inline]
    pub(crate) fn get(self, bits: Bits<'_>, n: usize) -> u32 {
        let place = n.checked_sub(1).unwrap_or(self.count - 1);
        bits.get(self.at + place * self.width as usize, self.width) as u32
    }
}

/// A position in a header.
///
/// Past the end it reads zeros, which end any record, so the end is checked once and not for each
/// field.
pub(crate) struct Reader<'a> {
    pub(crate) bits: Bits<'a>,
    pub(crate) at: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn new(bits: Bits<'a>) -> Self {
        Self { bits, at: 0 }
    }

    #[inline]
    fn take(&mut self, width: u32) -> u32 {
        let value = self.bits.get(self.at, width);
        self.at += width as usize;
        value as u32
    }

    #[cold]
    pub(crate) fn error(&self, flaw: Flaw) -> HeaderError {
        let cut = self.at > self.bits.len();
        HeaderError {
            at: self.at.min(self.bits.len()),
            flaw: if cut { Flaw::Cut } else { flaw },
        }
    }

    #[inline]
    pub(crate) fn require(&self, holds: bool, flaw: Flaw) -> Result<(), HeaderError> {
        if holds { Ok(()) } else { Err(self.error(flaw)) }
    }

    /// Checks that the last record and the header end together.
    #[inline]
    pub(crate) fn finish(&self) -> Result<(), HeaderError> {
        self.require(self.at == self.bits.len(), Flaw::Trailing)
    }

    /// Level and Climb.
    #[inline]
    pub(crate) fn prefix(&mut self, geometry: &Geometry) -> Result<(u32, u32), HeaderError> {
        let version = self.take(VERSION_BITS);
        self.require(version == VERSION, Flaw::Version)?;
        let (level, climb) = (self.take(LEVEL_BITS), self.take(LEVEL_BITS));
        self.require(geometry.has(level + climb), Flaw::Level)?;
        Ok((level, climb))
    }

    /// One step of Info, or its end with the kind of the record.
    #[inline]
    pub(crate) fn front(&mut self, level: u32, tier: &Tier) -> Result<Front, HeaderError> {
        let word = self.bits.peek(self.at);
        if word >> 63 == 1 {
            self.at += 1;
            self.require(level > 0, Flaw::TooDeep)?;
            self.at += tier.branch_bits as usize;
            let branch = (word << 1).unbounded_shr(64 - tier.branch_bits) as u32;
            self.require(branch < tier.fan, Flaw::Outside)?;
            return Ok(Front::Descend(branch));
        }
        self.at += STOP_BITS as usize;
        Ok(Front::Here(match word >> 61 {
            0 => Kind::Whole,
            1 => Kind::String,
            2 => Kind::List,
            _ => Kind::Children,
        }))
    }

    /// The number of child records.
    #[inline]
    pub(crate) fn count(&mut self, level: u32, tier: &Tier) -> Result<u32, HeaderError> {
        self.require(level > 0, Flaw::TooDeep)?;
        let count = self.take(tier.count_bits) + 2;
        self.require(count <= tier.fan, Flaw::Outside)?;
        Ok(count)
    }

    /// The branch of the next of `count` child records, which is `least` or more. Where every
    /// branch has a record, it goes without saying.
    #[inline]
    pub(crate) fn branch(
        &mut self,
        tier: &Tier,
        count: u32,
        least: u32,
    ) -> Result<u32, HeaderError> {
        if count == tier.fan {
            return Ok(least);
        }
        let branch = self.take(tier.branch_bits);
        self.require(branch >= least, Flaw::Order)?;
        self.require(branch < tier.fan, Flaw::Outside)?;
        Ok(branch)
    }

    /// Passes a bit string, and returns where its first host's bit is.
    #[inline]
    pub(crate) fn string(&mut self, tier: &Tier) -> Result<usize, HeaderError> {
        let mut length = tier.span as usize;
        if tier.is_sized() {
            length = (self.take(tier.length_bits) as usize + 1) * tier.grain as usize;
            self.require(length <= tier.span as usize, Flaw::Outside)?;
        }
        let start = self.at;
        self.at += length;
        let whole = self.at <= self.bits.len();
        self.require(whole && self.bits.any(start, self.at), Flaw::Empty)?;
        Ok(start)
    }

    /// Passes a list.
    #[inline]
    pub(crate) fn list(&mut self, tier: &Tier) -> Result<List, HeaderError> {
        let mut width = width(tier.span);
        if tier.is_sized() {
            let allowed = tier.list_width(0)..=width;
            width = self.take(WIDTH_BITS);
            self.require(allowed.contains(&width), Flaw::Outside)?;
        }
        let many = self.take(1) == 1;
        let (at, first) = (self.at, self.take(width));
        let (mut count, mut largest) = (1, first);
        if many {
            loop {
                let number = self.take(width);
                count += 1;
                if number <= largest {
                    self.require(number < first, Flaw::Order)?;
                    break;
                }
                largest = number;
            }
        }
        self.require(largest < tier.span, Flaw::Outside)?;
        Ok(List { at, count, width })
    }

    /// Passes a record and all below it.
    pub(crate) fn skip(&mut self, geometry: &Geometry, mut level: u32) -> Result<(), HeaderError> {
        loop {
            let tier = geometry.tier(level);
            match self.front(level, tier)? {
                Front::Descend(_) => {}
                Front::Here(Kind::Whole) => return Ok(()),
                Front::Here(Kind::String) => return self.string(tier).map(drop),
                Front::Here(Kind::List) => return self.list(tier).map(drop),
                Front::Here(Kind::Children) => {
                    let count = self.count(level, tier)?;
                    let mut branch = self.branch(tier, count, 0)?;
                    for _ in 1..count {
                        self.skip(geometry, level - 1)?;
                        branch = self.branch(tier, count, branch + 1)?;
                    }
                }
            }
            level -= 1;
        }
    }
}

impl Tier {
    /// The length of the shortest bit string that holds the host `largest`.
    #[inline]
    pub(crate) fn string_length(&self, largest: u32) -> u32 {
        match self.grain {
            0 => self.span,
            grain => (largest + 1).next_multiple_of(grain),
        }
    }

    #[inline]
    fn list_width(&self, largest: u32) -> u32 {
        width(self.string_length(largest))
    }

    /// The bits of a bit string's body.
    #[inline]
    pub(crate) fn string_bits(&self, largest: u32) -> usize {
        (self.length_bits + self.string_length(largest)) as usize
    }

    /// The bits of a list's body.
    #[inline]
    pub(crate) fn list_bits(&self, count: usize, largest: u32) -> usize {
        let fixed = 1 + u32::from(self.is_sized()) * WIDTH_BITS;
        fixed as usize + count * self.list_width(largest) as usize
    }

    /// The bits that hand a subtree over to `count` of its branches: a step, or a fork.
    #[inline]
    pub(crate) fn handover_bits(&self, count: u32) -> u32 {
        let fork = STOP_BITS + self.count_bits + count * self.child_bits(count);
        if count == 1 {
            1 + self.branch_bits
        } else {
            fork
        }
    }

    /// The bits with which each of `count` child records names its branch.
    #[inline]
    pub(crate) fn child_bits(&self, count: u32) -> u32 {
        u32::from(count < self.fan) * self.branch_bits
    }
}

impl Header {
    #[inline]
    pub(crate) fn put_prefix(&mut self, level: u32, climb: u32) {
        let prefix = (VERSION << LEVEL_BITS | level) << LEVEL_BITS | climb;
        self.push(prefix.into(), PREFIX_BITS);
    }

    #[inline]
    pub(crate) fn put_front(&mut self, tier: &Tier, front: Front) {
        match front {
            Front::Descend(branch) => {
                self.push(
                    (1 << tier.branch_bits | branch).into(),
                    1 + tier.branch_bits,
                );
            }
            Front::Here(kind) => self.push(kind as u64, STOP_BITS),
        }
    }

    /// Starts a record with `count` child records.
    pub(crate) fn put_children(&mut self, tier: &Tier, count: u32) {
        self.put_front(tier, Front::Here(Kind::Children));
        self.push((count - 2).into(), tier.count_bits);
    }

    /// Starts a record whose bit string of `length` bits the caller appends.
    #[inline]
    pub(crate) fn put_string(&mut self, tier: &Tier, length: u32) {
        self.put_front(tier, Front::Here(Kind::String));
        if tier.is_sized() {
            self.push((length / tier.grain - 1).into(), tier.length_bits);
        }
    }

    /// A record that lists `count` numbers, of which `number(n)` is the `n`th smallest.
    #[inline]
    pub(crate) fn put_list(&mut self, tier: &Tier, count: usize, number: impl Fn(usize) -> u32) {
        self.put_front(tier, Front::Here(Kind::List));
        let width = tier.list_width(number(count - 1));
        if tier.is_sized() {
            self.push(width.into(), WIDTH_BITS);
        }
        self.push((count > 1).into(), 1);
        for n in (1..count).chain([0]) {
            self.push(number(n).into(), width);
        }
    }
}
