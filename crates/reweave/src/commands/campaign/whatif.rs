//! `reweave whatif`: from flags to campaigns, and through them.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use reweave::Adaptive;
use reweave_campaign::{Campaign, Error, MOST_TRIALS, Measure, Recovery, Subject};
use reweave_fabric::{Fabric, Hosts, Routing, count, printable};
use reweave_results::campaign::{Finding, Findings};
use reweave_route::{Options, route_with_baseline};
use reweave_shape::recognise;

use super::candidates::Choice;
use super::faults::Faults;
use super::findings;
use super::service::ServiceArgs;
use crate::cli::Globals;
use crate::flags::ScopeFlag;
use crate::forwarding::ForwardingFlags;
use crate::output::{self, Answer};
use crate::split::Split;
use crate::{input, progress};

/// The trials that the text lists unless told.
const LISTED: usize = 10;

const EXAMPLES: &str = "\
Examples:
  reweave whatif site.topo                                  every single fault, the worst first
  reweave whatif site.topo --kinds switches --faults 2      every pair of switches
  reweave whatif site.topo --service                        what can be unplugged together
  reweave whatif site.topo --mtbf 10y --mttr 8h --duration 2d --job 'node[01-16]'
  reweave whatif bridge:8x8,hosts=4 torus:8x8,hosts=4 --faults 3 --samples 500

Exits 1 if some fault has no proved repair, or a part of --among cannot be serviced.";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Whatif {
    /// A capture by ibnetdiscover (`-` for standard input), or a spec; several are compared
    #[arg(value_name = "FABRIC", required = true)]
    fabrics: Vec<String>,
    /// The tables that the switches hold, or the folder of the last plan [default: route afresh]
    #[arg(long, value_name = "TABLES")]
    tables: Option<PathBuf>,
    #[arg(long, value_name = "HOSTS")]
    #[arg(help = format!("Also find the chance that a job on these hosts is hit. {}", crate::flags::HOSTS))]
    job: Option<String>,
    /// What ranks the trials; the other measures break ties
    #[arg(long, value_enum, default_value_t, value_name = "MEASURE")]
    rank_by: RankBy,
    /// List only so many of the worst [default: 10 in text, all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Also write the results into this folder, as CSV files
    #[arg(long, value_name = "DIR")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    scope: ScopeFlag,
    #[command(flatten)]
    forwarding: ForwardingFlags,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    faults: Faults,
    #[command(flatten)]
    service: ServiceArgs,
    #[command(flatten)]
    split: Split,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum RankBy {
    /// Hosts lost or cut off
    #[default]
    Hosts,
    /// Pairs broken until the repair
    Pairs,
    /// Entries changed
    Entries,
    /// The highest load afterwards
    Load,
    /// The mean hops afterwards
    Hops,
}

impl From<RankBy> for Measure {
    fn from(flag: RankBy) -> Self {
        match flag {
            RankBy::Hosts => Self::Hosts,
            RankBy::Pairs => Self::Pairs,
            RankBy::Entries => Self::Entries,
            RankBy::Load => Self::Load,
            RankBy::Hops => Self::Hops,
        }
    }
}

impl Whatif {
    pub(super) fn run(self, globals: &Globals) -> Result<Answer> {
        let alone = self.fabrics.len() == 1;
        ensure!(alone || self.tables.is_none(), "--tables fits one FABRIC");
        ensure!(
            alone || !self.service.asked,
            "--service takes one FABRIC; name its parts with --among"
        );
        if let Some(folder) = &self.csv {
            output::make_folder(folder)?;
        }
        let subjects = self.each(&self.fabrics, |name| self.subject(name, globals))?;
        if self.service.asked {
            let subject = (&*self.fabrics[0], &subjects[0]);
            let csv = self.csv.as_deref();
            return (self.service).run(subject, &self.choice, &self.split, csv, globals);
        }
        let campaigns = self.each(&subjects, |subject| self.campaign(subject))?;
        self.conduct(&subjects, &campaigns, globals)
    }

    /// One step for each fabric. Among several, an error says which one it is about.
    fn each<'a, T, U>(&self, items: &'a [T], step: impl Fn(&'a T) -> Result<U>) -> Result<Vec<U>> {
        let named = |(item, name): (&'a T, &String)| match items.len() {
            1 => step(item),
            _ => step(item).with_context(|| printable(name).into_owned()),
        };
        items.iter().zip(&self.fabrics).map(named).collect()
    }

    fn subject(&self, name: &str, globals: &Globals) -> Result<Subject> {
        let subject = match self.forwarding.options().is_static() {
            true => self.static_subject(name, globals)?,
            false => self.adaptive_subject(name, globals)?,
        };
        input::warn_if_split(subject.fabric());
        if subject.mended() > 0 {
            output::note(format_args!(
                "the tables have broken or missing entries; the trials start from their repair, \
                 which writes {}",
                count(subject.mended())
            ));
        }
        Ok(subject)
    }

