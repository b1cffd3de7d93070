//! `reweave status --check`, by the conventions of Nagios plug-ins.

use std::{env, fmt};

use anyhow::Result;
use reweave_fabric::printable;
use reweave_manager::{Activity, Severity, Status};
use serde::Serialize;

use crate::cli::Globals;
use crate::live::Remote;
use crate::output::{self, Answer};

/// Each has its exit status as its value.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok = 0,
    Warning = 1,
    Critical = 2,
    Unknown = 3,
}

#[derive(Serialize)]
struct Check {
    check: Level,
    text: String,
    #[serde(flatten)]
    status: Option<Status>,
}

pub(super) fn check(remote: &Remote, globals: &Globals) -> Result<Answer> {
    let (check, text, status) = match remote.client().map(|client| client.status()) {
        Err(error) => (Level::Unknown, format!("{error:#}"), None),
        Ok(Err(error)) => (
            Level::Critical,
            format!("{error}; it repairs nothing"),
            None,
        ),
        Ok(Ok(status)) if status.summary.is_empty() => {
            let text = "the manager is of a release that does not judge its fabric";
            (Level::Unknown, text.to_owned(), Some(status))
        }
        Ok(Ok(status)) => (level(&status), status.summary.clone(), Some(status)),
    };
    output::emit(
        globals,
        &Check {
            check,
            text,
            status,
        },
    )?;
    Ok(Answer::Code(check as u8))
}

/// The answer to a command line that makes no sense, if it asks for the check. The usual exit
/// status for that would be taken for a critical fabric.
pub(crate) fn misuse(error: &clap::Error) -> Option<Result<Answer>> {
    let has = |word: &str| env::args_os().skip(1).any(|given| given == word);
    (error.use_stderr() && has("status") && has("--check")).then(|| {
        let message = error.to_string();
        let check = Check {
            check: Level::Unknown,
            text: message.lines().next().unwrap_or_default().to_owned(),
            status: None,
        };
        output::print(|out| writeln!(out, "{check}"))?;
        Ok(Answer::Code(Level::Unknown as u8))
    })
}

fn level(status: &Status) -> Level {
    match status.condition {
        Severity::Ok => Level::Ok,
        Severity::Warning if status.activity == Activity::Starting => Level::Unknown,
        Severity::Warning => Level::Warning,
        _ => Level::Critical,
    }
}

/// A bar would start the performance data, so none may stand in a name.
fn plain(text: &str) -> String {
    printable(text).replace('|', "/")
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = format!("{:?}", self.check).to_uppercase();
        write!(f, "REWEAVE {level} - {}", plain(&self.text))?;
        let Some(status) = &self.status else {
            return Ok(());
        };
        write!(
            f,
            " | hosts={} hosts_down={} hosts_out_of_reach={} parts_down={} drains={}",
            status.hosts,
            status.hosts_down,
            status.hosts_out_of_reach,
            status.parts_down,
            status.drains.len()
        )?;
        if let Some(traffic) = &status.traffic {
            write!(
                f,
                " lost_pairs={} load={} load_bound={}",
                traffic.lost_pairs, traffic.max_load, traffic.load_bound
            )?;
        }
        status.alarms.iter().try_for_each(|alarm| {
            let line = format!("{}: {}. {}", alarm.kind, alarm.text, alarm.remedy);
            write!(f, "\n{}", plain(&line))
        })
    }
}
