//! Listens on a Unix socket and on TCP, with a thread for each of a few connections.

use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::http::{self, PATIENCE, Response, with_short_path};
use super::routes::Routes;
use crate::{Error, Service, Snapshot};

/// The most connections on each listener. The socket has its own, so TCP cannot crowd it out.
const CONNECTIONS: usize = 32;

/// Answers a GET of a path that the API does not have, or leaves it to be a 404.
pub type Page = Box<dyn Fn(&str, &Snapshot) -> Option<Response> + Send + Sync>;

/// What to serve, and where.
#[derive(Default)]
#[non_exhaustive]
pub struct Server {
    /// A bound TCP port.
    pub tcp: Option<TcpListener>,
    /// The Unix socket to make. Whatever is at that path is replaced.
    pub socket: Option<PathBuf>,
    /// The token that lets a request by TCP change something.
    pub token: Option<String>,
    /// More pages.
    pub pages: Option<Page>,
}

/// Where a server listens. Dropping it removes the socket.
#[derive(Debug)]
#[non_exhaustive]
pub struct Listening {
    /// The TCP address.
    pub tcp: Option<SocketAddr>,
    /// The Unix socket.
    pub socket: Option<PathBuf>,
}

impl Drop for Listening {
    fn drop(&mut self) {
        if let Some(socket) = &self.socket {
            let _ = fs::remove_file(socket);
        }
    }
}

impl Server {
    /// Serves `service` from threads that last as long as the process.
    ///
    /// # Errors
    /// If the socket cannot be made.
    pub fn start(self, service: &Service) -> Result<Listening, Error> {
        let socket = self
            .socket
            .map(|path| std::path::absolute(&path).unwrap_or(path));
        let routes = Arc::new(Routes {
            handle: service.handle(),
            authority: service.manager().authority(),
            socket: socket
                .as_ref()
                .map(|path| path.to_string_lossy().into_owned()),
            token: self.token,
            pages: self.pages,
        });
        if let Some(path) = &socket {
            let listener = bind(path).map_err(|error| {
                Error::unavailable(format!(
                    "cannot make the socket {}: {error}",
                    path.display()
                ))
            })?;
            listen(Arc::clone(&routes), true, move || {
                let (stream, _) = listener.accept()?;
                stream.set_read_timeout(Some(PATIENCE))?;
                stream.set_write_timeout(Some(PATIENCE)).map(|()| stream)
            });
        }
        let tcp = self
            .tcp
            .as_ref()
            .and_then(|listener| listener.local_addr().ok());
        if let Some(listener) = self.tcp {
            listen(routes, false, move || {
                let (stream, _) = listener.accept()?;
                stream.set_read_timeout(Some(PATIENCE))?;
                stream.set_write_timeout(Some(PATIENCE)).map(|()| stream)
            });
        }
        Ok(Listening { tcp, socket })
    }
}

/// The socket is made in a private folder and then moved, so it is never open to others.
fn bind(path: &Path) -> io::Result<UnixListener> {
    let folder = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(path.parent().unwrap_or(Path::new(".")))?;
    let private = folder.path().join("s");
    let listener = with_short_path(&private, |path| UnixListener::bind(path))?;
    fs::set_permissions(&private, Permissions::from_mode(0o660))?;
    fs::rename(&private, path)?;
    Ok(listener)
}

fn listen<S: Read + Write + Send + 'static>(
    routes: Arc<Routes>,
    trusted: bool,
    mut accept: impl FnMut() -> io::Result<S> + Send + 'static,
) {
    thread::spawn(move || {
        let open = Arc::new(());
        loop {
            let Ok(mut stream) = accept() else {
                thread::sleep(Duration::from_millis(100));
                continue;
            };
            if Arc::strong_count(&open) > CONNECTIONS {
                let _ = Response::error(503, "too many connections").send(&mut stream, true);
                continue;
            }
            let (routes, place) = (Arc::clone(&routes), Arc::clone(&open));
            // If no thread can be had, the connection closes, and that is answer enough.
            let _ = thread::Builder::new().spawn(move || {
                let _ = match http::receive(&mut stream) {
                    Ok(None) => Ok(()),
                    Ok(Some(request)) => routes
                        .answer(&request, trusted)
                        .send(&mut stream, request.method != "HEAD"),
                    Err(refusal) => refusal.send(&mut stream, true),
                };
                drop(place);
            });
        }
    });
}
