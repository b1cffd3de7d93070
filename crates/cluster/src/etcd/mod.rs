//! The little of etcd that the managers use: leases, and transactions guarded by revisions.

mod client;
mod json;
#[cfg(test)]
pub(crate) mod tests;
mod tls;

pub(crate) use client::Client;

/// A point in etcd's history. Every change makes a higher one; a missing key is at 0.
pub(crate) type Revision = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LeaseId(pub(crate) i64);

/// A request about a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LeaseCall {
    Grant { seconds: u64 },
    Renew(LeaseId),
    Revoke(LeaseId),
}

/// What a [`LeaseCall`] left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LeaseReply {
    Alive { id: LeaseId, seconds: u64 },
    Gone,
}

/// An atomic step: if every key of `guard` was last changed at its revision, `changes` are made.
/// The `reads` follow in either case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Txn {
    pub(crate) guard: Vec<(String, Revision)>,
    pub(crate) changes: Vec<Change>,
    pub(crate) reads: Vec<Read>,
}

impl Txn {
    pub(crate) fn reading(reads: impl Into<Vec<Read>>) -> Self {
        Self {
            reads: reads.into(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// With a lease, the key is deleted when the lease ends.
    Put(String, Vec<u8>, Option<LeaseId>),
    Delete(Span),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Read {
    Values(Span),
    Keys(Span),
}

/// The keys from `start` up to, but without, `end`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: String,
    pub(crate) end: String,
}

impl Span {
    pub(crate) fn key(key: String) -> Self {
        let end = format!("{key}\0");
        Self { start: key, end }
    }

    /// Everything below `folder`, which ends in a slash.
    pub(crate) fn folder(folder: String) -> Self {
        let end = format!("{}0", &folder[..folder.len() - 1]);
        Self { start: folder, end }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) key: String,
    pub(crate) value: Vec<u8>,
    pub(crate) changed: Revision,
    pub(crate) lease: Option<LeaseId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TxnReply {
    /// Whether the guard held.
    pub(crate) applied: bool,
    pub(crate) revision: Revision,
    /// For each read, its entries in key order.
    pub(crate) reads: Vec<Vec<Entry>>,
}

/// A request that brought no answer. It may still take effect, even after later ones.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct EtcdError(pub(crate) String);

/// A real etcd, or the simulation's.
pub(crate) trait Transact: Send {
    fn txn(&self, txn: &Txn) -> Result<TxnReply, EtcdError>;
}
