//! Commands about Reweave itself: the published results, shell completions and manual pages.

mod manual;
mod reproduce;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::Globals;
use crate::output::Answer;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Measure the published results that Reweave builds on, and print both side by side
    Reproduce,
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Write a manual page for every command
    Manpages(manual::Manpages),
}

impl Command {
    pub(crate) fn run(self, globals: &Globals) -> Result<Answer> {
        match self {
            Self::Reproduce => reproduce::run(globals),
            Self::Completions(command) => command.run(globals),
            Self::Manpages(command) => command.run(globals),
        }
    }
}
