//! Gives a running manager an order, waits for its effect, and prints what came of it.

use std::fmt;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Args;
use reweave_fabric::{count, printable};
use reweave_manager::api::{Client, Effect};
use reweave_manager::{ErrorKind, Order, OrderKind, Receipt};
use reweave_shape::Spec;
use serde::Serialize;

use super::{LIVE, Remote};
use crate::cli::Globals;
use crate::output::{self, Answer};
use crate::progress;
use crate::text::hosts_of;

const POLL_PERIOD: Duration = Duration::from_millis(200);

/// The flags of every order.
#[derive(Debug, Args)]
#[command(next_help_heading = "The running manager")]
pub(crate) struct OrderFlags {
    /// Why, for its journal and its status; give this with no FABRIC or TABLES
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Have it say what the order would do, and store nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    #[command(flatten)]
    remote: Remote,
}

/// How long to wait for an order that is not in effect when the manager has come to rest.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Patience {
    None,
    For(Duration),
    Endless,
}

/// What came of an order.
#[derive(Default, Serialize)]
struct Outcome {
    /// Whether the manager has stored the order, or in a dry run would.
    accepted: bool,
    /// Whether the switches hold tables that follow it.
    in_effect: bool,
    dry_run: bool,
    #[serde(flatten)]
    receipt: Receipt,
    message: String,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.message))
    }
}

impl OrderFlags {
    /// Whether the command is for a running manager: it starts with no FABRIC or TABLES.
    pub(crate) fn is_meant(&self, words: &[String]) -> bool {
        let is_fabric = |word: &String| {
            word == "-" || word == LIVE || Spec::is_meant(word) || Path::new(word).exists()
        };
        // A capture whose name is mistyped is still followed by its tables.
        self.reason.is_some() || !words.iter().take(2).any(is_fabric)
    }

    pub(crate) fn has_reason(&self) -> bool {
        self.reason.is_some()
    }

    pub(crate) fn order(&self, kind: OrderKind, parts: &[String]) -> Order {
        let mut order = Order::new(kind, parts, self.reason.as_deref().unwrap_or(""));
        order.dry_run = self.dry_run;
        order
    }

    /// The answer is yes if the order is in effect, or in a dry run would be.
    pub(crate) fn give(
        &self,
        order: &Order,
        patience: Patience,
        globals: &Globals,
    ) -> Result<Answer> {
        let client = self.remote.client()?;
        let mut outcome = Outcome {
            dry_run: order.dry_run,
            ..Outcome::default()
        };
        let busy = progress::spinner("waiting for the manager");
        let load_before = match order.kind {
            OrderKind::Rebalance => load(&client)?,
            _ => None,
        };
        match client.order(order) {
            Ok(receipt) => (outcome.accepted, outcome.receipt) = (true, receipt),
            Err(error) if error.kind() == ErrorKind::Refused => {
                outcome.message = format!("refused: {error}");
            }
            Err(error) => return Err(error.into()),
        }
        drop(busy);
        let (receipt, mut would_work) = (&outcome.receipt, false);
        if outcome.accepted && order.dry_run {
            would_work = receipt.obstacle.is_none();
            outcome.message = foreseen(order, receipt, load_before);
        } else if outcome.accepted {
            let _busy = progress::spinner(match &receipt.obstacle {
                Some(why) => format!("stored while {}; waiting", printable(why)),
                None => "waiting for the manager".to_owned(),
            });
            let keys = [&receipt.parts[..], &receipt.needs].concat();
            let effect = wait(&client, order.kind, &keys, patience);
            let effect = effect.context("the order is stored, but its end was not seen")?;
            if order.kind == OrderKind::Rebalance {
                outcome.receipt.max_load = load(&client)?;
            }
            outcome.in_effect = effect.why_not.is_none();
            outcome.receipt.obstacle.clone_from(&effect.why_not);
            outcome.message = match &effect.why_not {
                None => done(order, &outcome.receipt, load_before, &effect),
                Some(why) => format!("the order is stored, but NOT in effect: {why}"),
            };
        }
        output::emit(globals, &outcome)?;
        Ok((outcome.in_effect || would_work).into())
    }
}

fn load(client: &Client) -> Result<Option<u32>> {
    let traffic = client.status_at_rest()?.traffic;
    Ok(traffic.map(|traffic| traffic.max_load))
}

/// With any patience, it waits through a restart of the manager too.
fn wait(client: &Client, kind: OrderKind, keys: &[String], patience: Patience) -> Result<Effect> {
    let started = Instant::now();
    loop {
        let effect = client.wait_for(kind, keys);
        let is_over = match patience {
            Patience::None => true,
            Patience::For(time) => started.elapsed() >= time,
            Patience::Endless => false,
        };
        if is_over || effect.as_ref().is_ok_and(|effect| effect.why_not.is_none()) {
            return Ok(effect?);
        }
        sleep(POLL_PERIOD);
    }
}

fn foreseen(order: &Order, receipt: &Receipt, load_before: Option<u32>) -> String {
    let order_in_words = format!(
        "dry run: would {} {}",
        order.kind.word(),
        order.parts.join(", ")
    );
    let mut words = vec![order_in_words.trim_end().to_owned()];
    let obstacle = receipt.obstacle.as_ref();
    words.extend(obstacle.map(|why| format!("NOT in effect, since {why}")));
    words.extend(receipt.plan.as_ref().map(|plan| match &*plan.id {
        id if order.kind == OrderKind::Approve => {
            let pairs = count(plan.interrupted_host_pairs);
            format!("plan {id}: {}; host pairs interrupted: {pairs}", plan.text)
        }
        _ => format!("the plan: {}", plan.text),
    }));
    words.extend(loads(load_before, receipt.max_load));
    words.extend(hosts(order.kind, receipt));
    words.join("; ")
}

fn done(order: &Order, receipt: &Receipt, load_before: Option<u32>, effect: &Effect) -> String {
    let parts = order.parts.join(", ");
    let mut words = vec![match order.kind {
        OrderKind::Drain => format!("drained {parts}: no transit is left there"),
        OrderKind::Restore => format!("restored {parts}"),
        OrderKind::Forget => format!("forgot {parts}"),
        OrderKind::Approve => "approved: the switches hold proved tables".to_owned(),
        _ if receipt.max_load == load_before => "the highest load is as it was".to_owned(),
        _ => "rebalanced".to_owned(),
    }];
    words.extend(loads(load_before, receipt.max_load));
    words.extend(effect.down.iter().map(|part| format!("{part} is down")));
    words.extend(hosts(order.kind, receipt));
    words.join("; ")
}

fn loads(before: Option<u32>, after: Option<u32>) -> Option<String> {
    let (before, after) = (count(before?), count(after?));
    Some(format!(
        "host pairs on the busiest link: {before} before, {after} after"
    ))
}

fn hosts(kind: OrderKind, receipt: &Receipt) -> Option<String> {
    let hosts = hosts_of(receipt.hosts, &receipt.machines);
    (receipt.hosts > 0).then(|| match kind {
        OrderKind::Forget => format!("that includes {hosts}"),
        _ => format!("switching off TAKES DOWN {hosts}"),
    })
}
