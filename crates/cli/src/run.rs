//! `rosehip run`

use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use rosehip_loader::names;

use crate::device::Device;
use crate::hardware::Hardware;
use crate::installation::Installation;
use crate::options::{RunOptions, Runtime, from_environment};
use crate::{environment, program, report};

// The statuses that shells give.
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Becomes the program. Returns only if that fails.
pub fn run(options: &RunOptions) -> Result<ExitCode> {
    let mut command = prepare(options)?;
    let error = command.exec();
    Ok(cannot_run(&command, &error))
}

/// The program, with the environment that gives it the chosen library and device.
pub fn prepare(options: &RunOptions) -> Result<Command> {
    let installation = Installation::current()?;
    environment::leave_outer_run(&installation)?;

    let (program, arguments) = options
        .command
        .split_first()
        .context("no program was given")?;
    let mut command = Command::new(program);
    command.args(arguments);

    let runtime = options.runtime()?;
    environment::use_runtime(&mut command, &installation, runtime)?;
    if let Some(abi) = options.abi()? {
        if runtime == Runtime::Rosehip
            && let Some(soname) = names::soname(abi.as_bytes())
        {
            installation.library(soname)?;
        }
        command.env(names::ABI_VARIABLE, abi);
    }

    let hardware = || Hardware::probe(Path::new("/"));
    let device = Device::choose(&options.device, from_environment, hardware, || {
        program::carried_targets(program)
    })?;
    environment::use_device(&mut command, &installation, &device)?;
    if let Some(notice) = &device.notice {
        report(notice);
    }
    Ok(command)
}

/// Says why the program did not start.
pub fn cannot_run(command: &Command, error: &io::Error) -> ExitCode {
    report(format_args!(
        "cannot run {:?}: {error}",
        command.get_program()
    ));
    ExitCode::from(if error.kind() == ErrorKind::NotFound {
        NOT_FOUND
    } else {
        NOT_EXECUTABLE
    })
}
