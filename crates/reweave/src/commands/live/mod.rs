//! The commands that act on a running fabric.

mod apply;
mod cluster;
mod demo;
pub(crate) mod nagios;
mod serve;
mod stand_in;
mod status;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::Globals;
use crate::output::Answer;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Write a plan to the running fabric, stage by stage
    Apply(apply::Apply),
    /// Watch the running fabric, and keep proved tables in its switches
    Serve(serve::Serve),
    /// Ask a running manager what it is doing
    Status(status::Status),
    /// Fail a switch on a simulated fabric, and watch the manager repair it
    Demo(demo::Demo),
    /// Manage the fabric for OpenSM's plug-in, which runs this while no other manager does
    #[command(hide = true)]
    StandIn(stand_in::StandIn),
}

impl Command {
    pub(crate) fn run(self, globals: &Globals) -> Result<Answer> {
        match self {
            Self::Apply(command) => command.run(globals),
            Self::Serve(command) => command.run(globals),
            Self::Status(command) => command.run(globals),
            Self::Demo(command) => command.run(globals),
            Self::StandIn(command) => command.run(),
        }
    }
}
