//! An operator's orders, and what the manager answers.
//!
//! One is tried on a copy of the policy. The copy takes the policy's place, and the order is
//! acknowledged, only once it is in the store. A dry run drops the copy instead.

use std::time::Duration;

use reweave_fabric::{Fabric, Machines, Part, PartKey};
use serde::{Deserialize, Serialize};

use crate::event::Note;
use crate::policy::{Policy, because, transit_key};
use crate::{Error, PlanStatus};

/// The longest reason, in bytes.
const LONGEST_REASON: usize = 1000;
/// The most names in one order.
const MOST_NAMES: usize = 10_000;

/// What an order asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OrderKind {
    /// Take transit off parts until they are restored.
    #[default]
    Drain,
    /// End the drains and the holds of parts.
    Restore,
    /// Drop parts that are gone for good.
    Forget,
    /// Write the plan that waits for approval.
    Approve,
    /// Spread the load over all that is in service.
    Rebalance,
    /// Take news of the jobs that run.
    Jobs,
}

impl OrderKind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Drain,
        Self::Restore,
        Self::Forget,
        Self::Approve,
        Self::Rebalance,
        Self::Jobs,
    ];

    /// The name of its command, its route and its events.
    #[must_use]
    pub fn word(self) -> &'static str {
        match self {
            Self::Drain => "drain",
            Self::Restore => "restore",
            Self::Forget => "forget",
            Self::Approve => "approve",
            Self::Rebalance => "rebalance",
            Self::Jobs => "jobs",
        }
    }
}

/// What an operator wants done. Its JSON, which lacks the kind, is the body of the API's request.
///
/// What is unset is left out, and an unknown key is an error. So a manager that is too old to know
/// of dry runs refuses one, rather than carry it out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Order {
    /// What to do.
    #[serde(skip)]
    pub kind: OrderKind,
    /// The names of the parts to drain, restore or forget.
    pub parts: Vec<String>,
    /// Why, for the journal. A drain needs one.
    pub reason: String,
    /// Whether only to say what would happen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// Whether to take a drain that passes the load factor or needs approval, an order for what
    /// is out of sight, or a restore that ends nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub force: bool,
    /// For a drain, the load factor in place of the configured one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_factor: Option<f64>,
    /// For an approval, the id of the only plan that it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
    /// All the jobs that run, each as a line of a jobs file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Vec<String>>,
    /// Instead of that, the lines of jobs that have started. Each replaces any of its name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub started: Vec<String>,
    /// And the names of jobs that have ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<String>,
    /// Whether it comes from [`Self::of_squeue`].
    #[serde(skip)]
    pub(crate) is_slurms: bool,
}

/// What a manager says of an order that it has not refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Receipt {
    /// The keys of its parts.
    pub parts: Vec<String>,
    /// The plan that it leads to, where one was worked out.
    pub plan: Option<PlanStatus>,
    /// The highest load after that plan.
    pub max_load: Option<u32>,
    /// The hosts that go down with drained parts, or that are dropped with forgotten ones.
    pub hosts: usize,
    /// Their machines, as a Slurm host list.
    pub machines: String,
    /// Why it would not take effect as things stand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
    /// The keys of the switches that must return before restored cables carry traffic.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
}

/// An order that the policy has accepted, and that is not yet stored.
#[derive(Debug)]
pub(crate) struct Accepted {
    pub(crate) kind: OrderKind,
    pub(crate) keys: Vec<PartKey>,
    /// The policy with the order in it.
    pub(crate) policy: Policy,
    /// None if it changes nothing.
    pub(crate) notes: Vec<Note>,
    pub(crate) receipt: Receipt,
}

impl Order {
    /// An order with nothing else set.
    #[must_use]
    pub fn new(kind: OrderKind, parts: &[String], reason: &str) -> Self {
        Self {
            kind,
            parts: parts.to_vec(),
            reason: reason.to_owned(),
            ..Self::default()
        }
    }

    /// Takes transit off parts until they are restored.
    ///
    /// # Errors
    /// If no part is named, or the reason is empty or too long.
    pub fn drain(names: &[String], reason: &str) -> Result<Self, Error> {
        let order = Self::new(OrderKind::Drain, names, reason);
        order.check().map(|()| order)
    }

    /// Ends the drains and the holds of parts.
    ///
    /// # Errors
    /// If no part is named, or the reason is too long.
    pub fn restore(names: &[String], reason: &str) -> Result<Self, Error> {
        let order = Self::new(OrderKind::Restore, names, reason);
        order.check().map(|()| order)
    }

