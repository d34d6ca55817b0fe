//! hiprtc, which ABI 5 and 6 export. Its calls need no GPU, and leave the last error alone.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::fmt::Debug;
use std::mem::MaybeUninit;
use std::ptr;

use super::entry::guarded;
use super::{c_string, handle, link, list, not_null, pointer, required, store_if_wanted};
use crate::abi::hipError_t::*;
use crate::abi::{hipJitInputType, hipLinkState_t, names, rules};
use crate::runtime::compile::{self, Header, Linker, Program};
use crate::runtime::{Object, Result, bail};

#[allow(non_camel_case_types)]
type hiprtcProgram = *mut c_void;

/// `hiprtcResult`
#[derive(Clone, Copy)]
#[repr(C)]
enum Outcome {
    Success = 0,
    OutOfMemory = 1,
    CreationFailure = 2,
    InvalidInput = 3,
    InvalidProgram = 4,
    InvalidOption = 5,
    Compilation = 6,
    NameExpressionNotValid = 10,
    InternalError = 11,
    Linking = 100,
}

/// Runs a call, and gives its error hiprtc's number.
fn entry(
    name: &'static str,
    arguments: impl Debug + Copy,
    body: impl FnOnce() -> Result<()>,
) -> Outcome {
    match guarded(name, arguments, body) {
        Ok(()) => Outcome::Success,
        Err(hipErrorOutOfMemory) => Outcome::OutOfMemory,
        Err(hipErrorFileNotFound) => Outcome::CreationFailure,
        Err(hipErrorInvalidValue) => Outcome::InvalidInput,
        Err(hipErrorInvalidHandle) => Outcome::InvalidProgram,
        Err(hipErrorInvalidConfiguration) => Outcome::InvalidOption,
        Err(hipErrorInvalidSource) => Outcome::Compilation,
        Err(hipErrorNotFound) => Outcome::NameExpressionNotValid,
        Err(hipErrorInvalidImage) => Outcome::Linking,
        Err(_) => Outcome::InternalError,
    }
}

/// # Safety
/// `texts` must be null or have `count` elements, each null or a C string that outlives the result.
unsafe fn texts<'a>(
    texts: *const *const c_char,
    count: c_int,
    what: &str,
) -> Result<Vec<&'a CStr>> {
    let Ok(count) = usize::try_from(count) else {
        bail!(hipErrorInvalidValue, "a list cannot have {count} entries");
    };
    // SAFETY: the caller's promise.
    unsafe {
        let texts = list(texts, count)?.iter();
        texts.map(|&text| c_string(text, what)).collect()
    }
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(result: c_uint) -> *const c_char {
    names::hiprtc_result_name(result).as_ptr()
}

