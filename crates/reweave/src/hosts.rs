//! Sets of hosts as an operator types them: numbers, ranges, names and Slurm host lists.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use reweave_fabric::{AdapterId, Endpoint, Fabric, Part, count, printable};

/// The help of an argument that [`Hosts::parse`] reads.
pub(crate) const HELP: &str = "Host numbers and ranges (0-255,1024-1087), names, GUIDs, a Slurm \
                               host list (luna-[0001-0020,0041]), or `all`";

/// The computing adapters of a fabric, up or down. They are numbered by switch and then by port, so
/// that a range is a run of neighbours; for a spec that is the number in the name.
pub(crate) struct Hosts<'a> {
    fabric: &'a Fabric,
    numbered: Vec<AdapterId>,
    /// The first word of a node description is the machine, which may have several adapters.
    machines: HashMap<&'a str, Vec<AdapterId>>,
}

impl<'a> Hosts<'a> {
    pub(crate) fn of(fabric: &'a Fabric) -> Self {
        let computes = |&adapter: &AdapterId| fabric.adapter(adapter).computes();
        let mut numbered: Vec<_> = fabric.adapter_ids().filter(computes).collect();
        numbered.sort_by_key(|&host| place(fabric, host));
        let mut machines: HashMap<_, Vec<_>> = HashMap::new();
        for &host in &numbered {
            if let Some(machine) = fabric.adapter(host).name.split_whitespace().next() {
                machines.entry(machine).or_default().push(host);
            }
        }
        Self {
            fabric,
            numbered,
            machines,
        }
    }

    /// The hosts that `text` lists, in its order and each once. A machine stands for all its adapters.
    pub(crate) fn parse(&self, text: &str) -> Result<Vec<AdapterId>> {
        let (mut hosts, mut seen) = (Vec::new(), vec![false; self.fabric.adapters().len()]);
        for item in items(text) {
            self.each(item, &mut |host| {
                if !std::mem::replace(&mut seen[host.index()], true) {
                    hosts.push(host);
                }
            })?;
        }
        ensure!(!hosts.is_empty(), "{text:?} lists no host");
        Ok(hosts)
    }

    /// The one host that `text` names.
    pub(crate) fn one(&self, text: &str) -> Result<AdapterId> {
        match &self.parse(text)?[..] {
            [host] => Ok(*host),
            several => {
                let first = self.fabric.describe(Part::Adapter(several[0]));
                let adapters = count(several.len());
                bail!(
                    "{text:?} is {adapters} adapters, such as {first}; give one by its full name, \
                     its GUID or its number"
                )
            }
        }
    }

    /// Hosts by number, in the form that [`Self::parse`] reads.
    pub(crate) fn ranges(&self, hosts: &[AdapterId]) -> String {
        let numbers = hosts.iter().filter_map(|h| self.number(*h));
        let mut numbers: Vec<_> = numbers.collect();
        numbers.sort_unstable();
        let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        runs.collect::<Vec<_>>().join(",")
    }

    fn number(&self, host: AdapterId) -> Option<usize> {
        let place = |&host: &AdapterId| place(self.fabric, host);
        self.numbered
            .binary_search_by_key(&place(&host), place)
            .ok()
    }

    fn each(&self, item: &str, visit: &mut dyn FnMut(AdapterId)) -> Result<()> {
        if let Some((numbers, _)) = range(item) {
            ensure!(!numbers.is_empty(), "the range {item} runs backward");
            let hosts = self.numbered.get(numbers).with_context(|| {
                let hosts = count(self.numbered.len());
                format!("{item} is past the last host: the fabric has {hosts}, numbered from 0")
            })?;
            hosts.iter().copied().for_each(visit);
        } else if item == "all" {
            self.numbered.iter().copied().for_each(visit);
        } else if item.contains(['[', ']']) && self.named(item).is_err() {
            // Each name has to be a host's, which bounds the work however large the ranges are.
            let mut room = self.numbered.len() * 4;
            expand(String::new(), item, &mut |name| {
                room = room.checked_sub(1).context("it repeats too many names")?;
                self.named(name)
                    .map(|hosts| hosts.into_iter().for_each(&mut *visit))
            })
            .with_context(|| format!("in the host list {}", printable(item)))?;
        } else {
            self.named(item)?.into_iter().for_each(visit);
        }
        Ok(())
    }

