//! The node name map of the InfiniBand diagnostics: lines of `0xGUID "name"`.

use std::io::Read;
use std::path::Path;

use reweave_fabric::{Fabric, Guid};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Diagnostic;
use crate::scan::{self, Scan};
use crate::source::{Limit, Source};

const LIMIT: Limit = Limit {
    mebibytes: 64,
    of: "a node name map",
};

const EXPECTED: &str = "expected a node name map, with lines such as 0x0002c90300a1b2c3 \"leaf-1\"";

/// New names for nodes, by node GUID.
#[derive(Clone, Debug, Default)]
pub struct NameMap(FxHashMap<Guid, String>);

impl NameMap {
    /// Reads a map from a file.
    ///
    /// # Errors
    /// As [`Self::read`].
    pub fn read_file(path: &Path) -> Result<Self, Diagnostic> {
        let (name, file, _) = LIMIT.open(path)?;
        Self::read(&name, file)
    }

    /// Reads a map. `name` is what messages call it.
    ///
    /// # Errors
    /// If a line is neither an entry nor a comment, or a GUID has two names.
    pub fn read(name: &str, reader: impl Read) -> Result<Self, Diagnostic> {
        let refuse = |found: &str| Diagnostic::new(name, format!("{EXPECTED}, but found {found}"));
        let text = match Source::open(reader).map_err(|e| Diagnostic::unreadable(name, &e))? {
            Source::Text(reader) => LIMIT.read(name, reader, Vec::new())?,
            Source::Rwt(_) => return Err(refuse("a table file")),
            Source::Other(found) => return Err(refuse(&found)),
        };
        let mut entries = FxHashMap::default();
        for (line, number) in text.split(|&byte| byte == b'\n').zip(1..) {
            let mut scan = Scan::line(line);
            if scan.at_end() || scan.eat("#") {
                continue;
            }
            let (guid, label) =
                entry(scan).ok_or_else(|| Diagnostic::new(name, EXPECTED).quoting(number, line))?;
            let first = *entries.entry(guid).or_insert((label, number, line));
            if first.0 != label {
                let error = Diagnostic::new(name, format!("{guid} has two names"));
                return Err(error.quoting(first.1, first.2).quoting(number, line));
            }
        }
        let names = entries.iter().map(|(&guid, e)| (guid, scan::text(e.0)));
        Ok(Self(names.collect()))
    }

    /// The fabric with its nodes renamed, and how many entries of the map named one.
    #[must_use]
    pub fn apply(&self, fabric: Fabric) -> (Fabric, usize) {
        let switches = fabric.switches().iter().map(|switch| switch.guid);
        let cards = fabric.adapters().iter().map(|adapter| adapter.node_guid);
        let nodes: FxHashSet<Guid> = switches.chain(cards).collect();
        let mut aliases = FxHashMap::default();
        for adapter in fabric.adapters() {
            // A port list has only port GUIDs, which on most cards follow the node's.
            let card = Guid(adapter.guid.0.wrapping_sub(adapter.port.0.into()));
            let alias = [adapter.guid, card]
                .into_iter()
                .find(|guid| self.0.contains_key(guid) && !nodes.contains(guid));
            aliases.extend(alias.map(|alias| (adapter.node_guid, alias)));
        }
        let mut used = FxHashSet::default();
        let renamed = fabric.with_names(|guid| {
            let entry = self.0.get_key_value(&guid);
            let (key, name) = entry.or_else(|| self.0.get_key_value(aliases.get(&guid)?))?;
            used.insert(key);
            Some(name.clone())
        });
        (renamed, used.len())
    }
}

fn entry(mut scan: Scan<'_>) -> Option<(Guid, &[u8])> {
    let guid = Guid(scan.hex()?);
    let apart = scan.0.first().is_some_and(|byte| !byte.is_ascii_graphic());
    scan.blanks();
    let label = if let Some(opened) = scan.0.strip_prefix(b"\"") {
        // The name ends at the first quote that has nothing but a comment after it.
        let closes = |&end: &usize| {
            let mut rest = Scan(&opened[end + 1..]);
            rest.at_end() || rest.eat("#")
        };
        &opened[..memchr::memchr_iter(b'"', opened).find(closes)?]
    } else {
        let bare = scan.0.split(|&byte| byte == b'#').next()?.trim_ascii();
        (apart && !bare.is_empty()).then_some(bare)?
    };
    Some((guid, label))
}
