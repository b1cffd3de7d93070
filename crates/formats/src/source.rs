//! Undoes what happens to a text file on its way here: gzip, UTF-16 and old line ends.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::{Diagnostic, rwt};

/// How much of a file is looked at to tell what it is.
const HEAD: u64 = 4096;

/// Archives that are not read, by their first bytes.
const ARCHIVES: [(&[u8], &str); 4] = [
    (b"\xfd7zXZ\0", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"BZh9", "bzip2"),
    (b"PK\x03\x04", "zip"),
];

pub(crate) type Reader<'a> = Box<dyn Read + 'a>;

/// What the first bytes of a file say that it is.
pub(crate) enum Source<'a> {
    /// Text with one byte for each ASCII character, and a line feed at the end of each line.
    Text(Reader<'a>),
    Rwt(Reader<'a>),
    /// Nothing to read, in words that follow "found".
    Other(String),
}

impl<'a> Source<'a> {
    pub(crate) fn open(reader: impl Read + 'a) -> io::Result<Self> {
        let (mut head, mut reader) = peek(Box::new(reader))?;
        if head.starts_with(b"\x1f\x8b") {
            (head, reader) = peek(Box::new(MultiGzDecoder::new(reader)))?;
        }
        if head.starts_with(rwt::MAGIC) {
            return Ok(Self::Rwt(reader));
        }
        if let Some((_, tool)) = ARCHIVES.iter().find(|(magic, _)| head.starts_with(magic)) {
            return Ok(Self::Other(format!("{tool} data; unpack it first")));
        }
        if let Some(unit) = utf16_order(&head) {
            (head, reader) = peek(Box::new(Utf16::new(reader, unit)))?;
        }
        let control = |byte: &&u8| **byte < b' ' && !b"\t\n\r\x07\x08\x0c\x1b".contains(byte);
        Ok(if head.is_empty() {
            Self::Other("an empty file".to_owned())
        } else if head.iter().filter(control).count() * 16 > head.len() {
            Self::Other("binary data".to_owned())
        } else if !head.contains(&b'\n') && head.contains(&b'\r') {
            Self::Text(Box::new(CarriageReturns(reader)))
        } else {
            Self::Text(reader)
        })
    }
}

/// The most that is read of one kind of file, after unpacking.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub(crate) mebibytes: u64,
    pub(crate) of: &'static str,
}

impl Limit {
    pub(crate) fn check(self, name: &str, bytes: u64) -> Result<(), Diagnostic> {
        if bytes <= self.mebibytes << 20 {
            return Ok(());
        }
        let size = match self.mebibytes {
            small @ ..1024 => format!("{small} MiB"),
            large => format!("{} GiB", large >> 10),
        };
        let message = format!("larger than the limit of {size} for {}", self.of);
        Err(Diagnostic::new(name, message))
    }

    /// Opens a file, and refuses an oversized one before reading any of it.
    pub(crate) fn open(self, path: &Path) -> Result<(String, File, u64), Diagnostic> {
        let name = path.display().to_string();
        let unreadable = |error| Diagnostic::unreadable(&name, &error);
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        self.check(&name, size)?;
        Ok((name, file, size))
    }

    /// Reads to the end, after the `bytes` that are already read.
    pub(crate) fn read(
        self,
        name: &str,
        reader: impl Read,
        mut bytes: Vec<u8>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let room = (self.mebibytes << 20).saturating_sub(bytes.len() as u64);
        let read = reader.take(room + 1).read_to_end(&mut bytes);
        read.map_err(|error| Diagnostic::unreadable(name, &error))?;
        self.check(name, bytes.len() as u64)?;
        Ok(bytes)
    }
}

/// The first bytes, and a reader that starts with them again.
fn peek(mut reader: Reader<'_>) -> io::Result<(Vec<u8>, Reader<'_>)> {
    let mut head = Vec::new();
    reader.by_ref().take(HEAD).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

type Unit = fn([u8; 2]) -> u16;

/// Tells UTF-16 by its byte order mark, or else by the zero in every other byte of ASCII.
fn utf16_order(head: &[u8]) -> Option<Unit> {
    let orders: [Unit; 2] = [u16::from_le_bytes, u16::from_be_bytes];
    orders.into_iter().find(|unit| {
        let units = head.as_chunks().0.iter().map(|&pair| unit(pair));
        let ascii = units.clone().filter(|unit| (1..128).contains(unit)).count();
        units.take(1).eq([0xfeff]) || ascii * 5 > head.len() * 2
    })
}

/// UTF-16 as UTF-8.
struct Utf16<'a> {
    inner: Reader<'a>,
    unit: Unit,
    /// The first half of a surrogate pair that ended the last piece.
    held: Option<u16>,
    decoded: Cursor<String>,
}

impl<'a> Utf16<'a> {
    fn new(inner: Reader<'a>, unit: Unit) -> Self {
        Self {
            inner,
            unit,
            held: None,
            decoded: Cursor::default(),
        }
    }
}

impl Read for Utf16<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.decoded.position() == self.decoded.get_ref().len() as u64 {
            let mut piece = Vec::new();
            self.inner.by_ref().take(1 << 16).read_to_end(&mut piece)?;
            let fresh = piece.as_chunks().0.iter().map(|&pair| (self.unit)(pair));
            let mut units: Vec<u16> = self.held.into_iter().chain(fresh).collect();
            self.held = units.pop_if(|unit| (0xd800..0xdc00).contains(unit));
            self.decoded = Cursor::new(String::from_utf16_lossy(&units));
        }
        self.decoded.read(buffer)
    }
}

/// Text whose lines end in a bare carriage return.
struct CarriageReturns<'a>(Reader<'a>);

impl Read for CarriageReturns<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        for byte in buffer[..length].iter_mut().filter(|byte| **byte == b'\r') {
            *byte = b'\n';
        }
        Ok(length)
    }
}

/// Reads what is there, through interruptions by signals.
pub(crate) fn read_some(reader: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
