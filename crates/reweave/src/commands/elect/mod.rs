//! The elect commands.

use anyhow::Result;
use clap::Subcommand;

use crate::cli::Globals;
use crate::output::Answer;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self, _globals: &Globals) -> Result<Answer> {
        match self {}
    }
}
