//! Host functions in a stream.

use std::ffi::{c_uint, c_void};

use super::entry::entry;
use super::{handle, per_thread};
use crate::abi::{hipError_t, hipHostFn_t, hipStream_t, hipStreamCallback_t};
use crate::runtime::{Command, HostCall, Result, bail, capture};

pub(super) fn host_function(function: hipHostFn_t, data: *mut c_void) -> Result<HostCall> {
    if function.is_none() {
        bail!(hipErrorInvalidValue, "the function is null");
    }
    Ok(HostCall::Function {
        function,
        data: data.addr(),
    })
}

/// Calls `function` on another thread, behind the stream's earlier work and before its later work.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipLaunchHostFunc(
    stream: hipStream_t,
    function: hipHostFn_t,
    data: *mut c_void,
) -> hipError_t {
    entry("hipLaunchHostFunc", (stream, function, data), |call| {
        call.stream(stream)?
            .submit(Command::Host(host_function(function, data)?))
    })
}

/// As `hipLaunchHostFunc`, but it is also called after a GPU fault, and cannot be captured.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamAddCallback(
    stream: hipStream_t,
    function: hipStreamCallback_t,
    data: *mut c_void,
    flags: c_uint,
) -> hipError_t {
    entry(
        "hipStreamAddCallback",
        (stream, function, data, flags),
        |call| {
            if function.is_none() || flags != 0 {
                bail!(
                    hipErrorInvalidValue,
                    "the function is null, or the flags are not 0"
                );
            }
            let callback = HostCall::Callback {
                function,
                stream: handle(stream),
                data: data.addr(),
            };
            let stream = call.stream(stream)?;
            capture::refuse_in_capture(&stream)?;
            stream.submit(Command::Host(callback))
        },
    )
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipLaunchHostFunc_spt(
    stream: hipStream_t,
    function: hipHostFn_t,
    data: *mut c_void,
) -> hipError_t {
    hipLaunchHostFunc(per_thread(stream), function, data)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamAddCallback_spt(
    stream: hipStream_t,
    function: hipStreamCallback_t,
    data: *mut c_void,
    flags: c_uint,
) -> hipError_t {
    hipStreamAddCallback(per_thread(stream), function, data, flags)
}
