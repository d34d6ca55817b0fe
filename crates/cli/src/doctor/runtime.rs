//! What trials of the runtime say about ROCr, the variables and the GPUs.

use std::env;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::trial::{End, Gpu, Trial};
use crate::finding::Finding;
use crate::output::list;

const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";
const OPENCL_LIST: &str = "GPU_DEVICE_ORDINAL";
/// In the order in which they take effect.
const LISTS: [&str; 4] = [
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    OPENCL_LIST,
];
const HIP_ERROR_NO_BINARY_FOR_GPU: i32 = 209;
const GET_ROCR: &str = "install ROCr 5.2 or later (libhsa-runtime64-1, hsa-rocr or rocm-runtime), \
                        or set ROCM_PATH to a ROCm that has it";
const SEE_KERNEL_LOG: &str =
    "see `sudo dmesg | grep -E 'amdgpu|kfd'`; a GPU that has hung needs a reset or a reboot";

pub struct Examiner<'a> {
    /// Makes the command of a trial.
    pub command: &'a dyn Fn() -> Result<Command>,
    pub limit: Duration,
    /// Those of the GPUs that the driver offers.
    pub architectures: Vec<String>,
    /// Without one, only ROCr's file is judged.
    pub has_gpu: bool,
}

impl Examiner<'_> {
    /// Adds to `findings`, and gives the GPUs that work.
    pub fn examine(&self, findings: &mut Vec<Finding>) -> Result<Vec<Gpu>> {
        let trial = self.trial_without(&[])?;
        match &trial.rocr {
            Some(Ok(path)) => findings.push(Finding::ok("rocr", format!("ROCr is {path}"))),
            Some(Err(why)) => {
                let is_old = why.contains(" has no hsa_");
                findings.push(if is_old {
                    Finding::fault("rocr-too-old", format!("ROCr is too old: {why}"), GET_ROCR)
                } else {
                    Finding::fault("rocr-missing", why, GET_ROCR)
                });
                return Ok(Vec::new());
            }
            None => {}
        }
        if !self.has_gpu {
            return Ok(Vec::new());
        }
        if trial.working.is_empty() {
            findings.extend(self.explain_nothing(trial)?);
            return Ok(Vec::new());
        }
        findings.extend(trial.working.iter().map(|gpu| {
            let message = format!("device {} works: {}, {}", gpu.index, gpu.target, gpu.name);
            Finding::ok("device", message)
        }));
        findings.extend(self.bad_end(&trial));
        findings.extend(self.warnings(&trial).into_iter().map(Finding::softened));
        Ok(trial.working)
    }

    fn trial_without(&self, variables: &[String]) -> Result<Trial> {
        let mut command = (self.command)()?;
        for variable in variables {
            command.env_remove(variable);
        }
        Trial::run(command, self.limit)
    }

    /// Why no GPU works. If one does without the variables, they are put back one by one, and each
    /// that spoils it is to blame.
    fn explain_nothing(&self, trial: Trial) -> Result<Vec<Finding>> {
        let mut left_out = variables();
        if left_out.is_empty() {
            return Ok(self.faults(&trial));
        }
        let plain = self.trial_without(&left_out)?;
        if plain.working.is_empty() {
            return Ok(self.faults(&plain));
        }
        let mut faults = Vec::new();
        for variable in variables() {
            let mut others = left_out.clone();
            others.retain(|other| *other != variable);
            let with_it = self.trial_without(&others)?;
            if with_it.working.is_empty() {
                faults.push(blame(&variable, &with_it, plain.working.len()));
            } else {
                left_out = others;
            }
        }
        Ok(if faults.is_empty() {
            self.faults(&trial)
        } else {
            faults
        })
    }

    /// Why no GPU works, where no variable is to blame.
    fn faults(&self, trial: &Trial) -> Vec<Finding> {
        let faults = trial.failing.iter().map(failure);
        let faults: Vec<_> = faults.chain(self.bad_end(trial)).collect();
        if !faults.is_empty() {
            return faults;
        }
        let said = last_words(trial);
        vec![if said.contains("HSA_STATUS_ERROR_OUT_OF_RESOURCES") {
            Finding::fault(
                "rocr-out-of-resources",
                "ROCr does not start: HSA_STATUS_ERROR_OUT_OF_RESOURCES, though the driver's files open",
                format!(
                    "use a ROCr that knows the GPU ({}); lift any limit on address space or locked \
                     memory (ulimit -v, ulimit -l); in a container, add --security-opt \
                     seccomp=unconfined; or else {SEE_KERNEL_LOG}",
                    list(&self.architectures)
                ),
            )
        } else if said.contains("lists no GPU") || said.contains("HSA_STATUS_ERROR_INVALID_ISA") {
            unknown_to_rocr(&self.architectures)
        } else {
            let message = format!("the runtime does not start{said}");
            Finding::fault("start-fails", message, SEE_KERNEL_LOG)
        }]
    }

    fn bad_end(&self, trial: &Trial) -> Option<Finding> {
        let (cause, what) = match trial.end {
            End::Done => return None,
            End::Died(status) => ("start-crashes", format!("ended with {status}")),
            End::TimedOut => {
                let seconds = self.limit.as_secs();
                ("start-hangs", format!("took more than {seconds} s"))
            }
        };
        let message = format!("starting and using the GPU {what}{}", last_words(trial));
        Some(Finding::fault(cause, message, SEE_KERNEL_LOG))
    }

    /// What is amiss although a GPU works.
    fn warnings(&self, trial: &Trial) -> Vec<Finding> {
        let mut warnings: Vec<_> = trial.failing.iter().map(failure).collect();
        let listed = trial
            .working
            .iter()
            .chain(trial.failing.iter().map(|(gpu, ..)| gpu));
        let listed: Vec<_> = listed
            .filter_map(|gpu| gpu.target.split(':').next())
            .collect();
        let mut unlisted = self.architectures.clone();
        unlisted.retain(|name| !listed.contains(&name.as_str()));
        if !unlisted.is_empty() && variables().is_empty() {
            warnings.push(unknown_to_rocr(&unlisted));
        }
        warnings.extend(trial.messages.iter().map(|message| {
            if message.contains(OVERRIDE) {
                Finding::fault("bad-override", message, "correct it or unset it")
            } else {
                Finding {
                    fix: None,
                    ..Finding::fault("runtime-message", message, "")
                }
            }
        }));
        if let Some(list) = env::var_os(OPENCL_LIST) {
            warnings.push(Finding::fault(
                "ignored-variable",
                format!("{OPENCL_LIST}={list:?} is for OpenCL, and hides no GPU from HIP"),
                "use HIP_VISIBLE_DEVICES",
            ));
        }
        warnings
    }
}

