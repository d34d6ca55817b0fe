//! The command line of `rosehip check`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rosehip_check::{Check, Checks};
use rosehip_softgpu_settings::{Architecture, variable};

use crate::options::{RunOptions, Runtime, from_environment};
use crate::{device, program};

#[derive(Args)]
pub struct CheckOptions {
    /// What to look for [default: all but leaks]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = check_name())]
    checks: Vec<Check>,
    /// Also report memory that is not freed at exit
    #[arg(long)]
    leaks: bool,
    /// A file of findings to leave out, with lines such as `stream-race:my_kernel`; may be repeated
    #[arg(long, value_name = "FILE")]
    pub suppressions: Vec<PathBuf>,
    /// Give the report as JSON. If that is on stdout, the program's own output goes to stderr
    #[arg(long)]
    pub json: bool,
    /// Write the report to a file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub run: RunOptions,
}

fn check_name() -> impl TypedValueParser<Value = Check> {
    PossibleValuesParser::new(Check::all().map(<&str>::from)).try_map(|name| name.parse::<Check>())
}

impl CheckOptions {
    pub fn checks(&self) -> Checks {
        let is_wanted = |&check: &Check| match check {
            _ if self.checks.contains(&check) => true,
            Check::Leaks => self.leaks,
            _ => self.checks.is_empty(),
        };
        Check::all().filter(is_wanted).collect()
    }

    /// Even on a machine with a real one, and refuses what would leave the checker blind.
    pub fn choose_software_gpu(&mut self) -> Result<()> {
        ensure!(
            self.run.runtime()? == Runtime::Rosehip,
            "only rosehip's own runtime can be checked"
        );
        let asked = self.run.device.gpu.take();
        let gpus = asked
            .or_else(|| from_environment(variable::GPU))
            .unwrap_or_else(|| {
                let carried = program::carried_targets(&self.run.command[0]);
                device::suited_to(&carried, false)
                    .unwrap_or(Architecture::DEFAULT)
                    .to_string()
            });
        let settings = self.run.device.settings(&gpus, from_environment)?;
        ensure!(
            settings.is_some(),
            "only the software GPU can check, not --gpu {gpus}"
        );
        ensure!(
            settings.is_some_and(|settings| !settings.no_exec),
            "kernels have to run to be checked, so --no-exec cannot be used"
        );
        self.run.device.gpu = Some(gpus);
        Ok(())
    }
}
