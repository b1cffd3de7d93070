//! Ring elections in simulated rounds.

mod bases;
mod lower_bound;
mod run;
mod single;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::Globals;
use crate::output::Answer;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Run a leader election on a synchronous ring, and set its costs beside their bounds
    Elect(run::Elect),
}

impl Command {
    pub(crate) fn run(self, globals: &Globals) -> Result<Answer> {
        match self {
            Self::Elect(command) => command.run(globals),
        }
    }
}
