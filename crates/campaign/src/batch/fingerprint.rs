//! What tells one piece of work from another.

use std::fmt::{self, Debug, Write};

use reweave_fabric::{Lid, Tables};
use xxhash_rust::xxh3::Xxh3Default;

/// A hash of all that decides the results of a batch. Its text is 16 hex digits.
#[derive(Clone)]
pub struct Fingerprint(Xxh3Default);

impl Fingerprint {
    /// Starts with the name of the work, which should hold the version of the program.
    #[must_use]
    pub fn new(work: &str) -> Self {
        let mut hash = Xxh3Default::new();
        hash.update(work.as_bytes());
        Self(hash)
    }

    /// Adds a value by its debug text, so that a field that is added to it later counts too. That
    /// text must have a fixed order, and leaves out the entries of tables.
    pub fn add(&mut self, value: &impl Debug) {
        // Hashing cannot fail.
        let _ = writeln!(Feed(&mut self.0), "{value:?}");
    }

    /// Adds every entry.
    pub fn add_tables(&mut self, tables: &Tables) {
        self.add(tables);
        (0..=tables.top_lid().0).for_each(|lid| self.0.update(tables.column(Lid(lid))));
    }
}

struct Feed<'a>(&'a mut Xxh3Default);

impl Write for Feed<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.update(text.as_bytes());
        Ok(())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0.digest())
    }
}

impl Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
