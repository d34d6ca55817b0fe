//! `rosehip inspect`

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rosehip_code_object::{HostFile, Kernel, Metadata, Part, check_loadable, for_each_part};
use serde::Serialize;

use crate::imports::{Gaps, abi_in, is_hip_library};
use crate::options::InspectOptions;
use crate::output::{self, list};
use crate::program;

#[derive(Default, Serialize)]
struct Report {
    file: String,
    /// The name under which it needs the HIP library.
    hip_library: Option<String>,
    abi: Option<String>,
    imports: Gaps,
    architectures: BTreeSet<String>,
    code_objects: Vec<CodeObject>,
}

#[derive(Serialize)]
struct CodeObject {
    /// The number of the image that holds it.
    image: usize,
    target: String,
    bytes: u64,
    /// There is none for bitcode and SPIR-V.
    version: Option<u8>,
    /// Why the runtime would refuse it.
    fault: Option<String>,
    kernels: Vec<KernelReport>,
}

#[derive(Serialize)]
struct KernelReport {
    name: String,
    demangled: String,
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    lds_bytes: u32,
    scratch_bytes: u32,
    dynamic_stack: bool,
    wavefront_size: u32,
    kernarg_bytes: u32,
    max_workgroup_size: u32,
}

/// Describes a program, library, bundle or code object. Fails if a code object is damaged.
pub fn inspect(options: &InspectOptions) -> Result<ExitCode> {
    let file = &options.file;
    let report = read(file).with_context(|| format!("cannot inspect {file:?}"))?;
    output::print(&report, options.json, describe)?;
    let is_damaged = report.code_objects.iter().any(|code| code.fault.is_some());
    Ok(ExitCode::from(u8::from(is_damaged)))
}

fn read(path: &Path) -> Result<Report> {
    let bytes = program::map(path)?;
    let mut report = Report {
        file: path.display().to_string(),
        ..Report::default()
    };
    let images = if HostFile::is_one(&bytes) {
        let file = HostFile::parse(&bytes)?;
        let needed = file.linkage()?.needed.into_iter();
        let hip = needed
            .flat_map(str::from_utf8)
            .find(|name| is_hip_library(name));
        report.hip_library = hip.map(str::to_owned);
        report.abi = hip.and_then(abi_in);
        report.imports = Gaps::among(&file.imports()?, report.abi.as_deref());
        file.images()?
    } else {
        vec![&bytes[..]]
    };
    for (index, image) in images.into_iter().enumerate() {
        for_each_part(image, |part| {
            report.architectures.insert(part.name.clone());
            report.code_objects.push(CodeObject::read(index, part));
            Ok(())
        })?;
    }
    Ok(report)
}

impl CodeObject {
    fn read(image: usize, part: Part<'_>) -> Self {
        let mut this = Self {
            image,
            target: part.name,
            bytes: part.len,
            version: None,
            fault: None,
            kernels: Vec::new(),
        };
        if let Some(code) = part.code_object {
            let checked = Metadata::parse(code).and_then(|metadata| {
                this.version = Some(metadata.version());
                this.kernels = metadata.kernels().iter().map(KernelReport::of).collect();
                check_loadable(code)
            });
            this.fault = checked.err().map(|error| error.to_string());
        }
        this
    }
}

impl KernelReport {
    fn of(kernel: &Kernel) -> Self {
        Self {
            name: kernel.name.clone(),
            demangled: rosehip_code_object::demangled(&kernel.name),
            vgprs: kernel.vgpr_count,
            agprs: kernel.agpr_count,
            sgprs: kernel.sgpr_count,
            lds_bytes: kernel.group_segment_size,
            scratch_bytes: kernel.private_segment_size,
            dynamic_stack: kernel.uses_dynamic_stack,
            wavefront_size: kernel.wavefront_size,
            kernarg_bytes: kernel.kernarg_size,
            max_workgroup_size: kernel.max_flat_workgroup_size,
        }
    }
}

fn describe(report: &Report) -> Vec<String> {
    let mut lines = vec![report.file.clone()];
    let mut row = |name: &str, value: String| lines.push(format!("  {name:<15}{value}"));
    if let Some(library) = &report.hip_library {
        let abi = report.abi.as_deref().unwrap_or("any");
        row("HIP ABI", format!("{abi} ({library})"));
    }
    row("architectures", list(&report.architectures));
    let Gaps {
        unsupported,
        absent,
    } = &report.imports;
    if report.hip_library.is_some() || !unsupported.is_empty() {
        row("unsupported", list(unsupported));
    }
    if !absent.is_empty() {
        row("not exported", list(absent));
    }
    for code in &report.code_objects {
        let kind = match (code.version, &code.fault) {
            (Some(version), _) => format!("code object version {version}"),
            (None, Some(_)) => "code object".to_owned(),
            (None, None) => "not machine code".to_owned(),
        };
        let (image, target, bytes) = (code.image, &code.target, code.bytes);
        lines.push(String::new());
        lines.push(format!("image {image}, {target}: {kind}, {bytes} bytes"));
        lines.extend(
            code.fault
                .iter()
                .map(|why| format!("  cannot be loaded: {why}")),
        );
        if !code.kernels.is_empty() {
            lines.push("  VGPRs  AGPRs  SGPRs    LDS  scratch  wave  kernel".to_owned());
        }
        lines.extend(code.kernels.iter().map(|kernel| {
            let more = if kernel.dynamic_stack { "+" } else { "" };
            format!(
                "  {:>5}  {:>5}  {:>5}  {:>5}  {:>7}  {:>4}  {}",
                kernel.vgprs,
                kernel.agprs,
                kernel.sgprs,
                kernel.lds_bytes,
                format!("{}{more}", kernel.scratch_bytes),
                kernel.wavefront_size,
                kernel.demangled
            )
        }));
    }
    lines
}
