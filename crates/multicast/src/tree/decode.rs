//! A header, field by field, and the group that it names.

use std::ops::Range;

use reweave_fabric::AdapterId;

use super::Tree;
use super::nest::{Below, Subtree};
use crate::address::layout::{Front, Kind, LEVEL_BITS, Reader, VERSION, VERSION_BITS};
use crate::{Flaw, Header, HeaderError};

/// One field of a header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Its name in the layout.
    pub name: &'static str,
    /// Where it lies in the header.
    pub bits: Range<usize>,
    /// The number of records above its own.
    pub depth: usize,
    /// What it says, in words.
    pub meaning: String,
    /// The members that it names.
    pub members: Vec<AdapterId>,
}

/// What a header says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded {
    /// The fields in order. Together they are the whole header.
    pub fields: Vec<Field>,
    /// The group, from left to right.
    pub members: Vec<AdapterId>,
    /// Whether the packet turns at the top, so that the group is the same from every source.
    pub absolute: bool,
}

impl Tree {
    /// Reads a header. Its regions are relative to the subtree where the packet turns, and `near`
    /// is any host in that: the source, or for a header on its way down, a host that it is
    /// heading for.
    ///
    /// # Errors
    /// If the header is cut or corrupt, or turns at no subtree that holds `near`.
    pub fn decode(&self, near: AdapterId, header: &Header) -> Result<Decoded, HeaderError> {
        let mut decoder = Decoder {
            tree: self,
            reader: Reader::new(header.bits()),
            fields: Vec::new(),
        };
        let (level, climb) = decoder.reader.prefix(&self.geometry)?;
        let homes = self.nest.place(near).into_iter();
        let mut ancestors = homes.flat_map(|(_, home)| self.nest.ancestors(home));
        let turn = ancestors.find(|subtree| subtree.level == level + climb);
        let turn = turn.ok_or_else(|| decoder.reader.error(Flaw::Level))?;
        decoder.prefix(level, climb);
        decoder.record(Some(turn), turn.first, turn.level, 0, Vec::new())?;
        decoder.reader.finish()?;
        let members = decoder.fields.iter().flat_map(|field| &field.members);
        Ok(Decoded {
            members: members.copied().collect(),
            absolute: turn.parent.is_none(),
            fields: decoder.fields,
        })
    }
}

struct Decoder<'a> {
    tree: &'a Tree,
    reader: Reader<'a>,
    fields: Vec<Field>,
}

impl<'a> Decoder<'a> {
    /// Notes the field from the end of the last one up to `end`.
    fn note(&mut self, name: &'static str, end: usize, depth: usize, meaning: String) {
        let start = self.fields.last().map_or(0, |last| last.bits.end);
        self.fields.push(Field {
            name,
            bits: start..end,
            depth,
            meaning,
            members: Vec::new(),
        });
    }

    /// Gives the last field the members with these numbers.
    fn name_members(&mut self, numbers: impl Iterator<Item = u32>) {
        if let Some(last) = self.fields.last_mut() {
            last.members = numbers.map(|n| self.tree.hosts()[n as usize]).collect();
        }
    }

    fn prefix(&mut self, level: u32, climb: u32) {
        let end = |fields: u32| (VERSION_BITS + fields * LEVEL_BITS) as usize;
        self.note("Version", end(0), 0, VERSION.to_string());
        self.note(
            "Level",
            end(1),
            0,
            format!("the next switch is at level {level}"),
        );
        self.note("Climb", end(2), 0, format!("{climb} up, then down"));
    }

    /// The first host down a branch, and the subtree there unless it is a host.
    fn follow(
        &self,
        from: Option<&Subtree>,
        branch: u32,
    ) -> Result<(Option<&'a Subtree>, u32), HeaderError> {
        let from = from.ok_or_else(|| self.reader.error(Flaw::TooDeep))?;
        match from.branches.get(branch as usize) {
            None => Err(self.reader.error(Flaw::Outside)),
            Some(&(first, Below::Host)) => Ok((None, first)),
            Some(&(first, Below::Subtree(id))) => Ok((Some(self.tree.nest.subtree(id)), first)),
        }
    }

