//! `rosehip trace`. The runtime's recorder leaves logs in a temporary folder, and they become the
//! trace when the program has ended, in whatever way.

mod clocks;
mod json;
mod summary;
mod timeline;

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;
use std::{env, path};

use anyhow::{Context, Result, bail, ensure};
use rosehip_trace_log::{FOLDER_VARIABLE, Folder};
use tempfile::TempDir;

use crate::child::{self, Program};
use crate::destination::Destination;
use crate::options::{Runtime, TraceOptions};
use crate::{output, report, run};
use clocks::Clocks;
use timeline::Timeline;

pub fn trace(options: &TraceOptions) -> Result<ExitCode> {
    ensure!(
        options.run.runtime()? == Runtime::Rosehip,
        "only rosehip's own runtime can be traced"
    );
    let mut command = run::prepare(&options.run)?;
    let path = &options.output;
    let cannot_write = || format!("cannot write the trace to {path:?}");
    let destination = Destination::open(path).with_context(cannot_write)?;
    let (place, folder) = temporary_folder().with_context(|| {
        let parent = env::temp_dir();
        format!("cannot keep the trace's records in {parent:?} (TMPDIR chooses the place)")
    })?;

    let mut clocks = Clocks::start();
    let program = match Program::start(command.env(FOLDER_VARIABLE, place.path())) {
        Ok(program) => program,
        Err(error) => return Ok(run::cannot_run(&command, &error)),
    };
    let status = program.wait(clocks::PERIOD, || clocks.compare())?;
    clocks.compare();
    if status.signal().is_some() {
        report(format_args!("the program ended with {status}"));
    }

    let cannot_read = || format!("cannot read the trace's records in {:?}", place.path());
    let timeline = Timeline::read(&folder, &clocks).with_context(cannot_read)?;
    let loss = folder.loss().with_context(cannot_read)?;
    // The trace may need the room.
    drop(place);
    let mut lines = summary::lines(&timeline);
    if loss.is_none() {
        lines.extend(summary::unfinished_calls(&timeline));
    }
    let text: String = lines.into_iter().map(output::line).collect();
    let _ = io::stderr().write_all(text.as_bytes());
    destination
        .write(|file| json::write(&timeline, file))
        .with_context(cannot_write)?;
    if let Some(loss) = loss {
        bail!("the trace in {path:?} is incomplete: {loss}");
    }
    report(format_args!(
        "the trace is in {path:?}, which https://ui.perfetto.dev opens"
    ));
    Ok(child::shell_status(status).into())
}

fn temporary_folder() -> io::Result<(TempDir, Folder)> {
    // The program may change its folder.
    let place = TempDir::with_prefix_in("rosehip-trace-", path::absolute(env::temp_dir())?)?;
    let folder = Folder::prepare(place.path())?;
    Ok((place, folder))
}
