//! `reweave completions` and `reweave manpages`, both made from the definition of the command line.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::cli::{Cli, Globals};
use crate::output::{self, Answer};

#[derive(Debug, Args)]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
}

#[derive(Debug, Args)]
pub(crate) struct Manpages {
    /// The folder to write them to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Completions {
    pub(crate) fn run(self, globals: &Globals) -> Result<Answer> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "reweave", &mut script);
        let script = String::from_utf8(script)?;
        let json = serde_json::json!({ "script": script });
        output::print(|out| {
            if globals.json {
                writeln!(out, "{json:#}")
            } else {
                write!(out, "{script}")
            }
        })?;
        Ok(Answer::Yes)
    }
}

impl Manpages {
    pub(crate) fn run(self, globals: &Globals) -> Result<Answer> {
        let folder = &self.output;
        fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        if globals.json {
            let json = serde_json::json!({ "folder": folder.display().to_string() });
            output::print(|out| writeln!(out, "{json:#}"))?;
        }
        Ok(Answer::Yes)
    }
}
