//! Whether a program and its libraries suit rosehip and the machine's GPUs.

use std::collections::BTreeSet;

use rosehip_code_object::TargetId;
use rosehip_loader::names;

use super::dependencies::{File, HipNeed, Process};
use super::trial::Gpu;
use crate::finding::Finding;
use crate::options::from_environment;
use crate::output::list;

const SUBSTITUTE_VARIABLE: &str = "ROSEHIP_SUBSTITUTE_CODE";

pub fn check(process: &Process, gpus: &[Gpu]) -> Vec<Finding> {
    let mut findings = check_abi(&process.hip);
    findings.extend(process.missing.iter().map(|(name, by)| {
        Finding::fault(
            "library-missing",
            format!("{} needs {name}, which is not found", by.display()),
            "install it, or add its folder to LD_LIBRARY_PATH",
        )
    }));
    let devices = gpus.iter().filter_map(|gpu| gpu.target.parse().ok());
    let devices: BTreeSet<TargetId> = devices.collect();
    for file in &process.files {
        findings.extend(check_imports(file));
        findings.extend(check_code(file, &devices));
    }
    findings
}

fn check_abi(needs: &[HipNeed]) -> Vec<Finding> {
    let Some(first) = needs.first() else {
        let message = "neither the program nor its libraries are linked against HIP";
        let fix = "if it opens a library that is, check that one";
        return vec![Finding::fault("no-hip", message, fix).softened()];
    };
    let abis: BTreeSet<_> = needs.iter().filter_map(|need| need.abi.as_ref()).collect();
    let mut findings = Vec::new();
    for &abi in &abis {
        findings.push(match names::soname(abi.as_bytes()) {
            Some(_) => Finding::ok("abi", format!("it needs HIP {abi}, which rosehip has")),
            None => Finding::fault(
                "unsupported-abi",
                format!(
                    "it needs HIP {abi}, and rosehip has {}",
                    list(names::ABIS.map(|abi| abi.0))
                ),
                "rebuild it with one of those",
            ),
        });
    }
    let two_runtimes = |fix| {
        let each = needs
            .iter()
            .map(|need| format!("{} needs {}", need.by, need.name));
        let message = format!("two HIP runtimes would be in one process: {}", list(each));
        Finding::fault("two-runtimes", message, fix)
    };
    let real_path = |need: &HipNeed| need.found.as_ref()?.canonicalize().ok();
    // The loader maps one file for each name, and a preloaded one answers to its soname.
    let is_another_copy =
        |need: &HipNeed| !first.name.ends_with(&need.name) && real_path(need) != real_path(first);
    if abis.len() > 1 {
        findings.push(two_runtimes(
            "use builds of them all for one major version of HIP",
        ));
    } else if needs.iter().any(is_another_copy) {
        let fix = "start it with `rosehip run`, which gives all names of one ABI one library";
        findings.push(two_runtimes(fix).softened());
    }
    findings
}

fn check_imports(file: &File) -> Vec<Finding> {
    let finding = |cause, names: &BTreeSet<String>, what: &str| {
        let message = format!("{} imports {}, {what}", file.path.display(), list(names));
        let fix = "if it needs them, run it on AMD's library, with --runtime stock";
        (!names.is_empty()).then(|| Finding::fault(cause, message, fix))
    };
    let (absent, unsupported) = (&file.gaps.absent, &file.gaps.unsupported);
    let absent = finding("import-absent", absent, "which rosehip does not export");
    let what = "which rosehip answers with hipErrorNotSupported";
    let unsupported = finding("import-unsupported", unsupported, what);
    absent
        .into_iter()
        .chain(unsupported.map(Finding::softened))
        .collect()
}

/// Lacking code for one GPU is a fault only if there is none for any.
fn check_code(file: &File, devices: &BTreeSet<TargetId>) -> Vec<Finding> {
    let name = file.path.display();
    let carried: Vec<_> = match &file.targets {
        Ok(Some(targets)) => targets.iter().cloned().collect(),
        Ok(None) => return Vec::new(),
        Err(error) => {
            let message = format!("the GPU code of {name} cannot be read: {error}");
            return vec![Finding::fault(
                "code-damaged",
                message,
                "install or build it again",
            )];
        }
    };
    let may_substitute =
        from_environment(SUBSTITUTE_VARIABLE).is_none_or(|value| value.parse() != Ok(0u8));
    let (mut served, mut lacking) = (Vec::new(), Vec::new());
    for device in devices {
        let rebuild = format!("rebuild it with --offload-arch={}", device.processor());
        let no_code = |fix| {
            let message = format!(
                "{name} has no code for {device}, but for {}",
                list(&carried)
            );
            Finding::fault("no-code", message, fix)
        };
        match device.substitute_among(&carried) {
            _ if carried.iter().any(|code| code.runs_on(device)) => {
                served.push(Finding::ok("code", format!("{name} has code for {device}")));
            }
            Some(twin) if may_substitute => served.push(Finding::ok(
                "code-substituted",
                format!("{name} has code for {twin}, which rosehip runs on {device}"),
            )),
            Some(_) => lacking.push(no_code(format!(
                "unset {SUBSTITUTE_VARIABLE}, or {rebuild}"
            ))),
            None => lacking.push(no_code(rebuild)),
        }
    }
    if served.is_empty() {
        return lacking;
    }
    served.extend(lacking.into_iter().map(Finding::softened));
    served
}
