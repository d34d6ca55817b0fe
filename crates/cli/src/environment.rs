//! The variables that put a program on the chosen device and HIP library.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rosehip_loader::names;

use crate::device::Device;
use crate::installation::Installation;
use crate::options::Runtime;
use crate::rocm;

const ASAN_VARIABLE: &str = "ASAN_OPTIONS";

/// glibc passes over a longer entry of `LD_AUDIT` without a word.
const MAX_AUDIT_PATH_LEN: usize = 254;

/// One of the dynamic loader's list variables. None has a way to quote its separators.
struct List {
    variable: &'static str,
    separators: &'static [u8],
}

const AUDIT: List = List {
    variable: "LD_AUDIT",
    separators: b":",
};
const PRELOAD: List = List {
    variable: "LD_PRELOAD",
    separators: b": ",
};
const LIBRARY_PATH: List = List {
    variable: "LD_LIBRARY_PATH",
    separators: b":;",
};

impl List {
    /// The entries that this process was started with.
    fn inherited(&self) -> Vec<OsString> {
        let value = env::var_os(self.variable).filter(|value| !value.is_empty());
        let entries = value.iter().flat_map(|value| {
            value
                .as_bytes()
                .split(|byte| self.separators.contains(byte))
        });
        entries
            .map(|entry| OsString::from_vec(entry.to_vec()))
            .collect()
    }

    fn set(&self, command: &mut Command, entries: &[OsString]) {
        if entries.is_empty() {
            command.env_remove(self.variable);
        } else {
            command.env(self.variable, entries.join(OsStr::new(":")));
        }
    }

    /// The part of `path` that the loader would take for a separator or would expand.
    fn obstacle(&self, path: &Path) -> Option<String> {
        let text = path.to_string_lossy();
        let separators = self
            .separators
            .iter()
            .map(|&byte| char::from(byte).to_string());
        let tokens = ["ORIGIN", "LIB", "PLATFORM"]
            .into_iter()
            .flat_map(|name| [format!("${name}"), format!("${{{name}}}")]);
        separators.chain(tokens).find(|part| text.contains(part))
    }

    /// Adds `path` after the user's entries, so that a sanitizer's runtime stays first.
    fn append(&self, command: &mut Command, path: &Path) -> Result<()> {
        if let Some(part) = self.obstacle(path) {
            bail!(
                "{} cannot hold {path:?}, because of the {part:?} in it. Move it to a folder without one",
                self.variable
            );
        }
        let mut entries = self.inherited();
        if !entries.iter().any(|entry| entry == path) {
            entries.push(path.into());
        }
        self.set(command, &entries);
        Ok(())
    }
}

/// The libraries that `LD_PRELOAD` names.
pub fn preloaded() -> Vec<OsString> {
    PRELOAD.inherited()
}

/// The folders of `LD_LIBRARY_PATH`.
pub fn library_path() -> Vec<OsString> {
    LIBRARY_PATH.inherited()
}

/// Under another `rosehip run`, starts this command afresh without that one's libraries, which
/// would show it a GPU and libraries that the machine does not have. The settings carry over.
pub fn leave_outer_run(installation: &Installation) -> Result<()> {
    let mut command = Command::new(installation.executable());
    let mut nested = false;
    for (list, library) in [(AUDIT, names::SHIM), (PRELOAD, names::SOFTGPU)] {
        let (ours, others): (Vec<_>, Vec<_>) = list
            .inherited()
            .into_iter()
            .partition(|entry| Path::new(entry).ends_with(library));
        nested |= !ours.is_empty();
        list.set(&mut command, &others);
    }
    if nested {
        return Err(command.args(env::args_os().skip(1)).exec()).context("cannot restart rosehip");
    }
    Ok(())
}

/// Has `command`, and all that it starts, get this runtime's HIP library, and find a ROCr.
pub fn use_runtime(
    command: &mut Command,
    installation: &Installation,
    runtime: Runtime,
) -> Result<()> {
    let shim = installation.library(names::SHIM)?;
    ensure!(
        shim.as_os_str().len() <= MAX_AUDIT_PATH_LEN,
        "LD_AUDIT cannot hold {shim:?}, which is longer than {MAX_AUDIT_PATH_LEN} bytes. Move rosehip to a shorter path"
    );
    AUDIT.append(command, &shim)?;
    let places = rocm::Places::of(installation);
    if let Some(folder) = places.last_resort() {
        command.env(hsa_rs::ROCM_VARIABLE, folder);
    }
    match runtime {
        Runtime::Rosehip => command.env_remove(names::RUNTIME_VARIABLE),
        Runtime::Stock => command.env(names::RUNTIME_VARIABLE, names::STOCK),
    };
    if runtime == Runtime::Stock
        && let Some(folder) = places.stock_folder()
    {
        LIBRARY_PATH.append(command, &folder)?;
    }
    Ok(())
}

/// Has `command`, and all that it starts, see this device. It relies on [`use_runtime`]'s shim.
pub fn use_device(
    command: &mut Command,
    installation: &Installation,
    device: &Device,
) -> Result<()> {
    command.envs(device.variables());
    if device.is_software() {
        let path = installation.library(names::SOFTGPU)?;
        // The shim finds the library by its name alone.
        let entry = if PRELOAD.obstacle(&path).is_some() {
            Path::new(names::SOFTGPU)
        } else {
            &path
        };
        PRELOAD.append(command, entry)?;
        command.env(ASAN_VARIABLE, asan_options());
    }
    Ok(())
}

/// AddressSanitizer ends a program in which any library is preloaded before its own, in case that
/// replaces `malloc`. The software GPU does not. The user's options come later, and so win.
fn asan_options() -> OsString {
    const ALLOW_PRELOAD: &str = "verify_asan_link_order=0:";
    let inherited = env::var_os(ASAN_VARIABLE).unwrap_or_default();
    if inherited.as_bytes().starts_with(ALLOW_PRELOAD.as_bytes()) {
        return inherited;
    }
    [ALLOW_PRELOAD.into(), inherited].into_iter().collect()
}
