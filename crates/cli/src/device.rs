//! Choosing between the machine's GPU and the software GPU.

use anyhow::{Result, bail};
use rosehip_code_object::TargetId;
use rosehip_softgpu_settings::{Architecture, parse_gpus, variable};

use crate::hardware::Hardware;
use crate::options::DeviceOptions;

const REAL: &str = "real";

/// The GPUs that a program will see.
#[derive(Debug, PartialEq, Eq)]
pub struct Device {
    /// The value of `ROSEHIP_GPU`.
    gpus: String,
    /// The variables for the other flags.
    flags: Vec<(&'static str, String)>,
    /// What to tell a user who did not ask for the software GPU.
    pub notice: Option<String>,
}

impl Device {
    /// Decides by the flags, then `environment`, then `hardware`. `carried` gives the program's
    /// targets. The last two are called only if they matter.
    pub fn choose(
        options: &DeviceOptions,
        environment: impl Fn(&str) -> Option<String>,
        hardware: impl FnOnce() -> Hardware,
        carried: impl FnOnce() -> Vec<TargetId>,
    ) -> Result<Self> {
        let flags: Vec<_> = options
            .software_flags()
            .map(|flag| (flag.variable, flag.value.to_owned()))
            .collect();
        let settings = |gpus: &str| options.settings(gpus, &environment);

        let asked = options.gpu.clone().or_else(|| environment(variable::GPU));
        if let Some(gpus) = &asked
            && settings(gpus)?.is_some()
        {
            return Ok(Self {
                gpus: gpus.clone(),
                flags,
                notice: None,
            });
        }
        let default = Architecture::DEFAULT;
        let hint = format!("--gpu {default} runs on the software GPU instead");
        if let (Some(_), Some(flag)) = (&asked, options.software_flags().next()) {
            bail!("{} is for the software GPU, not for --gpu real", flag.name);
        }
        match hardware() {
            Hardware::Unusable(cause) => bail!(
                "this machine has an AMD GPU, but {}; {}. {hint}",
                cause.message,
                cause.fix.unwrap_or_default()
            ),
            Hardware::Absent if asked.is_some() => {
                bail!("a real GPU was asked for, but this machine has no AMD GPU")
            }
            Hardware::Usable => match options.software_flags().next() {
                Some(flag) => bail!(
                    "{} is for the software GPU, but this machine has a real one. {hint}",
                    flag.name
                ),
                None => Ok(Self {
                    gpus: REAL.to_owned(),
                    flags,
                    notice: None,
                }),
            },
            Hardware::Absent => {
                let no_exec = settings(default.name())?.is_some_and(|settings| settings.no_exec);
                let (architecture, notice) = fall_back(&carried(), no_exec);
                Ok(Self {
                    gpus: architecture.to_string(),
                    flags,
                    notice: Some(notice),
                })
            }
        }
    }

    pub fn is_software(&self) -> bool {
        parse_gpus(&self.gpus).is_ok_and(|gpus| !gpus.is_empty())
    }

    /// Those of the software GPUs.
    pub fn architectures(&self) -> Vec<String> {
        let gpus = parse_gpus(&self.gpus).unwrap_or_default();
        gpus.iter().map(Architecture::to_string).collect()
    }

    /// The variables that pass the choice on to the software GPU, and to a nested `rosehip run`.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let flags = self
            .flags
            .iter()
            .map(|(variable, value)| (*variable, value.as_str()));
        flags.chain([(variable::GPU, self.gpus.as_str())])
    }
}

/// The first software GPU that can take code for one of `carried`.
pub fn suited_to(carried: &[TargetId], no_exec: bool) -> Option<Architecture> {
    let candidates = [Architecture::DEFAULT]
        .into_iter()
        .chain(Architecture::all());
    let mut usable = candidates.filter(|architecture| no_exec || architecture.executes());
    usable.find(|architecture| {
        carried
            .iter()
            .any(|target| target.covers_processor(architecture.name()))
    })
}

