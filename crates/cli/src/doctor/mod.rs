//! `rosehip doctor`

mod dependencies;
mod fitness;
mod runtime;
mod trial;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result};
use hsa_rs::ROCR_FOLDER_VARIABLE;
use rosehip_loader::names;
use rosehip_softgpu_settings::Architecture;
use serde::Serialize;

use crate::device::Device;
use crate::finding::{Finding, Level};
use crate::hardware::{self, Hardware};
use crate::installation::Installation;
use crate::options::{DoctorOptions, Runtime, from_environment};
use crate::{environment, output, program};
use dependencies::Process;
use trial::Gpu;

pub use trial::try_runtime;

#[derive(Default, Serialize)]
struct Report {
    /// Whether no finding is a fault.
    ok: bool,
    /// Those that a program would see and could use.
    devices: Vec<Gpu>,
    findings: Vec<Finding>,
}

/// Checks the machine, then the program against it. Fails if either has a fault.
pub fn doctor(options: &DoctorOptions) -> Result<ExitCode> {
    let installation = Installation::current()?;
    environment::leave_outer_run(&installation)?;
    let read = |name| {
        let path = program::find(name).unwrap_or_else(|| name.into());
        Process::of(&path).with_context(|| format!("cannot check {path:?}"))
    };
    let process = options.program.as_deref().map(read).transpose()?;

    let mut report = Report::default();
    check_machine(options, &installation, process.as_ref(), &mut report)?;
    if let Some(process) = &process {
        let findings = fitness::check(process, &report.devices);
        report.findings.extend(findings);
    }
    report.ok = report.findings.iter().all(|one| one.level != Level::Fault);
    output::print(&report, options.json, describe)?;
    Ok(ExitCode::from(u8::from(!report.ok)))
}

fn check_machine(
    options: &DoctorOptions,
    installation: &Installation,
    process: Option<&Process>,
    report: &mut Report,
) -> Result<()> {
    // There is no falling back here: that there is no GPU is what the user is to learn.
    let device = Device::choose(
        &options.device,
        from_environment,
        || Hardware::Usable,
        Vec::new,
    )?;
    let (driver, architectures) = if device.is_software() {
        let message = "the software GPU stands in for the driver";
        (Finding::ok("driver", message), device.architectures())
    } else {
        let nodes = hardware::nodes(&options.root).into_iter();
        let architectures = nodes.filter_map(|node| node.architecture).collect();
        (check_driver(&options.root), architectures)
    };
    let has_gpu = driver.level == Level::Ok;
    report.findings.push(driver);

    let library = match library_for(installation, process) {
        Ok(library) => library,
        Err(error) => {
            let fault = Finding::fault(
                "installation",
                error.to_string(),
                "run `make`, or install rosehip again",
            );
            report.findings.push(fault);
            return Ok(());
        }
    };
    let command = || {
        let mut command = Command::new(installation.executable());
        command.arg("try-runtime").arg(&library);
        environment::use_runtime(&mut command, installation, Runtime::Rosehip)?;
        environment::use_device(&mut command, installation, &device)?;
        if let Some(folder) = process.and_then(Process::own_rocr)
            && from_environment(ROCR_FOLDER_VARIABLE).is_none()
        {
            command.env(ROCR_FOLDER_VARIABLE, folder);
        }
        Ok(command)
    };
    let examiner = runtime::Examiner {
        command: &command,
        limit: Duration::from_secs(options.timeout.into()),
        architectures,
        has_gpu,
    };
    report.devices = examiner.examine(&mut report.findings)?;
    Ok(())
}

fn check_driver(root: &Path) -> Finding {
    match Hardware::probe(root) {
        Hardware::Usable => Finding::ok("driver", "the amdgpu driver offers a GPU, and it opens"),
        Hardware::Unusable(cause) => cause,
        Hardware::Absent => Finding::fault(
            "no-gpu",
            "this machine has no AMD GPU",
            format!(
                "a virtual machine needs one passed through; or use the software GPU, with --gpu {}",
                Architecture::DEFAULT
            ),
        ),
    }
}

/// rosehip's library for the program's ABI, or else the default one.
fn library_for(installation: &Installation, process: Option<&Process>) -> Result<PathBuf> {
    let mut needs = process.into_iter().flat_map(|process| &process.hip);
    let soname = needs.find_map(|need| names::soname(need.abi.as_ref()?.as_bytes()));
    let library = installation.library(soname.unwrap_or(names::UNNUMBERED))?;
    Ok(library.canonicalize()?)
}

fn describe(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for finding in &report.findings {
        let level = match finding.level {
            Level::Ok => "ok",
            Level::Warning => "warning",
            Level::Fault => "FAULT",
        };
        lines.push(format!("{level:<9}{}", finding.message));
        lines.extend(finding.fix.iter().map(|fix| format!("{:<9}fix: {fix}", "")));
    }
    lines
}
