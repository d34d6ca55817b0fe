//! The last error, and the names of errors.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use super::entry::{guarded, shortcut, threadless_shortcut};
use super::{code_of, required};
use crate::abi::{self, hipError_t};
use crate::runtime::{Runtime, Thread, check, error};

/// Reads a code of the thread. That there is no GPU, or that one has faulted, outlasts any reading.
#[inline(always)]
fn last(name: &'static str, read: impl FnOnce(&Thread) -> hipError_t) -> hipError_t {
    let code = guarded(name, (), || Runtime::get().map(|_| Thread::with(read)))
        .unwrap_or_else(|lasting| lasting);
    check::error_read(code);
    code
}

/// The code that `hipGetLastError` gives.
#[inline]
fn last_error(thread: &Thread) -> &Cell<hipError_t> {
    match abi::rules().keeps_last_error {
        true => &thread.codes.of_failure,
        false => &thread.codes.of_call,
    }
}

/// Gives and clears the outcome of the thread's last call or, from ABI 7, its last failure.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetLastError() -> hipError_t {
    threadless_shortcut(|_| true).or(|| {
        shortcut(|call| {
            call.thread.codes.announce_if_clear();
            call.thread.codes.are_clear().then_some(())
        })
        .or_else(|| {
            last("hipGetLastError", |thread| {
                last_error(thread).replace(hipError_t::hipSuccess)
            })
        })
    })
}

/// As `hipGetLastError`, without clearing. For `hipExtGetLastError`, it is a call with that outcome.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipPeekAtLastError() -> hipError_t {
    last("hipPeekAtLastError", |thread| {
        let code = last_error(thread).get();
        thread.codes.of_call_for_ext.set(code);
        code
    })
}

/// Gives and clears the outcome of the thread's last call. `hipGetLastError` still gives its own.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipExtGetLastError() -> hipError_t {
    last("hipExtGetLastError", |thread| {
        thread.codes.of_call_for_ext.replace(hipError_t::hipSuccess)
    })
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
        let unknown = hipError_t::hipErrorUnknown;
        let error = named(number).filter(|&error| error == unknown || text(error) != text(unknown));
        *required(result)? = text(error.unwrap_or(unknown)).as_ptr();
        error.ok_or_else(|| error!(hipErrorInvalidValue, "{number} is not an error code"))
    });
    code_of(outcome)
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
