//! `reweave serve`.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use reweave_manager::api::{DEFAULT_ADDRESS, Listening, SOCKET, Server, read_token};
use reweave_manager::{
    EmbeddedStore, Event, Manager, OpenSm, Parts, Scheduler, Service, Settings, Solo,
};
use tempfile::TempDir;

use super::cluster::ClusterFlags;
use crate::cli::Globals;
use crate::live::flags::{PortFlags, WriteFlags, file_of};
use crate::live::{Bequest, stop_on_signals};
use crate::output::{self, Answer};

#[derive(Debug, Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    writing: WriteFlags,
    /// The folder for its drains, journal and socket [default: FILE.state beside --tables]
    #[arg(long, env = "REWEAVE_STATE", value_name = "DIR")]
    state: Option<PathBuf>,
    /// The address of the HTTP API and the metrics [default: 127.0.0.1:9471]
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
    /// A file with the token that lets HTTP clients drain and restore
    #[arg(long, env = "REWEAVE_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Tune the tables for the jobs that run, and say who knows of those [default: no tuning]
    #[arg(long, value_enum, value_name = "FROM", requires = "write")]
    jobs: Option<JobsFrom>,
    /// Only check the flags and the files that they name, beside a running manager if need be
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    port: PortFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum JobsFrom {
    /// The manager runs squeue
    Slurm,
    /// A scheduler posts them to /v1/jobs
    Api,
}

/// The answer of `--check`. What is wrong is an error instead.
#[derive(serde::Serialize)]
struct Checked {
    valid: bool,
}

impl std::fmt::Display for Checked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("The configuration is valid.")
    }
}

impl Serve {
    pub(crate) fn run(self, globals: &Globals) -> Result<Answer> {
        let plugin_folder = self.writing.plugin_folder(self.state.as_deref())?;
        ensure!(
            !self.writing.write || self.writing.tables.is_some() || plugin_folder.is_some(),
            "--write needs --tables FILE, the file that OpenSM loads, or --via plugin; OpenSM would \
             undo each repair otherwise"
        );
        ensure!(
            plugin_folder.is_none() || !self.cluster.is_given(),
            "--via plugin does not go with --cluster: it is the manager beside the master OpenSM that leads"
        );
        let mut settings = self.writing.settings(self.port.config()?, globals)?;
        settings.name = self.cluster.name.clone().unwrap_or_else(host_name);
        settings.scheduler = self.jobs.map(|from| match from {
            JobsFrom::Slurm => Scheduler::Slurm,
            JobsFrom::Api => Scheduler::Api,
        });
        let token = self.token_file.as_deref().map(read_token).transpose()?;
        let writes_file = self.writing.write && plugin_folder.is_none();
        let tables = self.writing.tables.as_deref().filter(|_| writes_file);
        self.check_state_folder(tables)?;
        if self.check {
            tables.map(OpenSm::check_file).transpose()?;
            self.port.check_keys()?;
            self.cluster.check(&settings.name)?;
            output::emit(globals, &Checked { valid: true })?;
            return Ok(Answer::Yes);
        }
        let stop = stop_on_signals()?;
        let (state, _scratch) = self.state_folder()?;
        let parts = match plugin_folder {
            Some(_) => self.through_plugin(&settings, &state, globals)?,
            None => self.beside_opensm(&settings, &state)?,
        };
        let (parts, _membership) = self.cluster.join(&settings.name, &state, parts)?;
        let service = Service::new(Manager::new(settings.clone(), parts));
        if self.jobs == Some(JobsFrom::Slurm) {
            service.follow_slurm(&settings.config)?;
        }
        let _listening = self.listen(&service, &state, token)?;
        service.run(&stop, |event| show(event, globals))?;
        Ok(Answer::Yes)
    }

