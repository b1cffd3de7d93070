//! One election: its costs, and on request its messages round by round.

use std::fmt;

use anyhow::{Result, ensure};
use reweave_election::{Algorithm, Id, Outcome, Ring, Round, Sent, elect, elect_watching};
use reweave_fabric::count;
use serde::Serialize;

use crate::cli::Globals;
use crate::output::{self, Answer};

const MAX_TRACED: u64 = 1_000_000;

#[derive(Serialize)]
struct Election<'a> {
    #[serde(flatten)]
    outcome: Outcome,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    trace: Vec<ActiveRound>,
    #[serde(skip)]
    ids: &'a [Id],
}

#[derive(Serialize)]
struct ActiveRound {
    round: Round,
    sent: Vec<Sent>,
}

pub(super) fn run(
    algorithm: Algorithm,
    ring: &Ring,
    trace: bool,
    globals: &Globals,
) -> Result<Answer> {
    let outcome = elect(algorithm, ring)?;
    let trace = if trace {
        ensure!(
            outcome.messages <= MAX_TRACED,
            "--trace shows at most {} messages, and this run has {}",
            count(MAX_TRACED),
            count(outcome.messages)
        );
        traced(algorithm, ring)?
    } else {
        Vec::new()
    };
    let (answer, ids) = (outcome.within_bounds().into(), ring.ids());
    output::emit(
        globals,
        &Election {
            outcome,
            trace,
            ids,
        },
    )?;
    Ok(answer)
}

fn traced(algorithm: Algorithm, ring: &Ring) -> Result<Vec<ActiveRound>> {
    let mut trace = Vec::new();
    elect_watching(algorithm, ring, |round, sent| {
        let mut sent = sent.to_vec();
        sent.sort_by_key(|sent| (sent.from, sent.message.direction));
        trace.push(ActiveRound { round, sent });
    })?;
    Ok(trace)
}

impl Election<'_> {
    fn write_trace(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut last = 0;
        for ActiveRound { round, sent } in &self.trace {
            if round - last > 1 {
                writeln!(f, "  ({} idle)", count(round - last - 1))?;
            }
            last = *round;
            write!(f, "round {}:", count(last))?;
            for Sent {
                from, to, message, ..
            } in sent
            {
                let (from, to) = (self.ids[*from], self.ids[*to]);
                write!(f, "  {from}>{to} {}({})", message.kind.name(), message.id)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl fmt::Display for Election<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_trace(f)?;
        let run = &self.outcome;
        write!(f, "leader         {} ({}", run.leader, run.algorithm)?;
        if let Some(base) = run.base {
            write!(f, ", base {base}")?;
        }
        let (awake, nodes) = (count(run.participants), count(run.nodes));
        writeln!(f, "; {awake} of {nodes} nodes took part)")?;
        let (messages, bound) = (count(run.messages), count(run.message_bound));
        writeln!(f, "messages       {messages} (bound {bound})")?;
        for (kind, &messages) in &run.messages_by_kind {
            writeln!(f, "  {:<13}{}", kind.name(), count(messages))?;
        }
        let (rounds, bound) = (count(run.rounds), count(run.round_bound));
        writeln!(f, "rounds         {rounds} (bound {bound})")?;
        let (active, bound) = (count(run.active_rounds), count(run.active_round_bound));
        writeln!(f, "active rounds  {active} (bound {bound})")
    }
}
