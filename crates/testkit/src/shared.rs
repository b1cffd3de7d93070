//! Captures of real fabrics, which are not part of the repository.

use std::io::{Write, stderr};
use std::path::{Path, PathBuf};

/// The path of a real capture, in `$REWEAVE_FABRICS` or in `shared/fabrics` beside the checkout.
///
/// Without that folder it says so on standard error, past the test harness's capture.
///
/// # Panics
/// If the folder is there and the file is not.
#[must_use]
pub fn shared_fabric(name: &str) -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/fabrics");
    let folder = std::env::var_os("REWEAVE_FABRICS").map_or_else(beside, PathBuf::from);
    let Ok(folder) = folder.canonicalize() else {
        let note = format!(
            "NOT RUN: a check on {name}, as {} is missing",
            folder.display()
        );
        let _ = writeln!(stderr(), "{note}");
        return None;
    };
    let path = folder.join(name);
    assert!(path.is_file(), "{} is missing", path.display());
    Some(path)
}
