//! The software GPU's settings, shared by the device and the `rosehip` command.

#![forbid(unsafe_code)]

mod architecture;
mod injection;

use std::num::NonZeroUsize;

pub use architecture::Architecture;
pub use injection::{Failure, Injection, parse_injection};

/// The names of the environment variables.
pub mod variable {
    /// Architectures, comma-separated; see [`parse_gpus`](crate::parse_gpus).
    pub const GPU: &str = "ROSEHIP_GPU";
    /// A switch: retire the program's kernels without running them.
    pub const NO_EXEC: &str = "ROSEHIP_NO_EXEC";
    /// A switch: hide device memory from the CPU.
    pub const SMALL_BAR: &str = "ROSEHIP_SMALL_BAR";
    /// A switch: present each GPU as an APU, whose pool shows a quarter of its memory.
    pub const APU: &str = "ROSEHIP_APU";
    /// A switch: report that the links to the GPUs have no PCIe atomics.
    pub const NO_ATOMICS: &str = "ROSEHIP_NO_ATOMICS";
    /// Device memory of each GPU; see [`parse_vram`](crate::parse_vram).
    pub const VRAM: &str = "ROSEHIP_VRAM";
    /// Threads that run workgroups; see [`parse_threads`](crate::parse_threads).
    pub const THREADS: &str = "ROSEHIP_THREADS";
    /// A switch: be harsher than hardware, and fail the process when it breaks a rule.
    pub const STRICT: &str = "ROSEHIP_STRICT";
    /// What strict mode's random choices start from; see [`parse_seed`](crate::parse_seed).
    pub const SEED: &str = "ROSEHIP_SEED";
    /// A failure to have; see [`parse_injection`](crate::parse_injection).
    pub const INJECT: &str = "ROSEHIP_INJECT";
}

/// The most GPUs that one process can have.
pub const MAX_GPUS: usize = 8;
/// Device memory of each GPU unless set. Only the pages that are touched take host memory.
pub const DEFAULT_VRAM: u64 = 16 << 30;

const MIN_VRAM: u64 = 64 << 20;
const MAX_VRAM: u64 = 1 << 40;
const MAX_THREADS: usize = 1024;

/// Why a value was refused. Each message is one line.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("unknown architecture {0:?}; the known ones are {known}", known = architecture::names(|_| true))]
    UnknownArchitecture(String),
    #[error("{0} GPUs are listed; the most is {MAX_GPUS}")]
    TooManyGpus(usize),
    #[error(
        "the software GPU runs code for {executed} only; {0} needs --no-exec (ROSEHIP_NO_EXEC=1)",
        executed = architecture::names(Architecture::executes)
    )]
    NotExecuted(Architecture),
    #[error("{0:?} is not a size from 64M to 1T, such as 512M or 8G")]
    Vram(String),
    #[error("{0:?} is not a number of threads from 1 to {MAX_THREADS}")]
    Threads(String),
    #[error("{0:?} is not a whole number from 0 to {max}", max = u64::MAX)]
    Seed(String),
    #[error("{0:?} is neither on (1, true, yes, on) nor off (0, false, no, off)")]
    Switch(String),
    #[error("{0:?} is not KIND:N or KIND:N+, with N from 1 and KIND one of {kinds}", kinds = injection::names())]
    Injection(String),
}

/// A refused value, with the variable that held it.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{variable}: {error}")]
pub struct VariableError {
    pub variable: &'static str,
    pub error: Error,
}

/// Everything that can be set on the software GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// One entry for each GPU; never empty.
    pub gpus: Vec<Architecture>,
    pub no_exec: bool,
    pub small_bar: bool,
    pub apu: bool,
    pub no_atomics: bool,
    /// Bytes of device memory on each GPU.
    pub vram: u64,
    /// Threads that run workgroups; `None` is one for each core.
    pub threads: Option<NonZeroUsize>,
    pub strict: bool,
    /// Used only in strict mode.
    pub seed: u64,
    pub injection: Option<Injection>,
}

