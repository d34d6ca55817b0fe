//! Where rosehip's own files are.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The folder that holds `bin/rosehip` and `lib/`.
pub struct Installation {
    executable: PathBuf,
    root: PathBuf,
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
        Ok(Self { executable, root })
    }

    pub fn executable(&self) -> &Path {
        &self.executable
    }

    pub fn library_folder(&self) -> PathBuf {
        self.root.join("lib")
    }

    /// The library of this file name, which must exist.
    pub fn library(&self, name: &str) -> Result<PathBuf> {
        let path = self.library_folder().join(name);
        ensure!(
            path.is_file(),
            "{path:?} is missing. Build it with `make`, and keep rosehip's bin and lib folders side by side"
        );
        Ok(path)
    }

    /// The ROCm that `make` unpacks on a machine that has none. It may not exist.
    pub fn unpacked_rocm(&self) -> PathBuf {
        self.root.join("rocm")
    }
}
