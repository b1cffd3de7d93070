//! Errors and warnings that point at the lines of a file.

use std::{fmt, io};

use reweave_fabric::printable;

use crate::scan;

/// The most characters of a line that a message repeats.
const QUOTED: usize = 200;
/// What stands for a line of an ibdiagnet database.
pub(crate) const WITHHELD: &str = "(not shown, as it may hold an M_Key)";

/// What is wrong with a file, and where. A contradiction quotes both of its lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    file: String,
    message: String,
    lines: Vec<(u64, String)>,
    is_cut_capture: bool,
}

impl Diagnostic {
    pub(crate) fn new(file: &str, message: impl Into<String>) -> Self {
        Self {
            file: file.to_owned(),
            message: message.into(),
            lines: Vec::new(),
            is_cut_capture: false,
        }
    }

    pub(crate) fn of_cut_capture(mut self) -> Self {
        self.is_cut_capture = true;
        self
    }

    /// Whether it warns that a capture is cut off, so that what it lacks may well be there.
    #[must_use]
    pub fn is_cut_capture(&self) -> bool {
        self.is_cut_capture
    }

    pub(crate) fn unreadable(file: &str, error: &io::Error) -> Self {
        Self::new(file, format!("cannot read it: {error}"))
    }

    /// Adds a line, in the order of the file.
    pub(crate) fn quoting(mut self, number: u64, line: &[u8]) -> Self {
        // A database may be given in the place of any other file, and its ports look like this.
        let is_port = line.starts_with(b"0x") && line.split(|&byte| byte == b',').count() > 3;
        let is_secret = is_port && line.windows(3).take(22).any(|bytes| bytes == b",0x");
        let line = if is_secret { WITHHELD.as_bytes() } else { line };
        let line = scan::text(&line[..line.len().min(4 * QUOTED)]).replace('\t', " ");
        let mut quote: String = line.trim().chars().take(QUOTED).collect();
        if quote.len() < line.trim().len() {
            quote.push_str("...");
        }
        self.lines.push((number, quote));
        self.lines.sort();
        self.lines.dedup_by_key(|line| line.0);
        self
    }

    /// The cause, without the file and the lines.
    #[must_use]
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The numbers of the lines at fault, counted from 1.
    #[must_use]
    pub fn lines(&self) -> Vec<u64> {
        self.lines.iter().map(|line| line.0).collect()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, message) = (printable(&self.file), printable(&self.message));
        let Some((last, _)) = self.lines.last() else {
            return write!(f, "{file}: {message}");
        };
        write!(f, "{file}:{last}: {message}")?;
        let width = last.to_string().len();
        for (number, line) in &self.lines {
            write!(f, "\n  line {number:>width$} | {}", printable(line))?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}