/// AMD's library gives 9.0 in every release.
#[unsafe(no_mangle)]
extern "C" fn hiprtcVersion(major: Option<&mut c_int>, minor: Option<&mut c_int>) -> Outcome {
    entry("hiprtcVersion", (), || {
        let (major, minor) = (required(major)?, required(minor)?);
        (*major, *minor) = (9, 0);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCreateProgram(
    program: Option<&mut hiprtcProgram>,
    source: *const c_char,
    name: *const c_char,
    count: c_int,
    headers: *const *const c_char,
    header_names: *const *const c_char,
) -> Outcome {
    entry("hiprtcCreateProgram", (source, name, count), || {
        let program = required(program).map_err(|it| it.with_code(hipErrorInvalidHandle))?;
        // SAFETY: the call's contract, and the program keeps copies.
        let (source, name, headers, names) = unsafe {
            (
                c_string(source, "source")?,
                c_string(name, "name").ok(),
                texts(headers, count, "header")?,
                texts(header_names, count, "header's name")?,
            )
        };
        let headers = names.into_iter().zip(headers);
        let headers = headers.map(|(name, text)| Header::new(name, text));
        let headers = headers.collect::<Result<_>>()?;
        *program = pointer(Program::create(source, name, headers)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcDestroyProgram(program: Option<&mut hiprtcProgram>) -> Outcome {
    entry("hiprtcDestroyProgram", (), || {
        match handle(*required(program)?) {
            0 => Ok(()),
            program => Program::table().remove(program).map(drop),
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcAddNameExpression(
    program: hiprtcProgram,
    expression: *const c_char,
) -> Outcome {
    entry("hiprtcAddNameExpression", program, || {
        // SAFETY: the call's contract.
        let expression = unsafe { c_string(expression, "name expression") }?;
        Program::get(handle(program))?.add_expression(expression)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCompileProgram(
    program: hiprtcProgram,
    count: c_int,
    options: *const *const c_char,
) -> Outcome {
    entry("hiprtcCompileProgram", (program, count), || {
        // SAFETY: the call's contract.
        let options = unsafe { texts(options, count, "option") }?;
        Program::get(handle(program))?.compile(&options)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetLoweredName(
    program: hiprtcProgram,
    expression: *const c_char,
    symbol: Option<&mut *const c_char>,
) -> Outcome {
    entry("hiprtcGetLoweredName", program, || {
        // SAFETY: the call's contract.
        let expression = unsafe { c_string(expression, "name expression") }?;
        let symbol = required(symbol)?;
        *symbol = Program::get(handle(program))?.symbol(expression)?;
        Ok(())
    })
}

/// Defines the calls that give the size and the bytes of one result of a compilation.
macro_rules! result {
    ($get_size:ident, $get:ident, |$state:ident| $bytes:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn $get_size(program: hiprtcProgram, size: Option<&mut usize>) -> Outcome {
            entry(stringify!($get_size), program, || {
                let size = required(size)?;
                let program = Program::get(handle(program))?;
                let $state = program.state();
                let bytes: &[u8] = $bytes;
                *size = bytes.len();
                Ok(())
            })
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $get(program: hiprtcProgram, buffer: *mut u8) -> Outcome {
            entry(stringify!($get), (program, buffer), || {
                not_null(buffer, "buffer")?;
                let program = Program::get(handle(program))?;
                let $state = program.state();
                let bytes: &[u8] = $bytes;
                // SAFETY: the buffer has the size that the other call gave, by the call's contract.
                unsafe { buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
                Ok(())
            })
        }
    };
}

result!(hiprtcGetProgramLogSize, hiprtcGetProgramLog, |it| &it.log);
result!(hiprtcGetCodeSize, hiprtcGetCode, |it| &it.code);
result!(hiprtcGetBitcodeSize, hiprtcGetBitcode, |it| it.bitcode()?);

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcLinkCreate(
    count: c_uint,
    options: *const c_int,
    values: *const *mut c_void,
    state: Option<&mut hipLinkState_t>,
) -> Outcome {
    entry("hiprtcLinkCreate", count, || {
        let state = required(state)?;
        // SAFETY: the call's contract.
        let options = unsafe { link::read_options(count, options, values) }?;
        *state = pointer(Linker::create(options)?);
        Ok(())
    })
}

/// The name and the options behind `size` are ignored.
#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcLinkAddData(
    state: hipLinkState_t,
    kind: MaybeUninit<hipJitInputType>,
    data: *const u8,
    size: usize,
) -> Outcome {
    entry("hiprtcLinkAddData", (state, data, size), || {
        if size == 0 {
            bail!(hipErrorInvalidValue, "the input is empty");
        }
        // SAFETY: the call's contract.
        let data = unsafe { list(data, size) }?;
        Linker::get(handle(state))?.add(link::input_kind(kind)?, data.to_vec());
        Ok(())
    })
}

/// The options behind `path` are ignored.
#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcLinkAddFile(
    state: hipLinkState_t,
    kind: MaybeUninit<hipJitInputType>,
    path: *const c_char,
) -> Outcome {
    entry("hiprtcLinkAddFile", (state, path), || {
        let linker = Linker::get(handle(state))?;
        // SAFETY: the call's contract.
        unsafe { link::add_file(&linker, link::input_kind(kind)?, path) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcLinkComplete(
    state: hipLinkState_t,
    code: Option<&mut *mut c_void>,
    size: Option<&mut usize>,
) -> Outcome {
    // SAFETY: the call's contract.
    entry("hiprtcLinkComplete", state, || unsafe {
        link::complete(state, code, size)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcLinkDestroy(state: hipLinkState_t) -> Outcome {
    entry("hiprtcLinkDestroy", state, || {
        if state.is_null() && rules().destroys_null_link {
            return Ok(());
        }
        Linker::table().remove(handle(state)).map(drop)
    })
}

/// A precompiled header of HIP's device declarations. It has no way to fail but to be empty.
#[unsafe(no_mangle)]
extern "C" fn __hipGetPCH(header: Option<&mut *const u8>, size: Option<&mut c_uint>) {
    let made = guarded("__hipGetPCH", (), compile::precompiled_header).ok();
    store_if_wanted(header, made.map_or(ptr::null(), <[u8]>::as_ptr));
    store_if_wanted(size, made.map_or(0, |made| made.len() as c_uint));
}
