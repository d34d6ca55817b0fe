//! Launches that take a list of attributes.

use std::ffi::{c_uint, c_void};

use super::{Manner, Request};
use crate::abi::hipLaunchAttributeID::*;
use crate::abi::{self, *};
use crate::api::entry::entry;
use crate::api::{given, list};
use crate::runtime::{Result, bail};

/// Whether the attributes ask for a cooperative launch. The others are hints, which change nothing.
///
/// # Safety
/// `attributes` must be null or have `count` elements.
unsafe fn is_cooperative(attributes: *const hipLaunchAttribute, count: c_uint) -> Result<bool> {
    const MEMORY_SYNC_DOMAINS: [usize; 2] = [9, 10];
    let mut is_cooperative = false;
    // SAFETY: the caller's promise.
    for attribute in unsafe { list(attributes, count as usize) }? {
        let number = abi::raw(attribute.id);
        match hipLaunchAttributeID::from_repr(number) {
            Some(hipLaunchAttributeCooperative) => {
                // SAFETY: the id says which member the program has set.
                is_cooperative = unsafe { attribute.val.cooperative } != 0
            }
            Some(hipLaunchAttributeAccessPolicyWindow | hipLaunchAttributePriority) => {}
            None if MEMORY_SYNC_DOMAINS.contains(&number) => {}
            _ => bail!(
                hipErrorInvalidConfiguration,
                "launches have no attribute {number}"
            ),
        }
    }
    Ok(is_cooperative)
}

/// `hipLaunchKernel` or `hipLaunchCooperativeKernel`, as the attributes say.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLaunchKernelExC(
    configuration: Option<&hipLaunchConfig_t>,
    function: *const c_void,
    arguments: *mut *mut c_void,
) -> hipError_t {
    entry("hipLaunchKernelExC", function, |call| {
        let it = given(configuration)
            .map_err(|error| error.with_code(hipError_t::hipErrorInvalidConfiguration))?;
        let request = Request::new(
            function,
            it.gridDim,
            it.blockDim,
            it.dynamicSmemBytes,
            it.stream,
            arguments,
        );
        // SAFETY: the call's contract.
        unsafe {
            if is_cooperative(it.attrs, it.numAttrs)? {
                request.submit_cooperative(call)
            } else {
                request.submit(call, &abi::rules().launch, Manner::PLAIN)
            }
        }
    })
}

/// `hipModuleLaunchKernel` or `hipModuleLaunchCooperativeKernel`, as the attributes say.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDrvLaunchKernelEx(
    configuration: Option<&HIP_LAUNCH_CONFIG>,
    function: hipFunction_t,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> hipError_t {
    entry("hipDrvLaunchKernelEx", function, |call| {
        let it = given(configuration)?;
        let (grid, block) = (
            [it.gridDimX, it.gridDimY, it.gridDimZ],
            [it.blockDimX, it.blockDimY, it.blockDimZ],
        );
        let shared_bytes = it.sharedMemBytes as usize;
        let request = Request {
            extra,
            ..Request::new(
                function.cast(),
                grid,
                block,
                shared_bytes,
                it.hStream,
                pointers,
            )
        };
        // SAFETY: the call's contract.
        unsafe {
            if is_cooperative(it.attrs, it.numAttrs)? {
                request.submit_handle(call, &ATTRIBUTED_COOPERATIVE, Manner::COOPERATIVE)
            } else {
                request.submit_handle(call, &abi::rules().launch, Manner::PLAIN)
            }
        }
    })
}
