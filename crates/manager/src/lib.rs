//! Keeps proved tables in the switches of a running fabric.
//!
//! A [`Manager`] watches links, counters and tables, decides which parts should carry traffic, plans
//! the change, and writes it stage by stage. It does so one [`Manager::step`] at a time, with the
//! time passed in and everything outside it behind a trait, so the same code runs on a fabric and
//! in a simulation. [`apply`] writes one plan that was made beforehand.
//!
//! ```
//! use std::time::Duration;
//!
//! use reweave_manager::sandbox::Sandbox;
//! use reweave_manager::{Manager, Settings};
//!
//! let fabric = "bridge:3x3".parse::<reweave_shape::Spec>()?.build()?;
//! let sandbox = Sandbox::new(&fabric);
//! let mut settings = Settings::default();
//! settings.write = true;
//! let mut manager = Manager::new(settings, sandbox.parts());
//!
//! let mut now = Duration::ZERO;
//! while now < Duration::from_secs(10) {
//!     now = manager.step(now);
//! }
//! assert!(manager.status().settled);
//! assert!(sandbox.verdict().holds());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod api;
mod apply;
mod config;
mod error;
mod held;
mod journal;
mod manager;
mod opensm;
mod planning;
mod policy;
mod rollout;
#[doc(hidden)]
pub mod sandbox;
mod seams;
mod service;
mod status;
mod store;
mod sweeps;

pub use reweave_umad as umad;

pub use apply::{Applied, apply};
pub use config::{Config, Settings, Via, seconds};
pub use error::{Error, ErrorKind};
pub use held::read_tables;
pub use journal::Event;
pub use manager::{Manager, Parts};
pub use opensm::OpenSm;
pub use seams::{
    Authority, FabricIo, NoFile, Ports, RECORDS, Role, Solo, Store, TablesFile, Uptake,
};
pub use service::{Service, Snapshot};
pub use status::{Activity, Alarm, DrainStatus, OutOfService, PlanStatus, Status, Totals};
pub use store::EmbeddedStore;
