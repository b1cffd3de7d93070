//! The top of the command line: the flags that every command takes, and the groups of commands.

use std::env;
use std::num::NonZeroU16;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{
    audit, campaign, change, cluster, design, elect, live, mcast, orders, product, report, score,
    sim, tables,
};
use crate::output::Answer;
use crate::{guard, help, logging};

const AFTER_HELP: &str = "\
Exit status: 0 done and proved; 1 the answer is no (proof failed, fabric split, deadlock); \
2 bad input or usage.";

/// Compute the forwarding tables of an interconnect, prove them, and change them safely.
#[derive(Debug, Parser)]
#[command(name = "reweave", version, after_help = AFTER_HELP, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

/// Flags that every command takes.
#[derive(Debug, Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Globals {
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// A part that is already out of service; repeat the flag for several
    #[arg(long, global = true, value_name = "PART")]
    pub(crate) down: Vec<String>,
    /// Rename nodes by GUID, from a file in the format of ibnetdiscover's map
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) node_name_map: Option<PathBuf>,
    /// Give hosts the role compute, storage or management, by GUIDs, host lists or patterns
    /// (`storage=oss*`), or by a file of them (`storage=@io_guid_file`); repeat the flag for several
    #[arg(long, global = true, value_name = "ROLE=HOSTS")]
    pub(crate) role: Vec<String>,
    /// Worker threads; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = crate::input::at_least_one::<NonZeroU16>)]
    pub(crate) threads: Option<NonZeroU16>,
    /// Log each phase and its time to standard error; repeat the flag for more detail
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
}

#[derive(Debug, Subcommand)]
enum Command {
    #[command(flatten)]
    Tables(tables::Command),
    #[command(flatten)]
    Audit(audit::Command),
    #[command(flatten)]
    Score(score::Command),
    #[command(flatten)]
    Change(change::Command),
    #[command(flatten)]
    Live(live::Command),
    #[command(flatten)]
    Orders(orders::Command),
    #[command(flatten)]
    Cluster(cluster::Command),
    #[command(flatten)]
    Campaign(campaign::Command),
    #[command(flatten)]
    Design(design::Command),
    #[command(flatten)]
    Sim(sim::Command),
    #[command(flatten)]
    Mcast(mcast::Command),
    #[command(flatten)]
    Elect(elect::Command),
    #[command(flatten)]
    Report(report::Command),
    #[command(flatten)]
    Product(product::Command),
}

/// Does what the command line says. Wrong usage and `--help` end the process.
pub(crate) fn run() -> Result<Answer> {
    let mut definition = help::by_task(Cli::command());
    let matches = match definition.try_get_matches_from_mut(env::args_os()) {
        Ok(matches) => matches,
        Err(error) => return live::nagios::misuse(&error).unwrap_or_else(|| error.exit()),
    };
    let cli = Cli::from_arg_matches(&matches);
    let cli = cli.unwrap_or_else(|error| error.format(&mut definition).exit());
    guard::check(&definition, &matches)?;
    cli.run()
}

impl Cli {
    fn run(self) -> Result<Answer> {
        let globals = &self.globals;
        logging::start(globals.verbose);
        if let Some(threads) = globals.threads {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads.get().into())
                .build_global()
                .with_context(|| format!("cannot start {threads} threads"))?;
        }
        match self.command {
            Command::Tables(command) => command.run(globals),
            Command::Audit(command) => command.run(globals),
            Command::Score(command) => command.run(globals),
            Command::Change(command) => command.run(globals),
            Command::Live(command) => command.run(globals),
            Command::Orders(command) => command.run(globals),
            Command::Cluster(command) => command.run(globals),
            Command::Campaign(command) => command.run(globals),
            Command::Design(command) => command.run(globals),
            Command::Sim(command) => command.run(globals),
            Command::Mcast(command) => command.run(globals),
            Command::Elect(command) => command.run(globals),
            Command::Report(command) => command.run(globals),
            Command::Product(command) => command.run(globals),
        }
    }
}
