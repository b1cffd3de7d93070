//! Results go to standard output, as text or JSON; warnings and errors go to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use reweave::Note;
use reweave_formats::write_atomically;
use serde::Serialize;

use crate::cli::Globals;
use crate::{guard, progress};

/// What a command that ran to its end found: exit status 0 or 1. An `Err` is status 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Yes,
    No,
    /// An exit status by another convention.
    Code(u8),
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

/// Prints a command's result: as JSON under `--json`, else as its text.
pub(crate) fn emit<T: Serialize + Display>(globals: &Globals, result: &T) -> Result<()> {
    let text = if globals.json {
        serde_json::to_string_pretty(result)?
    } else {
        result.to_string()
    };
    print(|out| writeln!(out, "{}", text.trim_end()))
}

/// Streams to standard output.
pub(crate) fn print(content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match content(&mut out).and_then(|()| out.flush()) {
        // The reader has seen enough, as in `reweave info FABRIC | head`.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Writes a file whole or not at all. `-` is standard output.
pub(crate) fn write_file(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    if path == Path::new("-") {
        return print(content);
    }
    guard::spare_inputs(path)?;
    let _busy = progress::spinner("writing");
    write_atomically(path, content).with_context(|| format!("cannot write {}", path.display()))
}

/// Makes a folder and those above it, unless they are there.
pub(crate) fn make_folder(path: &Path) -> Result<()> {
    let made = std::fs::create_dir_all(path);
    made.with_context(|| format!("cannot make the folder {}", path.display()))
}

/// Prints what is no fault but bears on the result.
pub(crate) fn note(message: impl Display) {
    let _ = writeln!(io::stderr().lock(), "note: {message}");
}

/// Prints the library's notes, each as a note or a warning.
pub(crate) fn notes(notes: &[Note]) {
    for each in notes {
        if each.is_warning() {
            warn(each);
        } else {
            note(each);
        }
    }
}

/// Prints a warning. A closed standard error is no reason to stop.
pub(crate) fn warn(message: impl Display) {
    let _ = writeln!(io::stderr().lock(), "warning: {message}");
}

/// Prints an error with its causes.
pub(crate) fn error(error: &anyhow::Error) {
    let _ = writeln!(io::stderr().lock(), "error: {error:#}");
}
