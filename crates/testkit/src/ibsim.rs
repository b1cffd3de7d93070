//! A simulated fabric, on which the real OpenSM and diagnostics run.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use tempfile::TempDir;

use crate::{Daemon, OpenSm, program, wait_until};

const CAPTURE: &str = "fabric.topo";

/// One ibsim, with a socket name and a folder of its own. It serves at most ten clients at a time.
#[derive(Debug)]
pub struct Ibsim {
    /// The process, and the number of console commands so far.
    console: Mutex<(Daemon, u64)>,
    socket: String,
    folder: TempDir,
}

impl Ibsim {
    /// Loads a capture in the clean default form, and returns when clients can attach.
    ///
    /// # Panics
    /// If ibsim refuses the capture.
    #[must_use]
    pub fn start(capture: impl AsRef<[u8]>) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let file = folder.path().join(CAPTURE);
        fs::write(&file, &capture).expect("the capture can be written");
        let unique = folder.path().file_name().unwrap_or_default().display();
        let socket = format!("reweave-{}{unique}", std::process::id());

        let mut ibsim = Command::new(program("ibsim"));
        ibsim.current_dir(&folder).env("IBSIM_SOCKNAME", &socket);
        ibsim.args(["-s", "-L", "49152"]);
        for (flag, size) in ["-N", "-S", "-P"].iter().zip(sizes(capture.as_ref())) {
            ibsim.arg(flag).arg(size.to_string());
        }
        let daemon = Daemon::spawn(ibsim.arg(file), &folder.path().join("ibsim.log"));
        let sim = Self {
            console: Mutex::new((daemon, 0)),
            socket,
            folder,
        };
        sim.console("");
        sim
    }

    /// Types a command, such as `Unlink "S-0000000000000010"[3]`. Returns its answer once it is done.
    ///
    /// # Panics
    /// If ibsim has died.
    pub fn console(&self, command: &str) -> String {
        let (daemon, serial) = &mut *self.console.lock().expect("no command has failed");
        *serial += 1;
        // ibsim echoes a comment, and takes commands in order.
        let (before, mark) = (daemon.output().len(), format!("# done {serial}."));
        let _ = writeln!(daemon.stdin(), "{command}\n{mark}");
        wait_until("ibsim's console", || {
            let (ended, output) = (daemon.ended(), daemon.output());
            assert!(ended.is_none(), "ibsim has died:\n{output}");
            let (answer, _) = output.get(before..)?.split_once(&mark)?;
            Some(answer.replace("sim> ", ""))
        })
    }

    /// The id of the simulator's process.
    ///
    /// # Panics
    /// If ibsim has died.
    #[must_use]
    pub fn pid(&self) -> u32 {
        self.console.lock().expect("no command has failed").0.pid()
    }

    /// The folder in which clients run. It goes with the simulator.
    #[must_use]
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn socket(&self) -> &str {
        &self.socket
    }

    pub(crate) fn capture_file(&self) -> PathBuf {
        self.folder().join(CAPTURE)
    }

    /// The variables that attach a client, at the first node unless `SIM_HOST` is added.
    #[must_use]
    pub fn environment(&self) -> [(&'static str, String); 2] {
        [
            ("LD_PRELOAD", shim()),
            ("IBSIM_SOCKNAME", self.socket.clone()),
        ]
    }

    /// A command that runs on this fabric. `name` is an installed program or a path.
    #[must_use]
    pub fn command(&self, name: impl AsRef<OsStr>) -> Command {
        let name = name.as_ref();
        let mut command = match name.to_str().filter(|name| !name.contains('/')) {
            Some(installed) => Command::new(program(installed)),
            None => Command::new(name),
        };
        command.current_dir(&self.folder).envs(self.environment());
        command
    }

    /// Runs a diagnostic, such as `ibroute`, and returns what it prints.
    ///
    /// # Panics
    /// If it fails.
    #[must_use]
    pub fn run(&self, name: &str, args: &[&str]) -> String {
        let output = self.command(name).args(args).stdin(Stdio::null()).output();
        let output = output.expect("the diagnostic starts");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{name} {args:?} failed:\n{errors}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// A fresh capture, by `ibnetdiscover`.
    #[must_use]
    pub fn discover(&self) -> String {
        self.run("ibnetdiscover", &[])
    }

    /// The tables that all switches hold, by `dump_fts`.
    #[must_use]
    pub fn dump_fts(&self) -> String {
        self.run("dump_fts", &[])
    }

    /// Starts OpenSM with more arguments, such as `-R ftree`, and waits until the subnet is up.
    #[must_use]
    pub fn opensm(&self, args: &[&str]) -> OpenSm {
        let mut opensm = OpenSm::spawn(self, None, args);
        opensm.wait_for("SUBNET UP", 1);
        opensm
    }
}

/// Room for the nodes, the switches and the ports of a capture. The defaults are too small.
fn sizes(capture: &[u8]) -> [usize; 3] {
    let [mut nodes, mut switches, mut ports] = [8; 3];
    for line in String::from_utf8_lossy(capture).lines() {
        let mut words = line.split_whitespace();
        let (kind, size) = (words.next(), words.next().map(str::parse::<usize>));
        if let (Some(kind @ ("Switch" | "Ca" | "Hca" | "Rt")), Some(Ok(size))) = (kind, size) {
            nodes += 1;
            switches += usize::from(kind == "Switch");
            ports += size + 1;
        }
    }
    [nodes, switches, ports]
}

/// The libraries that make a program a client, as `LD_PRELOAD` lists them.
pub(crate) fn shim() -> String {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let folders = [&multiarch, "/usr/lib64", "/usr/lib", "/usr/local/lib"];
    let mut paths = folders
        .iter()
        .map(|f| Path::new(f).join("umad2sim/libumad2sim.so"));
    let found = paths.find(|path| path.is_file());
    let found = found.expect("libumad2sim is installed; scripts/test installs it");
    format!("{}/liblocks.so:{}", env!("OUT_DIR"), found.display())
}
