//! Loopback addresses for servers, and a proxy with which a test cuts the way to one.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use std::thread;

/// An address that nobody else will take before the caller's server binds it.
///
/// Each test process has a loopback address of its own, made from its id, and the ports are below
/// those that the kernel hands out.
#[must_use]
pub fn free_address() -> SocketAddr {
    static NEXT_PORT: AtomicU16 = AtomicU16::new(20_000);
    let host = Ipv4Addr::from_bits(0x7f40_0000 | std::process::id());
    SocketAddr::from((host, NEXT_PORT.fetch_add(1, Ordering::Relaxed)))
}

/// Forwards connections to one server. While it is cut it swallows all bytes, as a dead link does.
#[derive(Debug)]
pub struct Proxy {
    address: SocketAddr,
    state: Arc<State>,
}

#[derive(Debug, Default)]
struct State {
    cut: AtomicBool,
    closed: AtomicBool,
}

impl Proxy {
    /// Listens on a new address, and forwards to `server`.
    ///
    /// # Panics
    /// If it cannot listen.
    #[must_use]
    pub fn to(server: SocketAddr) -> Self {
        let (address, state) = (free_address(), Arc::<State>::default());
        let listener = TcpListener::bind(address).expect("the proxy can listen");
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            let clients = listener.incoming().flatten();
            for client in clients.take_while(|_| !shared.closed.load(Ordering::Relaxed)) {
                let state = Arc::clone(&shared);
                thread::spawn(move || forward(&client, server, &state));
            }
        });
        Self { address, state }
    }

    /// Where clients connect.
    #[must_use]
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Cuts the way, or mends it. A connection that has lost bytes stays dead.
    pub fn set_cut(&self, cut: bool) {
        self.state.cut.store(cut, Ordering::Relaxed);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.closed.store(true, Ordering::Relaxed);
        // Wakes the listening thread.
        let _ = TcpStream::connect(self.address);
    }
}

fn forward(client: &TcpStream, server: SocketAddr, state: &State) {
    if let Ok(server) = TcpStream::connect(server) {
        thread::scope(|scope| {
            scope.spawn(|| copy(client, &server, state));
            copy(&server, client, state);
        });
    }
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, state: &State) {
    let _ = to.set_nodelay(true);
    let (mut buffer, mut dead) = (vec![0; 64 << 10], false);
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        dead |= state.cut.load(Ordering::Relaxed);
        if !dead && to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = to.shutdown(Shutdown::Both);
}