    /// Reads the record of `subtree`, or with `None`, of the host `first`. `path` holds the
    /// branches that lead here from the parent record.
    fn record(
        &mut self,
        subtree: Option<&Subtree>,
        first: u32,
        level: u32,
        depth: usize,
        mut path: Vec<String>,
    ) -> Result<(), HeaderError> {
        let tier = self.tree.geometry.tier(level);
        let kind = match self.reader.front(level, tier)? {
            Front::Here(kind) => kind,
            Front::Descend(branch) => {
                let (below, first) = self.follow(subtree, branch)?;
                path.push(branch.to_string());
                return self.record(below, first, level - 1, depth, path);
            }
        };
        let place = match subtree {
            Some(subtree) => format!("level {level}, {} hosts", subtree.hosts),
            None => "a host".to_owned(),
        };
        let way = match path.len() {
            0 => "here".to_owned(),
            _ => format!("down {}", path.join(",")),
        };
        self.note("Info", self.reader.at - 2, depth, format!("{way}: {place}"));
        match (kind, subtree) {
            (Kind::Whole, _) => {
                let hosts = subtree.map_or(1, |subtree| subtree.hosts);
                self.reader.require(tier.has_whole(hosts), Flaw::Outside)?;
                self.note(
                    "Degree",
                    self.reader.at,
                    depth,
                    "the whole subtree".to_owned(),
                );
                self.name_members(first..first + hosts);
                Ok(())
            }
            (_, None) => Err(self.reader.error(Flaw::TooDeep)),
            (Kind::String, Some(subtree)) => self.string(subtree, depth),
            (Kind::List, Some(subtree)) => self.list(subtree, depth),
            (Kind::Children, Some(subtree)) => self.children(subtree, depth),
        }
    }

    fn children(&mut self, subtree: &Subtree, depth: usize) -> Result<(), HeaderError> {
        let tier = self.tree.geometry.tier(subtree.level);
        let (count, mut least) = (self.reader.count(subtree.level, tier)?, 0);
        self.note(
            "Degree",
            self.reader.at,
            depth,
            format!("{count} child records"),
        );
        for _ in 0..count {
            let branch = self.reader.branch(tier, count, least)?;
            let (below, first) = self.follow(Some(subtree), branch)?;
            self.record(
                below,
                first,
                subtree.level - 1,
                depth + 1,
                vec![branch.to_string()],
            )?;
            least = branch + 1;
        }
        Ok(())
    }

    fn string(&mut self, subtree: &Subtree, depth: usize) -> Result<(), HeaderError> {
        let (tier, bits) = (self.tree.geometry.tier(subtree.level), self.reader.bits);
        self.note("Degree", self.reader.at, depth, "a bit string".to_owned());
        let (start, end) = (self.reader.string(tier)?, self.reader.at);
        let beyond = bits.any(start + subtree.hosts as usize, end);
        self.reader.require(!beyond, Flaw::Outside)?;
        if tier.length_bits > 0 {
            self.note("Length", start, depth, format!("{} bits", end - start));
        }
        self.note("Bits", end, depth, "a bit for each host".to_owned());
        let set = (start..end).filter(|&at| bits.get(at, 1) == 1);
        self.name_members(set.map(|at| subtree.first + (at - start) as u32));
        Ok(())
    }

    fn list(&mut self, subtree: &Subtree, depth: usize) -> Result<(), HeaderError> {
        let (tier, bits) = (self.tree.geometry.tier(subtree.level), self.reader.bits);
        self.note("Degree", self.reader.at, depth, "a list".to_owned());
        let (list, end) = (self.reader.list(tier)?, self.reader.at);
        let inside = list.get(bits, list.count - 1) < subtree.hosts;
        self.reader.require(inside, Flaw::Outside)?;
        let start = end - list.count * list.width as usize;
        if tier.is_sized() {
            self.note(
                "Width",
                start - 1,
                depth,
                format!("{} bits for a number", list.width),
            );
        }
        let many = if list.count > 1 {
            "several numbers"
        } else {
            "one number"
        };
        self.note("Many", start, depth, many.to_owned());
        self.note(
            "Numbers",
            end,
            depth,
            format!("{} of {} bits", list.count, list.width),
        );
        self.name_members((0..list.count).map(|n| subtree.first + list.get(bits, n)));
        Ok(())
    }
}
