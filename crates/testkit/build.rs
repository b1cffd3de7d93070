//! Builds the preloaded libraries of `layer/`. Cargo cannot yet give a test the path of a `cdylib`.

use std::env::var_os;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=layer");
    let [rustc, folder] = ["RUSTC", "OUT_DIR"].map(|name| var_os(name).expect("cargo sets it"));
    for (source, library) in [
        ("layer/lib.rs", "liblayer.so"),
        ("layer/locks.rs", "liblocks.so"),
    ] {
        let status = Command::new(&rustc)
            .args(["--edition=2024", "--crate-type=cdylib", "-Copt-level=2"])
            .args(["-Cpanic=abort", "-Cstrip=debuginfo", source, "-o"])
            .arg(Path::new(&folder).join(library))
            .status();
        assert!(status.expect("rustc starts").success());
    }
}
