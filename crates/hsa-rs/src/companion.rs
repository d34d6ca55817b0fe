//! The other parts of the ROCm installation that ROCr belongs to.

use std::path::{Path, PathBuf};

use crate::Runtime;
use crate::library::Library;
use crate::locate::{chosen_libraries, usual_libraries};

/// The folders that may hold ROCm's libraries: ROCr's, the one under `ROCM_PATH`, the usual one.
pub fn rocm_library_folders() -> Vec<PathBuf> {
    let rocr = Runtime::load().ok();
    let beside_rocr = rocr.as_deref().and_then(Path::parent).map(Path::to_owned);
    let folders = [beside_rocr, chosen_libraries(), Some(usual_libraries())];
    folders.into_iter().flatten().collect()
}

/// Opens a library of ROCm that has one of `names`: the one in the process, else the first in
/// [`rocm_library_folders`], else the first on the loader's path. Its symbols stay private.
pub fn open_companion(names: &[&str]) -> Result<Library, String> {
    let names = || names.iter().map(PathBuf::from);
    let loaded = names().filter(|name| Library::already_loaded(name).is_some());
    let installed = rocm_library_folders()
        .into_iter()
        .flat_map(|folder| names().map(move |name| folder.join(name)))
        .filter(|path| path.exists());
    let mut reasons = Vec::new();
    for path in loaded.chain(installed).chain(names()) {
        match Library::open_privately(&path) {
            Ok(library) => return Ok(library),
            Err(reason) => reasons.push(reason),
        }
    }
    Err(reasons.join("; "))
}
