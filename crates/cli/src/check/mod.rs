//! `rosehip check`: runs a program under the software GPU's checker, then reports what that found.

mod host_file;
mod options;
mod report;
mod result_use;
mod suppressions;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rosehip_check::journal;
use rosehip_check::settings::Settings;

use crate::child::{Program, shell_status};
use crate::destination::Destination;
use crate::{output, run};
pub use options::CheckOptions;
use report::Report;
use suppressions::Suppressions;

/// The exit status if anything was found, whatever the program's.
const FOUND: u8 = 1;
/// Gives each allocation a buffer of the driver to itself, of which the rest is then out of bounds.
const NO_FRAGMENTS: (&str, &str) = ("HSA_DISABLE_FRAGMENT_ALLOCATOR", "1");

pub fn check(mut options: CheckOptions) -> Result<ExitCode> {
    options.choose_software_gpu()?;
    let mut command = run::prepare(&options.run)?;
    let suppressions = Suppressions::read(&options.suppressions)?;
    let cannot_write = || {
        format!(
            "cannot write {:?}",
            options.output.clone().unwrap_or_default()
        )
    };
    let file = options.output.as_deref().map(Destination::open);
    let file = file.transpose().with_context(cannot_write)?;
    if file.is_none() && options.json {
        command.stdout(io::stderr());
    }
    let journals = tempfile::tempdir()
        .and_then(|folder| journal::prepare(folder.path()).map(|()| folder))
        .context("cannot make a folder for the findings")?;
    let settings = Settings {
        checks: options.checks(),
        journals: std::path::absolute(journals.path())?,
    };
    command.envs(settings.variables()).envs([NO_FRAGMENTS]);

    let status = match Program::start(&mut command) {
        Ok(program) => program.wait(Duration::from_secs(60), || ())?,
        Err(error) => return Ok(run::cannot_run(&command, &error)),
    };
    let report = Report::gather(journals.path(), &suppressions, shell_status(status))?;
    let rendered = output::render(&report, options.json, text::lines)?;
    match file {
        Some(file) => {
            (file.write(|file| file.write_all(rendered.as_bytes()))).with_context(cannot_write)?;
            crate::report(text::summary(&report));
        }
        None if options.json => io::stdout().write_all(rendered.as_bytes())?,
        None => io::stderr().write_all(rendered.as_bytes())?,
    }
    ensure!(
        journal::are_complete(journals.path()),
        "the report is incomplete, since a process could not write its findings"
    );
    Ok(ExitCode::from(match report.findings.is_empty() {
        true => report.program_status,
        false => FOUND,
    }))
}
