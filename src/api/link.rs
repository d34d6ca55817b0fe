//! Linking at run time: HIP's own calls, and what they share with those of hiprtc.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::mem::MaybeUninit;

use super::entry::entry;
use super::{c_string, handle, list, path_of, pointer, required, store_text};
use crate::abi::hipError_t::*;
use crate::abi::hipJitInputType::*;
use crate::abi::{self, *};
use crate::runtime::compile::{InputKind, LinkOptions, Linker, LogBuffer};
use crate::runtime::{Error, Object, Result, bail};

/// Reads the options that mean something on an AMD GPU. A number is passed in place of a pointer.
///
/// # Safety
/// The lists must be null or have `count` elements, with values as HIP documents them.
pub unsafe fn read_options(
    count: c_uint,
    options: *const c_int,
    values: *const *mut c_void,
) -> Result<LinkOptions> {
    // SAFETY: the caller's promise.
    let (options, values) = unsafe {
        (
            list(options, count as usize)?,
            list(values, count as usize)?,
        )
    };
    let value = |wanted| {
        let index = options.iter().rposition(|&option| option == wanted);
        index.map(|index| values[index].addr())
    };
    let address = |option| match value(option) {
        Some(0) => bail!(hipErrorInvalidConfiguration, "option {option} is null"),
        address => Ok(address.unwrap_or(0)),
    };
    let buffer = |address_option, len_option| {
        let len = value(len_option).unwrap_or(0) as u32 as usize;
        address(address_option).map(|address| LogBuffer { address, len })
    };
    let texts = address(hipJitOptionIRtoISAOptExt)? as *const *const c_char;
    // SAFETY: the caller's promise.
    let texts = unsafe { list(texts, value(hipJitOptionIRtoISAOptCountExt).unwrap_or(0)) }?;
    // SAFETY: the caller's promise.
    let copy = |&text| Ok(unsafe { c_string(text, "option") }?.into());
    Ok(LinkOptions {
        optimisation: value(hipJitOptionOptimizationLevel).map_or(3, |level| level as u32),
        for_clang: texts.iter().map(copy).collect::<Result<_>>()?,
        info_log: buffer(
            hipJitOptionInfoLogBuffer,
            hipJitOptionInfoLogBufferSizeBytes,
        )?,
        error_log: buffer(
            hipJitOptionErrorLogBuffer,
            hipJitOptionErrorLogBufferSizeBytes,
        )?,
    })
}

pub fn input_kind(kind: MaybeUninit<hipJitInputType>) -> Result<InputKind> {
    match hipJitInputType::from_repr(abi::raw(kind)) {
        Some(hipJitInputLLVMBitcode | hipJitInputLLVMBundledBitcode) => Ok(InputKind::Bitcode),
        Some(hipJitInputLLVMArchivesOfBundledBitcode) => Ok(InputKind::Archive),
        Some(hipJitInputSpirv) => Ok(InputKind::Spirv),
        Some(kind) => bail!(hipErrorInvalidValue, "{kind:?} is an input of CUDA's"),
        None => bail!(hipErrorFileNotFound, "the kind of input is unknown"),
    }
}

/// # Safety
/// `path` must be null or a C string.
pub unsafe fn add_file(linker: &Linker, kind: InputKind, path: *const c_char) -> Result<()> {
    // SAFETY: the caller's promise.
    linker.add_file(kind, unsafe { path_of(path) }?)
}

/// # Safety
/// The log buffers that `state` was created with must still exist.
pub unsafe fn complete(
    state: hipLinkState_t,
    code: Option<&mut *mut c_void>,
    size: Option<&mut usize>,
) -> Result<()> {
    let (code, size) = (required(code)?, required(size)?);
    let linker = Linker::get(handle(state))?;
    let mut log = Vec::new();
    let outcome = linker.complete(&mut log);
    let log = String::from_utf8_lossy(&log);
    let (info, errors) = if outcome.is_ok() {
        (&*log, "")
    } else {
        ("", &*log)
    };
    let options = &linker.options;
    for (text, buffer) in [(info, options.info_log), (errors, options.error_log)] {
        // SAFETY: the caller's promise. A buffer that was not given is refused.
        let _ = unsafe { store_text(text, buffer.address as *mut c_char, buffer.len) };
    }
    let image = outcome?;
    (*code, *size) = (image.cast(), image.len());
    Ok(())
}