/// The software GPU for a program with code for `carried`, and the notice that announces it.
fn fall_back(carried: &[TargetId], no_exec: bool) -> (Architecture, String) {
    let suited = suited_to(carried, no_exec);
    let architecture = suited.unwrap_or(Architecture::DEFAULT);
    let mut notice = format!("no AMD GPU on this machine; using the software GPU ({architecture})");
    if suited.is_none() && !carried.is_empty() {
        let names: Vec<_> = carried.iter().map(TargetId::to_string).collect();
        notice += &format!(
            ", but the program has code only for {}: rebuild it with --offload-arch={architecture}",
            names.join(", ")
        );
    }
    (architecture, notice)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::finding::Finding;
    use crate::options::Command;
    use Hardware::{Absent, Unusable, Usable};

    /// `line` is flags and `NAME=VALUE` variables; `carried` is the program's targets.
    fn choose(line: &str, hardware: Hardware, carried: &str) -> Result<Device> {
        let (variables, flags): (Vec<_>, Vec<_>) =
            line.split_whitespace().partition(|word| word.contains('='));
        let Command::Info(options) =
            Command::try_parse_from(["rosehip", "info"].into_iter().chain(flags))?
        else {
            unreachable!()
        };
        let environment = |name: &str| {
            variables
                .iter()
                .find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
                .map(str::to_owned)
        };
        let carried = || {
            carried
                .split_whitespace()
                .map(|id| id.parse().unwrap())
                .collect()
        };
        Device::choose(&options, environment, || hardware, carried)
    }

    fn broken() -> Hardware {
        Unusable(Finding::fault("fire", "it is on fire", "put it out"))
    }

    #[test]
    fn only_a_machine_without_a_gpu_falls_back() {
        for (line, hardware, gpus, noticed) in [
            ("", Absent, "gfx90a", true),
            ("", Usable, "real", false),
            ("--gpu real", Usable, "real", false),
            (
                "--gpu real ROSEHIP_GPU=gfx90a ROSEHIP_NO_EXEC=1",
                Usable,
                "real",
                false,
            ),
            ("--gpu gfx90a,gfx90a", Usable, "gfx90a,gfx90a", false),
            ("--gpu gfx90a ROSEHIP_GPU=real", broken(), "gfx90a", false),
            (
                "ROSEHIP_GPU=gfx90a ROSEHIP_STRICT=0",
                Absent,
                "gfx90a",
                false,
            ),
        ] {
            let device = choose(line, hardware, "").unwrap();
            assert_eq!(
                (device.gpus.as_str(), device.notice.is_some()),
                (gpus, noticed),
                "{line}"
            );
            assert_eq!(device.is_software(), gpus != "real");
        }
    }

    #[test]
    fn what_cannot_be_done_is_an_error_with_its_cause() {
        for (line, hardware, expected) in [
            ("", broken(), "it is on fire"),
            ("--gpu real", broken(), "it is on fire"),
            ("--gpu real", Absent, "no AMD GPU"),
            ("ROSEHIP_GPU=real", Absent, "no AMD GPU"),
            (
                "--gpu real --vram 1G",
                Usable,
                "--vram is for the software GPU",
            ),
            ("--no-exec", Usable, "--no-exec is for the software GPU"),
            ("--gpu gfx1030", Absent, "needs --no-exec"),
            (
                "ROSEHIP_GPU=gfx1",
                Absent,
                "ROSEHIP_GPU: unknown architecture",
            ),
            ("ROSEHIP_THREADS=0", Absent, "ROSEHIP_THREADS"),
            ("--strict", Usable, "--strict is for the software GPU"),
            ("ROSEHIP_STRICT=2", Absent, "ROSEHIP_STRICT"),
            ("--seed x", Absent, "--seed"),
            ("ROSEHIP_SEED=x", Absent, "ROSEHIP_SEED"),
        ] {
            let error = choose(line, hardware, "").unwrap_err().to_string();
            assert!(error.contains(expected), "{line}: {error}");
        }
    }

    #[test]
    fn the_fallback_suits_the_program() {
        for (line, carried, gpus, warned) in [
            ("", "gfx906 gfx90a:xnack- gfx1100", "gfx90a", false),
            ("--no-exec", "gfx906 gfx90a", "gfx90a", false),
            ("--no-exec", "gfx1100", "gfx1100", false),
            ("ROSEHIP_NO_EXEC=1", "gfx10-3-generic", "gfx1030", false),
            ("", "gfx1100", "gfx1100", false),
            ("", "gfx942", "gfx942", false),
            ("", "gfx11-generic", "gfx1100", false),
            ("", "gfx1030", "gfx90a", true),
            ("--no-exec", "gfx803", "gfx90a", true),
        ] {
            let device = choose(line, Absent, carried).unwrap();
            let notice = device.notice.unwrap();
            assert_eq!(device.gpus, gpus, "{carried}");
            assert_eq!(
                notice.contains(&format!("only for {carried}")),
                warned,
                "{notice}"
            );
            assert_eq!(notice.lines().count(), 1);
        }
    }
}
