//! The client against the real etcd.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use reweave_testkit::{Etcd, free_address, wait_until};

use super::*;
use crate::config::EtcdConfig;

fn plain(etcd: &Etcd) -> EtcdConfig {
    EtcdConfig {
        endpoints: etcd.endpoints(),
        ..EtcdConfig::default()
    }
}

fn connect(config: &EtcdConfig) -> Client {
    Client::new(config, Duration::from_secs(60)).unwrap()
}

pub(crate) fn client(etcd: &Etcd) -> Client {
    connect(&plain(etcd))
}

fn put(key: &str, if_at: Revision, lease: Option<LeaseId>) -> Txn {
    Txn {
        guard: vec![(key.to_owned(), if_at)],
        changes: vec![Change::Put(key.to_owned(), vec![0, 255], lease)],
        reads: vec![Read::Values(Span::key(key.to_owned()))],
    }
}

fn look() -> Txn {
    Txn::reading([Read::Keys(Span::folder("/r/".to_owned()))])
}

/// What the managers rely on. The simulation's etcd must pass this too.
pub(crate) fn behaves_as_etcd(
    etcd: &dyn Transact,
    lease: impl Fn(LeaseCall) -> Result<LeaseReply, EtcdError>,
) {
    let granted = lease(LeaseCall::Grant { seconds: 600 }).unwrap();
    let LeaseReply::Alive { id, seconds: 600 } = granted else {
        panic!("{granted:?}");
    };
    assert_eq!(lease(LeaseCall::Renew(id)), Ok(granted));

    let first = etcd.txn(&put("/r/a", 0, Some(id))).unwrap();
    let entry = &first.reads[0][0];
    assert!(first.applied);
    assert_eq!(
        (&entry.value[..], entry.lease, entry.changed),
        (&[0, 255][..], Some(id), first.revision)
    );
    let refused = etcd.txn(&put("/r/a", 0, None)).unwrap();
    assert_eq!((refused.applied, &refused.reads), (false, &first.reads));

    // A key that is put again leaves the lease that it had, which is how the lead is handed over.
    let moved = etcd.txn(&put("/r/b", 0, Some(id))).unwrap();
    assert!(
        etcd.txn(&put("/r/b", moved.revision, None))
            .unwrap()
            .applied
    );
    assert!(etcd.txn(&put("/r0", 0, None)).unwrap().applied);
    assert_eq!(lease(LeaseCall::Revoke(id)), Ok(LeaseReply::Gone));
    assert_eq!(lease(LeaseCall::Renew(id)), Ok(LeaseReply::Gone));
    let left = etcd.txn(&look()).unwrap().reads.remove(0);
    assert_eq!(
        left.iter()
            .map(|e| (&*e.key, e.value.len()))
            .collect::<Vec<_>>(),
        [("/r/b", 0)]
    );
    assert!(
        etcd.txn(&put("/r/c", 0, Some(id)))
            .unwrap_err()
            .0
            .contains("lease not found")
    );

    let huge = Txn {
        changes: vec![Change::Put("/r/d".to_owned(), vec![1; 1600 << 10], None)],
        ..Txn::default()
    };
    assert!(etcd.txn(&huge).unwrap_err().0.contains("too large"));
}

#[test]
fn leases_and_guards_work_and_a_dead_endpoint_is_passed_over() {
    let etcd = Etcd::start(1);
    let mut config = plain(&etcd);
    config
        .endpoints
        .insert(0, format!("http://{}", free_address()));
    let client = connect(&config);
    behaves_as_etcd(&client, |call| client.lease(call));
}

#[test]
fn one_member_of_three_may_fail_and_without_a_quorum_nothing_is_read() {
    let mut etcd = Etcd::start(3);
    let client = client(&etcd).with_timeout(Duration::from_millis(500));
    etcd.process(0).signal("STOP");
    wait_until("the other two", || client.txn(&put("/r/a", 0, None)).ok());
    etcd.process(1).kill();
    for _ in 0..3 {
        let error = client.txn(&look()).unwrap_err().0;
        assert!(
            error.contains("quorum") || error.contains("leader"),
            "{error}"
        );
    }
    etcd.restart(1);
    assert_eq!(
        wait_until("a quorum", || client.txn(&look()).ok()).reads[0].len(),
        1
    );
}

#[test]
fn tls_and_a_password_are_used_and_each_must_be_right() {
    let mut etcd = Etcd::start_with_tls();
    etcd.require_login("manager", "sesame", "/r");
    for (name, password) in [("right", "sesame\n"), ("wrong", "barley")] {
        fs::write(etcd.file(name), password).unwrap();
        fs::set_permissions(etcd.file(name), fs::Permissions::from_mode(0o600)).unwrap();
    }
    let good = EtcdConfig {
        ca_file: Some(etcd.file("ca.pem")),
        cert_file: Some(etcd.file("client.pem")),
        key_file: Some(etcd.file("client.key")),
        user: Some("manager".to_owned()),
        password_file: Some(etcd.file("right")),
        ..plain(&etcd)
    };
    let client = connect(&good);
    behaves_as_etcd(&client, |call| client.lease(call));

    let refusal = |spoil: &dyn Fn(&mut EtcdConfig)| {
        let mut config = good.clone();
        spoil(&mut config);
        match Client::new(&config, Duration::from_secs(60)) {
            Ok(client) => client.txn(&look()).unwrap_err().0,
            Err(error) => error.to_string(),
        }
    };
    let file = |name| Some(etcd.file(name));
    for (error, cause) in [
        (
            refusal(&|c| c.password_file = file("wrong")),
            "authentication failed",
        ),
        (refusal(&|c| c.user = None), "user name"),
        (refusal(&|c| c.cert_file = None), "https://"),
        (refusal(&|c| c.ca_file = file("client.pem")), "certificate"),
        (refusal(&|c| c.ca_file = file("right")), "no certificate"),
        (
            refusal(&|c| c.key_file = file("server.key")),
            "not a usable key",
        ),
    ] {
        assert!(error.contains(cause), "{error}");
    }

    // The login is renewed when etcd has forgotten it.
    etcd.restart(0);
    wait_until("etcd's return", || client.txn(&look()).ok());
}