/// HIP's own calls have one code for an input that cannot be read and a link that fails.
fn as_hip(error: Error) -> Error {
    match error.code {
        hipErrorFileNotFound | hipErrorInvalidImage => {
            error.with_code(hipErrorInvalidConfiguration)
        }
        _ => error,
    }
}

fn spirv_only(kind: MaybeUninit<hipJitInputType>) -> Result<InputKind> {
    match input_kind(kind).map_err(as_hip)? {
        InputKind::Spirv => Ok(InputKind::Spirv),
        _ => bail!(
            hipErrorInvalidValue,
            "hipLink takes only SPIR-V; hiprtcLink takes bitcode"
        ),
    }
}

/// Starts a link of SPIR-V.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLinkCreate(
    count: c_uint,
    options: *mut c_int,
    values: *mut *mut c_void,
    state: Option<&mut hipLinkState_t>,
) -> hipError_t {
    entry("hipLinkCreate", count, |_| {
        let state = required(state)?;
        let is_cudas = |option| (0..=hipJitOptionNumOptions).contains(option);
        // SAFETY: the call's contract.
        let given = unsafe { list(options, count as usize) }?;
        if abi::link_refuses_cuda_options() && given.iter().any(is_cudas) {
            bail!(hipErrorInvalidValue, "an option is CUDA's alone");
        }
        // SAFETY: the call's contract.
        let options = unsafe { read_options(count, options, values) }?;
        *state = pointer(Linker::create(options)?);
        Ok(())
    })
}

/// Adds a copy of SPIR-V, bare or in a bundle. The options are ignored.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLinkAddData(
    state: hipLinkState_t,
    kind: MaybeUninit<hipJitInputType>,
    data: *mut c_void,
    size: usize,
    _name: *const c_char,
    _count: c_uint,
    _options: *mut c_int,
    _values: *mut *mut c_void,
) -> hipError_t {
    entry("hipLinkAddData", (state, data, size), |_| {
        if data.is_null() || size == 0 {
            bail!(hipErrorInvalidImage, "the input is null or empty");
        }
        let kind = spirv_only(kind)?;
        let linker =
            Linker::get(handle(state)).map_err(|it| it.with_code(hipErrorInvalidHandle))?;
        // SAFETY: the call's contract.
        linker.add(kind, unsafe { list(data.cast::<u8>(), size) }?.to_vec());
        Ok(())
    })
}

/// As `hipLinkAddData`, from a file.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLinkAddFile(
    state: hipLinkState_t,
    kind: MaybeUninit<hipJitInputType>,
    path: *const c_char,
    _count: c_uint,
    _options: *mut c_int,
    _values: *mut *mut c_void,
) -> hipError_t {
    entry("hipLinkAddFile", (state, path), |_| {
        if state.is_null() {
            bail!(hipErrorInvalidHandle, "the link state is null");
        }
        let kind = spirv_only(kind)?;
        let linker = Linker::get(handle(state))?;
        // SAFETY: the call's contract.
        unsafe { add_file(&linker, kind, path) }.map_err(as_hip)
    })
}

/// Links for the current device. The code object lasts until `hipLinkDestroy`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLinkComplete(
    state: hipLinkState_t,
    code: Option<&mut *mut c_void>,
    size: Option<&mut usize>,
) -> hipError_t {
    entry("hipLinkComplete", state, |_| {
        // SAFETY: the call's contract.
        unsafe { complete(state, code, size) }.map_err(as_hip)
    })
}

/// Frees a link's inputs and code objects.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipLinkDestroy(state: hipLinkState_t) -> hipError_t {
    entry("hipLinkDestroy", state, |_| {
        Linker::table().remove(handle(state)).map(drop)
    })
}
