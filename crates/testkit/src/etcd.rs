//! The real etcd, on loopback: one member or several, plain or with TLS and passwords.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Daemon, free_address, program, wait_until};

/// An etcd cluster with default timers and a folder of its own.
#[derive(Debug)]
pub struct Etcd {
    members: Vec<Member>,
    tls: bool,
    folder: TempDir,
}

#[derive(Debug)]
struct Member {
    daemon: Daemon,
    command: Command,
    address: SocketAddr,
}

impl Etcd {
    /// Starts `size` members, and returns when they have a quorum.
    #[must_use]
    pub fn start(size: usize) -> Self {
        Self::launch(size, false)
    }

    /// One member that wants a client certificate. [`Self::file`] has `ca.pem`, `client.pem` and
    /// `client.key`.
    #[must_use]
    pub fn start_with_tls() -> Self {
        Self::launch(1, true)
    }

    fn launch(size: usize, tls: bool) -> Self {
        let mut etcd = Self {
            members: Vec::new(),
            tls,
            folder: tempfile::tempdir().expect("a temporary folder"),
        };
        let peers: Vec<_> = (0..size)
            .map(|_| format!("http://{}", free_address()))
            .collect();
        if tls {
            etcd.make_certificates();
        }
        etcd.members = (0..size).map(|index| etcd.spawn(index, &peers)).collect();
        etcd.wait_for_quorum();
        etcd
    }

    fn spawn(&self, index: usize, peers: &[String]) -> Member {
        let address = free_address();
        let all: Vec<_> = peers
            .iter()
            .enumerate()
            .map(|(i, url)| format!("m{i}={url}"))
            .collect();
        let mut command = Command::new(program("etcd"));
        command.current_dir(&self.folder).args([
            format!("--name=m{index}"),
            format!("--listen-client-urls={}", self.url(address)),
            format!("--advertise-client-urls={}", self.url(address)),
            format!("--listen-peer-urls={}", peers[index]),
            format!("--initial-advertise-peer-urls={}", peers[index]),
            format!("--initial-cluster={}", all.join(",")),
            "--bcrypt-cost=4".to_owned(),
        ]);
        if self.tls {
            command.args(["--cert-file=server.pem", "--key-file=server.key"]);
            command.args(["--trusted-ca-file=ca.pem", "--client-cert-auth"]);
        }
        Member {
            daemon: Daemon::spawn(&command, &self.file(&format!("m{index}.log"))),
            command,
            address,
        }
    }

    /// Where clients reach a member.
    #[must_use]
    pub fn address(&self, member: usize) -> SocketAddr {
        self.members[member].address
    }

    /// The client URL of every member.
    #[must_use]
    pub fn endpoints(&self) -> Vec<String> {
        self.members
            .iter()
            .map(|member| self.url(member.address))
            .collect()
    }

    /// A member's process, for signals and to kill it.
    pub fn process(&mut self, member: usize) -> &mut Daemon {
        &mut self.members[member].daemon
    }

    /// Kills a member, if it still runs, and starts it again with its data.
    pub fn restart(&mut self, member: usize) {
        let log = self.file(&format!("m{member}.log"));
        let member = &mut self.members[member];
        member.daemon.kill();
        member.daemon = Daemon::spawn(&member.command, &log);
    }

    /// A file in its folder.
    #[must_use]
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs `etcdctl` with the words of `line`, and returns what it prints.
    ///
    /// # Panics
    /// If it fails.
    pub fn ctl(&self, line: &str) -> String {
        self.try_ctl(line)
            .unwrap_or_else(|errors| panic!("etcdctl {line}:\n{errors}"))
    }

    /// Turns passwords on, with one user who may touch only the keys below `prefix`.
    pub fn require_login(&self, user: &str, password: &str, prefix: &str) {
        for line in [
            &format!("user add {user}:{password}"),
            &format!("role add {user}"),
            &format!("role grant-permission {user} --prefix=true readwrite {prefix}"),
            &format!("user grant-role {user} {user}"),
            "user add root:root",
            "auth enable",
        ] {
            self.ctl(line);
        }
    }

    fn wait_for_quorum(&mut self) {
        wait_until("etcd's quorum", || {
            for member in &mut self.members {
                let ended = member.daemon.ended();
                assert!(
                    ended.is_none(),
                    "etcd has ended:\n{}",
                    member.daemon.output()
                );
            }
            let serves = |member: &Member| member.daemon.output().contains("ready to serve client");
            self.members
                .iter()
                .all(serves)
                .then(|| self.try_ctl("get any").ok())?
        });
    }

    fn try_ctl(&self, line: &str) -> Result<String, String> {
        let mut ctl = Command::new(program("etcdctl"));
        ctl.current_dir(&self.folder).env("ETCDCTL_API", "3");
        ctl.arg(format!("--endpoints={}", self.endpoints().join(",")));
        ctl.args(["--dial-timeout=30s", "--command-timeout=30s"]);
        if self.tls {
            ctl.args(["--cacert=ca.pem", "--cert=client.pem", "--key=client.key"]);
        }
        run(ctl.args(line.split_whitespace()))
    }

    fn url(&self, address: SocketAddr) -> String {
        format!("{}://{address}", if self.tls { "https" } else { "http" })
    }

    /// With passwords on, the JSON gateway refuses a certificate that has a common name.
    fn make_certificates(&self) {
        let signed = format!(
            "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{}",
            free_address().ip()
        );
        for (name, signer) in [("ca", ""), ("server", &signed), ("client", &signed)] {
            let line = format!(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
                 -subj /O={name} -keyout {name}.key -out {name}.pem {signer}"
            );
            let mut openssl = Command::new(program("openssl"));
            openssl
                .current_dir(&self.folder)
                .args(line.split_whitespace());
            run(&mut openssl).expect("openssl makes a certificate");
        }
    }
}

fn run(command: &mut Command) -> Result<String, String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .expect("the program starts");
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr))
    }
}
