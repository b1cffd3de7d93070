//! The store on the real etcd.

use std::sync::{Arc, Mutex};

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use reweave_testkit::Etcd;

use super::*;
use crate::etcd::tests::client;
use crate::etcd::{Client, EtcdError};

fn records(etcd: impl Transact + 'static) -> Records {
    let mut records = Records::new(Box::new(etcd), Keys::new("/r"));
    records.catch_up(0).unwrap();
    records
}

fn new_term(etcd: &Etcd) -> Term {
    let changes = vec![Change::Put("/r/leader".to_owned(), Vec::new(), None)];
    client(etcd)
        .txn(&Txn {
            changes,
            ..Txn::default()
        })
        .unwrap()
        .revision
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    ChaCha8Rng::seed_from_u64(seed).fill_bytes(&mut bytes);
    bytes
}

fn stored(etcd: &Etcd, name: &str) -> Option<Vec<u8>> {
    records(client(etcd)).get(name).unwrap()
}

fn keys(etcd: &Etcd, folder: &str) -> Vec<String> {
    let listing = etcd.ctl(&format!("get --prefix --keys-only /r/{folder}/"));
    listing.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn records_far_larger_than_a_request_come_back_and_old_chunks_go() {
    let etcd = Etcd::start(1);
    let (term, mut leader) = (new_term(&etcd), records(client(&etcd)));
    let (big, next) = (noise(1, (5 << 20) + 1), noise(2, REQUEST_BYTES));
    leader
        .commit(term, &[("big", &big), ("empty", &[])], None)
        .unwrap();
    assert!(stored(&etcd, "big") == Some(big));
    assert_eq!(
        (stored(&etcd, "empty"), stored(&etcd, "none")),
        (Some(Vec::new()), None)
    );

    let mut overtaken = records(client(&etcd));
    leader.commit(term, &[("big", &next)], None).unwrap();
    assert!(overtaken.get("big").unwrap() == Some(next));
    assert_eq!(keys(&etcd, "chunks").len(), 4);
}

#[test]
fn a_deposed_leader_changes_nothing() {
    let etcd = Etcd::start(1);
    let (term, mut old) = (new_term(&etcd), records(client(&etcd)));
    old.commit(term, &[("drains", b"one")], None).unwrap();
    new_term(&etcd);
    for bytes in [b"two".to_vec(), noise(1, 3 << 20)] {
        let refusal = old.commit(term, &[("drains", &bytes)], Some(b"page".to_vec()));
        assert!(refusal.unwrap_err().contains("term is over"));
    }
    assert_eq!(stored(&etcd, "drains").unwrap(), b"one");
    assert_eq!(
        (keys(&etcd, "chunks").len(), keys(&etcd, "journal").len()),
        (1, 0)
    );
}

/// Holds back the change with a given number, as a request that times out and is still under way.
struct Delaying(Client, Arc<Mutex<(usize, Option<Txn>)>>);

impl Transact for Delaying {
    fn txn(&self, txn: &Txn) -> Result<TxnReply, EtcdError> {
        let (countdown, held) = &mut *self.1.lock().unwrap();
        if !txn.changes.is_empty() && held.is_none() {
            *countdown -= 1;
            if *countdown == 0 {
                *held = Some(txn.clone());
                return Err(EtcdError("no answer".to_owned()));
            }
        }
        self.0.txn(txn)
    }
}

#[test]
fn a_commit_that_breaks_off_at_any_request_leaves_the_old_state_and_cannot_land_later() {
    let etcd = Etcd::start(1);
    let term = new_term(&etcd);
    records(client(&etcd))
        .commit(term, &[("plan", &[0])], None)
        .unwrap();
    for request in 1..=3 {
        let state = Arc::new(Mutex::new((usize::from(request), None)));
        let mut leader = records(Delaying(client(&etcd), Arc::clone(&state)));
        assert!(
            leader
                .commit(term, &[("plan", &noise(1, 5 << 19))], None)
                .is_err()
        );
        assert_eq!(stored(&etcd, "plan").unwrap(), [request - 1]);

        leader.commit(term, &[("plan", &[request])], None).unwrap();
        let late = state.lock().unwrap().1.clone().unwrap();
        assert!(!client(&etcd).txn(&late).unwrap().applied);
        assert_eq!(stored(&etcd, "plan").unwrap(), [request]);
        assert_eq!(keys(&etcd, "chunks").len(), 1);
    }
}

#[test]
fn the_journal_comes_newest_first_and_keeps_its_last_pages() {
    let etcd = Etcd::start(1);
    let (term, mut leader) = (new_term(&etcd), records(client(&etcd)));
    leader.journal_pages = 70;
    for page in 0..80 {
        leader.commit(term, &[], Some(vec![page])).unwrap();
    }
    let mut pages = Vec::new();
    let take = |page: &[u8]| {
        pages.push(page[0]);
        true
    };
    records(client(&etcd)).journal(take).unwrap();
    assert_eq!(pages, Vec::from_iter((10..80).rev()));
}

#[test]
fn damage_and_a_later_version_are_named() {
    let etcd = Etcd::start(1);
    records(client(&etcd))
        .commit(new_term(&etcd), &[("ledger", b"{}")], None)
        .unwrap();
    let chunk = keys(&etcd, "chunks").remove(0);
    for damage in [format!("put {chunk} altered"), format!("del {chunk}")] {
        etcd.ctl(&damage);
        let error = records(client(&etcd)).get("ledger").unwrap_err();
        assert!(error.contains("the ledger in etcd is damaged"), "{error}");
    }
    for (manifest, cause) in [
        (r#"{"version":2}"#, "has version 2"),
        ("rubbish", "is damaged"),
    ] {
        let mut reader = records(client(&etcd));
        let good = reader.manifest.encode();
        etcd.ctl(&format!("put /r/manifest {manifest}"));
        assert!(reader.catch_up(Revision::MAX).unwrap_err().contains(cause));
        assert!(reader.commit(1, &[], None).unwrap_err().contains(cause));
        etcd.ctl(&format!(
            "put /r/manifest {}",
            String::from_utf8(good).unwrap()
        ));
    }
}

#[test]
fn a_manifest_of_version_1_opens() {
    let manifest = Manifest::decode(include_bytes!("../../tests/samples/manifest-1.json")).unwrap();
    assert_eq!(manifest.records["ledger"].chunks, [digest_of(b"{}")]);
    assert_eq!((manifest.commits, manifest.pages), (3, 2));
}
