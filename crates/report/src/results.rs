//! The `--json` output of other commands, checked and cut down to what the page plots.

use reweave_fabric::{Guid, Port, printable};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use thiserror::Error;

/// The worst trials and parts that a campaign's plots name.
const NAMED: usize = 15;
/// The most points on the curve of a campaign's harm.
const CURVE: usize = 400;

/// One file of results: a campaign, service windows, a simulation, a sweep or elections.
#[derive(Clone, Debug)]
pub struct Results(pub(crate) Named);

/// Why a file cannot be plotted.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum ResultsError {
    /// It is not JSON, or lacks something. The message has the line.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// It is JSON of some other kind.
    #[error("this is not what `whatif`, `sim` or `elect` print with --json")]
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Named {
    name: String,
    #[serde(flatten)]
    kind: Kind,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Kind {
    Campaign(Campaign),
    Service(Service),
    Sweep(Sweep),
    Run(Run),
    Elections(Elections),
    Growth(Growth),
}

impl Results {
    /// Tells the kind from the content. `name` labels the plots.
    ///
    /// # Errors
    /// If it is none of the kinds.
    pub fn parse(name: &str, json: &[u8]) -> Result<Self, ResultsError> {
        use serde_json::from_slice as read;
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let whole: Value = read(json)?;
        let has = |key| whole.get(key).is_some();
        let kind = match () {
            () if has("campaign") => Kind::Campaign(read::<Campaign>(json)?.shortened()),
            () if has("windows") => Kind::Service(read(json)?),
            () if has("points") => Kind::Sweep(read(json)?),
            () if has("series") => Kind::Run(read(json)?),
            () if has("growth") => Kind::Growth(read(json)?),
            () if has("runs") => Kind::Elections(read(json)?),
            () if has("message_bound") => Kind::Elections(Elections {
                runs: vec![read(json)?],
            }),
            () => return Err(ResultsError::Unknown),
        };
        let name = printable(name).into_owned();
        Ok(Self(Named { name, kind }))
    }
}

/// Declares the keys that the page reads. Others are dropped.
macro_rules! records {
    ($($name:ident { $($(#[$rule:meta])* $key:ident: $kind:ty),* $(,)? })*) => {$(
        #[derive(Clone, Debug, Serialize, Deserialize)]
        struct $name { $($(#[$rule])* $key: $kind),* }
    )*};
}

records! {
    Campaign { campaign: String, fabrics: Vec<Finding> }
    Finding {
        fabric: String,
        hosts: u64,
        switches: u64,
        cables: u64,
        diameter: Option<u64>,
        bisection: Range,
        max_load: u64,
        trials: u64,
        unrepaired: u64,
        cutting_off: Share,
        interrupting: Share,
        job: Option<Job>,
        ranking: Vec<Trial>,
        #[serde(default)]
        blame: Vec<Blame>,
        #[serde(skip_deserializing)]
        broken_curve: Vec<(f64, u64)>,
        #[serde(skip_deserializing)]
        load_curve: Vec<(f64, u64)>,
    }
    Range { low: u64, high: u64 }
    Share { share: f64, low: f64, high: f64 }
    Job { unshielded: Share, shielded: Share }
    Trial {
        parts: Vec<Culprit>,
        lost_hosts: u64,
        cut_off_hosts: u64,
        broken_pairs: u64,
        max_load: u64,
    }
    Culprit { part: String, description: String }
    Blame { part: String, description: String, broken_pairs_mean: f64 }

    Service { fabric: String, max_load: u64, windows: Vec<Window> }
    Window { parts: Vec<Value>, max_load: u64 }

    Sweep { router: String, traffic: String, saturation: Option<f64>, points: Vec<Point> }
    Point {
        offered: f64,
        accepted: f64,
        latency_mean: Option<f64>,
        latency_mean_ci: Option<f64>,
        saturated: bool,
        deadlock: bool,
    }

    Run {
        router: String,
        traffic: String,
        deadlock: bool,
        series: Vec<Sample>,
        events: Vec<Milestone>,
        channels: Vec<Busy>,
        deadlock_cycle: Vec<Waiter>,
    }
    Sample { cycle: u64, injected: f64, accepted: f64, latency_mean: Option<f64>, dropped: u64 }
    Milestone { cycle: u64, event: String }
    Busy { guid: Guid, port: Port, to: String, load: f64 }
    Waiter { guid: Guid, port: Port, source: String, destination: String }

    Elections { runs: Vec<Election> }
    Election {
        algorithm: String,
        base: Option<f64>,
        nodes: u64,
        messages: u64,
        message_bound: f64,
        rounds: f64,
        round_bound: f64,
    }
    Growth { growth: Vec<Ring> }
    Ring { nodes: u64, forced_messages: u64, runs: Vec<Election> }
}

impl Campaign {
    /// A ranking may have millions of trials: keeps its head, and the spread of the rest.
    fn shortened(mut self) -> Self {
        for finding in &mut self.fabrics {
            finding.broken_curve = finding.curve(|trial| trial.broken_pairs);
            finding.load_curve = finding.curve(|trial| trial.max_load);
            finding.ranking.truncate(NAMED);
            finding.blame.truncate(NAMED);
        }
        self
    }
}

impl Finding {
    /// A measure from its highest value down, each with the share of the trials that come before.
    /// Empty if `--top` has cut the ranking.
    fn curve(&self, measure: impl Fn(&Trial) -> u64) -> Vec<(f64, u64)> {
        let mut values: Vec<u64> = self.ranking.iter().map(measure).collect();
        values.sort_unstable_by(|a, b| b.cmp(a));
        let Some(&least) = values.last().filter(|_| values.len() as u64 == self.trials) else {
            return Vec::new();
        };
        let picks = values
            .iter()
            .enumerate()
            .step_by(values.len().div_ceil(CURVE));
        let picks = picks.map(|(rank, &value)| (rank as f64 / values.len() as f64, value));
        picks.chain([(1.0, least)]).collect()
    }
}