    fn check_state_folder(&self, tables: Option<&Path>) -> Result<()> {
        let Some(state) = self.lasting_folder() else {
            return Ok(());
        };
        if let Some(tables) = tables {
            ensure!(
                !path::absolute(&state)?.starts_with(path::absolute(tables)?),
                "--state would make a folder of {}, which is the file of --tables",
                tables.display()
            );
        }
        match state.ancestors().find(|it| it.exists() || it.is_symlink()) {
            Some(file) if !file.is_dir() => bail!("--state: {} is not a folder", file.display()),
            _ => Ok(()),
        }
    }

    fn beside_opensm(&self, settings: &Settings, state: &Path) -> Result<Parts> {
        let (subnet, opensm) = self
            .port
            .open_with_opensm(&settings.config, &self.writing)?;
        let store = EmbeddedStore::open(state)?;
        if let Some(Err(error)) = opensm.as_ref().map(|opensm| opensm.check()) {
            output::warn(error);
        }
        Ok(Parts {
            io: Box::new(subnet),
            file: file_of(opensm),
            store: Box::new(store),
            authority: Arc::new(Solo),
        })
    }

    /// The connection comes first, since it ends a stand-in that has the store.
    fn through_plugin(
        &self,
        settings: &Settings,
        state: &Path,
        globals: &Globals,
    ) -> Result<Parts> {
        let (plugin, io) = self.port.open_plugin(&settings.config, state)?;
        let store = EmbeddedStore::open(state)?;
        let bequest = Bequest::new(
            settings,
            self.port.config_text()?,
            globals.node_name_map.as_deref(),
        );
        bequest
            .leave(state)
            .unwrap_or_else(|error| output::warn(format_args!("{error:#}")));
        Ok(Parts {
            io,
            file: plugin.file(),
            store: Box::new(store),
            authority: plugin,
        })
    }

    /// The state belongs to the tables file. With neither, nothing is kept.
    fn lasting_folder(&self) -> Option<PathBuf> {
        self.state.clone().or(self.writing.state_folder())
    }

    fn state_folder(&self) -> Result<(PathBuf, Option<TempDir>)> {
        if let Some(folder) = self.lasting_folder() {
            return Ok((folder, None));
        }
        let scratch = tempfile::tempdir().context("cannot make a temporary state folder")?;
        output::note("with neither --state nor --tables, drains and the journal end with this run");
        Ok((scratch.path().to_owned(), Some(scratch)))
    }

    fn listen(&self, service: &Service, state: &Path, token: Option<String>) -> Result<Listening> {
        let address = self.listen.map_or_else(|| DEFAULT_ADDRESS.parse(), Ok)?;
        let mut server = Server::default();
        (server.socket, server.token) = (Some(state.join(SOCKET)), token);
        server.pages = Some(crate::view::pages());
        match TcpListener::bind(address).with_context(|| format!("cannot listen on {address}")) {
            Ok(listener) => server.tcp = Some(listener),
            // A host may manage several fabrics, and the socket is enough to run each.
            Err(error) if self.listen.is_none() => {
                output::warn(format_args!("{error:#}; give --listen"))
            }
            Err(error) => return Err(error),
        }
        if !address.ip().is_loopback() {
            output::warn(format_args!(
                "{address} is not loopback, and HTTP is not encrypted"
            ));
        }
        let listening = server.start(service)?;
        let http = listening
            .tcp
            .map(|address| format!("http://{address} and "));
        let socket = state.join(SOCKET);
        output::note(format_args!(
            "listening on {}{}",
            http.unwrap_or_default(),
            socket.display()
        ));
        Ok(listening)
    }
}

fn host_name() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname");
    name.map_or_else(|_| "manager".to_owned(), |name| name.trim().to_owned())
}

/// One line for each event. That nobody reads them is no reason to stop.
fn show(event: &Event, globals: &Globals) {
    let json = globals
        .json
        .then(|| serde_json::to_string(event).ok())
        .flatten();
    let _ = writeln!(
        io::stdout().lock(),
        "{}",
        json.unwrap_or_else(|| event.to_string())
    );
}
