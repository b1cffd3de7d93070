//! The text of a capture, and the way from a place in it to a message.

use memchr::{memchr, memchr_iter};

use crate::Diagnostic;

/// A line, by the offset of its first byte. Lines are counted only when there is a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct At(u32);

#[derive(Clone, Copy)]
pub(super) struct Page<'a> {
    name: &'a str,
    text: &'a [u8],
}

impl<'a> Page<'a> {
    pub(super) fn new(name: &'a str, text: &'a [u8]) -> Self {
        Self { name, text }
    }

    /// About the number of lines that name a port, if this is a capture.
    pub(super) fn estimated_ports(self) -> usize {
        self.text.len() / 90
    }

    pub(super) fn lines(self) -> impl Iterator<Item = (At, &'a [u8])> {
        let ends = memchr_iter(b'\n', self.text).chain([self.text.len()]);
        ends.scan(0, move |next, end| {
            let start = std::mem::replace(next, end + 1);
            Some((At(start as u32), &self.text[start..end]))
        })
    }

    pub(super) fn line(self, at: At) -> &'a [u8] {
        let rest = &self.text[at.0 as usize..];
        &rest[..memchr(b'\n', rest).unwrap_or(rest.len())]
    }

    /// Whether only white space follows the line, so that it may have been cut short.
    pub(super) fn is_last(self, at: At) -> bool {
        let end = at.0 as usize + self.line(at).len();
        self.text[end..].trim_ascii_start().is_empty()
    }

    pub(super) fn report(self, message: impl Into<String>, lines: &[At]) -> Diagnostic {
        let quote = |report: Diagnostic, &at: &At| {
            let number = memchr_iter(b'\n', &self.text[..at.0 as usize]).count() + 1;
            report.quoting(number as u64, self.line(at))
        };
        let report = Diagnostic::new(self.name, message);
        lines.iter().fold(report, quote)
    }
}
