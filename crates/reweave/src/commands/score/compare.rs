//! `reweave score`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use reweave::{Network, RouteOptions};
use reweave_fabric::printable;

use super::{Comparison, Routes, Scored, sheets};
use crate::cli::Globals;
use crate::forwarding::ForwardingFlags;
use crate::jobs::{JobFiles, JobsFlag};
use crate::output::{self, Answer};
use crate::{input, progress};

const OWN: &str = "reweave route";
const ASSUMES: &str =
    "a model: routes are static, all jobs run at once, and flows divide a link's rate evenly";
const ASSUMES_OF_SETS: &str = "a model: switches split each flow evenly over their sets, all jobs \
    run at once, and flows divide a link's rate evenly";

#[derive(Debug, Args)]
pub(crate) struct Compare {
    /// A capture by ibnetdiscover (`-` for standard input), a spec, or `live`
    fabric: String,
    /// One set of tables each: a file, a folder of files, a plan folder, or `live` [default: those
    /// of `route`]
    tables: Vec<PathBuf>,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    forwarding: ForwardingFlags,
    /// Put the tables of `route` beside the others
    #[arg(long)]
    route: bool,
    /// Also write the scores, the loads and the paths of the jobs into this folder, as CSV files
    #[arg(long, value_name = "DIR")]
    csv: Option<PathBuf>,
}

impl Compare {
    pub(super) fn run(self, globals: &Globals) -> Result<Answer> {
        let paths = self.tables.iter().chain(self.jobs.paths());
        let piped = paths.filter(|path| *path == Path::new("-")).count();
        if piped + usize::from(self.fabric == "-") > 1 {
            bail!("only one of FABRIC, TABLES and --jobs can come from standard input");
        }
        let mut files = self.jobs.files()?;
        Network::check_routable(&self.fabric)?;
        let network = input::network(&self.fabric, globals)?;
        input::warn_if_split(network.fabric());
        let (mut tables, flags, options) =
            (Vec::new(), &self.forwarding, self.forwarding.options());
        for path in &self.tables {
            let routed = input::tables(&network, std::slice::from_ref(path))?;
            let routes = match options.is_static() {
                true => Routes::Plain(routed.into()),
                false => {
                    Routes::Forwarding(flags.lay(|options| routed.forwarding(options))?.into())
                }
            };
            tables.push(score(path.display().to_string(), routes, &mut files)?);
        }
        if self.tables.is_empty() && !options.is_static() {
            let routes =
                Routes::Forwarding(flags.lay(|options| network.forwarding(options))?.into());
            tables.push(score("adaptive".to_owned(), routes, &mut files)?);
        }
        if self.route || tables.is_empty() {
            let busy = progress::spinner("routing and proving");
            let routed = network.route_with(RouteOptions::default().baseline(false))?;
            drop(busy);
            output::notes(routed.notes());
            tables.push(score(
                OWN.to_owned(),
                Routes::Plain(routed.into()),
                &mut files,
            )?);
        }
        warn_of_other_roles(&tables);
        if let Some(folder) = &self.csv {
            output::make_folder(folder)?;
            sheets::write(folder, &tables)?;
        }
        let all_arrive = tables.iter().all(|scored| scored.score.all_arrive());
        let assumes = if options.needs_tables() {
            ASSUMES
        } else {
            ASSUMES_OF_SETS
        };
        output::emit(globals, &Comparison { tables, assumes })?;
        Ok(all_arrive.into())
    }
}

/// Stored tables carry their roles and text has none, so the columns may count different hosts.
fn warn_of_other_roles(tables: &[Scored]) {
    let left_out = |scored: &Scored| {
        let adapters = scored.routes.fabric().adapters().iter();
        Vec::from_iter(
            adapters
                .filter(|host| !host.computes())
                .map(|host| host.guid),
        )
    };
    if let Some([a, b]) = tables
        .windows(2)
        .find(|two| left_out(&two[0]) != left_out(&two[1]))
    {
        output::warn(format_args!(
            "{} and {} give the hosts different roles, so their loads, shifts and random pairs do \
             not compare; --role sets the roles for all",
            printable(&a.name),
            printable(&b.name)
        ));
    }
}

fn score(name: String, routes: Routes, files: &mut JobFiles) -> Result<Scored> {
    // Stored tables can know parts that the fabric lacks, so each set has ids of its own.
    let jobs = files.lay(routes.fabric())?;
    let _busy = progress::spinner("scoring");
    Ok(Scored {
        name,
        score: match &routes {
            Routes::Plain(routed) => routed.score(&jobs),
            Routes::Forwarding(forwarding) => forwarding.score(&jobs),
        },
        routes,
        jobs,
    })
}
