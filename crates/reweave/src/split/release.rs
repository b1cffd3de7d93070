//! Which release the results in a journal come from.
//!
//! Any release reads a journal. But another may repair or simulate otherwise, so only the release
//! that began a journal adds to it.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use reweave_fabric::printable;

use crate::output;

/// The file in a journal's folder that names the release.
const FILE: &str = "release";
/// The release of a folder without that file.
const FIRST: &str = "0.1.0";
const THIS: &str = env!("CARGO_PKG_VERSION");

/// Marks a journal as this release's before results are added, unless it has those of another.
pub(super) fn claim(folder: &Path, has_results: bool) -> Result<()> {
    let path = folder.join(FILE);
    let theirs = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => FIRST.to_owned(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    if theirs.trim() == THIS {
        return Ok(());
    }
    ensure!(
        !has_results,
        "{} was begun by Reweave {}, whose results may differ; finish it with that release, or \
         give another folder",
        folder.display(),
        printable(theirs.trim())
    );
    output::make_folder(folder)?;
    output::write_file(&path, |out| writeln!(out, "{THIS}"))
}
