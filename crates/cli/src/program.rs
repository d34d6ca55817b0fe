//! What a program's file tells before it runs.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use memmap2::Mmap;
use rosehip_code_object::{TargetId, host_images, targets};

/// The targets of the GPU code in the program's own file. There are none for a script, or for a
/// file that cannot be read: whether that runs is for `exec` to say.
pub fn carried_targets(program: &OsStr) -> Vec<TargetId> {
    let read = || {
        let bytes = map(&find(program)?).ok()?;
        // A build gives all its source files the same targets, so one image speaks for the rest.
        let images = host_images(&bytes).ok()?;
        images
            .into_iter()
            .filter_map(|image| targets(image).ok())
            .find(|targets| !targets.is_empty())
    };
    read().unwrap_or_default()
}

/// A file's contents, of which only the pages that are used are read.
pub fn map(path: &Path) -> Result<Mmap> {
    // A device or a pipe might never end.
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    // SAFETY: the mapping is only read, and a program that is looked at is not being written.
    Ok(unsafe { Mmap::map(&File::open(path)?) }?)
}

/// The file that `execvp` would run.
pub fn find(program: &OsStr) -> Option<PathBuf> {
    let is_executable = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(program.into()).filter(is_executable);
    }
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(is_executable)
}
