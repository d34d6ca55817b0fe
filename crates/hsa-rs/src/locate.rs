//! Which ROCr to use.

use std::env;
use std::path::{Path, PathBuf};

use crate::library::{Library, visit_objects};
use crate::{Error, Result};

/// The name by which the loader knows ROCr.
pub const ROCR_SONAME: &str = "libhsa-runtime64.so.1";
/// Python wheels ship the library without its number.
const UNNUMBERED: &str = "libhsa-runtime64.so";
const ROCR_NAMES: [&str; 2] = [ROCR_SONAME, UNNUMBERED];
/// The environment variable that names the one folder in which to look for ROCr.
pub const ROCR_FOLDER_VARIABLE: &str = "ROSEHIP_ROCR_DIR";
/// The environment variable that names a ROCm installation.
pub const ROCM_VARIABLE: &str = "ROCM_PATH";
/// Where ROCm is installed unless [`ROCM_VARIABLE`] says otherwise.
pub const USUAL_ROCM: &str = "/opt/rocm";
/// No such folder can exist. The loader hook of `rosehip run` reads it as the folder of the HIP
/// library that a program asked for by its path.
const DISPLACED_FOLDER: &str = "/dev/null/displaced";

/// Opens the first of: the ROCr in the process; the one in `ROSEHIP_ROCR_DIR`, with no search
/// beyond it; the one beside the HIP library that we displace; under `ROCM_PATH`; on the loader's path;
/// in ROCm's usual place.
pub fn open_rocr() -> Result<Library> {
    let mut present = None;
    visit_objects(|object| {
        if present.is_none() {
            present = Some(object.path()).filter(|path| file_name_starts_with(path, UNNUMBERED));
        }
    });
    if let Some(path) = present {
        return Library::open(&path).map_err(Error::NotLoaded);
    }
    if let Some(folder) = folder_from(ROCR_FOLDER_VARIABLE) {
        let absent = || format!("{ROCR_FOLDER_VARIABLE} is {folder:?}, which has no {ROCR_SONAME}");
        let path = rocr_in(&folder).ok_or_else(absent);
        return path
            .and_then(|path| Library::open(&path))
            .map_err(Error::NotLoaded);
    }

    let mut displaced = ROCR_NAMES
        .iter()
        .map(|name| Path::new(DISPLACED_FOLDER).join(name));
    if let Some(library) = displaced.find_map(|path| Library::open(&path).ok()) {
        return Ok(library);
    }

    let beside_hip = run_paths().into_iter().filter(|folder| has_hip(folder));
    let candidates = beside_hip
        .chain(chosen_libraries())
        .filter_map(|folder| rocr_in(&folder))
        .chain([ROCR_SONAME.into()])
        .chain(rocr_in(&usual_libraries()));
    let mut reasons = Vec::new();
    for path in candidates {
        match Library::open(&path) {
            Ok(library) => return Ok(library),
            Err(reason) => reasons.push(reason),
        }
    }
    let reasons = reasons.join("; ");
    Err(Error::NotLoaded(format!(
        "{reasons}. Install ROCr, or set {ROCM_VARIABLE} to where it is"
    )))
}

/// The folders that objects in the process add to the loader's common search path.
fn run_paths() -> Vec<PathBuf> {
    let (mut common, mut folders) = (None, Vec::new());
    visit_objects(|object| {
        let search_path = object.search_path();
        if common.is_none() && file_name_starts_with(&object.path(), "libc.so.6") {
            common = Some(search_path);
            return;
        }
        for folder in search_path {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
    });
    let common = common.unwrap_or_default();
    folders.retain(|folder| !common.contains(folder));
    folders
}

fn has_hip(folder: &Path) -> bool {
    ["", ".5", ".6", ".7"]
        .iter()
        .any(|abi| folder.join(format!("libamdhip64.so{abi}")).exists())
}

/// The ROCr in `folder`, by either of its names.
pub fn rocr_in(folder: &Path) -> Option<PathBuf> {
    ROCR_NAMES
        .iter()
        .map(|name| folder.join(name))
        .find(|path| path.exists())
}

pub fn chosen_libraries() -> Option<PathBuf> {
    folder_from(ROCM_VARIABLE).map(|rocm| rocm.join("lib"))
}

pub fn usual_libraries() -> PathBuf {
    Path::new(USUAL_ROCM).join("lib")
}

fn folder_from(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

fn file_name_starts_with(path: &Path, prefix: &str) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}
