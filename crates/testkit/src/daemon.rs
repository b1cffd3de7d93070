//! Child processes that cannot outlive their test.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// Long enough for a loaded machine: it only bounds how long a failing test hangs.
const PATIENCE: Duration = Duration::from_secs(300);

/// Where a program is installed, on `PATH` or among the administrator's programs.
///
/// # Panics
/// If it is not installed.
#[must_use]
pub fn program(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin".into(), "/sbin".into()]);
    let mut candidates = folders.map(|folder| folder.join(name));
    let found = candidates.find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not installed; scripts/test installs it"))
}

/// Polls until `probe` gives a value.
///
/// # Panics
/// After five minutes, saying that it waited for `what`.
pub fn wait_until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        let pause = start.elapsed() / 20;
        std::thread::sleep(pause.clamp(Duration::from_micros(200), Duration::from_millis(50)));
    }
}

/// A running program. It is killed when dropped, and by the kernel if its thread ends first.
#[derive(Debug)]
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    /// Starts `command` with a pipe for its input, appending all its output to the file `log`.
    ///
    /// # Panics
    /// If it cannot be started.
    #[must_use]
    pub fn spawn(command: &Command, log: &Path) -> Self {
        let mut tied = Command::new(program("setpriv"));
        // `env` sets the variables last, so that only the program itself gets an LD_PRELOAD.
        tied.args(["--pdeathsig", "KILL", "env"]);
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => tied.arg(OsString::from_iter([name, "=".as_ref(), value])),
                None => tied.env_remove(name),
            };
        }
        tied.arg(command.get_program()).args(command.get_args());
        if let Some(folder) = command.get_current_dir() {
            tied.current_dir(folder);
        }
        let open = || File::options().create(true).append(true).open(log);
        tied.stdin(Stdio::piped());
        tied.stdout(open().expect("the log can be written"));
        tied.stderr(open().expect("the log can be written"));
        Self {
            child: tied.spawn().expect("setpriv starts"),
            log: log.to_owned(),
        }
    }

    /// Its process id.
    #[must_use]
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// All that it has printed.
    #[must_use]
    pub fn output(&self) -> String {
        read_lossy(&self.log)
    }

    /// Sends a signal by its name, such as `HUP` or `STOP`.
    ///
    /// # Panics
    /// If the process is gone.
    pub fn signal(&self, name: &str) {
        let mut kill = Command::new("sh");
        kill.args(["-c", "kill -s \"$0\" \"$1\"", name, &self.pid().to_string()]);
        assert!(
            kill.status().is_ok_and(|status| status.success()),
            "cannot send {name}"
        );
    }

    /// Its exit status, if it has ended.
    pub fn ended(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Kills it and waits until it is gone.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub(crate) fn stdin(&mut self) -> &mut ChildStdin {
        self.child.stdin.as_mut().expect("it is still running")
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(crate) fn read_lossy(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
