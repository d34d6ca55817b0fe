//! `rosehip info`

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use hsa_rs::{Agent, Grain, agent_info};
use rosehip_code_object::TargetId;
use rosehip_loader::names;
use rosehip_softgpu_settings::Settings;

use crate::device::Device;
use crate::hardware::Hardware;
use crate::installation::Installation;
use crate::options::{DeviceOptions, Runtime, from_environment};
use crate::{FAILED, environment, report};

/// Lists the libraries, then has a child describe ROCr and the devices as a program would see them.
pub fn info(options: &DeviceOptions) -> Result<ExitCode> {
    let installation = Installation::current()?;
    environment::leave_outer_run(&installation)?;
    describe_installation(&installation)?;

    let mut command = Command::new(installation.executable());
    command.arg("describe-rocr");
    environment::use_runtime(&mut command, &installation, Runtime::Rosehip)?;
    // With no device to show, it still helps to see which ROCr there is.
    let device = Device::choose(
        options,
        from_environment,
        || Hardware::probe(Path::new("/")),
        Vec::new,
    );
    if let Ok(device) = &device {
        environment::use_device(command.arg("--devices"), &installation, device)?;
        device.notice.iter().for_each(report);
    }
    let status = command.status().context("cannot restart rosehip")?;
    device?;
    match status.code() {
        Some(0) => Ok(ExitCode::SUCCESS),
        Some(code) if code == i32::from(FAILED) => Ok(ExitCode::from(FAILED)),
        _ => bail!("ROCr did not survive being started ({status})"),
    }
}

fn describe_installation(installation: &Installation) -> io::Result<()> {
    let mut out = io::stdout();
    let folder = installation.library_folder();
    writeln!(
        out,
        "rosehip {} in {}",
        env!("CARGO_PKG_VERSION"),
        folder.display()
    )?;
    let hip = names::ABIS.map(|(abi, soname)| (soname, format!("HIP {abi}")));
    let others = [
        (names::SOFTGPU, "software GPU".to_owned()),
        (names::SHIM, "loader shim".to_owned()),
    ];
    for (name, purpose) in hip.into_iter().chain(others) {
        let state = if folder.join(name).is_file() {
            ""
        } else {
            " (missing)"
        };
        writeln!(out, "  {name:<23}{purpose}{state}")?;
    }
    Ok(())
}

/// Shows the ROCr that this process finds and, with `devices`, starts it and lists its GPUs.
pub fn describe_rocr(devices: bool) -> Result<ExitCode> {
    let mut out = io::stdout();
    writeln!(out, "ROCr {}", hsa_rs::Runtime::load()?.display())?;
    if !devices {
        return Ok(ExitCode::SUCCESS);
    }

    let rocr = hsa_rs::Runtime::start().context("ROCr does not start")?;
    let (major, minor) = rocr.version()?;
    let extensions = rocr
        .extension_version()
        .map(|(major, minor)| format!(", AMD extensions {major}.{minor}"));
    writeln!(
        out,
        "  version {major}.{minor}{}",
        extensions.unwrap_or_default()
    )?;

    let gpus: Vec<_> = rocr
        .agents()?
        .into_iter()
        .filter(|agent| agent.is_gpu())
        .collect();
    ensure!(
        !gpus.is_empty(),
        "ROCr lists no GPU: it may not know the architecture, or ROCR_VISIBLE_DEVICES may hide it"
    );
    let kind = if Settings::from_env()?.is_some() {
        "software"
    } else {
        "real"
    };
    writeln!(out, "Devices ({kind})")?;
    for (index, gpu) in gpus.into_iter().enumerate() {
        writeln!(out, "  {index}  {}", describe_gpu(gpu)?)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe_gpu(gpu: Agent) -> Result<String> {
    let isa = gpu.isa_name()?;
    let target = TargetId::from_isa_name(&isa).map_or(isa, |target| target.to_string());
    let (name, units) = (gpu.product_name()?, gpu.get(agent_info::COMPUTE_UNITS)?);
    let memory = gpu
        .pools()?
        .into_iter()
        .find(|pool| pool.grain() == Some(Grain::Coarse));
    let mebibytes = memory.map_or(Ok(0), |pool| pool.size())? >> 20;
    Ok(format!(
        "{target}  {name}, {units} compute units, {mebibytes} MiB"
    ))
}
