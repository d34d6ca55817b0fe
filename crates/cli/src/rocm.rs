//! Finding AMD's libraries where the dynamic loader does not.

use std::env;
use std::ffi::CString;
use std::path::{Path, PathBuf};

use hsa_rs::{ROCM_VARIABLE, ROCR_SONAME, USUAL_ROCM};
use rosehip_loader::names;

use crate::installation::Installation;

/// The places where ROCm may be.
pub struct Places {
    /// The machine's own ROCm folders, in the order in which the runtime tries them.
    own: Vec<PathBuf>,
    unpacked: PathBuf,
    loader_finds: fn(&str) -> bool,
    /// Whether a HIP library that the loader finds may be rosehip's rather than AMD's.
    rosehip_on_path: bool,
}

impl Places {
    pub fn of(installation: &Installation) -> Self {
        let chosen = env::var_os(ROCM_VARIABLE).and_then(|path| std::path::absolute(path).ok());
        let search_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        Self {
            own: chosen.into_iter().chain([USUAL_ROCM.into()]).collect(),
            unpacked: installation.unpacked_rocm(),
            loader_finds,
            rosehip_on_path: env::split_paths(&search_path)
                .any(|folder| folder.join(names::SHIM).exists()),
        }
    }

    /// The unpacked ROCm, if the runtime would find no ROCr without it.
    pub fn last_resort(&self) -> Option<&Path> {
        let machine_has_rocr = || {
            self.own.iter().any(|rocm| has(rocm, ROCR_SONAME)) || (self.loader_finds)(ROCR_SONAME)
        };
        (has(&self.unpacked, ROCR_SONAME) && !machine_has_rocr()).then_some(&self.unpacked)
    }

    /// A folder with AMD's HIP library, if the loader has to be told of one.
    pub fn stock_folder(&self) -> Option<PathBuf> {
        let is_found = |soname| !self.rosehip_on_path && (self.loader_finds)(soname);
        let is_needed = |rocm: &&PathBuf| {
            names::ABIS
                .iter()
                .any(|(_, soname)| has(rocm, soname) && !is_found(soname))
        };
        Some(
            self.own
                .iter()
                .chain([&self.unpacked])
                .find(is_needed)?
                .join("lib"),
        )
    }
}

fn has(rocm: &Path, library: &str) -> bool {
    rocm.join("lib").join(library).is_file()
}

/// Whether the loader's search finds a library of this name. Nothing is loaded.
fn loader_finds(name: &str) -> bool {
    let name = CString::new(name).expect("a library's name has no zero byte");
    // SAFETY: `name` is a C string, and with `RTLD_NOLOAD` no code of the library runs. glibc sets
    // an error only if the search fails, not for a library that it finds and leaves unloaded.
    unsafe {
        libc::dlerror();
        libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        libc::dlerror().is_null()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_loader_tells_whether_it_would_find_a_library() {
        // Part of glibc, and not in this process.
        assert!(loader_finds("libBrokenLocale.so.1"));
        assert!(loader_finds("libc.so.6"));
        assert!(!loader_finds("libno-such-library.so.1"));
    }

    #[test]
    fn the_unpacked_rocm_comes_after_the_machines_own() {
        let root = tempfile::tempdir().unwrap();
        let [own, unpacked] = ["own", "unpacked"].map(|name| root.path().join(name));
        let install = |rocm: &Path| {
            fs::create_dir_all(rocm.join("lib")).unwrap();
            for name in [ROCR_SONAME, "libamdhip64.so.6"] {
                fs::write(rocm.join("lib").join(name), "").unwrap();
            }
        };
        let found = |loader_finds, rosehip_on_path| {
            let places = Places {
                own: vec![own.clone()],
                unpacked: unpacked.clone(),
                loader_finds,
                rosehip_on_path,
            };
            (
                places.last_resort().map(Path::to_owned),
                places.stock_folder(),
            )
        };

        assert_eq!(found(|_| false, false), (None, None));
        install(&unpacked);
        assert_eq!(
            found(|_| false, false),
            (Some(unpacked.clone()), Some(unpacked.join("lib")))
        );
        assert_eq!(found(|_| true, false), (None, None));
        assert_eq!(
            found(|name| name == ROCR_SONAME, false),
            (None, Some(unpacked.join("lib")))
        );
        assert_eq!(found(|_| true, true), (None, Some(unpacked.join("lib"))));
        install(&own);
        assert_eq!(found(|_| false, false), (None, Some(own.join("lib"))));
    }
}
