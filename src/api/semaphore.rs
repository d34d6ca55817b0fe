//! The calls that take external semaphores. ROCr cannot import one, so every handle is a bad one.

use std::ffi::{c_uint, c_void};

use super::entry::entry;
use crate::abi::{hipError_t, hipStream_t};
use crate::runtime::{Error, bail, error};

fn never_imported() -> Error {
    error!(hipErrorInvalidValue, "ROCr has no external semaphores")
}

fn submit(
    name: &'static str,
    (semaphores, parameters, count): (*const *mut c_void, *const c_void, c_uint),
    stream: hipStream_t,
) -> hipError_t {
    entry(name, (semaphores, parameters, count, stream), |call| {
        if semaphores.is_null() || parameters.is_null() {
            bail!(hipErrorInvalidValue, "a list is null");
        }
        call.stream_or(stream, || hipError_t::hipErrorInvalidValue)?;
        match count {
            0 => Ok(()),
            _ => Err(never_imported()),
        }
    })
}

/// Fails unless `count` is 0, since no semaphore can be imported.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipSignalExternalSemaphoresAsync(
    semaphores: *const *mut c_void,
    parameters: *const c_void,
    count: c_uint,
    stream: hipStream_t,
) -> hipError_t {
    let lists = (semaphores, parameters, count);
    submit("hipSignalExternalSemaphoresAsync", lists, stream)
}

/// As `hipSignalExternalSemaphoresAsync`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipWaitExternalSemaphoresAsync(
    semaphores: *const *mut c_void,
    parameters: *const c_void,
    count: c_uint,
    stream: hipStream_t,
) -> hipError_t {
    let lists = (semaphores, parameters, count);
    submit("hipWaitExternalSemaphoresAsync", lists, stream)
}

/// Fails, since no semaphore can be imported.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDestroyExternalSemaphore(semaphore: *mut c_void) -> hipError_t {
    entry("hipDestroyExternalSemaphore", semaphore, |_| {
        Err(never_imported())
    })
}
