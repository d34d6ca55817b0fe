//! The command line, and the variables that stand in for its flags.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, ValueEnum};
use rosehip_loader::names;
use rosehip_softgpu_settings::{self as settings, Settings, VariableError, variable};

use crate::check::CheckOptions;

/// Runs HIP programs on rosehip, a drop-in replacement for AMD's HIP runtime
#[derive(Parser)]
#[command(name = "rosehip", version)]
pub enum Command {
    /// Run a program, and all that it starts, on rosehip
    Run(RunOptions),
    /// Run a program, write a timeline for Perfetto, and print what took the most time
    #[command(override_usage = "rosehip trace [OPTIONS] -- PROGRAM [ARGS]...")]
    Trace(TraceOptions),
    /// Run a program on the software GPU, and report its bad accesses, races and unread errors
    #[command(override_usage = "rosehip check [OPTIONS] -- PROGRAM [ARGS]...")]
    Check(CheckOptions),
    /// Show the devices, the ROCr in use and rosehip's libraries
    Info(DeviceOptions),
    /// Say why no GPU is usable, or why a program would not run on it, and give the fix
    Doctor(DoctorOptions),
    /// List the architectures, code objects, kernels and unimplemented HIP imports of a file
    Inspect(InspectOptions),
    /// Print the script with which a shell completes this command
    Completions { shell: clap_complete::Shell },
    /// The part of `doctor` that starts the runtime, and so may crash or hang.
    #[command(hide = true)]
    TryRuntime { library: PathBuf },
    /// The part of `info` that runs in the environment that a program would get.
    #[command(hide = true)]
    DescribeRocr {
        #[arg(long)]
        devices: bool,
    },
}

#[derive(Args)]
#[command(override_usage = "rosehip run [OPTIONS] -- PROGRAM [ARGS]...")]
pub struct RunOptions {
    /// Whose HIP library the program gets [default: rosehip] [env: ROSEHIP_RUNTIME]
    #[arg(long)]
    runtime: Option<Runtime>,
    /// The ABI of the unnumbered libamdhip64.so, where no file decides it [env: ROSEHIP_ABI]
    #[arg(long, value_name = "N", value_parser = PossibleValuesParser::new(names::ABIS.map(|(number, _)| number)))]
    abi: Option<String>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub device: DeviceOptions,
}

#[derive(Args)]
pub struct TraceOptions {
    /// Where to write the timeline
    #[arg(short, long, value_name = "FILE", default_value = "trace.json")]
    pub output: PathBuf,
    #[command(flatten)]
    pub run: RunOptions,
}

#[derive(Args)]
pub struct DoctorOptions {
    /// A program or library to check against the machine; it is not run
    pub program: Option<OsString>,
    /// Print the findings as JSON
    #[arg(long)]
    pub json: bool,
    /// How long the runtime may take to start and try the GPUs
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// Where to look for the driver's sys and dev folders
    #[arg(long, value_name = "FOLDER", default_value = "/")]
    pub root: PathBuf,
    #[command(flatten)]
    pub device: DeviceOptions,
}

