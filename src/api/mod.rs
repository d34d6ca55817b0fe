//! The entry points, one file for each area of HIP. They check and convert arguments, then call
//! down. `exports.txt` says which library exports which, under what symbol version.
//!
//! An entry point is `unsafe` if it follows a raw pointer. Its contract is HIP's: the pointer is
//! null, or points to what the documentation of the call says.

#![allow(non_snake_case)]

mod attribute;
mod copy;
mod device;
mod entry;
mod error;
mod event;
mod fill;
mod launch;
mod memory;
mod module;
mod properties;
/// cbindgen:ignore
mod registration;
mod stream;
mod symbol;
/// cbindgen:ignore
mod tracer;
/// cbindgen:ignore
mod unsupported;
mod utility;

use std::ffi::{CStr, c_char};

use crate::abi::hipStream_t;
use crate::runtime::{Result, Stream, bail, error};

/// A pointer for a result, which must not be null.
#[inline]
fn required<T>(result: Option<&mut T>) -> Result<&mut T> {
    result.ok_or_else(|| error!(hipErrorInvalidValue, "the pointer for the result is null"))
}

/// Stores a result whose pointer may be null.
fn store_if_wanted<T>(result: Option<&mut T>, value: T) {
    if let Some(result) = result {
        *result = value;
    }
}

/// A handle or an address that the runtime has, as C gets it.
#[inline]
fn pointer<T>(value: impl TryInto<usize>) -> *mut T {
    value.try_into().unwrap_or(0) as *mut T
}

/// A handle that C gave, as the runtime takes it.
#[inline]
fn handle<T>(pointer: *const T) -> u64 {
    pointer.addr() as u64
}

/// # Safety
/// `text` must be null or a C string that outlives the result.
unsafe fn c_string<'a>(text: *const c_char, what: &str) -> Result<&'a CStr> {
    if text.is_null() {
        bail!(hipErrorInvalidValue, "the {what} is null");
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(text) })
}

const NULL_STREAM: hipStream_t = Stream::NULL as hipStream_t;
const PER_THREAD_STREAM: hipStream_t = Stream::PER_THREAD as hipStream_t;

/// What a stream argument means in the `_spt` calls, which code built with
/// `-fgpu-default-stream=per-thread` makes.
#[inline]
fn per_thread(stream: hipStream_t) -> hipStream_t {
    if stream.is_null() {
        PER_THREAD_STREAM
    } else {
        stream
    }
}