    /// Refuses what makes no sense on any fabric.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let (kind, word) = (self.kind, self.kind.word());
        let takes_parts = matches!(
            kind,
            OrderKind::Drain | OrderKind::Restore | OrderKind::Forget
        );
        let fault = if kind == OrderKind::Drain && self.reason.trim().is_empty() && !self.dry_run {
            "a drain needs a reason".to_owned()
        } else if takes_parts && self.parts.is_empty() {
            "name at least one part".to_owned()
        } else if !takes_parts && !self.parts.is_empty() {
            format!("{word} takes no parts")
        } else if self.parts.len() > MOST_NAMES {
            format!("an order names at most {MOST_NAMES} parts")
        } else if self.reason.len() > LONGEST_REASON {
            format!("a reason has at most {LONGEST_REASON} bytes")
        } else if self.load_factor.is_some_and(|f| f.is_nan() || f < 1.0) {
            "a load factor is a number from 1 up".to_owned()
        } else if self.load_factor.is_some() && kind != OrderKind::Drain {
            format!("{word} takes no load factor")
        } else if self.plan.is_some() && kind != OrderKind::Approve {
            format!("{word} takes no plan")
        } else {
            return self.check_jobs();
        };
        Err(Error::invalid(fault))
    }

    /// Carries the order out on a copy of `policy`.
    pub(crate) fn try_on(
        &self,
        now: Duration,
        policy: &Policy,
        fabric: &Fabric,
    ) -> Result<Accepted, Error> {
        let (mut policy, mut notes) = (policy.clone(), Vec::new());
        let intact = fabric.intact();
        let (keys, machines) = match self.kind {
            OrderKind::Drain => {
                let parts = self.parts_in(fabric)?;
                policy.drain(now.as_secs_f64(), fabric, &parts, &self.reason)?;
                let mut parts = parts;
                parts.retain(|&part| transit_key(fabric, part).is_some());
                let machines = Machines::going_down_with(fabric, &parts);
                (keys_of(fabric, &parts), machines)
            }
            OrderKind::Restore => (self.restore_in(&mut policy, fabric)?, Machines::default()),
            OrderKind::Forget => {
                let parts = self.parts_in(fabric)?;
                policy.forget(fabric, &parts, &self.reason)?;
                let machines = Machines::going_down_with(&intact, &parts);
                (keys_of(fabric, &parts), machines)
            }
            OrderKind::Approve | OrderKind::Rebalance => {
                let text = format!("ordered{}", because(&self.reason));
                notes.push(Note::new(self.kind.word(), text));
                Default::default()
            }
            OrderKind::Jobs => {
                let (jobs, note) = self.jobs_after(&policy.record().jobs)?;
                policy.set_jobs(jobs);
                notes.extend(note);
                Default::default()
            }
        };
        notes.extend(policy.take_notes());
        Ok(Accepted {
            kind: self.kind,
            receipt: Receipt {
                parts: keys.iter().map(PartKey::to_string).collect(),
                hosts: machines.hosts(),
                machines: machines.host_list(),
                ..Receipt::default()
            },
            keys,
            notes,
            policy,
        })
    }

    fn parts_in(&self, fabric: &Fabric) -> Result<Vec<Part>, Error> {
        let parts = self.parts.iter().map(|name| parts_named(fabric, name));
        let mut parts = parts.collect::<Result<Vec<_>, _>>()?.concat();
        parts.sort_unstable();
        parts.dedup();
        Ok(parts)
    }

    fn restore_in(&self, policy: &mut Policy, fabric: &Fabric) -> Result<Vec<PartKey>, Error> {
        let mut keys = Vec::new();
        for name in &self.parts {
            // A drain outlives its part, and is then known only by its key.
            let drains = &policy.record().drains;
            match drains.iter().find(|drain| drain.part.to_string() == *name) {
                Some(drain) => keys.push(drain.part),
                None => {
                    let parts = parts_named(fabric, name)?.into_iter();
                    keys.extend(parts.filter_map(|part| transit_key(fabric, part)));
                }
            }
        }
        if policy.restore(fabric, &keys, &self.reason) || (self.force && !keys.is_empty()) {
            return Ok(keys);
        }
        Err(Error::refused(
            "nothing that was named is drained or held out",
        ))
    }
}

fn parts_named(fabric: &Fabric, name: &str) -> Result<Vec<Part>, Error> {
    fabric.parts_named(name).map_err(Error::invalid)
}

fn keys_of(fabric: &Fabric, parts: &[Part]) -> Vec<PartKey> {
    parts.iter().map(|&part| fabric.part_key(part)).collect()
}
