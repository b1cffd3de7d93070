//! One authenticated call between two managers.
//!
//! ```text
//! callee: "reweave ring 1\n", nonce
//! caller: nonce, length (2 bytes), JSON envelope, HMAC("call", both nonces, envelope)
//! callee: HMAC("done", both nonces, envelope)
//! ```
//!
//! The nonces make a recorded call or answer useless, and the envelope names both ends, so a call
//! cannot be passed to a third manager. Nothing in it is confidential, so it is not encrypted.

use std::io::{self, ErrorKind, Read, Write};

use reweave_election::Message;
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};

const GREETING: &[u8; 15] = b"reweave ring 1\n";
const LARGEST_ENVELOPE: usize = 1024;

type Nonce = [u8; 16];
type Tag = [u8; 32];

/// What one manager tells another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Signal {
    /// Only the answer matters.
    Ping,
    /// Something has changed in etcd. This saves waiting for the next look.
    News,
    /// A message of the election that follows term `after`.
    Token { after: u64, message: Message },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Envelope {
    pub(super) from: String,
    pub(super) to: String,
    pub(super) signal: Signal,
}

#[derive(Clone)]
pub(super) struct Secret(hmac::Key);

impl Secret {
    pub(super) fn new(secret: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
    }

    /// Delivers an envelope, and returns once the callee has proved that it took it.
    pub(super) fn call(
        &self,
        stream: &mut (impl Read + Write),
        envelope: &Envelope,
    ) -> io::Result<()> {
        if read(stream)? != *GREETING {
            return Err(refusal(
                "it does not speak this version of the ring protocol",
            ));
        }
        let (theirs, ours): (Nonce, _) = (read(stream)?, nonce()?);
        let body = serde_json::to_vec(envelope)?;
        let signed = |label: &[u8]| [label, &theirs, &ours, &body].concat();
        let tag = hmac::sign(&self.0, &signed(b"call"));
        let length = (body.len() as u16).to_be_bytes();
        stream.write_all(&[&ours, &length[..], &body, tag.as_ref()].concat())?;
        let answer: Tag = read(stream).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => {
                refusal("it hung up; do the secrets and the cluster files match?")
            }
            _ => error,
        })?;
        self.verify(&signed(b"done"), &answer)
    }

    /// Takes one call. It is confirmed only if it is authentic and `accept` agrees.
    pub(super) fn answer(
        &self,
        stream: &mut (impl Read + Write),
        accept: impl FnOnce(Envelope) -> bool,
    ) -> io::Result<()> {
        let ours = nonce()?;
        stream.write_all(&[&GREETING[..], &ours].concat())?;
        let theirs: Nonce = read(stream)?;
        let length = usize::from(u16::from_be_bytes(read(stream)?));
        if length > LARGEST_ENVELOPE {
            return Err(refusal("the call is too long"));
        }
        let mut body = vec![0; length];
        stream.read_exact(&mut body)?;
        let signed = |label: &[u8]| [label, &ours, &theirs, &body].concat();
        self.verify(&signed(b"call"), &read(stream)?)?;
        if !accept(serde_json::from_slice(&body)?) {
            return Err(refusal("the call is not from a peer to this manager"));
        }
        stream.write_all(hmac::sign(&self.0, &signed(b"done")).as_ref())
    }

    fn verify(&self, signed: &[u8], tag: &Tag) -> io::Result<()> {
        hmac::verify(&self.0, signed, tag).map_err(|_| refusal("it does not know the secret"))
    }
}

fn read<const N: usize>(stream: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn nonce() -> io::Result<Nonce> {
    let mut nonce = Nonce::default();
    let filled = SystemRandom::new().fill(&mut nonce);
    filled.map_err(|_| io::Error::other("the system has no random numbers"))?;
    Ok(nonce)
}

fn refusal(why: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why)
}