/// The variables that are set, of those that can leave a program without a GPU.
fn variables() -> Vec<String> {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let overrides = names.filter(|name| name.starts_with(OVERRIDE));
    let lists = LISTS.into_iter().filter(|name| env::var_os(name).is_some());
    lists.map(str::to_owned).chain(overrides).collect()
}

fn blame(variable: &str, trial: &Trial, gpus: usize) -> Finding {
    let value = env::var_os(variable).unwrap_or_default();
    let said = last_words(trial);
    if variable.starts_with(OVERRIDE) {
        return Finding::fault(
            "bad-override",
            format!("no GPU works with {variable}={value:?}{said}"),
            format!("unset {variable}; rosehip by itself runs the code of an identical processor"),
        );
    }
    let filter = env::var_os(LISTS[0]).filter(|_| variable != LISTS[0]);
    let among = match filter {
        Some(list) => format!("those that {}={list:?} leaves", LISTS[0]),
        None => format!("the {gpus} found without it"),
    };
    Finding::fault(
        "hidden-by-variable",
        format!("{variable}={value:?} hides every GPU that works"),
        format!("unset {variable}, or list GPUs by their numbers from 0 among {among}"),
    )
}

fn failure((gpu, code, cause): &(Gpu, i32, String)) -> Finding {
    let message = format!(
        "device {} ({}) fails with HIP error {code}: {cause}",
        gpu.index, gpu.target
    );
    if *code == HIP_ERROR_NO_BINARY_FOR_GPU {
        let fix = "use a rosehip that has kernels for it, or hide it with HIP_VISIBLE_DEVICES";
        Finding::fault("unsupported-architecture", message, fix)
    } else {
        Finding::fault("device-fails", message, SEE_KERNEL_LOG)
    }
}

/// For the end of a message.
fn last_words(trial: &Trial) -> String {
    let last = trial.messages.last();
    last.map(|text| format!(": {text}")).unwrap_or_default()
}

fn unknown_to_rocr(architectures: &[String]) -> Finding {
    let names = match architectures {
        [] => String::new(),
        names => format!(" ({})", list(names)),
    };
    Finding::fault(
        "unsupported-architecture",
        format!(
            "ROCr passes over a GPU that the driver offers{names}, as it does one that it does not know"
        ),
        "install a newer ROCr, and set ROCM_PATH to it",
    )
}
