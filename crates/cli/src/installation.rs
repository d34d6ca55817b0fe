//! Where rosehip's own files are.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rosehip_loader::names;

use crate::carried;

/// The command and its libraries.
pub struct Installation {
    executable: PathBuf,
    /// The folder that holds `bin/rosehip`.
    root: PathBuf,
    libraries: PathBuf,
}

impl Installation {
    /// The installation of the running executable, wherever links to it may be.
    pub fn current() -> Result<Self> {
        let executable = env::current_exe().context("cannot tell where rosehip is installed")?;
        let root = executable
            .ancestors()
            .nth(2)
            .unwrap_or(Path::new("/"))
            .to_owned();
        let libraries = find_libraries(&root)?;
        Ok(Self {
            executable,
            root,
            libraries,
        })
    }

    pub fn executable(&self) -> &Path {
        &self.executable
    }

    pub fn library_folder(&self) -> PathBuf {
        self.libraries.clone()
    }

    /// The library of this file name, which must exist.
    pub fn library(&self, name: &str) -> Result<PathBuf> {
        let path = self.library_folder().join(name);
        ensure!(
            path.is_file(),
            "{path:?} is missing. Build it with `make` or install rosehip again, and keep rosehip's bin and lib folders side by side"
        );
        Ok(path)
    }

    /// The ROCm that `make` unpacks on a machine that has none. It may not exist.
    pub fn unpacked_rocm(&self) -> PathBuf {
        self.root.join("rocm")
    }
}

/// They are in `lib` in a build, in `lib/rosehip` once installed, and inside the command after
/// `cargo install`.
fn find_libraries(root: &Path) -> Result<PathBuf> {
    let (built, installed) = (root.join("lib"), root.join("lib/rosehip"));
    let is_built = [names::SHIM, names::SOFTGPU]
        .iter()
        .any(|name| built.join(name).exists());
    if !is_built && !carried::LIBRARIES.is_empty() {
        carried::LIBRARIES.unpack()
    } else if installed.is_dir() {
        Ok(installed)
    } else {
        Ok(built)
    }
}
