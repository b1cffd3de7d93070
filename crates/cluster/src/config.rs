//! The cluster file: the managers by rank, their secret, etcd, and the lease.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::error::Error;
use crate::lease::Timing;

const LARGEST_FILE: u64 = 1 << 20;
const SHORTEST_SECRET: usize = 32;

/// A checked cluster file. All managers of a fabric can use the same one.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    secret_file: PathBuf,
    #[serde(rename = "manager")]
    pub(crate) managers: Vec<Seat>,
    pub(crate) etcd: EtcdConfig,
    #[serde(default)]
    lease: LeaseConfig,
}

/// One manager. Its rank is its place in the file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Seat {
    pub(crate) name: String,
    pub(crate) address: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EtcdConfig {
    pub(crate) endpoints: Vec<String>,
    #[serde(default = "default_prefix")]
    pub(crate) prefix: String,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) cert_file: Option<PathBuf>,
    pub(crate) key_file: Option<PathBuf>,
    pub(crate) user: Option<String>,
    pub(crate) password_file: Option<PathBuf>,
}

fn default_prefix() -> String {
    "/reweave".to_owned()
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct LeaseConfig {
    seconds: u64,
    margin_seconds: f64,
    stall_seconds: u64,
}

impl Default for LeaseConfig {
    fn default() -> Self {
        Self {
            seconds: Timing::DEFAULT.lease.as_secs(),
            margin_seconds: Timing::DEFAULT.margin.as_secs_f64(),
            stall_seconds: Timing::DEFAULT.stall.as_secs(),
        }
    }
}

impl Config {
    /// Reads a cluster file. The paths in it are relative to its folder.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let text =
            String::from_utf8(read(path)?).map_err(|_| Error::file(path, "it is not text"))?;
        Self::parse(path, &text)
    }

    /// As [`Self::read`], for the text of the file at `path`.
    pub fn parse(path: &Path, text: &str) -> Result<Self, Error> {
        let mut config: Self = toml::from_str(text).map_err(|error| Error::file(path, error))?;
        let checks = [
            config.check_managers(),
            config.etcd.check(),
            config.lease.check(),
        ];
        let checked: Result<(), String> = checks.into_iter().collect();
        checked.map_err(|cause| Error::file(path, cause))?;
        let etcd = &mut config.etcd;
        for endpoint in &mut etcd.endpoints {
            endpoint.truncate(endpoint.trim_end_matches('/').len());
        }
        let files = [
            &mut etcd.ca_file,
            &mut etcd.cert_file,
            &mut etcd.key_file,
            &mut etcd.password_file,
        ];
        for file in files.into_iter().flatten().chain([&mut config.secret_file]) {
            *file = path.parent().unwrap_or(Path::new("")).join(&file);
        }
        Ok(config)
    }

    /// The managers' names, by rank.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.managers.iter().map(|seat| seat.name.as_str())
    }

    pub(crate) fn rank_of(&self, name: &str) -> Result<usize, Error> {
        self.names()
            .position(|known| known == name)
            .ok_or_else(|| Error::Stranger {
                name: name.to_owned(),
                known: self.names().collect::<Vec<_>>().join(", "),
            })
    }

    pub(crate) fn timing(&self) -> Timing {
        Timing {
            lease: Duration::from_secs(self.lease.seconds),
            margin: Duration::from_secs_f64(self.lease.margin_seconds),
            stall: Duration::from_secs(self.lease.stall_seconds),
        }
    }

    pub(crate) fn secret(&self) -> Result<String, Error> {
        let secret = read_secret(&self.secret_file)?;
        if secret.len() < SHORTEST_SECRET {
            let advice = "make one with `openssl rand -hex 32`";
            let cause = format!("a secret needs at least {SHORTEST_SECRET} characters; {advice}");
            return Err(Error::file(&self.secret_file, cause));
        }
        Ok(secret)
    }

    fn check_managers(&self) -> Result<(), String> {
        let count = self.managers.len();
        require((2..=9).contains(&count), || {
            format!("a cluster has 2 to 9 managers, not {count}")
        })?;
        for (rank, Seat { name, address }) in self.managers.iter().enumerate() {
            let plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
            require(
                (1..=64).contains(&name.len()) && name.chars().all(plain),
                || {
                    format!(
                        "manager {name:?}: a name is 1 to 64 letters, digits, dots, dashes or underscores"
                    )
                },
            )?;
            let has_port = |(host, port): (&str, &str)| {
                !host.is_empty() && port.parse::<u16>().is_ok_and(|p| p > 0)
            };
            require(address.rsplit_once(':').is_some_and(has_port), || {
                format!("manager {name}: the address {address:?} is not HOST:PORT")
            })?;
            let clash = |other: &Seat| other.name == *name || other.address == *address;
            require(!self.managers[..rank].iter().any(clash), || {
                format!("manager {name}: an earlier manager has the same name or address")
            })?;
        }
        Ok(())
    }
}