    fn named(&self, name: &str) -> Result<Vec<AdapterId>> {
        if let Some(hosts) = self.machines.get(name) {
            return Ok(hosts.clone());
        }
        let host = |part| match part {
            Part::Adapter(adapter) if self.fabric.adapter(adapter).computes() => Ok(adapter),
            other => bail!("{} is not a host", self.fabric.describe(other)),
        };
        self.fabric
            .parts_named(name)?
            .into_iter()
            .map(host)
            .collect()
    }
}

fn place(fabric: &Fabric, host: AdapterId) -> impl Ord + use<> {
    let home = fabric.home(Endpoint::Adapter(host));
    (home.is_none(), home, host)
}

/// Splits at line ends, and at the commas outside brackets.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let parts = text.split(move |c| {
        depth = (depth + usize::from(matches!(c, '[' | '(')))
            .saturating_sub(matches!(c, ']' | ')').into());
        c == '\n' || (c == ',' && depth == 0)
    });
    parts.map(str::trim).filter(|item| !item.is_empty())
}

/// `7` or `007-012`, with the digits to which its numbers are padded.
fn range(text: &str) -> Option<(RangeInclusive<usize>, usize)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let number = |digits: &str| {
        let plain = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        plain.then(|| digits.parse().unwrap_or(usize::MAX - 1))
    };
    Some((
        number(first.trim())?..=number(last.trim())?,
        first.trim().len(),
    ))
}

/// Visits `done` followed by each name that `pattern` stands for.
fn expand(done: String, pattern: &str, visit: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
    let Some((text, rest)) = pattern.split_once('[') else {
        return visit(&(done + pattern));
    };
    ensure!(done.len() < 256, "its names are too long");
    let (ranges, rest) = rest.split_once(']').context("a [ is not closed")?;
    for part in ranges.split(',') {
        let (numbers, digits) = range(part)
            .filter(|(numbers, digits)| !numbers.is_empty() && *digits < 256)
            .with_context(|| format!("{part:?} is not a number or a rising range"))?;
        for number in numbers {
            expand(format!("{done}{text}{number:0digits$}"), rest, visit)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use reweave_shape::Spec;

    use super::*;

    /// Twelve hosts: `r1n09` to `r2n11`, each with two adapters.
    fn listed(text: &str) -> Result<String> {
        let fabric = "mesh:2x2,hosts=3".parse::<Spec>()?.build()?;
        let cards: Vec<_> = fabric.adapters().iter().map(|a| a.node_guid).collect();
        let fabric = fabric.with_names(|guid| {
            let n = cards.iter().position(|&card| card == guid)?;
            Some(format!(
                "r{}n{:02} mlx5_{}",
                1 + n / 6,
                9 + n / 2 % 3,
                n % 2
            ))
        });
        let hosts = Hosts::of(&fabric);
        Ok(hosts.ranges(&hosts.parse(text)?))
    }

    #[test]
    fn numbers_names_and_host_lists_mix() {
        for (text, numbers) in [
            ("7, 0-2,2,11", "0-2,7,11"),
            ("all", "0-11"),
            ("r1n10", "2-3"),
            ("r1n10 mlx5_1\r\nlid:1\r\n", "0,3"),
            ("r[1-2]n[09,11],3", "0-1,3-7,10-11"),
            ("r2n[09-11] mlx5_0", "6,8,10"),
        ] {
            assert_eq!(listed(text).unwrap(), numbers, "{text}");
        }
    }

    #[test]
    fn a_bad_list_names_its_fault() {
        for (text, cause) in [
            ("3-12", "past the last host"),
            ("0-99999999999999999999999", "past the last host"),
            ("5-2", "runs backward"),
            (" ,", "lists no host"),
            ("r1n[09-99999999999]", "no part is called \"r1n12\""),
            ("r1n[9-10]", "no part is called \"r1n9\""),
            ("r1n[09", "not closed"),
            ("r1n[a]", "not a number"),
            ("(0,1)", "is not a host"),
        ] {
            let error = format!("{:#}", listed(text).unwrap_err());
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
