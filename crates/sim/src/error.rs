//! Why an experiment cannot run.

use std::fmt::Display;

use reweave_fabric::LidLimit;
use reweave_header::Unfit;
use thiserror::Error;

/// An experiment that makes no sense, or that is past a limit.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error("{setting} is {value}, but must be from {least} to {most}")]
    #[expect(missing_docs, reason = "the message shows each field")]
    Range {
        setting: &'static str,
        value: String,
        least: String,
        most: String,
    },
    /// The router could deadlock on so few virtual channels.
    #[error(
        "the router needs {needed} virtual channels here to be free of deadlock, not {given}; \
         allow-deadlock runs it anyway"
    )]
    #[expect(missing_docs, reason = "the message shows each field")]
    TooFewVcs { given: u8, needed: u8 },
    /// Cut-through switching with a packet that no buffer can hold.
    #[error(
        "cut-through needs a buffer that holds a packet, but {buffer} flits are fewer than {packet}"
    )]
    #[expect(missing_docs, reason = "the message shows each field")]
    PacketOverBuffer { packet: u32, buffer: u32 },
    /// The router is for another shape.
    #[error(transparent)]
    Router(#[from] Unfit),
    /// Tables cannot address so many hosts.
    #[error("{0}; a router that works from the header has no such limit")]
    Lids(#[from] LidLimit),
    /// The tables were made for another fabric.
    #[error("the tables are not for this fabric")]
    ForeignTables,
    /// The traffic does not fit the hosts.
    #[error("{0}")]
    Traffic(String),
    /// An event cannot happen as it is given.
    #[error("event {number} ({event}): {cause}")]
    Event {
        /// Its place in the list, from 1.
        number: usize,
        /// The event in words.
        event: String,
        /// What is wrong with it.
        cause: String,
    },
}

pub(crate) fn within<T: PartialOrd + Display>(
    setting: &'static str,
    value: T,
    least: T,
    most: T,
) -> Result<(), Error> {
    if least <= value && value <= most {
        return Ok(());
    }
    Err(Error::Range {
        setting,
        value: value.to_string(),
        least: least.to_string(),
        most: most.to_string(),
    })
}