impl EtcdConfig {
    fn check(&self) -> Result<(), String> {
        require(!self.endpoints.is_empty(), || {
            "etcd.endpoints is empty".to_owned()
        })?;
        let wanted = if self.ca_file.is_some() {
            "https"
        } else {
            "http"
        };
        for endpoint in &self.endpoints {
            let uri = endpoint.parse::<ureq::http::Uri>().ok();
            let scheme = uri.as_ref().and_then(|uri| uri.scheme_str());
            require(matches!(scheme, Some("http" | "https")), || {
                format!("the etcd endpoint {endpoint:?} is not a URL such as https://HOST:2379")
            })?;
            require(!endpoint.contains('@'), || {
                "give etcd's credentials as etcd.user and etcd.password_file, not in a URL"
                    .to_owned()
            })?;
            require(scheme == Some(wanted), || {
                format!("the etcd endpoint {endpoint:?}: https and etcd.ca_file go together")
            })?;
        }
        require(self.cert_file.is_some() == self.key_file.is_some(), || {
            "etcd.cert_file and etcd.key_file go together".to_owned()
        })?;
        require(self.cert_file.is_none() || self.ca_file.is_some(), || {
            "etcd.cert_file needs https and etcd.ca_file".to_owned()
        })?;
        require(self.user.is_some() == self.password_file.is_some(), || {
            "etcd.user and etcd.password_file go together".to_owned()
        })
    }
}

impl LeaseConfig {
    fn check(&self) -> Result<(), String> {
        require((2..=600).contains(&self.seconds), || {
            "lease.seconds must be 2 to 600".to_owned()
        })?;
        require(
            (0.5..=self.seconds as f64 / 2.0).contains(&self.margin_seconds),
            || {
                "lease.margin_seconds must be at least 0.5 and at most half of lease.seconds"
                    .to_owned()
            },
        )?;
        require(
            (self.seconds..=86_400).contains(&self.stall_seconds),
            || "lease.stall_seconds must be at least lease.seconds and at most a day".to_owned(),
        )
    }
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let size =
        File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    if size.map_err(|error| Error::file(path, error))? as u64 > LARGEST_FILE {
        return Err(Error::file(path, "it is larger than the limit of 1 MiB"));
    }
    Ok(bytes)
}

/// Reads a file that must be closed to other users.
pub(crate) fn read_private(path: &Path) -> Result<Vec<u8>, Error> {
    let metadata = path.metadata().map_err(|error| Error::file(path, error))?;
    if metadata.permissions().mode() & 0o006 != 0 {
        return Err(Error::file(
            path,
            "every user can get at this secret; close it with `chmod o-rw`",
        ));
    }
    read(path)
}

/// Reads one private line.
pub(crate) fn read_secret(path: &Path) -> Result<String, Error> {
    let text =
        String::from_utf8(read_private(path)?).map_err(|_| Error::file(path, "it is not text"))?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}
