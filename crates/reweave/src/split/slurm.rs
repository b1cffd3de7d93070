//! Runs this very command line again, as the shards of a Slurm job array.

use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::num::NonZeroU32;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use reweave_campaign::batch::Shard;
use reweave_fabric::{host_list, printable};

use crate::{output, progress};

const SCRIPT: &str = "job.sh";
/// What only this process can read.
const STREAMS: [&str; 3] = ["/dev/stdin", "/dev/fd/", "/proc/self/"];

/// The shards that have work left.
pub(super) struct JobArray<'a> {
    folder: &'a Path,
    shards: NonZeroU32,
    numbers: Vec<usize>,
}

/// Where Slurm puts what a shard prints.
pub(super) fn log(folder: &Path, shard: impl std::fmt::Display) -> PathBuf {
    folder.join(format!("shard-{shard}.log"))
}

impl<'a> JobArray<'a> {
    pub(super) fn new(
        folder: &'a Path,
        shards: NonZeroU32,
        tasks: impl Iterator<Item = usize>,
    ) -> Self {
        let numbers: BTreeSet<_> = tasks.map(|task| Shard::number_of(task, shards)).collect();
        Self {
            folder,
            shards,
            numbers: numbers.into_iter().collect(),
        }
    }

    /// Submits the array and waits for its end. The journal tells whether the shards succeeded.
    pub(super) fn run(&self, options: &[String]) -> Result<()> {
        if self.numbers.is_empty() {
            return Ok(());
        }
        let here = env::current_dir().context("cannot find the working folder")?;
        let program = env::current_exe().context("cannot find this program")?;
        let arguments = shard_arguments(env::args_os().skip(1))?;
        let script = script(&here, &program, &arguments, self.shards);
        let folder = here.join(self.folder);
        output::make_folder(&folder)?;
        output::write_file(&folder.join(SCRIPT), |out| out.write_all(&script))?;

        let mut sbatch = Command::new("sbatch");
        sbatch.args(["--parsable", "--wait", "--job-name=reweave"]);
        sbatch.arg(format!("--array={}", self.ranges()));
        sbatch.arg("--output").arg(log_pattern(&folder));
        sbatch.args(options).arg(folder.join(SCRIPT));
        self.wait_for(sbatch)
    }

    fn ranges(&self) -> String {
        host_list::ranges(self.numbers.iter().copied())
    }

    fn wait_for(&self, mut sbatch: Command) -> Result<()> {
        let child = sbatch.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        let mut child = child.context("cannot run sbatch; --slurm needs a Slurm login node")?;
        let mut printed = BufReader::new(child.stdout.take().context("sbatch has no output")?);
        let mut first = String::new();
        let submitted = printed.read_line(&mut first).is_ok_and(|bytes| bytes > 0);
        let job = printable(first.trim().split(';').next().unwrap_or_default());
        if submitted {
            output::note(format_args!(
                "Slurm job {job} runs shards {} of {} into {}; it goes on if this command is \
                 stopped, and --merge in place of --slurm then prints the result",
                self.ranges(),
                self.shards,
                self.folder.display()
            ));
        }
        let _busy = progress::spinner(format!("waiting for Slurm job {job}"));
        let _ = std::io::copy(&mut printed, &mut std::io::sink());
        let status = child.wait().context("cannot wait for sbatch")?;
        if !submitted {
            bail!("sbatch submitted no job ({status})");
        }
        Ok(())
    }
}

/// The arguments without the flags that made this process submit.
fn shard_arguments(mut given: impl Iterator<Item = OsString>) -> Result<Vec<OsString>> {
    let (mut kept, mut flags_ended) = (Vec::new(), false);
    while let Some(argument) = given.next() {
        let text = argument.to_string_lossy();
        if text == "-" || text.ends_with("=-") || STREAMS.iter().any(|path| text.contains(path)) {
            bail!("the jobs of --slurm cannot read {text:?}; give a file that all nodes see");
        }
        flags_ended |= text == "--";
        match text.split_once('=') {
            None if text == "--slurm" && !flags_ended => drop(given.next()),
            Some(("--slurm" | "--sbatch", _)) if !flags_ended => {}
            _ => kept.push(argument),
        }
    }
    Ok(kept)
}

/// Users' text appears only inside single quotes, and after the first command: there neither the
/// shell nor sbatch, which reads `#SBATCH` lines up to that point, takes it for anything but text.
fn script(here: &Path, program: &Path, arguments: &[OsString], shards: NonZeroU32) -> Vec<u8> {
    let flags = arguments.iter().take_while(|word| *word != "--").count();
    let mut words: Vec<_> = arguments.iter().map(|word| quoted(word)).collect();
    let shard = format!("--shard \"$SLURM_ARRAY_TASK_ID/{shards}\"");
    words.insert(flags, shard.into_bytes());
    let start = format!("#!/bin/sh\n# One shard. Submit it with: sbatch --array=1-{shards}\n");
    [
        start.as_bytes(),
        b"set -eu\ncd ",
        &quoted(here.as_os_str()),
        b"\nexec ",
        &quoted(program.as_os_str()),
        b" ",
        &words.join(&b' '),
        b"\n",
    ]
    .concat()
}

fn quoted(word: &OsStr) -> Vec<u8> {
    let pieces: Vec<_> = word.as_bytes().split(|&byte| byte == b'\'').collect();
    [&b"'"[..], &pieces.join(&br"'\''"[..]), b"'"].concat()
}

/// Slurm expands `%` anywhere in the path, and a backslash in it turns all expansion off.
fn log_pattern(folder: &Path) -> PathBuf {
    let bytes = folder.as_os_str().as_bytes();
    if bytes.contains(&b'\\') {
        output::warn("the shards keep no logs, as Slurm cannot write to a path with a backslash");
        return "/dev/null".into();
    }
    let pieces: Vec<_> = bytes.split(|&byte| byte == b'%').collect();
    log(Path::new(OsStr::from_bytes(&pieces.join(&b"%%"[..]))), "%a")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(line: &str) -> Result<String> {
        let words = shard_arguments(line.split(' ').map(OsString::from))?;
        Ok(words.join(OsStr::new(" ")).to_string_lossy().into_owned())
    }

    #[test]
    fn a_shard_does_not_submit_again() {
        let line = "whatif --slurm 4 a --sbatch=-p=x --slurm=2 --top 3 -- --slurm";
        assert_eq!(kept(line).unwrap(), "whatif a --top 3 -- --slurm");
    }

    #[test]
    fn input_that_only_this_process_has_is_refused() {
        for line in ["whatif -", "whatif a --tables=-", "whatif /dev/fd/63"] {
            assert!(kept(line).is_err(), "{line}");
        }
    }

    #[test]
    fn the_shell_hands_every_word_on_as_it_was() {
        let words: [&[u8]; 5] = [
            b"it's",
            b"$(echo x) `y` *",
            b"a\n#SBATCH -n9",
            b"\xff\\",
            b"",
        ];
        let format = [&b"[%s]"[..]].into_iter().chain(words);
        let arguments: Vec<_> = format.map(|word| OsStr::from_bytes(word).into()).collect();
        let shards = NonZeroU32::new(8).unwrap();
        let script = script(Path::new("/"), Path::new("printf"), &arguments, shards);
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(OsStr::from_bytes(&script));
        let printed = shell.env("SLURM_ARRAY_TASK_ID", "2").output().unwrap();
        let expected = [b"[", &words.join(&b"]["[..])[..], b"][--shard][2/8]"].concat();
        assert_eq!(printed.stdout, expected);
    }
}
