//! The OpenSM on this host: the file that its `file` engine loads, and its process.

mod options;
mod port;
mod process;
mod reads;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use reweave_control::OpenSmProcess;
use reweave_fabric::{Fabric, Guid, Lid, Tables};
use reweave_formats::{check_writable, opensm_file, write_atomically};
use reweave_prove::Certificate;

use reweave_umad::{LocalPort, local_ports};

pub use self::port::{ChosenPort, PortChoice};
use self::port::{check_port, switches_in};
use self::process::{Finder, Process, only_guid};
use self::reads::Reads;
use crate::store::lock;
use crate::{Error, TablesFile, Uptake};

/// For this long after a read, an OpenSM that is on a processor is taken to be working on it.
const WORK_AFTER_READ: Duration = Duration::from_secs(2);

/// Finding all OpenSMs of the host means reading all of `/proc`.
const BETWEEN_PORT_CHECKS: Duration = Duration::from_secs(5);

/// A file's inode, length and time of change.
pub(crate) type FileVersion = (u64, u64, SystemTime);

pub(crate) fn version(path: &Path) -> Option<FileVersion> {
    let metadata = path.metadata().ok()?;
    Some((metadata.ino(), metadata.len(), metadata.modified().ok()?))
}

/// The OpenSM on this host. Only one process at a time can have its file.
pub struct OpenSm {
    tables: PathBuf,
    finder: Finder,
    /// Whether an OpenSM that is not found is dead, and not just on another engine.
    can_be_found: bool,
    /// The manager's port, and when it was last checked against OpenSM's, with the result.
    port: Option<(LocalPort, Instant, Result<(), Error>)>,
    /// The switches of the file that was found here, until it is replaced.
    inherited: BTreeSet<Guid>,
    /// The count of reads when it was last signalled.
    reads_at_signal: Option<u64>,
    reads: Reads,
    /// The count of reads when it was last seen to be idle.
    finished_reads: u64,
    /// The file as it was put.
    version: Option<FileVersion>,
    _lock: File,
}

impl OpenSm {
    /// Takes charge of the file `tables`. Without a pid file, its OpenSM is the one that loads it.
    ///
    /// # Errors
    /// If another process has the file, its folder cannot be written, or it fails [`Self::check_file`].
    pub fn open(tables: &Path, pidfile: Option<&Path>) -> Result<Self, Error> {
        let shown = tables.display();
        let unusable = |error| unusable(tables, &error);
        let inherited = switches_to_replace(tables)?;
        let taken = || {
            Error::refused(format!(
                "another `reweave serve` or `apply` is using {shown}"
            ))
        };
        let lock = lock(&lock_of(tables))
            .map_err(unusable)?
            .ok_or_else(taken)?;
        let mut reads = Reads::new().map_err(unusable)?;
        match reads.watch(tables) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(unusable(error)),
            _ => {}
        }
        Ok(Self {
            tables: tables.to_owned(),
            finder: Finder::new(tables, pidfile),
            can_be_found: pidfile.is_some(),
            port: None,
            inherited,
            reads_at_signal: None,
            reads,
            finished_reads: 0,
            version: None,
            _lock: lock,
        })
    }

    /// Checks that tables may be put at `tables`, and changes nothing.
    ///
    /// # Errors
    /// If no file can be made there, or something is there that has never been a manager's file
    /// and holds no tables.
    pub fn check_file(tables: &Path) -> Result<(), Error> {
        switches_to_replace(tables).map(drop)
    }

    /// Checks that the pid file, if there is one, names a running OpenSM.
    ///
    /// # Errors
    /// What it names instead.
    pub fn check(&self) -> Result<(), Error> {
        let mut finder = Finder::new(&self.tables, self.finder.pidfile.as_deref());
        finder.named().map(drop)
    }

    /// Whether there is an OpenSM to tell of a new file.
    pub fn is_found(&mut self) -> bool {
        self.process().is_some()
    }

    /// From now on, no file is put while an OpenSM on another port than this would load it.
    pub fn keep_to(&mut self, port: LocalPort) {
        self.port = Some((port, Instant::now(), Ok(())));
    }

    /// Checks that the file which was found here has a switch of this fabric, or none at all.
    ///
    /// # Errors
    /// If it is that of another fabric.
    pub fn check_fabric(&self, fabric: &Fabric) -> Result<(), Error> {
        let mut live = fabric.switch_ids().filter(|&s| fabric.switch_is_live(s));
        if self.inherited.is_empty()
            || live.any(|s| self.inherited.contains(&fabric.switch(s).guid))
        {
            return Ok(());
        }
        Err(Error::refused(format!(
            "{} has none of the switches behind this port, so it is another fabric's, whose OpenSM \
             would empty them all; give --device and --port, or remove the file if that fabric is gone",
            self.tables.display()
        )))
    }

    fn check_port(&mut self, unless_within: Duration) -> Result<(), Error> {
        let Some((port, checked, result)) = &mut self.port else {
            return Ok(());
        };
        if checked.elapsed() >= unless_within {
            (*result, *checked) = (check_port(&mut self.finder, port), Instant::now());
        }
        result.clone()
    }

    fn process(&mut self) -> Option<Process> {
        let process = self.finder.find().ok()??;
        self.can_be_found = true;
        Some(process)
    }
}

fn unusable(tables: &Path, error: &io::Error) -> Error {
    let shown = tables.display();
    Error::unavailable(format!("cannot use the tables file {shown}: {error}"))
}

/// It stays when its holder ends.
fn lock_of(tables: &Path) -> PathBuf {
    let mut name = tables
        .canonicalize()
        .unwrap_or(tables.to_owned())
        .into_os_string();
    name.push(".lock");
    name.into()
}

