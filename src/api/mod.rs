//! The entry points, one file for each area of HIP. They check and convert arguments, then call
//! down. `exports.txt` says which library exports which, under what symbol version.
//!
//! An entry point is `unsafe` if it follows a raw pointer. Its contract is HIP's: the pointer is
//! null, or points to what the documentation of the call says.

#![allow(non_snake_case)]

mod access;
mod attribute;
mod callback;
mod capture;
mod choice;
mod context;
mod copy;
mod copy_batch;
mod copy_description;
mod copy_peer;
mod copy_shaped;
mod descriptor;
mod device;
mod entry;

mod error;
mod event;
mod external_memory;
mod fill;
mod fill_shaped;
mod function;
mod graph;
/// cbindgen:ignore
mod hiprtc;
mod image;
mod ipc;
mod launch;
mod library;
mod limit;
mod link;
mod memory;
mod module;
mod occupancy;
mod pool;
mod proc_address;
mod profiler;
mod properties;
/// cbindgen:ignore
mod registration;
mod semaphore;
mod shared_pool;
mod stream;
mod stream_attribute;
mod symbol;
/// cbindgen:ignore
mod tracer;
/// cbindgen:ignore
mod unsupported;
mod utility;
mod value;
mod virtual_memory;

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::abi::{hipError_t, hipStream_t};
use crate::foreign;
use crate::runtime::{Result, Stream, bail, error};

/// A pointer for a result, which must not be null.
#[inline]
fn required<T>(result: Option<&mut T>) -> Result<&mut T> {
    result.ok_or_else(|| error!(hipErrorInvalidValue, "the pointer for the result is null"))
}

/// A pointer to parameters, which must not be null.
fn given<T>(parameters: Option<&T>) -> Result<&T> {
    parameters.ok_or_else(|| {
        error!(
            hipErrorInvalidValue,
            "the pointer to the parameters is null"
        )
    })
}

/// The address of a pointer that must not be null. An error calls it `what`.
#[inline]
fn not_null<T>(pointer: *const T, what: &str) -> Result<usize> {
    if pointer.is_null() {
        bail!(hipErrorInvalidValue, "the {what} is null");
    }
    Ok(pointer.addr())
}

/// Refuses all flags but those that are `known`.
fn check_flags<T: Into<u64>>(flags: T, known: T) -> Result<()> {
    match flags.into() & !known.into() {
        0 => Ok(()),
        others => bail!(
            hipErrorInvalidValue,
            "the call does not take the flags {others:#x}"
        ),
    }
}

/// What a call returns that has left the thread's last error alone.
#[inline(always)]
fn code_of<T>(outcome: std::result::Result<T, hipError_t>) -> hipError_t {
    outcome.err().unwrap_or(hipError_t::hipSuccess)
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
    not_null(text, what)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(text) })
}

/// # Safety
/// As for [`c_string`].
unsafe fn path_of<'a>(path: *const c_char) -> Result<&'a Path> {
    // SAFETY: the caller's promise.
    Ok(OsStr::from_bytes(unsafe { c_string(path, "path") }?.to_bytes()).as_ref())
}

/// Stores as much of `text` as fits, with a zero behind it, and says whether that was all.
///
/// # Safety
/// `buffer` must be null or have room for `len` bytes.
unsafe fn store_text(text: &str, buffer: *mut c_char, len: usize) -> Result<bool> {
    if buffer.is_null() || len == 0 {
        bail!(hipErrorInvalidValue, "the buffer is null or empty");
    }
    let stored = text.len().min(len - 1);
    // SAFETY: `stored` is less than `len`.
    unsafe {
        buffer.copy_from_nonoverlapping(text.as_ptr().cast(), stored);
        buffer.add(stored).write(0);
    }
    Ok(stored == text.len())
}

fn check_list<T>(list: *const T, len: usize) -> Result<()> {
    let end = len
        .checked_mul(size_of::<T>())
        .and_then(|bytes| list.addr().checked_add(bytes));
    let fits = |end: usize| end <= isize::MAX as usize && foreign::may_be_whole(list.addr()..end);
    if list.is_null() || !list.is_aligned() || !end.is_some_and(fits) {
        bail!(
            hipErrorInvalidValue,
            "there is no list of {len} at {list:p}"
        );
    }
    Ok(())
}

/// # Safety
/// `list` must be null or have `len` elements that outlive the result.
unsafe fn list<'a, T>(list: *const T, len: usize) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller's promise.
    check_list(list, len).map(|()| unsafe { std::slice::from_raw_parts(list, len) })
}

/// Unlike [`list`], it refuses null even for no elements.
///
/// # Safety
/// As for [`list`].
unsafe fn list_mut<'a, T>(list: *mut T, len: usize) -> Result<&'a mut [T]> {
    // SAFETY: the caller's promise.
    check_list(list, len).map(|()| unsafe { std::slice::from_raw_parts_mut(list, len) })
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