    fn static_subject(&self, name: &str, globals: &Globals) -> Result<Subject> {
        let routing = match &self.tables {
            Some(path) => input::routing(name, std::slice::from_ref(path), globals)?,
            None => self.routed(&input::fabric(name, globals)?)?,
        };
        let _busy = progress::spinner("proving the tables");
        Subject::new(routing, self.scope.scope()).map_err(advise)
    }

    fn adaptive_subject(&self, name: &str, globals: &Globals) -> Result<Subject> {
        ensure!(
            !self.forwarding.options().needs_tables(),
            "Reweave repairs static tables on one lane, so here lanes need --adaptive"
        );
        let scope = self.scope.scope();
        let routes = (self.forwarding).load((name, self.tables.as_slice()), scope, globals)?;
        let recovery = match routes.adaptive() {
            Some(Adaptive::Minimal) => Recovery::Minimal,
            _ => Recovery::Removal,
        };
        let _busy = progress::spinner("proving the sets");
        let sets = (routes.sets(), routes.lanes());
        let subject = Subject::with_sets(routes.fabric(), sets, recovery, scope);
        subject.map_err(|error| anyhow!("{error}; `verify` with the same flags shows where"))
    }

    fn routed(&self, fabric: &Fabric) -> Result<Routing> {
        fabric.check_lids()?;
        let busy = progress::spinner("routing");
        let options = Options::default().scope(self.scope.scope());
        let (routed, routing) = route_with_baseline(fabric, &recognise(fabric), &options)?;
        drop(busy);
        routed.fallback.iter().for_each(output::warn);
        Ok(routing)
    }

    fn campaign<'a>(&self, subject: &'a Subject) -> Result<Campaign<'a>> {
        let candidates = self.choice.of(subject.fabric(), self.faults.kinds())?;
        let design = self.faults.design(&candidates)?;
        let campaign = Campaign::new(subject, candidates, design).map_err(advise)?;
        let Some(text) = &self.job else {
            return Ok(campaign);
        };
        let hosts = Hosts::of(subject.fabric()).parse(text).context("--job")?;
        Ok(campaign.with_job(hosts)?)
    }

    /// The trials of all fabrics are one batch, so that one journal and one job array cover them.
    fn conduct(
        &self,
        subjects: &[Subject],
        campaigns: &[Campaign<'_>],
        globals: &Globals,
    ) -> Result<Answer> {
        let trials = campaigns.iter().flat_map(|campaign| {
            let numbers = 0..campaign.trials();
            numbers.map(move |trial| (campaign, trial))
        });
        let trials: Vec<_> = trials.collect();
        let harms = self.split.run(
            ("trial", trials.len()),
            |fingerprint| campaigns.iter().for_each(|c| c.identify(fingerprint)),
            |task| Ok(trials[task].0.trial(trials[task].1)),
            globals,
        )?;
        let Some(harms) = harms else {
            return Ok(Answer::Yes);
        };

        let busy = progress::spinner("summing up");
        let top = self
            .top
            .unwrap_or(if globals.json { usize::MAX } else { LISTED });
        let kept = if self.csv.is_some() { usize::MAX } else { top };
        let (mut rest, mut fabrics) = (&harms[..], Vec::new());
        for ((name, subject), campaign) in self.fabrics.iter().zip(subjects).zip(campaigns) {
            let (own, later) = rest.split_at(campaign.trials());
            let by = self.rank_by.into();
            fabrics.push(Finding::new(name, subject, campaign, own, by, kept));
            rest = later;
        }
        drop(busy);
        let is_static = self.forwarding.options().is_static();
        let routes = if is_static {
            ""
        } else {
            ", under adaptive routing with an even split"
        };
        let found = Findings::new(
            format!("{}{routes}", self.faults),
            self.faults.is_exhaustive(),
            fabrics,
        );
        findings::present(found, top, self.csv.as_deref(), globals)
    }
}

/// Adds what to do about it, in the terms of the command line.
fn advise(error: Error) -> anyhow::Error {
    let advice = match error {
        Error::Cycle => "`verify` shows the cycle; without --tables, fresh ones are tried".into(),
        Error::TooManyTrials(_) => format!(
            "give --samples N, up to {}, for a random sample, or fewer parts by --kinds or --among",
            count(MOST_TRIALS)
        ),
        Error::TooManyEvents(_) => "give fewer --samples or a shorter --duration".into(),
        _ => return error.into(),
    };
    anyhow!("{error}; {advice}")
}
