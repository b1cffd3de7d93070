//! Files that appear whole or not at all.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

/// Writes a file beside `path`, syncs it and renames it into place. A failure leaves the old one.
///
/// A symbolic link stays a link, and a file that is replaced keeps its mode and, where allowed,
/// its owner. A pipe or a device, such as `/dev/stdout`, cannot be replaced and is written to.
///
/// # Errors
/// Those of `content` and of the file system.
pub fn write_atomically(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let Some(target) = replaceable(path)? else {
        return fill(&OpenOptions::new().append(true).open(path)?, content);
    };
    Draft::write(target.clone(), content)?
        .named()?
        .persist(&target)?;
    // The file is in place. Some network file systems cannot sync a folder.
    let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Finds out whether [`write_atomically`] could start on `path`, and leaves nothing there.
///
/// # Errors
/// If `path` is a folder, or its folder is missing or takes no new file.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder"));
    }
    replaceable(path)?.map_or(Ok(()), |target| Draft::create(target).map(drop))
}

/// A file that is to take the place of `target`. Dropping it leaves nothing.
pub(crate) struct Draft {
    target: PathBuf,
    file: File,
    /// Only where the file system has no files without a name.
    name: Option<TempPath>,
}

impl Draft {
    fn create(target: PathBuf) -> io::Result<Self> {
        let (file, name) = match unnamed::create(folder_of(&target)) {
            Some(file) => (file, None),
            None => {
                let mut beside = beside();
                let beside = beside.permissions(Permissions::from_mode(0o666));
                let named = beside.tempfile_in(folder_of(&target)).map_err(bare)?;
                let (file, name) = named.into_parts();
                (file, Some(name))
            }
        };
        Ok(Self { target, file, name })
    }

    /// Writes and syncs it.
    pub(crate) fn write(
        target: PathBuf,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let draft = Self::create(target)?;
        let file = &draft.file;
        if let Ok(old) = fs::metadata(&draft.target) {
            // Only root may give a file away; the group alone is worth keeping too.
            let _ = fchown(file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(file, None, Some(old.gid())));
            file.set_permissions(old.permissions())?;
        }
        fill(file, content)?;
        file.sync_all()?;
        Ok(draft)
    }

    /// Gives it a hidden name beside the target, from which it only has to be renamed.
    pub(crate) fn named(self) -> io::Result<TempPath> {
        let link = || unnamed::link(&self.file, folder_of(&self.target));
        self.name.map_or_else(link, Ok)
    }
}

fn folder_of(file: &Path) -> &Path {
    match file.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

fn beside() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".reweave-").suffix(".tmp");
    builder
}

/// The error without the name of a temporary file that the user never gave.
fn bare(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::NotFound => io::Error::new(ErrorKind::NotFound, "its folder does not exist"),
        kind => kind.into(),
    }
}

fn fill(file: &File, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, file);
    content(&mut out)?;
    out.flush()
}

/// The regular file, present or not, that `path` leads to.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..40 {
        let kind = match fs::symlink_metadata(&path) {
            Ok(metadata) => metadata.file_type(),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some(path)),
            Err(error) => return Err(error),
        };
        if !kind.is_symlink() {
            return Ok(kind.is_file().then_some(path));
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        // A link under /proc is an open descriptor: its owner would never see a replacement.
        if folder.canonicalize().is_ok_and(|f| f.starts_with("/proc")) {
            return Ok(None);
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// A file that has no name until it is whole leaves nothing behind if the process is killed.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    use super::{File, Path, TempPath, beside, io};

    fn descriptor(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(open(folder, flags, Mode::from(0o666)).ok()?);
        Path::new(&descriptor(&file)).exists().then_some(file)
    }

    pub(super) fn link(file: &File, folder: &Path) -> io::Result<TempPath> {
        let follow = AtFlags::SYMLINK_FOLLOW;
        let link = |name: &Path| Ok(linkat(CWD, descriptor(file), CWD, name, follow)?);
        Ok(beside().make_in(folder, link)?.into_temp_path())
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{ErrorKind, File, Path, TempPath, io};

    pub(super) fn create(_: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<TempPath> {
        Err(ErrorKind::Unsupported.into())
    }
}
