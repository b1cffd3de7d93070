//! Results go to standard output, as text or JSON; warnings and errors go to standard error.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::cli::Globals;

/// What a command that ran to its end found: exit status 0 or 1. An `Err` is status 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Yes,
    No,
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
    match writeln!(io::stdout().lock(), "{}", text.trim_end()) {
        // The reader has seen enough, as in `reweave info FABRIC | head`.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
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
