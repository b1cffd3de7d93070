//! etcd in memory, on a clock that the test gives it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::etcd::{
    Change, Entry, EtcdError, LeaseCall, LeaseId, LeaseReply, Read, Revision, Transact, Txn,
    TxnReply,
};
use crate::lease::Time;

#[derive(Debug, Default)]
pub(crate) struct ModelEtcd {
    now: Time,
    revision: Revision,
    entries: BTreeMap<String, Entry>,
    /// Each lease's length in seconds, and its end.
    leases: BTreeMap<LeaseId, (u64, Time)>,
    granted: i64,
}

impl ModelEtcd {
    /// Leases end at the first possible moment, which is the hardest case for safety.
    pub(crate) fn advance(&mut self, now: Time) {
        self.now = now;
        while let Some((&id, _)) = self.leases.iter().find(|(_, (_, end))| *end <= now) {
            self.revoke(id);
        }
    }

    pub(crate) fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.get(key)
    }

    pub(crate) fn lease(&mut self, call: LeaseCall) -> LeaseReply {
        let (id, seconds) = match call {
            LeaseCall::Grant { seconds } => {
                self.granted += 1;
                (LeaseId(self.granted), seconds)
            }
            LeaseCall::Renew(id) if self.leases.contains_key(&id) => (id, self.leases[&id].0),
            LeaseCall::Renew(id) | LeaseCall::Revoke(id) => {
                self.revoke(id);
                return LeaseReply::Gone;
            }
        };
        self.leases
            .insert(id, (seconds, self.now + Time::from_secs(seconds)));
        LeaseReply::Alive { id, seconds }
    }

    pub(crate) fn txn(&mut self, txn: &Txn) -> Result<TxnReply, EtcdError> {
        let at = |key: &String| self.entries.get(key).map_or(0, |entry| entry.changed);
        let applied = txn.guard.iter().all(|(key, revision)| at(key) == *revision);
        if applied && !txn.changes.is_empty() {
            self.admit(&txn.changes)?;
            self.revision += 1;
            txn.changes.iter().for_each(|change| self.apply(change));
        }
        Ok(TxnReply {
            applied,
            revision: self.revision,
            reads: txn.reads.iter().map(|read| self.read(read)).collect(),
        })
    }

    fn admit(&self, changes: &[Change]) -> Result<(), EtcdError> {
        let mut bytes = 0;
        for change in changes {
            if let Change::Put(_, value, lease) = change {
                bytes += value.len();
                if lease.is_some_and(|id| !self.leases.contains_key(&id)) {
                    return Err(EtcdError("requested lease not found".to_owned()));
                }
            }
        }
        if bytes > 3 << 19 || changes.len() > 128 {
            return Err(EtcdError("request is too large".to_owned()));
        }
        Ok(())
    }

    fn apply(&mut self, change: &Change) {
        match change.clone() {
            Change::Put(key, value, lease) => {
                let changed = self.revision;
                self.entries.insert(
                    key.clone(),
                    Entry {
                        key,
                        value,
                        changed,
                        lease,
                    },
                );
            }
            Change::Delete(span) => self
                .entries
                .retain(|key, _| !(&span.start..&span.end).contains(&key)),
        }
    }

    fn read(&self, read: &Read) -> Vec<Entry> {
        let (Read::Values(span) | Read::Keys(span)) = read;
        let found = self.entries.range(span.start.clone()..span.end.clone());
        let mut found: Vec<_> = found.map(|(_, entry)| entry.clone()).collect();
        if matches!(read, Read::Keys(_)) {
            found.iter_mut().for_each(|entry| entry.value.clear());
        }
        found
    }

    fn revoke(&mut self, id: LeaseId) {
        self.leases.remove(&id);
        self.revision += 1;
        self.entries.retain(|_, entry| entry.lease != Some(id));
    }
}

impl Transact for Mutex<ModelEtcd> {
    fn txn(&self, txn: &Txn) -> Result<TxnReply, EtcdError> {
        self.lock().unwrap().txn(txn)
    }
}

#[test]
fn the_model_passes_the_test_of_the_real_etcd() {
    let model = Mutex::new(ModelEtcd::default());
    crate::etcd::tests::behaves_as_etcd(&model, |call| Ok(model.lock().unwrap().lease(call)));
}