impl Settings {
    /// Reads the environment. `None` means that no software GPU is asked for.
    pub fn from_env() -> Result<Option<Self>, VariableError> {
        Self::from_lookup(|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
    }

    /// As [`Self::from_env`], with `lookup` for the environment. An empty value counts as unset.
    pub fn from_lookup(
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, VariableError> {
        let gpus = read(&lookup, variable::GPU, parse_gpus)?.unwrap_or_default();
        if gpus.is_empty() {
            return Ok(None);
        }
        let no_exec = read(&lookup, variable::NO_EXEC, parse_switch)?.unwrap_or(false);
        if !no_exec && let Some(&gpu) = gpus.iter().find(|gpu| !gpu.executes()) {
            return Err(VariableError {
                variable: variable::GPU,
                error: Error::NotExecuted(gpu),
            });
        }
        Ok(Some(Self {
            gpus,
            no_exec,
            small_bar: read(&lookup, variable::SMALL_BAR, parse_switch)?.unwrap_or(false),
            apu: read(&lookup, variable::APU, parse_switch)?.unwrap_or(false),
            no_atomics: read(&lookup, variable::NO_ATOMICS, parse_switch)?.unwrap_or(false),
            vram: read(&lookup, variable::VRAM, parse_vram)?.unwrap_or(DEFAULT_VRAM),
            threads: read(&lookup, variable::THREADS, parse_threads)?,
            strict: read(&lookup, variable::STRICT, parse_switch)?.unwrap_or(false),
            seed: read(&lookup, variable::SEED, parse_seed)?.unwrap_or(0),
            injection: read(&lookup, variable::INJECT, parse_injection)?,
        }))
    }
}

fn read<T>(
    lookup: impl Fn(&str) -> Option<String>,
    variable: &'static str,
    parse: fn(&str) -> Result<T, Error>,
) -> Result<Option<T>, VariableError> {
    let text = lookup(variable).filter(|text| !text.trim().is_empty());
    text.map(|text| parse(&text).map_err(|error| VariableError { variable, error }))
        .transpose()
}

/// Parses a comma-separated list of architectures. `real` and the empty string give no GPUs.
pub fn parse_gpus(text: &str) -> Result<Vec<Architecture>, Error> {
    if matches!(text.trim(), "" | "real") {
        return Ok(Vec::new());
    }
    let names = text.split(',').map(|name| name.trim().parse());
    let gpus = names.collect::<Result<Vec<_>, _>>()?;
    if gpus.len() > MAX_GPUS {
        return Err(Error::TooManyGpus(gpus.len()));
    }
    Ok(gpus)
}

/// Parses a size in bytes, or with a binary unit: `512M`, `8G`, `8GB`, `8GiB`.
pub fn parse_vram(text: &str) -> Result<u64, Error> {
    let upper = text.trim().to_ascii_uppercase();
    let unit = upper.trim_start_matches(|c: char| c.is_ascii_digit());
    let bytes = || {
        let shift = match unit.trim_start() {
            "" | "B" => 0,
            "K" | "KB" | "KIB" => 10,
            "M" | "MB" | "MIB" => 20,
            "G" | "GB" | "GIB" => 30,
            "T" | "TB" | "TIB" => 40,
            _ => return None,
        };
        let count: u64 = upper.strip_suffix(unit)?.parse().ok()?;
        count.checked_mul(1 << shift)
    };
    bytes()
        .filter(|bytes| (MIN_VRAM..=MAX_VRAM).contains(bytes))
        .ok_or_else(|| Error::Vram(text.to_owned()))
}

/// Parses a number of threads.
pub fn parse_threads(text: &str) -> Result<NonZeroUsize, Error> {
    let count = text.trim().parse::<NonZeroUsize>().ok();
    count
        .filter(|count| count.get() <= MAX_THREADS)
        .ok_or_else(|| Error::Threads(text.to_owned()))
}

/// Parses a seed, in decimal.
pub fn parse_seed(text: &str) -> Result<u64, Error> {
    text.trim()
        .parse()
        .map_err(|_| Error::Seed(text.to_owned()))
}

/// Parses an on-or-off value.
pub fn parse_switch(text: &str) -> Result<bool, Error> {
    match text.trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(Error::Switch(text.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(environment: &[(&str, &str)]) -> Result<Option<Settings>, VariableError> {
        Settings::from_lookup(|name| {
            let (_, value) = environment.iter().find(|(key, _)| *key == name)?;
            Some((*value).to_owned())
        })
    }

    #[test]
    fn without_a_software_gpu_nothing_else_is_read() {
        assert_eq!(settings(&[]), Ok(None));
        for gpu in ["", " ", "real"] {
            let environment = [(variable::GPU, gpu), (variable::VRAM, "junk")];
            assert_eq!(settings(&environment), Ok(None));
        }
    }

    #[test]
    fn every_variable_is_read() {
        let read = settings(&[
            (variable::GPU, "gfx90a, gfx1100"),
            (variable::NO_EXEC, "1"),
            (variable::SMALL_BAR, "Yes"),
            (variable::APU, "1"),
            (variable::NO_ATOMICS, "1"),
            (variable::VRAM, "512M"),
            (variable::THREADS, "3"),
            (variable::STRICT, "on"),
            (variable::SEED, "42"),
            (variable::INJECT, "mapping:1+"),
        ]);
        let expected = Settings {
            gpus: vec![Architecture::DEFAULT, "gfx1100".parse().unwrap()],
            no_exec: true,
            small_bar: true,
            apu: true,
            no_atomics: true,
            vram: 512 << 20,
            threads: NonZeroUsize::new(3),
            strict: true,
            seed: 42,
            injection: Some(Injection {
                failure: Failure::Mapping,
                number: std::num::NonZero::<u64>::MIN,
                lasts: true,
            }),
        };
        assert_eq!(read, Ok(Some(expected)));
    }

    #[test]
    fn sizes_take_binary_units() {
        for text in ["8G", "8g", "8 GiB", "8GB", "8192M", "8589934592"] {
            assert_eq!(parse_vram(text), Ok(8 << 30), "{text}");
        }
        for text in ["G", "8", "-8G", "1.5G", "8X", "2T", "99999999999999999T"] {
            assert_eq!(parse_vram(text), Err(Error::Vram(text.to_owned())));
        }
    }

    #[test]
    fn a_bad_value_gives_one_line_that_names_its_variable() {
        let nine = ["gfx90a"; 9].join(",");
        for (name, value) in [
            (variable::GPU, "gfx90a\nx"),
            (variable::GPU, "gfx90a,"),
            (variable::GPU, "real,gfx90a"),
            (variable::GPU, "gfx1030"),
            (variable::GPU, &nine),
            (variable::NO_EXEC, "2"),
            (variable::SMALL_BAR, "maybe"),
            (variable::VRAM, "0"),
            (variable::THREADS, "0"),
            (variable::THREADS, "1025"),
            (variable::STRICT, "very"),
            (variable::SEED, "-1"),
            (variable::INJECT, "queue"),
            (variable::INJECT, "queue:0"),
            (variable::INJECT, "fire:1"),
        ] {
            let error = settings(&[(name, value), (variable::GPU, "gfx90a")]).unwrap_err();
            let message = error.to_string();
            assert!(message.starts_with(name), "{message}");
            assert_eq!(message.lines().count(), 1, "{message}");
        }
    }
}
