//! Strings of bits, the first bit highest in the first word.

use std::fmt::{self, Write};
use std::str::FromStr;

use thiserror::Error;

/// A header, or any string of bits that may be one.
///
/// Its text is the length, a colon, and hex digits with zeros after the last bit: `19:406e0`.
/// Plain binary digits are read too.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Header {
    /// Zero past `len`.
    words: Vec<u64>,
    len: usize,
}

/// A borrowed [`Header`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits<'a> {
    words: &'a [u64],
    len: usize,
}

impl Header {
    /// The length in bits.
    #[must_use]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bits, as on the link to a host.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Borrows the bits.
    #[inline]
    #[must_use]
    pub fn bits(&self) -> Bits<'_> {
        Bits {
            words: &self.words,
            len: self.len,
        }
    }

    pub(crate) fn with_capacity(bits: usize) -> Self {
        Self {
            words: Vec::with_capacity(bits.div_ceil(64)),
            len: 0,
        }
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.words.clear();
        self.len = 0;
    }

    /// Appends the low `width` bits of `value`, which has no others.
    #[inline]
    pub(crate) fn push(&mut self, value: u64, width: u32) {
        if width == 0 {
            return;
        }
        let (high, used) = (value << (64 - width), (self.len % 64) as u32);
        match self.words.last_mut() {
            Some(last) if used > 0 => {
                *last |= high >> used;
                if used + width > 64 {
                    self.words.push(high << (64 - used));
                }
            }
            _ => self.words.push(high),
        }
        self.len += width as usize;
    }

    /// Appends the bits `start..end` of `from`.
    #[inline]
    pub(crate) fn append(&mut self, from: Bits<'_>, mut start: usize, end: usize) {
        while start < end {
            let width = (end - start).min(64) as u32;
            self.push(from.get(start, width), width);
            start += 64;
        }
    }

    /// Appends `length` bits, of which those at the offsets `ones` are set.
    pub(crate) fn push_string(&mut self, length: usize, ones: impl Iterator<Item = usize>) {
        let start = self.len;
        self.len += length;
        self.words.resize(self.len.div_ceil(64), 0);
        for at in ones.map(|one| start + one) {
            self.words[at / 64] |= 1 << (63 - at % 64);
        }
    }

    /// Pads to a whole word, where another header may start, and returns that position.
    #[inline]
    pub(crate) fn align(&mut self) -> usize {
        self.len = self.words.len() * 64;
        self.len
    }

    /// The header between a position that [`Self::align`] gave and `end`.
    #[inline]
    pub(crate) fn slice(&self, start: usize, end: usize) -> Bits<'_> {
        Bits {
            words: &self.words[start / 64..end.div_ceil(64)],
            len: end - start,
        }
    }
}

impl<'a> Bits<'a> {
    /// The length in bits.
    #[inline]
    #[must_use]
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether there are no bits, as on the link to a host.
    #[must_use]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Each bit, in the order of sending.
    pub fn iter(self) -> impl Iterator<Item = bool> + 'a {
        (0..self.len).map(move |at| self.get(at, 1) == 1)
    }

    /// An owned copy.
    #[must_use]
    pub fn to_header(self) -> Header {
        Header {
            words: self.words.to_vec(),
            len: self.len,
        }
    }

    /// The 64 bits from `at`, with zeros past the end.
    #[inline]
    pub(crate) fn peek(self, at: usize) -> u64 {
        let word = |index: usize| self.words.get(index).copied().unwrap_or(0);
        let shift = at % 64;
        word(at / 64) << shift | (word(at / 64 + 1) >> 1) >> (63 - shift)
    }

    /// The number in the `width` bits from `at`.
    #[inline]
    pub(crate) fn get(self, at: usize, width: u32) -> u64 {
        self.peek(at).unbounded_shr(64 - width)
    }

    /// Whether any bit of `start..end` is set.
    #[inline]
    pub(crate) fn any(self, mut start: usize, end: usize) -> bool {
        while start < end {
            if self.get(start, (end - start).min(64) as u32) != 0 {
                return true;
            }
            start += 64;
        }
        false
    }
}

impl FromIterator<bool> for Header {
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> Self {
        let mut header = Self::default();
        bits.into_iter().for_each(|bit| header.push(bit.into(), 1));
        header
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", self.len)?;
        (0..self.len)
            .step_by(4)
            .try_for_each(|at| write!(f, "{:x}", self.bits().get(at, 4)))
    }
}

impl fmt::Binary for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = self.bits().iter().map(|bit| if bit { '1' } else { '0' });
        digits.try_for_each(|digit| f.write_char(digit))
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Text that is no string of bits.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{0}; a header is LENGTH:HEX, as in 19:406e0, or binary digits")]
pub struct NotAHeader(String);

fn digits(text: &str, width: u32, name: &str) -> Result<Header, NotAHeader> {
    let mut header = Header::default();
    for c in text.chars().filter(|&c| !c.is_whitespace() && c != '_') {
        let digit = c.to_digit(1 << width);
        let digit = digit.ok_or_else(|| NotAHeader(format!("{c:?} is not a {name} digit")))?;
        header.push(digit.into(), width);
    }
    Ok(header)
}

impl FromStr for Header {
    type Err = NotAHeader;

    fn from_str(text: &str) -> Result<Self, NotAHeader> {
        let Some((length, hex)) = text.split_once(':') else {
            return digits(text, 1, "binary");
        };
        let no_length = |_| NotAHeader(format!("{length:?} is not a length"));
        let len: usize = length.trim().parse().map_err(no_length)?;
        let mut header = digits(hex, 4, "hex")?;
        let (needed, given) = (len.div_ceil(4), header.len / 4);
        if needed != given {
            return Err(NotAHeader(format!(
                "{len} bits are {needed} hex digits, not {given}"
            )));
        }
        if header.bits().any(len, header.len) {
            return Err(NotAHeader(format!("a bit is set after the last of {len}")));
        }
        header.len = len;
        Ok(header)
    }
}
