//! Where things are in etcd.

use std::ops::Range;

use crate::etcd::Span;

/// The keys of one cluster, all below one prefix.
#[derive(Clone, Debug)]
pub(crate) struct Keys {
    prefix: String,
}

impl Keys {
    pub(crate) fn new(prefix: &str) -> Self {
        let prefix = prefix.trim_end_matches('/').to_owned();
        Self { prefix }
    }

    /// Attached to the leader's lease. The revision at which it was put is the leader's term.
    pub(crate) fn leader(&self) -> String {
        format!("{}/leader", self.prefix)
    }

    /// Put together with the leader's key, but with no lease, so the last term outlives its leader.
    pub(crate) fn term(&self) -> String {
        format!("{}/term", self.prefix)
    }

    /// Attached to that manager's lease.
    pub(crate) fn member(&self, name: &str) -> String {
        format!("{}/members/{name}", self.prefix)
    }

    pub(crate) fn members(&self) -> Span {
        Span::folder(self.member(""))
    }

    pub(crate) fn manifest(&self) -> String {
        format!("{}/manifest", self.prefix)
    }

    pub(crate) fn chunk(&self, digest: &str) -> String {
        format!("{}/chunks/{digest}", self.prefix)
    }

    pub(crate) fn chunks(&self) -> Span {
        Span::folder(self.chunk(""))
    }

    /// Keys sort by number.
    pub(crate) fn journal_page(&self, number: u64) -> String {
        format!("{}/journal/{number:020}", self.prefix)
    }

    pub(crate) fn journal_pages(&self, numbers: Range<u64>) -> Span {
        Span {
            start: self.journal_page(numbers.start),
            end: self.journal_page(numbers.end),
        }
    }
}
