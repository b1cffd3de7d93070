//! `reweave roll`: upgrades switches window by window, through a running manager.
//!
//! The windows are rehearsed here on the manager's tables. The manager judges each drain again, on
//! the fabric as it is by then, and what it refuses is packed anew.

mod choice;
mod phases;
mod progress;
mod window;

use std::collections::VecDeque;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use reweave_campaign::DEFAULT_LOAD_FACTOR;
use reweave_fabric::{Guid, printable};
use reweave_manager::Status;
use reweave_manager::api::Client;
use serde::Serialize;

use self::choice::Choice;
use self::phases::{Procedure, Roller};
use self::progress::{Phase, Progress, ProgressFile};
use self::window::{LeftOut, Limits, Window, schedule};
use crate::cli::Globals;
use crate::flags::load_factor;
use crate::live::Remote;
use crate::output::{self, Answer};
use crate::text::{row, rows, some};

const AFTER_HELP: &str = "\
Each window is drained, the command is run, and the switches are restored once they are back. The \
commands get REWEAVE_GUIDS and REWEAVE_LIDS (parted by spaces), REWEAVE_NAMES (a line each), \
REWEAVE_MACHINES (a Slurm host list) and REWEAVE_WINDOW. After a stop or a kill, the same roll goes \
on where it was.

Examples:
  reweave roll --tier 2 --dry-run
  reweave roll --match 'CSPINE4-*' --run ./upgrade --reason 'firmware 31.2014'

Exits 1 if it has stopped, or has left a switch out.";

#[derive(Debug, Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Roll {
    /// List the windows, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How many times its usual load a link may carry in a window [default: 2]
    #[arg(long, value_name = "FACTOR", value_parser = load_factor)]
    load_factor: Option<f64>,
    /// The most machines that a window may take down [default: as many as on the fullest switch]
    #[arg(long, value_name = "N")]
    most_machines: Option<usize>,
    /// The file that records how far it has come [default: roll.json in the manager's state folder]
    #[arg(long, value_name = "FILE")]
    progress: Option<PathBuf>,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    procedure: Procedure,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Serialize)]
struct Report {
    dry_run: bool,
    /// How many of the windows are back in service.
    done: usize,
    windows: Vec<Window>,
    left_out: Vec<LeftOut>,
    /// Why it has stopped before the end.
    stopped: Option<String>,
}

/// What is still to do.
#[derive(Default)]
struct Ahead {
    windows: VecDeque<Window>,
    left_out: Vec<LeftOut>,
}

impl Roll {
    pub(crate) fn run(self, globals: &Globals) -> Result<Answer> {
        let client = self.remote.client()?;
        let status = client.status_at_rest()?;
        if !status.write {
            let why = "the manager runs without --write, so it drains nothing";
            ensure!(self.dry_run, why);
            output::warn(why);
        }
        let path = self.progress_path(&status)?;
        let file = (!self.dry_run)
            .then(|| ProgressFile::lock(&path))
            .transpose()?;
        let fabric = client.routing().context(status.summary)?.fabric;
        let guids = |unit: &Vec<_>| unit.iter().map(|&s| fabric.switch(s).guid).collect();
        let units: Vec<Vec<Guid>> = self.choice.of(&fabric)?.iter().map(guids).collect();
        let mut progress = Progress::read(&path, units.concat())?;
        if progress.current.is_some() || !progress.done.is_empty() {
            let done = some(progress.done.len(), "window");
            output::note(format_args!(
                "resuming from {}, with {done} done",
                path.display()
            ));
        }

        let mut ahead = Ahead::default();
        let mut stopped = None;
        match file {
            None => ahead = self.pack(&client, &units, &progress)?,
            Some(file) => match self.roll(&client, &file, &units, &mut progress, &mut ahead) {
                Ok(()) if ahead.left_out.is_empty() => file.remove()?,
                // The file stays, so that the same command takes only what was left out.
                Ok(()) => {}
                Err(error) => stopped = Some(format!("{error:#}")),
            },
        }
        let (done, current) = (
            progress.done.len(),
            progress.current.map(|(window, _)| window),
        );
        let report = Report {
            dry_run: self.dry_run,
            windows: progress
                .done
                .into_iter()
                .chain(current)
                .chain(ahead.windows)
                .collect(),
            left_out: ahead.left_out,
            done,
            stopped,
        };
        output::emit(globals, &report)?;
        Ok((report.stopped.is_none() && report.left_out.is_empty()).into())
    }

