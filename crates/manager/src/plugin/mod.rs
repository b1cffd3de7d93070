//! The way through the routing engine inside OpenSM, whose C is in plugin/.
//!
//! The plug-in fills all three places in which a manager meets the fabric. It is the file that
//! sweeps write, it sends the blocks of each stage, and it is the right to write: a manager leads
//! exactly while the OpenSM beside it is the master.

mod file;
mod link;
mod port;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reweave_umad::Options;

use self::link::{Absence, Link, Seen};
use self::wire::Flag;
use crate::{Authority, Error, FabricIo, Role, TablesFile};

/// The routing engine in the OpenSM of this host. OpenSM may come and go.
pub struct Plugin {
    link: Link,
    folder: PathBuf,
    /// The connection and OpenSM's term when this manager last led, and its own term then.
    led: Mutex<((u64, u64), u64)>,
}

impl Plugin {
    /// Connects to the OpenSM that has `folder` as its `event_plugin_options`, now or when it starts.
    /// A stand-in that it runs has ended when this returns, so the store can be opened.
    ///
    /// `stand_in` is the `reweave` program that OpenSM is to run when this manager has gone.
    ///
    /// # Errors
    /// If another manager is connected, this user may not be, or the plug-in is of another release.
    pub fn connect(folder: &Path, stand_in: Option<&Path>) -> Result<Arc<Self>, Error> {
        let plugin = Self {
            link: Link::start(folder, stand_in).map_err(Error::unavailable)?,
            folder: folder.to_owned(),
            led: Mutex::default(),
        };
        match plugin.link.seen() {
            Ok(_) | Err(Absence::NotThere) => Ok(Arc::new(plugin)),
            Err(absence) => Err(Error::refused(plugin.explain(&absence))),
        }
    }

    /// The switches, read from OpenSM's port with OpenSM's key, and written by OpenSM. A device or a
    /// port in `options` must be that one.
    #[must_use]
    pub fn fabric(self: &Arc<Self>, options: Options) -> Box<dyn FabricIo> {
        Box::new(port::OpenSmPort::new(Arc::clone(self), options))
    }

    /// The tables that OpenSM's sweeps write.
    #[must_use]
    pub fn file(self: &Arc<Self>) -> Box<dyn TablesFile> {
        Box::new(file::PluginFile::new(Arc::clone(self)))
    }

    /// The plug-in's last word, or what keeps OpenSM from routing with it.
    fn engine(&self) -> Result<Seen, String> {
        let seen = self.link.seen().map_err(|absence| self.explain(&absence))?;
        seen.state
            .is(Flag::IsEngine)
            .then_some(seen)
            .ok_or_else(|| {
                "OpenSM has the plug-in and routes with another engine; restart it with \
             `routing_engine reweave,no_fallback`"
                    .to_owned()
            })
    }

    fn explain(&self, absence: &Absence) -> String {
        let folder = std::path::absolute(&self.folder).unwrap_or_else(|_| self.folder.clone());
        let folder = folder.display();
        match absence {
            Absence::NotThere => format!(
                "OpenSM is not running, or no OpenSM on this host has the plug-in on this state folder; start it with \
                 `event_plugin_name reweave`, `event_plugin_options {folder}` and \
                 `routing_engine reweave,no_fallback`. On another folder it runs a stand-in that knows \
                 none of these drains. If its log says `cannot load plugin`, \
                 build libreweave.so for that OpenSM with scripts/build-plugin"
            ),
            Absence::Forbidden => {
                format!("the plug-in's socket in {folder} is only for the user that OpenSM runs as")
            }
            Absence::Taken => format!("another manager is running on the state folder {folder}"),
            Absence::OtherVersion(version) => format!(
                "OpenSM's plug-in is of another release of Reweave (protocol {version}, and this is \
                 {}); install both from one release, and restart OpenSM",
                wire::VERSION
            ),
        }
    }
}

impl Authority for Plugin {
    fn role(&self) -> Role {
        self.link.show_life();
        let standby = |leader: Option<&str>, why: &str| Role::Standby {
            leader: leader.map(str::to_owned),
            why: why.to_owned(),
        };
        match self.engine() {
            Ok(Seen {
                connection, state, ..
            }) if state.is(Flag::InCharge) => {
                let mut led = self.led.lock().unwrap_or_else(PoisonError::into_inner);
                if led.0 != (connection, state.term) {
                    *led = ((connection, state.term), led.1 + 1);
                }
                Role::Leader { term: led.1 }
            }
            Ok(seen) if seen.state.is(Flag::StandingBy) => standby(
                Some("the master OpenSM's host"),
                "the OpenSM of this host stands by",
            ),
            Ok(_) => standby(None, "OpenSM is still discovering the fabric"),
            Err(why) => standby(None, &why),
        }
    }

    fn may_write(&self, term: u64) -> bool {
        self.role().term() == Some(term)
    }

    fn unchanged_for(&self) -> Option<Duration> {
        let seen = self.link.seen().ok()?;
        Some(seen.state.unchanged_for + seen.at.elapsed())
    }
}
