//! Talks to a running manager.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Order;
use super::http::with_short_path;
use crate::{Error, ErrorKind, Event, Status};

/// An order waits for the step in progress, which may be a survey of a large fabric.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_ANSWER: u64 = 256 << 20;

/// Where a manager listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// A host and a port.
    Tcp(String),
    /// A Unix socket.
    Socket(PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => f.write_str(address),
            Self::Socket(path) => path.display().fmt(f),
        }
    }
}

/// A client of one manager. Every call fails if that cannot be reached, or refuses.
#[derive(Clone)]
pub struct Client {
    address: Address,
    token: Option<String>,
}

#[derive(Deserialize)]
struct Ordered {
    parts: Vec<String>,
}

impl Client {
    /// Nothing is sent yet.
    #[must_use]
    pub fn new(address: Address, token: Option<String>) -> Self {
        Self { address, token }
    }

    /// The manager's status.
    pub fn status(&self) -> Result<Status, Error> {
        self.call("GET", "/v1/status", b"")
    }

    /// The last events of its journal, oldest first.
    pub fn journal(&self, last: usize) -> Result<Vec<Event>, Error> {
        #[derive(Deserialize)]
        struct Journal {
            events: Vec<Event>,
        }
        Ok(self
            .call::<Journal>("GET", &format!("/v1/journal?last={last}"), b"")?
            .events)
    }

    /// Drains parts, and returns their keys once the drain is stored.
    pub fn drain(&self, parts: &[String], reason: &str) -> Result<Vec<String>, Error> {
        self.order("/v1/drain", parts, reason)
    }

    /// Restores parts, and returns their keys once that is stored.
    pub fn restore(&self, parts: &[String], reason: &str) -> Result<Vec<String>, Error> {
        self.order("/v1/restore", parts, reason)
    }

    /// Has the manager give up the lead. Returns what happened, in words.
    pub fn handover(&self, to: Option<&str>) -> Result<String, Error> {
        let answer: Value = self.post("/v1/handover", &json!({ "to": to }))?;
        Ok(answer["outcome"].as_str().unwrap_or_default().to_owned())
    }

    fn order(&self, path: &str, parts: &[String], reason: &str) -> Result<Vec<String>, Error> {
        let (parts, reason) = (parts.to_vec(), reason.to_owned());
        Ok(self
            .post::<Ordered>(path, &json!(Order { parts, reason }))?
            .parts)
    }

    /// Without a token, an order for a manager on this host goes through its socket.
    fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, Error> {
        let local = |address: &str| {
            address
                .to_socket_addrs()
                .is_ok_and(|mut found| found.all(|a| a.ip().is_loopback()))
        };
        let socket = match (&self.address, &self.token) {
            (Address::Tcp(address), None) if local(address) => self.status()?.socket,
            _ => None,
        };
        let client = socket.map_or_else(
            || self.clone(),
            |s| Self::new(Address::Socket(s.into()), None),
        );
        client.call("POST", path, body.to_string().as_bytes())
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        target: &str,
        body: &[u8],
    ) -> Result<T, Error> {
        let address = &self.address;
        let token = self.token.as_ref().filter(|_| method == "POST");
        let token = token.map(|token| format!("Authorization: Bearer {token}\r\n"));
        let head = format!(
            "{method} {target} HTTP/1.1\r\nHost: localhost\r\n{}Content-Type: application/json\r\n\
             Content-Length: {}\r\nConnection: close\r\n\r\n",
            token.unwrap_or_default(),
            body.len()
        );
        let answer = self
            .exchange(&[head.as_bytes(), body].concat())
            .map_err(|error| {
                Error::unavailable(format!("cannot reach a manager at {address}: {error}"))
            })?;
        let strange = || {
            Error::unavailable(format!(
                "what answers at {address} is not a Reweave manager"
            ))
        };
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Response::new(&mut headers);
        let Ok(httparse::Status::Complete(end)) = head.parse(&answer) else {
            return Err(strange());
        };
        let kind = match head.code {
            Some(200) => return serde_json::from_slice(&answer[end..]).map_err(|_| strange()),
            Some(409) => ErrorKind::Refused,
            Some(503) => ErrorKind::Unavailable,
            _ => ErrorKind::Invalid,
        };
        let body: Value = serde_json::from_slice(&answer[end..]).map_err(|_| strange())?;
        Err(Error::new(
            kind,
            reweave_fabric::printable(body["error"].as_str().ok_or_else(strange)?),
        ))
    }

    fn exchange(&self, request: &[u8]) -> io::Result<Vec<u8>> {
        match &self.address {
            Address::Socket(path) => {
                let stream = with_short_path(path, |path| UnixStream::connect(path))?;
                stream.set_read_timeout(Some(PATIENCE))?;
                converse(stream, request)
            }
            Address::Tcp(address) => {
                let mut stream = Err(io::ErrorKind::NotFound.into());
                for address in address.to_socket_addrs()? {
                    stream =
                        stream.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE / 10));
                }
                let stream = stream?;
                stream.set_read_timeout(Some(PATIENCE))?;
                converse(stream, request)
            }
        }
    }
}

fn converse(mut stream: impl Read + Write, request: &[u8]) -> io::Result<Vec<u8>> {
    stream.write_all(request)?;
    let mut answer = Vec::new();
    stream.take(LONGEST_ANSWER).read_to_end(&mut answer)?;
    Ok(answer)
}
