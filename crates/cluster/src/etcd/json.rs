//! Requests and replies as etcd's JSON gateway has them: bytes in base64, 64-bit numbers as strings,
//! and fields left out when they are zero.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{Change, Entry, LeaseCall, LeaseId, LeaseReply, Read, Span, Txn, TxnReply};

/// The path and the body.
pub(super) fn lease_request(call: LeaseCall) -> (&'static str, Value) {
    match call {
        LeaseCall::Grant { seconds } => ("lease/grant", json!({"TTL": seconds.to_string()})),
        LeaseCall::Renew(id) => ("lease/keepalive", json!({"ID": id.0.to_string()})),
        LeaseCall::Revoke(id) => ("lease/revoke", json!({"ID": id.0.to_string()})),
    }
}

pub(super) fn lease_reply(reply: &Value) -> Option<LeaseReply> {
    // A renewal is a stream, whose messages are wrapped.
    let reply = reply.get("result").unwrap_or(reply);
    reply.get("header")?;
    Some(match u64::try_from(number(&reply["TTL"])?) {
        Ok(0) | Err(_) => LeaseReply::Gone,
        Ok(seconds) => LeaseReply::Alive {
            id: LeaseId(number(&reply["ID"])?),
            seconds,
        },
    })
}

pub(super) fn txn_request(txn: &Txn) -> Value {
    let unchanged = |(key, revision): &(String, u64)| {
        json!({
            "key": STANDARD.encode(key),
            "target": "MOD",
            "result": "EQUAL",
            "mod_revision": revision.to_string(),
        })
    };
    let reads = || txn.reads.iter().map(read);
    json!({
        "compare": txn.guard.iter().map(unchanged).collect::<Value>(),
        "success": txn.changes.iter().map(change).chain(reads()).collect::<Value>(),
        "failure": reads().collect::<Value>(),
    })
}

pub(super) fn txn_reply(txn: &Txn, reply: &Value) -> Option<TxnReply> {
    let ranges = list(&reply["responses"]).filter_map(|response| response.get("response_range"));
    let entries = |range: &Value| list(&range["kvs"]).map(entry).collect();
    let reads: Vec<_> = ranges.map(entries).collect::<Option<_>>()?;
    (reads.len() == txn.reads.len()).then_some(TxnReply {
        applied: reply["succeeded"] == true,
        revision: number(&reply.get("header")?["revision"])?.try_into().ok()?,
        reads,
    })
}

/// The message of an error reply, whose shape differs between streams and other calls.
pub(super) fn complaint(reply: &Value) -> Option<&str> {
    let places = [
        &reply["error"],
        &reply["error"]["message"],
        &reply["message"],
    ];
    places.into_iter().find_map(Value::as_str)
}

fn change(change: &Change) -> Value {
    match change {
        Change::Put(key, value, lease) => json!({"request_put": {
            "key": STANDARD.encode(key),
            "value": STANDARD.encode(value),
            "lease": lease.map_or(0, |id| id.0).to_string(),
        }}),
        Change::Delete(keys) => json!({"request_delete_range": span(keys)}),
    }
}

fn read(read: &Read) -> Value {
    let (Read::Values(keys) | Read::Keys(keys)) = read;
    let mut range = span(keys);
    range["keys_only"] = matches!(read, Read::Keys(_)).into();
    json!({"request_range": range})
}

fn span(span: &Span) -> Value {
    json!({"key": STANDARD.encode(&span.start), "range_end": STANDARD.encode(&span.end)})
}

fn entry(entry: &Value) -> Option<Entry> {
    let lease = number(&entry["lease"])?;
    Some(Entry {
        key: String::from_utf8_lossy(&bytes(&entry["key"])?).into_owned(),
        value: bytes(&entry["value"])?,
        changed: number(&entry["mod_revision"])?.try_into().ok()?,
        lease: (lease != 0).then_some(LeaseId(lease)),
    })
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn number(value: &Value) -> Option<i64> {
    match value {
        Value::Null => Some(0),
        Value::String(digits) => digits.parse().ok(),
        other => other.as_i64(),
    }
}

fn bytes(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::Null => Some(Vec::new()),
        other => STANDARD.decode(other.as_str()?).ok(),
    }
}
