//! Little-endian numbers, strings and LZ4 frames.

/// LZ4 cannot make data more than this many times smaller.
const BEST_RATIO: usize = 255;

/// The length when unpacked, and the LZ4 block.
pub(super) type Frame<'a> = (usize, &'a [u8]);

/// Packs bytes: their length, the length of the block, and the block.
pub(super) fn frame(raw: &[u8]) -> Vec<u8> {
    let block = lz4_flex::block::compress(raw);
    let [raw_length, length] = [raw.len(), block.len()].map(|n| (n as u32).to_le_bytes());
    [&raw_length, &length, &block[..]].concat()
}

pub(super) fn unpack((length, block): Frame<'_>) -> Option<Vec<u8>> {
    if length > block.len().saturating_mul(BEST_RATIO) {
        return None;
    }
    let raw = lz4_flex::block::decompress(block, length).ok()?;
    (raw.len() == length).then_some(raw)
}

pub(super) fn put_text(out: &mut Vec<u8>, text: &str) {
    out.extend((text.len() as u32).to_le_bytes());
    out.extend_from_slice(text.as_bytes());
}

/// The bytes that are left. Every method gives `None` at the end or for an impossible value.
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub(super) fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub(super) fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub(super) fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub(super) fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// A byte that numbers one of `values`.
    pub(super) fn one_of<T: Copy>(&mut self, values: &[T]) -> Option<T> {
        values.get(usize::from(self.u8()?)).copied()
    }

    pub(super) fn flag(&mut self) -> Option<bool> {
        self.one_of(&[false, true])
    }

    pub(super) fn text(&mut self) -> Option<&'a str> {
        let length = self.u32()? as usize;
        str::from_utf8(self.0.split_off(..length)?).ok()
    }

    pub(super) fn frame(&mut self) -> Option<Frame<'a>> {
        let (raw_length, length) = (self.u32()? as usize, self.u32()? as usize);
        Some((raw_length, self.0.split_off(..length)?))
    }
}