    fn progress_path(&self, status: &Status) -> Result<PathBuf> {
        let folder = status
            .socket
            .as_deref()
            .and_then(|socket| Path::new(socket).parent());
        let beside = folder.map(|folder| folder.join("roll.json"));
        let path = self.progress.clone().or(beside);
        path.context("the manager has no state folder; give --progress FILE")
    }

    fn roll(
        &self,
        client: &Client,
        file: &ProgressFile,
        units: &[Vec<Guid>],
        progress: &mut Progress,
        ahead: &mut Ahead,
    ) -> Result<()> {
        let roller = Roller {
            procedure: &self.procedure,
            load_factor: self.load_factor,
            client,
            file,
        };
        let mut is_packed = false;
        loop {
            while let Some((window, phase)) = &mut progress.current {
                let number = progress.done.len() + 1;
                let next = roller.step(window, number, *phase);
                match next.with_context(|| format!("window {number}"))? {
                    Some(next) => *phase = next,
                    None => progress
                        .done
                        .extend(progress.current.take().map(|current| current.0)),
                }
                file.write(progress)?;
            }
            let is_fresh = !std::mem::replace(&mut is_packed, true);
            if is_fresh {
                *ahead = self.pack(client, units, progress)?;
            }
            let Some(window) = ahead.windows.front() else {
                return Ok(());
            };
            match roller.objection(window)? {
                Some(refusal) if is_fresh => {
                    bail!("the manager refuses the next window: {refusal}")
                }
                Some(refusal) => {
                    output::note(format_args!("packing the rest anew, since {refusal}"));
                    is_packed = false;
                }
                None => {
                    progress.current = ahead.windows.pop_front().map(|w| (w, Phase::Drain));
                    file.write(progress)?;
                }
            }
        }
    }

    /// Windows for the switches that have had none, on the tables as they are now.
    fn pack(&self, client: &Client, units: &[Vec<Guid>], progress: &Progress) -> Result<Ahead> {
        let mut units = units.to_vec();
        units.retain(|unit| !unit.iter().all(|&switch| progress.covers(switch)));
        let at_rest = || Ok((client.status_at_rest()?, client.routing()?));
        let (status, mut routing) = self.procedure.patiently(at_rest)?;
        let _busy = crate::progress::spinner("rehearsing the windows");
        // Only a dry run looks past a window that is under way.
        if let Some((window, _)) = &progress.current {
            routing = window.restored_in(routing)?;
        }
        let limits = Limits {
            load_factor: self.load_factor.unwrap_or(DEFAULT_LOAD_FACTOR),
            machines: self.most_machines,
        };
        let (mut windows, left_out) = schedule(routing, &units, limits)?;
        for window in &mut windows {
            let own = status.own_switch.as_ref();
            window.cuts_off_manager = own.is_some_and(|own| window.keys().contains(own));
        }
        windows.sort_by_key(|window| window.cuts_off_manager);
        let windows = windows.into();
        Ok(Ahead { windows, left_out })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let switches: usize = self.windows.iter().map(|w| w.switches.len()).sum();
        let (switches, windows) = (some(switches, "switch"), some(self.windows.len(), "window"));
        let label = if self.dry_run { "dry run" } else { "roll" };
        row(
            f,
            label,
            format_args!("{switches} in {windows}, {} of them done", self.done),
        )?;
        for (window, number) in self.windows.iter().zip(1..) {
            let done = if number <= self.done { "; done" } else { "" };
            row(
                f,
                &format!("window {number}"),
                format_args!("{window}{done}"),
            )?;
            rows(f, "", &window.switches, usize::MAX)?;
        }
        rows(f, "LEFT OUT", &self.left_out, usize::MAX)?;
        if let Some(why) = &self.stopped {
            row(f, "STOPPED", printable(why))?;
            row(
                f,
                "next",
                "what is drained stays so; give the same command again to go on",
            )?;
        }
        Ok(())
    }
}
