//! HIP's device declarations, which every source gets without asking. They are AMD's, so they come
//! from the machine.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::c_text;
use crate::abi::{self, Release};
use crate::environment;
use crate::runtime::{Result, error};

/// The name under which sources know the declarations.
pub const FILE: &CStr = c"hiprtc_runtime.h";

pub struct Declarations {
    pub text: &'static [u8],
    /// What the compiler needs to read `text`.
    pub options: Vec<CString>,
}

/// The folder of HIP's headers that the user has chosen, if any.
pub fn chosen_folder() -> Option<PathBuf> {
    environment::read("ROSEHIP_HIPRTC_HEADERS", "a folder", |text| {
        Some(text.into())
    })
}

/// Those of AMD's libhiprtc-builtins, else those of the installed headers.
pub fn find() -> Result<Declarations> {
    let folders = match chosen_folder() {
        Some(folder) => vec![folder],
        None => match from_library() {
            Some(declarations) => return Ok(declarations),
            None => include_folders(),
        },
    };
    let has_hip = |folder: &&PathBuf| folder.join("hip/hip_runtime.h").is_file();
    let folder = folders.iter().find(has_hip).ok_or_else(|| {
        let abi = abi::number();
        error!(
            hipErrorFileNotFound,
            "HIP's device declarations are not here: there is no hip/hip_runtime.h in {folders:?}. \
             Install libhiprtc-builtins.so.{abi} (libhiprtc-builtins{abi} on Debian) or HIP's \
             headers (libamdhip64-dev), and leave ROSEHIP_HIPRTC_HEADERS unset or set it to their \
             folder"
        )
    })?;
    Ok(Declarations {
        text: include_bytes!("installed.h"),
        options: vec![c"-I".into(), c_text(folder.as_os_str().as_bytes())],
    })
}

fn from_library() -> Option<Declarations> {
    let name = format!("libhiprtc-builtins.so.{}", abi::number());
    let library = hsa_rs::open_companion(&[&name]).ok()?;
    let start = library.function("__hipRTC_header\0").ok()?;
    let len = library.function("__hipRTC_header_size\0").ok()?;
    // SAFETY: these are a text and its length as an `unsigned`, in a library that stays loaded.
    let text = unsafe {
        std::slice::from_raw_parts(start.cast(), len.cast::<u32>().read_unaligned() as usize)
    };
    // The text is without hip_version.h.
    let parts = ["MAJOR", "MINOR", "PATCH"]
        .iter()
        .zip(Release::current().parts());
    let options = parts.map(|(part, value)| c_text(format!("-DHIP_VERSION_{part}={value}")));
    Some(Declarations {
        text,
        options: options.collect(),
    })
}

/// The `include` beside each folder of libraries, which Debian has one level deeper.
fn include_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for libraries in hsa_rs::rocm_library_folders() {
        let roots = libraries.ancestors().skip(1).take(2);
        folders.extend(roots.map(|root| root.join("include")));
    }
    folders.push(Path::new("/usr/include").into());
    folders
}