#[derive(Args)]
pub struct InspectOptions {
    /// A program, library, object file, offload bundle or code object
    pub file: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Runtime {
    /// This project's
    Rosehip,
    /// AMD's
    Stock,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Device")]
pub struct DeviceOptions {
    /// Software GPUs, such as gfx90a,gfx90a; or real, which never falls back [env: ROSEHIP_GPU]
    #[arg(long, value_name = "LIST", value_parser = checked(settings::parse_gpus))]
    pub gpu: Option<String>,
    /// Retire kernels without running them, to measure the host alone [env: ROSEHIP_NO_EXEC]
    #[arg(long)]
    pub no_exec: bool,
    /// Hide device memory from the CPU [env: ROSEHIP_SMALL_BAR]
    #[arg(long)]
    pub small_bar: bool,
    /// Present APUs, whose memory pool shows a quarter of their memory [env: ROSEHIP_APU]
    #[arg(long)]
    pub apu: bool,
    /// Report that the links to the GPUs have no PCIe atomics [env: ROSEHIP_NO_ATOMICS]
    #[arg(long)]
    pub no_atomics: bool,
    /// Memory of each software GPU, such as 512M or 8G [env: ROSEHIP_VRAM]
    #[arg(long, value_name = "SIZE", value_parser = checked(settings::parse_vram))]
    pub vram: Option<String>,
    /// Threads that run the software GPU's workgroups [env: ROSEHIP_THREADS]
    #[arg(long, value_name = "N", value_parser = checked(settings::parse_threads))]
    pub threads: Option<String>,
    /// Reorder and delay work, and fail on a missing fence or an early reuse [env: ROSEHIP_STRICT]
    #[arg(long)]
    pub strict: bool,
    /// The seed of strict mode's random choices [default: 0] [env: ROSEHIP_SEED]
    #[arg(long, value_name = "N", value_parser = checked(settings::parse_seed))]
    pub seed: Option<String>,
    /// Fail on purpose, such as at allocation:12, from queue:3+ on, or with hang:100 [env: ROSEHIP_INJECT]
    #[arg(long, value_name = "KIND:N", value_parser = checked(settings::parse_injection))]
    pub inject: Option<String>,
}

/// A value parser that keeps the text, which is passed on in a variable.
fn checked<T>(
    parse: fn(&str) -> Result<T, settings::Error>,
) -> impl Fn(&str) -> Result<String> + Clone {
    move |text| {
        if text.trim().is_empty() {
            bail!("it is empty");
        }
        parse(text)?;
        Ok(text.to_owned())
    }
}

/// The value of a variable. An empty one counts as unset.
pub fn from_environment(variable: &str) -> Option<String> {
    let value = env::var_os(variable)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

impl RunOptions {
    pub fn runtime(&self) -> Result<Runtime> {
        let variable = names::RUNTIME_VARIABLE;
        match (self.runtime, from_environment(variable)) {
            (Some(runtime), _) => Ok(runtime),
            (None, Some(text)) => Runtime::from_str(&text, false)
                .map_err(|_| anyhow!("{variable}: {text:?} is neither rosehip nor stock")),
            (None, None) => Ok(Runtime::Rosehip),
        }
    }

    pub fn abi(&self) -> Result<Option<String>> {
        let variable = names::ABI_VARIABLE;
        match self.abi.clone().or_else(|| from_environment(variable)) {
            Some(abi) if names::soname(abi.as_bytes()).is_none() => {
                bail!("{variable}: {abi:?} is not 5, 6 or 7")
            }
            abi => Ok(abi),
        }
    }
}

/// A flag that was given for the software GPU.
pub struct Flag<'a> {
    pub name: &'static str,
    pub variable: &'static str,
    pub value: &'a str,
}

impl DeviceOptions {
    /// What the software GPU would be set to with `gpus`. The flags come before `environment`.
    pub fn settings(
        &self,
        gpus: &str,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Settings>, VariableError> {
        Settings::from_lookup(|name| {
            match self.software_flags().find(|flag| flag.variable == name) {
                _ if name == variable::GPU => Some(gpus.to_owned()),
                Some(flag) => Some(flag.value.to_owned()),
                None => environment(name),
            }
        })
    }

    /// The flags, other than `--gpu`, that were given for the software GPU.
    pub fn software_flags(&self) -> impl Iterator<Item = Flag<'_>> {
        let flags = [
            ("--no-exec", variable::NO_EXEC, self.no_exec.then_some("1")),
            (
                "--small-bar",
                variable::SMALL_BAR,
                self.small_bar.then_some("1"),
            ),
            ("--apu", variable::APU, self.apu.then_some("1")),
            (
                "--no-atomics",
                variable::NO_ATOMICS,
                self.no_atomics.then_some("1"),
            ),
            ("--vram", variable::VRAM, self.vram.as_deref()),
            ("--threads", variable::THREADS, self.threads.as_deref()),
            ("--strict", variable::STRICT, self.strict.then_some("1")),
            ("--seed", variable::SEED, self.seed.as_deref()),
            ("--inject", variable::INJECT, self.inject.as_deref()),
        ];
        flags.into_iter().filter_map(|(name, variable, value)| {
            Some(Flag {
                name,
                variable,
                value: value?,
            })
        })
    }
}
