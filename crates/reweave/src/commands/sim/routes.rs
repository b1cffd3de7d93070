//! How the switches forward, for both commands.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::PossibleValuesParser;
use reweave_fabric::{Fabric, Routing, Tables};
use reweave_header::Kind;

use crate::cli::Globals;
use crate::{input, output, progress};

const TABLES: &str = "tables";

#[derive(Debug, Args)]
pub(super) struct RouteArgs {
    /// Forwarding tables, proved or not; repeat the flag for several files [default: route afresh]
    #[arg(long, value_name = "TABLES")]
    tables: Vec<PathBuf>,
    /// Forward by tables, or by a rule that reads the header: dor (mesh, torus, hypercube), updown
    /// (fat tree), local or safety (hypercube), turnaround (two-way fat tree)
    #[arg(long, value_name = "ROUTER", default_value = TABLES, value_parser = routers())]
    pub(super) router: String,
}

fn routers() -> PossibleValuesParser {
    PossibleValuesParser::new(
        std::iter::once(TABLES).chain(Kind::ALL.iter().map(|kind| kind.name())),
    )
}

pub(super) enum Routes {
    Tables(Routing),
    Header(Fabric, Kind),
}

impl Routes {
    /// The tables and their baseline, as far as there are any.
    pub(super) fn tables(&self) -> Vec<Tables> {
        let Self::Tables(routing) = self else {
            return Vec::new();
        };
        let all = std::iter::once(&routing.tables).chain(&routing.baseline);
        all.cloned().collect()
    }

    pub(super) fn fabric(&self) -> &Fabric {
        match self {
            Self::Tables(routing) => &routing.fabric,
            Self::Header(fabric, _) => fabric,
        }
    }
}

impl RouteArgs {
    pub(super) fn load(&self, fabric: &str, globals: &Globals) -> Result<Routes> {
        let routes = match (self.router.parse().ok(), &self.tables[..]) {
            (Some(kind), []) => Ok(Routes::Header(input::fabric(fabric, globals)?, kind)),
            (Some(kind), _) => bail!("--router {kind} works from the header and takes no --tables"),
            (None, []) => fresh(input::fabric(fabric, globals)?).map(Routes::Tables),
            (None, paths) => Ok(Routes::Tables(
                input::routing(fabric, paths, globals)?.routing,
            )),
        }?;
        input::warn_if_split(routes.fabric());
        Ok(routes)
    }
}

fn fresh(fabric: Fabric) -> Result<Routing> {
    if let Err(limit) = fabric.check_lids() {
        bail!("{limit}; a --router that works from the header has no such limit");
    }
    let busy = progress::spinner("routing");
    let routed = reweave_route::route(&fabric, &reweave_route::Options::default())?;
    drop(busy);
    routed.fallback.iter().for_each(output::warn);
    let tables = reweave_prove::Certificate::tables(&routed.proven).clone();
    let intact = fabric.out_of_service().next().is_none();
    Ok(Routing {
        baseline: intact.then(|| tables.clone()),
        fabric,
        tables,
    })
}
