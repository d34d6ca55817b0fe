//! `rosehip check`: runs a program under the software GPU's checker, then reports what that found.

mod host_file;
mod options;
mod report;
mod result_use;
mod suppressions;
mod text;

use std::fs::File;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use rosehip_check::settings::Settings;

use crate::child::{Program, shell_status};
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
    let mut destination: Box<dyn Write> = match &options.output {
        Some(path) => {
            Box::new(File::create(path).with_context(|| format!("cannot write {path:?}"))?)
        }
        None if options.json => {
            command.stdout(io::stderr());
            Box::new(io::stdout())
        }
        None => Box::new(io::stderr()),
    };
    let journals = tempfile::tempdir().context("cannot make a folder for the findings")?;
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
    destination.write_all(output::render(&report, options.json, text::lines)?.as_bytes())?;
    if options.output.is_some() {
        crate::report(text::summary(&report));
    }
    Ok(ExitCode::from(match report.findings.is_empty() {
        true => report.program_status,
        false => FOUND,
    }))
}
