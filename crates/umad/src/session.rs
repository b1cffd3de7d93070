//! Many requests in flight, each with a timeout and retries.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use crate::packet::{self, Payload, Reply, Request, SIZE};
use crate::{Error, Options};

/// Where packets go.
pub(crate) trait Transport: Send {
    fn send(&mut self, request: &Request, timeout: Duration) -> io::Result<()>;
    /// The next packet, or `None` after `timeout`.
    fn receive(&mut self, timeout: Duration) -> io::Result<Option<[u8; SIZE]>>;
}

/// How hard to try.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patience {
    pub(crate) timeout: Duration,
    pub(crate) retries: u8,
}

struct Flight {
    index: usize,
    request: Request,
    transaction: u32,
    retries: u8,
    deadline: Instant,
}

pub(crate) struct Session {
    transport: Box<dyn Transport>,
    window: usize,
    pub(crate) patience: Patience,
    /// Every attempt has its own id, so a late answer is never taken for a newer one.
    transaction: u32,
}

impl Session {
    pub(crate) fn new(transport: Box<dyn Transport>, options: &Options) -> Self {
        Self {
            transport,
            window: usize::from(options.in_flight.max(1)),
            patience: Patience {
                timeout: options.timeout,
                retries: options.retries,
            },
            transaction: 0,
        }
    }

    /// The attribute that answers each request, if one does.
    pub(crate) fn ask<T: From<Payload>>(
        &mut self,
        requests: impl IntoIterator<Item = Request>,
    ) -> Result<Vec<Option<T>>, Error> {
        let replies = self.query(requests, self.patience)?;
        Ok(replies.into_iter().map(|r| r.data().map(T::from)).collect())
    }

    /// The reply to each request. No write gets through here.
    pub(crate) fn query(
        &mut self,
        requests: impl IntoIterator<Item = Request>,
        patience: Patience,
    ) -> Result<Vec<Reply>, Error> {
        self.exchange(requests, patience, &|| false)
    }

    /// The reply to each request, in order. `permit` is asked before every attempt at a write.
    pub(crate) fn exchange(
        &mut self,
        requests: impl IntoIterator<Item = Request>,
        patience: Patience,
        permit: &dyn Fn() -> bool,
    ) -> Result<Vec<Reply>, Error> {
        let mut requests = requests.into_iter();
        let mut replies = Vec::new();
        // In order of sending, and so of deadline.
        let mut flights = VecDeque::with_capacity(self.window);
        let mut again = None;
        loop {
            while flights.len() < self.window {
                let fresh = || {
                    let request = requests.next()?;
                    replies.push(Reply::Lost);
                    Some((replies.len() - 1, request, patience.retries))
                };
                let Some((index, request, retries)) = again.take().or_else(fresh) else {
                    break;
                };
                if !request.is_write() || permit() {
                    flights.push_back(self.launch(index, request, retries, patience.timeout)?);
                }
            }
            let Some((flight, reply)) = self.land(&mut flights)? else {
                return Ok(replies);
            };
            replies[flight.index] = reply;
            if reply == Reply::Lost && flight.retries > 0 {
                again = Some((flight.index, flight.request, flight.retries - 1));
            }
        }
    }

    fn launch(
        &mut self,
        index: usize,
        mut request: Request,
        retries: u8,
        timeout: Duration,
    ) -> Result<Flight, Error> {
        self.transaction = self.transaction.wrapping_add(1);
        request.stamp(self.transaction);
        self.transport
            .send(&request, timeout)
            .map_err(Error::Port)?;
        Ok(Flight {
            index,
            request,
            transaction: self.transaction,
            retries,
            deadline: Instant::now() + timeout,
        })
    }

    /// Waits until one flight is answered or overdue. `None` if there is none.
    fn land(&mut self, flights: &mut VecDeque<Flight>) -> Result<Option<(Flight, Reply)>, Error> {
        while let Some(oldest) = flights.front() {
            // Even past the deadline, what has already arrived comes first.
            let left = oldest.deadline.saturating_duration_since(Instant::now());
            let Some(packet) = self.transport.receive(left).map_err(Error::Port)? else {
                return Ok(flights.pop_front().map(|flight| (flight, Reply::Lost)));
            };
            let id = packet::transaction(&packet);
            let position = flights.iter().position(|flight| flight.transaction == id);
            if let Some(flight) = position.and_then(|position| flights.remove(position)) {
                let reply = flight.request.read(&packet);
                return Ok(Some((flight, reply)));
            }
        }
        Ok(None)
    }
}