/// The switches of the file that is there, unless that is someone else's.
fn switches_to_replace(tables: &Path) -> Result<BTreeSet<Guid>, Error> {
    let (shown, unusable) = (tables.display(), |error| unusable(tables, &error));
    let Ok(found) = tables.metadata() else {
        check_writable(tables).map_err(unusable)?;
        return Ok(BTreeSet::new());
    };
    if !found.is_file() {
        return Err(Error::invalid(format!("{shown} is not a regular file")));
    }
    let switches = switches_in(tables).map_err(unusable)?;
    if switches.is_empty() && found.len() > 0 && !lock_of(tables).exists() {
        return Err(Error::invalid(format!(
            "{shown} holds no tables that OpenSM loads, and would be overwritten; give --tables \
             another name, or remove the file"
        )));
    }
    Ok(switches)
}

/// The usual advice, to put the file in OpenSM's configuration, is dangerous where several share that.
fn shared_host() -> Option<OpenSmProcess> {
    let mut ports = local_ports().ok()?;
    ports.retain(|port| port.has_subnet_manager);
    (!ports.is_empty() && only_guid(&ports).is_none()).then(|| {
        OpenSmProcess::Elsewhere(
            "this port's OpenSM does not load the manager's file, so it undoes repairs; restart it \
             with a configuration of its own that has that file as `lfts_file`, since the OpenSMs \
             on this host's other ports would empty their switches with it"
                .to_owned(),
        )
    })
}

impl TablesFile for OpenSm {
    fn put(&mut self, tables: &dyn Certificate) -> Result<(), Error> {
        self.put_keeping(tables, &[])
    }

    fn put_keeping(
        &mut self,
        tables: &dyn Certificate,
        by_lid: &[(Lid, Vec<u8>)],
    ) -> Result<(), Error> {
        let began = Instant::now();
        self.check_port(Duration::ZERO)?;
        self.check_fabric(tables.fabric())?;
        self.inherited.clear();
        let written = write_atomically(&self.tables, |out| opensm_file::write(out, tables, by_lid));
        self.version = written
            .is_ok()
            .then(|| version(&self.tables))
            .flatten()
            .or(self.version);
        written
            .and_then(|()| self.reads.watch(&self.tables))
            .map_err(|error| {
                Error::unavailable(format!("cannot write {}: {error}", self.tables.display()))
            })?;
        tracing::info!(file = %self.tables.display(), took = ?began.elapsed(), "wrote OpenSM's file");
        Ok(())
    }

    fn read_back(&mut self, fabric: &Fabric) -> Result<Option<Tables>, Error> {
        let name = self.tables.display().to_string();
        let read = || match File::open(&self.tables) {
            Ok(file) => opensm_file::read_back(&name, file, fabric),
            Err(_) => Ok(None),
        };
        self.reads.unseen(read).map_err(Error::refused)
    }

    fn is_running(&mut self, master: Option<Guid>) -> Option<bool> {
        let runs = self.process().is_some();
        let is_elsewhere = self
            .port
            .as_ref()
            .is_some_and(|(own, ..)| master != Some(own.guid));
        (self.can_be_found && !is_elsewhere).then_some(runs)
    }

    fn is_spoilt(&mut self) -> bool {
        self.version.is_some() && self.version != version(&self.tables)
    }

    fn reload(&mut self) -> Result<(), Error> {
        // One that starts later reads the file by itself.
        if let Some(process) = self.finder.find()? {
            self.reads.refresh();
            process.send_sighup()?;
            self.reads_at_signal = Some(self.reads.count);
        }
        Ok(())
    }

    fn inspect(&mut self, master: Option<Guid>) -> OpenSmProcess {
        if let Err(error) = self.check_port(BETWEEN_PORT_CHECKS) {
            return OpenSmProcess::Elsewhere(error.to_string());
        }
        let own = self.port.as_ref().map(|(port, ..)| port.guid);
        if let Some(master) = master.filter(|&master| own.is_some_and(|own| own != master)) {
            return OpenSmProcess::Elsewhere(format!(
                "the master subnet manager is at port {master} and not here, so it undoes repairs; \
                 give this host's OpenSM the higher priority, or run a manager on that host too"
            ));
        }
        let Process { pid, options, .. } = match self.finder.find() {
            Ok(Some(process)) => process,
            Ok(None) => return shared_host().unwrap_or(OpenSmProcess::Absent),
            Err(error) => return OpenSmProcess::Unnamed(error.to_string()),
        };
        let reading = self.reads.refresh();
        match options.engine.as_deref().unwrap_or("minhop") {
            "file" if !options.loads(&self.tables) => {
                OpenSmProcess::OtherEngine(format!("OpenSM, process {pid}, loads another file"))
            }
            "file" if options.caches => OpenSmProcess::Caching,
            "file" if !reading && self.reads_at_signal == Some(self.reads.count) => {
                OpenSmProcess::Unread
            }
            "file" => OpenSmProcess::Sound,
            other => shared_host().unwrap_or_else(|| {
                OpenSmProcess::OtherEngine(format!("OpenSM, process {pid}, routes with {other}"))
            }),
        }
    }

    fn uptake(&mut self, _master: Option<Guid>) -> Uptake {
        let open = self.reads.refresh();
        // On a loaded host, silence after a read may only mean that it waits for a processor.
        let still_working = self.finished_reads != self.reads.count
            && self
                .reads
                .ended
                .is_some_and(|ended| ended.elapsed() < WORK_AFTER_READ)
            && self.process().is_some_and(|process| process.is_busy());
        if !still_working {
            self.finished_reads = self.reads.count;
        }
        Uptake {
            in_place: true,
            reading: open || still_working,
            reads: self.reads.count,
            current: self.reads.current,
        }
    }
}
