//! `rosehip completions`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::options::Command;

/// Prints the script with which `shell` completes the command line.
pub fn completions(shell: Shell) -> Result<ExitCode> {
    // The generators would offer the hidden commands too.
    let all = Command::command();
    let shown = all.get_subcommands().filter(|one| !one.is_hide_set());
    let mut command = clap::Command::new("rosehip")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(shown.cloned());
    // They also panic if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "rosehip", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
