//! The last error, and the names of errors.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use super::entry::guarded;
use super::required;
use crate::abi::{self, hipError_t};
use crate::runtime::{Runtime, Thread, error};

/// Reads one of the thread's two codes. That there is no GPU, or that one has faulted, outlasts
/// any reading.
#[inline(always)]
fn last(
    name: &'static str,
    keeps_errors: bool,
    read: fn(&Cell<hipError_t>) -> hipError_t,
) -> hipError_t {
    let read = || {
        Runtime::get()?;
        Ok(Thread::with(|thread| {
            read(if keeps_errors {
                &thread.last_error
            } else {
                &thread.last_result
            })
        }))
    };
    guarded(name, (), read).unwrap_or_else(|lasting| lasting)
}

fn take(code: &Cell<hipError_t>) -> hipError_t {
    code.replace(hipError_t::hipSuccess)
}

/// Gives and clears the outcome of the thread's last call or, from ABI 7, its last failure.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetLastError() -> hipError_t {
    last("hipGetLastError", abi::rules().keeps_last_error, take)
}

/// As `hipGetLastError`, without clearing.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipPeekAtLastError() -> hipError_t {
    last(
        "hipPeekAtLastError",
        abi::rules().keeps_last_error,
        Cell::get,
    )
}

/// Gives and clears the outcome of the thread's last call.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipExtGetLastError() -> hipError_t {
    last("hipExtGetLastError", false, take)
}

fn named(number: usize) -> Option<hipError_t> {
    hipError_t::from_repr(number).filter(|error| !abi::rules().unnamed_errors.contains(error))
}

fn known_or_unknown(error: MaybeUninit<hipError_t>) -> hipError_t {
    named(abi::raw(error)).unwrap_or(hipError_t::hipErrorUnknown)
}

/// The identifier of an error.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetErrorName(error: MaybeUninit<hipError_t>) -> *const c_char {
    known_or_unknown(error).name().as_ptr()
}

/// A description of an error.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetErrorString(error: MaybeUninit<hipError_t>) -> *const c_char {
    let error = known_or_unknown(error);
    let describes = guarded("hipGetErrorString", error, || {
        Ok(abi::rules().describes_errors)
    });
    if describes == Ok(true) {
        error.text()
    } else {
        error.name()
    }
    .as_ptr()
}

fn describe(
    name: &'static str,
    error: MaybeUninit<hipError_t>,
    result: Option<&mut *const c_char>,
    text: fn(hipError_t) -> &'static CStr,
) -> hipError_t {
    let number = abi::raw(error);
    let outcome = guarded(name, number, || {
        let error = named(number);
        *required(result)? = text(error.unwrap_or(hipError_t::hipErrorUnknown)).as_ptr();
        error.ok_or_else(|| error!(hipErrorInvalidValue, "{number} is not an error code"))
    });
    outcome.err().unwrap_or(hipError_t::hipSuccess)
}

/// As `hipGetErrorName`, but an unknown code is an error.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDrvGetErrorName(
    error: MaybeUninit<hipError_t>,
    name: Option<&mut *const c_char>,
) -> hipError_t {
    describe("hipDrvGetErrorName", error, name, hipError_t::name)
}

/// As `hipGetErrorString`, but an unknown code is an error.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDrvGetErrorString(
    error: MaybeUninit<hipError_t>,
    text: Option<&mut *const c_char>,
) -> hipError_t {
    describe("hipDrvGetErrorString", error, text, hipError_t::text)
}
