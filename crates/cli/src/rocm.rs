//! Finding AMD's libraries where the dynamic loader does not.

use std::env;
use std::ffi::CString;
use std::path::{Path, PathBuf};

use rosehip_loader::names::ABIS;

use crate::installation::Installation;

pub const PATH_VARIABLE: &str = "ROCM_PATH";
const ROCR: &str = "libhsa-runtime64.so.1";
const USUAL_PLACE: &str = "/opt/rocm";

/// The machine's own ROCm folders, in the order in which the runtime tries them.
fn own_folders() -> impl Iterator<Item = PathBuf> {
    let chosen = env::var_os(PATH_VARIABLE).filter(|path| !path.is_empty());
    chosen
        .map(PathBuf::from)
        .into_iter()
        .chain([USUAL_PLACE.into()])
}

fn has(rocm: &Path, library: &str) -> bool {
    rocm.join("lib").join(library).is_file()
}

/// The unpacked ROCm, if the runtime would find no ROCr without it.
pub fn last_resort(installation: &Installation) -> Option<PathBuf> {
    Some(installation.unpacked_rocm()).filter(|unpacked| {
        has(unpacked, ROCR) && !own_folders().any(|rocm| has(&rocm, ROCR)) && !loader_finds(ROCR)
    })
}

/// A folder with AMD's HIP library, if the loader has to be told of one.
pub fn stock_folder(installation: &Installation) -> Option<PathBuf> {
    // What the loader finds may be rosehip's, which the program will not be given.
    let search_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let has_rosehip = env::split_paths(&search_path)
        .any(|folder| folder.join(rosehip_loader::names::SHIM).exists());
    let is_needed = |rocm: &PathBuf| {
        ABIS.iter()
            .any(|(_, soname)| has(rocm, soname) && (has_rosehip || !loader_finds(soname)))
    };
    let rocm = own_folders()
        .chain([installation.unpacked_rocm()])
        .find(is_needed)?;
    std::path::absolute(rocm.join("lib")).ok()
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
    use super::loader_finds;

    #[test]
    fn the_loader_tells_whether_it_would_find_a_library() {
        // Part of glibc, and not in this process.
        assert!(loader_finds("libBrokenLocale.so.1"));
        assert!(loader_finds("libc.so.6"));
        assert!(!loader_finds("libno-such-library.so.1"));
    }
}
