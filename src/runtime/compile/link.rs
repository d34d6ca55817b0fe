//! Links bitcode and SPIR-V into a code object for the current device.

use std::ffi::CString;
use std::path::Path;
use std::sync::Arc;

use rosehip_code_object::{TargetId, archive_members, is_bundle, select_bitcode, select_spirv};

use super::comgr::Action;
use super::steps::Steps;
use super::{c_text, current_target};
use crate::abi::hipError_t;
use crate::lock::{Mutex, rank};
use crate::runtime::handle::{Kind, Table};
use crate::runtime::{Object, Result, bail, error};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputKind {
    /// Bare, or in a bundle.
    Bitcode,
    /// An `ar` archive of such files.
    Archive,
    /// Bare, or in a bundle.
    Spirv,
}

/// Where a program wants a log.
#[derive(Clone, Copy, Default)]
pub struct LogBuffer {
    pub address: usize,
    pub len: usize,
}

pub struct LinkOptions {
    pub optimisation: u32,
    /// More options for the step from bitcode to machine code.
    pub for_clang: Vec<CString>,
    pub info_log: LogBuffer,
    pub error_log: LogBuffer,
}

pub struct Linker {
    pub options: LinkOptions,
    state: Mutex<State, rank::Compilation>,
}

#[derive(Default)]
struct State {
    inputs: Vec<(InputKind, Vec<u8>)>,
    /// The code objects that callers may hold, which last as long as the linker.
    lent: Vec<Vec<u8>>,
}

impl Object for Linker {
    const KIND: Kind = Kind::Linker;
    const NAME: &str = "link state";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Linker> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorInvalidValue
    }
}

impl Linker {
    pub fn create(options: LinkOptions) -> Result<u64> {
        let state = Mutex::default();
        Self::table().insert(Arc::new(Self { options, state }))
    }

    pub fn add(&self, kind: InputKind, bytes: Vec<u8>) {
        self.state.lock().inputs.push((kind, bytes));
    }

    pub fn add_file(&self, kind: InputKind, path: &Path) -> Result<()> {
        let unreadable = |cause| error!(hipErrorFileNotFound, "cannot read {path:?}: {cause}");
        // A device or a pipe might never end.
        let file = path.metadata().map_err(unreadable)?;
        if !file.is_file() || file.len() == 0 {
            bail!(hipErrorFileNotFound, "{path:?} is empty, or not a file");
        }
        self.add(kind, std::fs::read(path).map_err(unreadable)?);
        Ok(())
    }

    /// Links the inputs so far. The code object is valid until the linker is destroyed.
    pub fn complete(&self, log: &mut Vec<u8>) -> Result<*mut [u8]> {
        crate::log::init();
        let state = &mut *self.state.lock();
        let code = self.link(&state.inputs, log).map_err(|error| {
            let (cause, said) = (error.cause().unwrap_or_default(), str::from_utf8(log));
            let error = match said {
                Ok("") | Err(_) => error!(hipErrorInvalidImage, "{cause}"),
                Ok(said) => error!(hipErrorInvalidImage, "{cause}: {said:?}"),
            };
            log.extend(format!("rosehip: {cause}\n").bytes());
            error
        })?;
        Ok(&raw mut state.lent.push_mut(code)[..])
    }

    fn link(&self, inputs: &[(InputKind, Vec<u8>)], log: &mut Vec<u8>) -> Result<Vec<u8>> {
        let target = current_target()?;
        let architecture = target.to_string();
        let mut steps = Steps::new(&architecture, log)?;
        let mut modules = Vec::new();
        for (kind, bytes) in inputs {
            match kind {
                InputKind::Bitcode => modules.push(bitcode_in(bytes, target)?),
                InputKind::Archive => {
                    for member in archive_members(bytes)? {
                        modules.push(bitcode_in(member, target)?);
                    }
                }
                InputKind::Spirv => {
                    let spirv = spirv_in(bytes, target)?;
                    modules.push(steps.run(Action::TranslateSpirv, &[], &[spirv])?);
                }
            }
        }
        let bitcode = steps.run(Action::LinkBitcode, &[], &modules)?;
        let with_libraries = inputs.iter().any(|(kind, _)| *kind == InputKind::Spirv);
        let level = c_text(format!("-O{}", self.options.optimisation.min(3)));
        let options = [&[level], &self.options.for_clang[..]].concat();
        let object = steps.generate(&bitcode, with_libraries, &self.options.for_clang, options)?;
        steps.run(Action::LinkObjects, &[], &[object])
    }
}

fn bitcode_in(file: &[u8], target: &TargetId) -> Result<Vec<u8>> {
    let bitcode = if is_bundle(file) {
        select_bitcode(file, target)?
    } else {
        file.to_vec()
    };
    if !bitcode.starts_with(b"BC\xc0\xde") {
        bail!(hipErrorInvalidImage, "an input is not LLVM bitcode");
    }
    Ok(bitcode)
}

fn spirv_in(file: &[u8], target: &TargetId) -> Result<Vec<u8>> {
    let spirv = if is_bundle(file) {
        select_spirv(file, target)?
    } else {
        file.to_vec()
    };
    if !spirv.starts_with(&0x0723_0203_u32.to_le_bytes()) {
        bail!(hipErrorInvalidImage, "an input is not SPIR-V");
    }
    Ok(spirv)
}
