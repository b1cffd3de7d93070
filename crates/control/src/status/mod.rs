//! What a manager says about itself.

mod condition;
mod text;

use reweave_fabric::State;
use reweave_subnet::Features;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Alarm, JobsStatus, Severity, Traffic, Via, Way};

/// What a manager is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Activity {
    /// It has not yet seen the fabric and read its tables.
    #[default]
    Starting,
    /// The switches hold proved tables for the fabric as it is.
    Settled,
    /// Something has changed, and a plan comes next.
    Planning,
    /// A plan is being written.
    Writing,
    /// The tables need a change that it may not write.
    Watching,
    /// It cannot go on for now, and an alarm says why.
    Stopped,
    /// Another manager leads, or none.
    Standby,
}

/// A manager's account of itself and its fabric.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, remote = "Self")]
#[non_exhaustive]
pub struct Status {
    /// The manager's name.
    pub name: String,
    /// What it is doing.
    pub activity: Activity,
    /// The gravest of all that is wrong.
    pub condition: Severity,
    /// What is wrong and what it is doing, in one line.
    pub summary: String,
    /// Whether the switches hold proved tables for the fabric as it is, drains included.
    pub settled: bool,
    /// When it last polled the switches, in seconds since 1970. All else here is as of then.
    pub observed: f64,
    /// The seconds since its loop last reported. Only the API knows.
    pub age_seconds: f64,
    /// Whether it leads.
    pub leader: bool,
    /// The manager that leads, if any does.
    pub led_by: Option<String>,
    /// Whether it was started with the right to write.
    pub write: bool,
    /// The same as `way`, with the plug-in counted as direct.
    #[serde(skip)]
    pub via: Via,
    /// How it writes.
    #[serde(rename = "via")]
    pub way: Way,
    /// The key of the switch that its own port is on.
    pub own_switch: Option<String>,
    /// The switches that it knows, working or not.
    pub switches: usize,
    /// The adapters that it knows.
    pub adapters: usize,
    /// The cables that it knows.
    pub links: usize,
    /// The adapters that compute, working or not.
    pub hosts: usize,
    /// The hosts whose own link is down.
    pub hosts_down: usize,
    /// The hosts behind switches that are down.
    pub hosts_out_of_reach: usize,
    /// The switches and the cables between them that are seen to be down, and that no operator has drained.
    pub parts_down: usize,
    /// The switches that it cannot see, and leaves as they are.
    pub out_of_sight: usize,
    /// What the tables in the switches do. Only a running service that leads measures it.
    pub traffic: Option<Traffic>,
    /// The state of the subnet manager.
    pub opensm: OpenSmState,
    /// The highest load of the tables that it aims at.
    pub max_load: Option<u32>,
    /// Whether the fabric keeps to the proof's static routes on one lane.
    pub assumptions: Features,
    /// The plan that is being written, or that would be.
    pub plan: Option<PlanStatus>,
    /// The parts that are down, drained or held out.
    pub out_of_service: Vec<OutOfService>,
    /// The drains, oldest first.
    pub drains: Vec<DrainStatus>,
    /// The jobs that it follows, if it leads and was started with `--jobs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jobs: Option<JobsStatus>,
    /// What needs an operator.
    pub alarms: Vec<Alarm>,
    /// Counts since it started.
    pub totals: Totals,
    /// The Unix socket that takes its orders.
    pub socket: Option<String>,
    /// The ring of managers that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<serde_json::Value>,
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// One key fills both `way` and `via`.
impl<'de> Deserialize<'de> for Status {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut status = Self::deserialize(deserializer)?;
        status.via = status.way.via();
        Ok(status)
    }
}

/// How far a plan has come.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PlanStatus {
    /// All its stages.
    pub stages: usize,
    /// Those that have been written and read back.
    pub stages_done: usize,
    /// The blocks that it changes.
    pub changed_blocks: usize,
    /// Whether no working pair is interrupted.
    pub hitless: bool,
    /// The ordered pairs of working hosts that it interrupts.
    pub interrupted_host_pairs: u64,
    /// Whether the rest of it is written only after an order to approve it.
    pub awaits_approval: bool,
    /// The same for the same plan, so that an approval can name what it is for.
    pub id: String,
    /// The plan in words.
    pub text: String,
}

/// A part that carries no transit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutOfService {
    /// The part in words.
    pub part: String,
    /// The part by GUID.
    pub key: String,
    /// Down, or working and drained.
    pub state: State,
    /// When a part that is held out after a failure returns, in seconds since 1970.
    pub held_until: Option<f64>,
    /// Whether it counts as down only because the manager cannot see it.
    #[serde(default)]
    pub out_of_sight: bool,
}

/// One drain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DrainStatus {
    /// The part in words.
    pub part: String,
    /// The part by GUID.
    pub key: String,
    /// Why it was drained.
    pub reason: String,
    /// When, in seconds since 1970.
    pub since: f64,
    /// Whether the manager drained it for its errors.
    pub automatic: bool,
    /// Whether the switches are known to hold tables that keep transit off it.
    pub in_effect: bool,
}

/// What a manager knows of the subnet manager beside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OpenSmState {
    /// It has not been found out.
    #[default]
    Unknown,
    /// A master answers, and nothing is known to be wrong with it.
    Running,
    /// No master answers.
    Dead,
    /// It routes with another engine than the manager's file.
    OtherEngine,
    /// It keeps its routes in a cache, and does not read the file.
    Caching,
}

impl OpenSmState {
    /// Every state, with the word that it has in JSON and in metrics.
    pub const WORDS: &[(Self, &str)] = &[
        (Self::Unknown, "unknown"),
        (Self::Running, "running"),
        (Self::Dead, "dead"),
        (Self::OtherEngine, "other_engine"),
        (Self::Caching, "caching"),
    ];
}

/// Counts since a manager started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Totals {
    /// Failures of switches and of cables between them.
    pub faults: u64,
    /// Times that a switch was found to hold something else than it was given.
    pub drifts: u64,
    /// Plans begun.
    pub plans: u64,
    /// Stages written and read back.
    pub stages: u64,
    /// Blocks sent from here.
    pub blocks_written: u64,
    /// Management packets sent, as of the last poll.
    #[serde(default)]
    pub packets: u64,
    /// From noticing the last change to its tables reading back, pauses included.
    pub last_repair_seconds: Option<f64>,
    /// The pauses within that time.
    pub last_pause_seconds: Option<f64>,
}
