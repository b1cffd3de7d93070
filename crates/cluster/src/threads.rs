//! The threads that carry the state machine's requests to etcd and to the peers.
//!
//! Each kind of request has its own, so a slow transaction or a dead peer never delays a renewal.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::etcd::{Client, Transact};
use crate::leadership::{Leadership, ROUND};
use crate::lease::Time;
use crate::post::Post;
use crate::ring::Signal;

/// How often timers are looked at.
pub(crate) const TICK: Duration = Duration::from_millis(25);
const PING_PERIOD: Duration = Duration::from_millis(500);

/// Dropping this gives the lease back and ends the threads.
pub(crate) struct Threads {
    post: Arc<Post>,
    listening: Option<SocketAddr>,
    listener: Option<JoinHandle<()>>,
}

impl Threads {
    pub(crate) fn start(post: &Arc<Post>, etcd: &Client, listener: TcpListener) -> Self {
        let (for_lease, for_keys) = (etcd.clone(), etcd.clone());
        spawn(post, move |post| keep_lease(post, &for_lease));
        spawn(post, move |post| follow_etcd(post, &for_keys));
        spawn(post, pass_tokens);
        for rank in post.ring.peers() {
            spawn(post, move |post| keep_in_touch(post, rank));
        }
        Self {
            post: Arc::clone(post),
            listening: listener.local_addr().ok(),
            listener: Some(spawn(post, move |post| answer_calls(post, &listener))),
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.post.change(|leadership, _| leadership.leave());
        self.post
            .wait_for(|leadership, _| leadership.has_left().then_some(()).ok_or(TICK));
        // A connection wakes the listener, which then frees the address.
        if let Some(address) = self.listening
            && TcpStream::connect_timeout(&address, PING_PERIOD).is_ok()
            && let Some(listener) = self.listener.take()
        {
            let _ = listener.join();
        }
    }
}

fn spawn(post: &Arc<Post>, work: impl FnOnce(&Post) + Send + 'static) -> JoinHandle<()> {
    let post = Arc::clone(post);
    thread::spawn(move || work(&post))
}

/// The next thing that `poll` hands out, or `None` once the manager has left.
fn next<T>(post: &Post, mut poll: impl FnMut(&mut Leadership, Time) -> Option<T>) -> Option<T> {
    post.wait_for(|leadership, now| match poll(leadership, now) {
        Some(found) => Ok(Some(found)),
        None if leadership.has_left() => Ok(None),
        None if leadership.is_electing() => Err(ROUND),
        None => Err(TICK),
    })
}

fn keep_lease(post: &Post, etcd: &Client) {
    while let Some(call) = next(post, Leadership::poll_lease) {
        let reply = etcd.lease(call);
        post.change(|leadership, _| leadership.handle_lease(reply));
    }
}

fn follow_etcd(post: &Post, etcd: &Client) {
    while let Some(txn) = next(post, Leadership::poll_txn) {
        let reply = etcd.txn(&txn);
        post.change(|leadership, now| leadership.handle_txn(now, reply));
    }
}

fn pass_tokens(post: &Post) {
    while let Some(token) = next(post, Leadership::poll_ring) {
        if !post.ring.pass_on(token) {
            post.change(|leadership, now| leadership.handle_signal(now, token));
        }
    }
}

/// Tells one peer the news. The pings in between let an election skip a dead peer without waiting.
fn keep_in_touch(post: &Post, rank: usize) {
    let (mut told, mut next_ping) = (0, Time::ZERO);
    let mut poll = |leadership: &mut Leadership, now: Time| {
        let signal = if leadership.news() == told {
            (now >= next_ping && !leadership.has_left()).then_some(Signal::Ping)?
        } else {
            Signal::News
        };
        (told, next_ping) = (leadership.news(), now + PING_PERIOD);
        Some(signal)
    };
    while let Some(signal) = next(post, &mut poll) {
        post.ring.call(rank, signal);
    }
}

fn answer_calls(post: &Post, listener: &TcpListener) {
    post.ring.serve(
        listener,
        || post.with(|leadership, _| leadership.has_left()),
        |signal| post.change(|leadership, now| leadership.handle_signal(now, signal)),
    );
}
