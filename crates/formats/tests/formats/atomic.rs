//! Files appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use reweave_formats::write_atomically;

fn put(path: &Path, text: &str) {
    write_atomically(path, |out| out.write_all(text.as_bytes())).unwrap();
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn the_old_file_stands_during_a_write_and_after_a_failed_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tables.lfts");
    put(&path, "old");
    let failed = write_atomically(&path, |out| {
        out.write_all(&vec![b'x'; 1 << 20])?;
        assert_eq!(fs::read_to_string(&path)?, "old");
        Err(io::ErrorKind::StorageFull.into())
    });
    assert_eq!(failed.unwrap_err().kind(), io::ErrorKind::StorageFull);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_link_stays_a_link_and_a_file_keeps_its_mode() {
    let folder = tempfile::tempdir().unwrap();
    let [link, target, plain] = ["link", "target", "plain"].map(|name| folder.path().join(name));
    symlink("target", &link).unwrap();
    put(&link, "first");
    File::create(&plain).unwrap();
    assert_eq!(mode(&target), mode(&plain), "a new file follows the umask");

    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    put(&link, "second");
    assert!(link.is_symlink());
    assert_eq!(
        (fs::read_to_string(&target).unwrap(), mode(&target)),
        ("second".into(), 0o640)
    );
}

#[test]
fn an_open_descriptor_is_written_to_and_not_replaced() {
    let (mut reader, writer) = io::pipe().unwrap();
    put(
        Path::new(&format!("/dev/fd/{}", writer.as_raw_fd())),
        "piped",
    );
    let mut received = [0; 5];
    reader.read_exact(&mut received).unwrap();
    assert_eq!(&received, b"piped");

    let mut redirected = tempfile::NamedTempFile::new().unwrap();
    redirected.write_all(b"before ").unwrap();
    put(
        Path::new(&format!("/dev/fd/{}", redirected.as_raw_fd())),
        "after",
    );
    assert_eq!(fs::read_to_string(&redirected).unwrap(), "before after");
}
