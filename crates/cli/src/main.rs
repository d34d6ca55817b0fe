//! The `rosehip` command.

mod carried;
mod check;
mod child;
mod completions;
mod destination;
mod device;
mod doctor;
mod environment;
mod finding;
mod hardware;
mod imports;
mod info;
mod inspect;
mod installation;
mod options;
mod output;
mod program;
mod rocm;
mod run;
mod trace;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use options::Command;

/// The exit status when `rosehip` itself fails, as with `env` and `timeout`.
const FAILED: u8 = 125;

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Run(options) => run::run(&options),
        Command::Trace(options) => trace::trace(&options),
        Command::Check(options) => check::check(options),
        Command::Info(options) => info::info(&options),
        Command::Doctor(options) => doctor::doctor(&options),
        Command::Inspect(options) => inspect::inspect(&options),
        Command::Completions { shell } => completions::completions(shell),
        Command::TryRuntime { library } => doctor::try_runtime(&library),
        Command::DescribeRocr { devices } => info::describe_rocr(devices),
    };
    result.unwrap_or_else(|error| {
        let reader_left = error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        if !reader_left {
            report(format_args!("{error:#}"));
        }
        ExitCode::from(FAILED)
    })
}

/// Writes one line to stderr, in one piece, since processes often share it.
fn report(message: impl Display) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(output::line(format_args!("rosehip: {message}")).as_bytes());
}
