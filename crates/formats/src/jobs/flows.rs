//! Flows as CSV: the columns `from`, `to` and perhaps `job`, by their headings.

use std::borrow::Cow;

use reweave_fabric::{AdapterId, Fabric, Guid, Hosts, count};
use reweave_sheet::{FROM, TO, cells};
use reweave_traffic::{Absent, Flow, Job, Jobs, Request};
use rustc_hash::FxHashMap;

use super::job_name;
use crate::Diagnostic;

/// The lines in which a heading is looked for, as a title may stand above it.
const TOP: usize = 20;
const JOB: [&str; 4] = ["job", "jobid", "job_id", "job id"];

#[derive(Clone, Debug, Default)]
pub(super) struct FlowList {
    jobs: Names,
    ends: Names,
    /// The job, the sender and the receiver.
    rows: Vec<[usize; 3]>,
}

/// Distinct names in order of appearance, each with its first line.
#[derive(Clone, Debug, Default)]
struct Names {
    all: Vec<(String, u64)>,
    places: FxHashMap<String, usize>,
}

impl Names {
    fn place(&mut self, name: &str, line: u64) -> usize {
        if let Some(&place) = self.places.get(name) {
            return place;
        }
        self.places.insert(name.to_owned(), self.all.len());
        self.all.push((name.to_owned(), line));
        self.all.len() - 1
    }
}

#[derive(Clone, Copy)]
struct Columns {
    delimiter: u8,
    from: usize,
    to: usize,
    job: Option<usize>,
}

impl Columns {
    fn of(line: &str) -> Option<Self> {
        [b',', b';', b'\t'].into_iter().find_map(|delimiter| {
            let heading = cells(line, delimiter)?;
            let column = |names: &[&str]| {
                let is_named =
                    |field: &Cow<'_, str>| names.iter().any(|n| n.eq_ignore_ascii_case(field));
                heading.iter().position(is_named)
            };
            Some(Self {
                delimiter,
                from: column(FROM)?,
                to: column(TO)?,
                job: column(&JOB),
            })
        })
    }
}

impl FlowList {
    /// `None` if the text has no heading of flows. A `Sheet` would find one in a comment or among
    /// blanks too, and so take some jobs files for flows.
    pub(super) fn read(name: &str, text: &str) -> Result<Option<Self>, Diagnostic> {
        let is_row = |(line, _): &(&str, u64)| !line.trim_start().starts_with('#');
        let mut lines = text.lines().zip(1..).filter(is_row);
        let Some(columns) = lines.by_ref().take(TOP).find_map(|l| Columns::of(l.0)) else {
            return Ok(None);
        };
        let mut list = Self::default();
        for (line, number) in lines {
            let fail = |cause| Diagnostic::new(name, cause).quoting(number, line.as_bytes());
            list.add(line, number, columns, job_name(name))
                .map_err(fail)?;
        }
        Ok(Some(list))
    }

    fn add(&mut self, line: &str, number: u64, at: Columns, unnamed: &str) -> Result<(), String> {
        let row = cells(line, at.delimiter).ok_or("a quote is not closed")?;
        let field = |column: usize| {
            row.get(column)
                .map(|field| &**field)
                .filter(|field| !field.is_empty())
        };
        let (from, to) = match (field(at.from), field(at.to)) {
            _ if row.iter().all(|field| field.is_empty()) => return Ok(()),
            // Files that were joined repeat their heading.
            (Some(from), Some(_)) if FROM.iter().any(|f| f.eq_ignore_ascii_case(from)) => {
                return Ok(());
            }
            (Some(from), Some(to)) => (from, to),
            _ => return Err("a flow needs both from and to".to_owned()),
        };
        let job = at.job.and_then(field).unwrap_or(unnamed);
        let [from, to] = [from, to].map(|end| self.ends.place(end, number));
        self.rows.push([self.jobs.place(job, number), from, to]);
        let past = |most, what| format!("this is past the limit of {} {what}", count(most));
        if self.rows.len() > Request::MOST_PAIRS {
            return Err(past(Request::MOST_PAIRS, "rows"));
        } else if self.jobs.all.len() > Request::MOST_JOBS {
            return Err(past(Request::MOST_JOBS, "jobs"));
        }
        Ok(())
    }

    pub(super) fn lay(&self, name: &str, fabric: &Fabric) -> Result<Jobs, Diagnostic> {
        let directory = Directory::of(fabric);
        let ends = self.ends.all.iter().map(|(end, line)| {
            let fail = |cause| Diagnostic::new(name, cause).quoting(*line, end.as_bytes());
            directory.find(end).map_err(fail)
        });
        let ends = ends.collect::<Result<Vec<_>, _>>()?;
        let mut jobs = vec![(Vec::new(), Vec::new()); self.jobs.all.len()];
        for &[job, from, to] in &self.rows {
            let (flows, absent) = &mut jobs[job];
            flows.extend(Flow::between(fabric, &ends[from], &ends[to]));
            absent.extend([from, to].into_iter().filter(|&end| ends[end].is_empty()));
        }
        let (mut all, mut absent) = (Vec::new(), Vec::new());
        for ((job, _), (flows, mut lacking)) in self.jobs.all.iter().zip(jobs) {
            all.push(Job::of_distinct(job, flows));
            lacking.sort_unstable();
            lacking.dedup();
            let names = Vec::from_iter(lacking.iter().map(|&end| self.ends.all[end].0.clone()));
            absent.extend((!names.is_empty()).then(|| Absent::machines(job, names)));
        }
        Ok(Jobs::new(all).with_absent(absent))
    }
}

struct Directory<'a> {
    fabric: &'a Fabric,
    hosts: Hosts<'a>,
    /// By whole node description, in lower case.
    described: FxHashMap<String, Vec<AdapterId>>,
}

impl<'a> Directory<'a> {
    fn of(fabric: &'a Fabric) -> Self {
        let hosts = Hosts::of(fabric);
        let mut described = FxHashMap::<_, Vec<_>>::default();
        for &host in hosts.all() {
            let name = fabric.adapter(host).name.trim().to_lowercase();
            described.entry(name).or_default().push(host);
        }
        Self {
            fabric,
            hosts,
            described,
        }
    }

    /// The working adapters of a machine, or the one with a description, a GUID or a number.
    fn find(&self, end: &str) -> Result<Vec<AdapterId>, String> {
        let fabric = self.fabric;
        let mut found = self.hosts.for_jobs(end);
        if found.is_empty() {
            found.extend(
                self.described
                    .get(&end.to_lowercase())
                    .into_iter()
                    .flatten(),
            );
            let card = |host: &AdapterId| fabric.adapter(*host).node_guid;
            if found.iter().any(|host| card(host) != card(&found[0])) {
                let adapters = count(found.len());
                return Err(format!("{adapters} adapters have this name; give a GUID"));
            }
        }
        if found.is_empty() {
            let by_guid = Guid::written(end).and_then(|guid| fabric.adapter_by_guid(guid));
            let by_number = || self.hosts.all().get(end.parse::<usize>().ok()?).copied();
            found.extend(by_guid.or_else(by_number));
        }
        found.retain(|&host| fabric.adapter_is_live(host));
        Ok(found)
    }
}
