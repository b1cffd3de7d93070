//! The manifest: the one key that says what the stored state is.

use std::collections::{BTreeMap, BTreeSet};

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Manifest {
    version: u32,
    /// The number of commits so far.
    pub(super) commits: u64,
    /// The number of journal pages so far, including those that have been deleted.
    pub(super) pages: u64,
    pub(super) records: BTreeMap<String, Record>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Record {
    /// The commit that last wrote it.
    pub(super) commit: u64,
    /// The SHA-256 of each chunk, which is also its key.
    pub(super) chunks: Vec<String>,
}

impl Manifest {
    pub(super) fn empty() -> Self {
        Self {
            version: VERSION,
            commits: 0,
            pages: 0,
            records: BTreeMap::new(),
        }
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let damaged = |error| format!("the manifest in etcd is damaged: {error}");
        let Versioned { version } = serde_json::from_slice(bytes).map_err(damaged)?;
        if version != VERSION {
            return Err(format!(
                "the state in etcd has version {version}; this release reads {VERSION}"
            ));
        }
        serde_json::from_slice(bytes).map_err(damaged)
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a plain struct is JSON")
    }

    pub(super) fn chunks(&self) -> BTreeSet<&str> {
        let chunks = self.records.values().flat_map(|record| &record.chunks);
        chunks.map(String::as_str).collect()
    }
}

pub(super) fn digest_of(chunk: &[u8]) -> String {
    digest(&SHA256, chunk)
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
