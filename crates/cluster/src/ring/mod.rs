//! The managers as a ring: authenticated calls to the next one that answers.

#[cfg(test)]
mod tests;
mod wire;

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

pub(crate) use wire::Signal;
use wire::{Envelope, Secret};

use crate::config::Seat;
use crate::sync::lock;

/// For a whole call. A stopped process still accepts connections, so only an answer shows life.
const CALL_TIMEOUT: Duration = Duration::from_millis(500);
/// Callers that never finish cannot use up the manager's threads.
const MOST_CALLERS: usize = 64;

/// One manager's end of the ring.
pub(crate) struct Ring {
    seats: Vec<Seat>,
    rank: usize,
    secret: Secret,
    /// By rank, why the last call failed.
    failures: Mutex<Vec<Option<String>>>,
}

impl Ring {
    pub(crate) fn new(seats: Vec<Seat>, rank: usize, secret: &str) -> Self {
        Self {
            failures: Mutex::new(vec![None; seats.len()]),
            secret: Secret::new(secret),
            seats,
            rank,
        }
    }

    /// The ranks of the others, in ring order.
    pub(crate) fn peers(&self) -> impl Iterator<Item = usize> + use<> {
        let (rank, size) = (self.rank, self.seats.len());
        (1..size).map(move |step| (rank + step) % size)
    }

    pub(crate) fn failure(&self, rank: usize) -> Option<String> {
        lock(&self.failures)[rank].clone()
    }

    /// Passes a signal to the next manager that takes it, skipping those whose last call failed.
    /// False means that this manager is alone, and so its own successor.
    pub(crate) fn pass_on(&self, signal: Signal) -> bool {
        self.peers()
            .any(|rank| self.failure(rank).is_none() && self.call(rank, signal))
    }

    /// Whether the manager of that rank took the signal.
    pub(crate) fn call(&self, rank: usize, signal: Signal) -> bool {
        let envelope = Envelope {
            from: self.seats[self.rank].name.clone(),
            to: self.seats[rank].name.clone(),
            signal,
        };
        let call = connect(&self.seats[rank].address)
            .and_then(|stream| self.secret.call(&mut Timed::new(stream)?, &envelope));
        lock(&self.failures)[rank] = call.as_ref().err().map(|error| match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => "no answer".to_owned(),
            _ => error.to_string(),
        });
        call.is_ok()
    }

    /// Answers calls until `stopped`, which is looked at after each connection.
    pub(crate) fn serve(
        &self,
        listener: &TcpListener,
        stopped: impl Fn() -> bool,
        deliver: impl Fn(Signal) + Sync,
    ) {
        let callers = AtomicUsize::new(0);
        thread::scope(|scope| {
            for stream in listener.incoming().take_while(|_| !stopped()) {
                let Ok(stream) = stream else {
                    // Out of file descriptors, most likely.
                    thread::sleep(CALL_TIMEOUT);
                    continue;
                };
                let answer = || {
                    // The caller reports a call that failed.
                    let _ = self.answer(stream, &deliver);
                    callers.fetch_sub(1, Ordering::Relaxed);
                };
                let room = callers.fetch_add(1, Ordering::Relaxed) < MOST_CALLERS;
                if !room || thread::Builder::new().spawn_scoped(scope, answer).is_err() {
                    callers.fetch_sub(1, Ordering::Relaxed);
                }
            }
        });
    }

    fn answer(&self, stream: TcpStream, deliver: impl Fn(Signal)) -> io::Result<()> {
        self.secret.answer(&mut Timed::new(stream)?, |envelope| {
            let sender = self
                .peers()
                .find(|&rank| self.seats[rank].name == envelope.from);
            let sender = sender.filter(|_| envelope.to == self.seats[self.rank].name);
            if let Some(rank) = sender {
                // It is back, so the next token need not wait for a ping to find that out.
                lock(&self.failures)[rank].take_if(|_| envelope.signal != Signal::Ping);
                deliver(envelope.signal);
            }
            sender.is_some()
        })
    }
}

fn connect(address: &str) -> io::Result<TcpStream> {
    let mut last = io::Error::new(ErrorKind::NotFound, "the name has no address");
    for address in address.to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, CALL_TIMEOUT) {
            Ok(stream) => return Ok(stream),
            Err(error) => last = error,
        }
    }
    Err(last)
}

/// A stream with one deadline for all reads, so that a trickle of bytes cannot hold it open.
struct Timed {
    stream: TcpStream,
    deadline: Instant,
}

impl Timed {
    fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(CALL_TIMEOUT))?;
        let deadline = Instant::now() + CALL_TIMEOUT;
        Ok(Self { stream, deadline })
    }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(ErrorKind::TimedOut.into());
        }
        self.stream.set_read_timeout(Some(left))?;
        self.stream.read(buffer)
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
