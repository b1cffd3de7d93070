//! A status in words.

use std::fmt;

use reweave_fabric::{State, count, printable};

use super::{Activity, DrainStatus, Status};
use crate::event::{Utc, counted};

/// The most parts that the text lists. The JSON has all.
const LISTED: usize = 20;
const NOT_IN_EFFECT: &str = "NOT IN EFFECT";

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", printable(&self.name), printable(&self.summary))?;
        match self.write {
            true => writeln!(f, "mode      writes via {}", self.way)?,
            false => writeln!(f, "mode      watches only")?,
        }
        let (switches, links) = (
            counted(self.switches, "switch"),
            counted(self.links, "link"),
        );
        write!(
            f,
            "fabric    {switches}, {}, {links}",
            counted(self.adapters, "adapter")
        )?;
        match self.max_load {
            Some(load) => writeln!(f, "; max_load {}", count(load))?,
            None => writeln!(f)?,
        }
        if let Some(traffic) = &self.traffic {
            writeln!(
                f,
                "traffic   {} host pairs routed, {} lost; the busiest link carries {}, and no \
                 routing can go below {}",
                count(traffic.host_pairs),
                count(traffic.lost_pairs),
                count(traffic.max_load),
                count(traffic.load_bound)
            )?;
        }
        writeln!(
            f,
            "assumes   static routes on one lane ({})",
            self.assumptions
        )?;
        if let Some(summary) = self.cluster.as_ref().and_then(|c| c["summary"].as_str()) {
            writeln!(f, "cluster   {}", printable(summary))?;
        }
        if let Some(jobs) = &self.jobs {
            writeln!(f, "jobs      {jobs}")?;
        }
        if let Some(plan) = &self.plan {
            let (stages, blocks) = (
                counted(plan.stages, "stage"),
                counted(plan.changed_blocks, "block"),
            );
            writeln!(
                f,
                "plan      {} of {stages} done, {blocks}",
                plan.stages_done
            )?;
            if plan.awaits_approval {
                writeln!(
                    f,
                    "          waits for `reweave approve {}`",
                    printable(&plan.id)
                )?;
            }
        }
        for alarm in &self.alarms {
            writeln!(
                f,
                "ALARM     {}: {}",
                printable(&alarm.kind),
                printable(&alarm.text)
            )?;
            if !alarm.remedy.is_empty() {
                let since = Utc(alarm.since as f64);
                writeln!(f, "          since {since}. {}", printable(&alarm.remedy))?;
            }
        }
        for drain in &self.drains {
            // No drain is vouched for between two stages, however long it has stood.
            let doubt = match self.activity {
                Activity::Writing => "unconfirmed until the plan is written",
                _ => NOT_IN_EFFECT,
            };
            writeln!(f, "drain     {}", drain.in_words(doubt))?;
        }
        let mut others = self
            .out_of_service
            .iter()
            .filter(|p| p.state == State::Down || p.held_until.is_some());
        for out in others.by_ref().take(LISTED) {
            match out.held_until {
                Some(until) => {
                    writeln!(f, "held      {} until {}", printable(&out.part), Utc(until))?
                }
                None if out.out_of_sight => writeln!(f, "unseen    {}", printable(&out.part))?,
                None => writeln!(f, "down      {}", printable(&out.part))?,
            }
        }
        match others.count() {
            0 => Ok(()),
            more => writeln!(f, "          and {} more; --json lists all", count(more)),
        }
    }
}

impl DrainStatus {
    /// `doubt` is what is said of one that is not known to be in effect.
    fn in_words(&self, doubt: &str) -> String {
        let mut words = format!("{} since {}", printable(&self.part), Utc(self.since));
        if self.automatic {
            words += ", automatic";
        }
        if !self.in_effect {
            words = format!("{words}, {doubt}");
        }
        format!("{words}: {}", printable(&self.reason))
    }
}

impl fmt::Display for DrainStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.in_words(NOT_IN_EFFECT))
    }
}
