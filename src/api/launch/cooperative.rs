//! Launches whose blocks all run at once, and so can wait for each other.

use std::ffi::{c_uint, c_void};

use super::{Manner, Request};
use crate::abi::hipError_t::{hipErrorInvalidDeviceFunction, hipErrorInvalidSymbol};
use crate::abi::{self, *};
use crate::api::entry::{Call, entry};
use crate::api::per_thread;
use crate::runtime::{Error, Result};

/// In these calls, what is not a kernel is a bad symbol.
pub(super) fn as_bad_symbol(error: Error) -> Error {
    error.replacing(hipErrorInvalidDeviceFunction, hipErrorInvalidSymbol)
}

impl Request {
    /// For a call that takes a host stub.
    ///
    /// # Safety
    /// As for [`Request::submit`].
    pub(super) unsafe fn submit_cooperative(self, call: Call<'_>) -> Result<()> {
        let rules = &abi::rules().cooperative;
        // SAFETY: the caller's promise.
        unsafe { self.submit(call, &rules.launch, Manner::COOPERATIVE) }.map_err(
            |error| match error.code {
                hipErrorInvalidDeviceFunction if self.function.is_null() => {
                    error.with_code(rules.null_stub)
                }
                _ => as_bad_symbol(error),
            },
        )
    }
}

/// As `hipLaunchKernel`, for a kernel that synchronises its grid. All blocks must fit the device
/// at once.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLaunchCooperativeKernel(
    function: *const c_void,
    grid: dim3,
    block: dim3,
    arguments: *mut *mut c_void,
    shared_bytes: c_uint,
    stream: hipStream_t,
) -> hipError_t {
    let request = Request::new(
        function,
        grid,
        block,
        shared_bytes as usize,
        stream,
        arguments,
    );
    // SAFETY: the call's contract.
    entry("hipLaunchCooperativeKernel", request, |call| unsafe {
        request.submit_cooperative(call)
    })
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLaunchCooperativeKernel_spt(
    function: *const c_void,
    grid: dim3,
    block: dim3,
    arguments: *mut *mut c_void,
    shared_bytes: c_uint,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        hipLaunchCooperativeKernel(
            function,
            grid,
            block,
            arguments,
            shared_bytes,
            per_thread(stream),
        )
    }
}

/// `hipLaunchCooperativeKernel` for a module's kernel.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLaunchCooperativeKernel(
    function: hipFunction_t,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_bytes: c_uint,
    stream: hipStream_t,
    arguments: *mut *mut c_void,
) -> hipError_t {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    let request = Request::new(
        function.cast(),
        grid,
        block,
        shared_bytes as usize,
        stream,
        arguments,
    );
    // SAFETY: the call's contract.
    entry("hipModuleLaunchCooperativeKernel", request, |call| unsafe {
        request.submit_handle(
            call,
            &abi::rules().module_launch.cooperative,
            Manner::COOPERATIVE,
        )
    })
}
