//! The calls that take a mipmapped array. HSA's images have one level, so none can be made, here
//! or with AMD's library on Linux, and every handle is a bad one.

use std::ffi::c_uint;

use crate::abi::{self, *};
use crate::api::entry::{entry, entry_outside_capture};
use crate::api::required;
use crate::runtime::{Error, error};

pub(super) fn absent(code: hipError_t) -> Error {
    error!({ code }, "ROCr has no mipmapped arrays")
}

/// Fails, since there are no mipmapped arrays.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFreeMipmappedArray(levels: hipMipmappedArray_t) -> hipError_t {
    entry_outside_capture("hipFreeMipmappedArray", levels, |_| {
        Err(absent(abi::rules().images.no_mipmaps[0]))
    })
}

/// Fails, since there are no mipmapped arrays.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMipmappedArrayDestroy(levels: hipMipmappedArray_t) -> hipError_t {
    entry_outside_capture("hipMipmappedArrayDestroy", levels, |_| {
        Err(absent(hipError_t::hipErrorInvalidValue))
    })
}

/// Fails, since there are no mipmapped arrays.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetMipmappedArrayLevel(
    array: Option<&mut hipArray_t>,
    levels: hipMipmappedArray_t,
    level: c_uint,
) -> hipError_t {
    entry_outside_capture("hipGetMipmappedArrayLevel", (levels, level), |_| {
        required(array).and_then(|_| Err(absent(abi::rules().images.no_mipmaps[1])))
    })
}

/// Fails, since there are no mipmapped arrays.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMipmappedArrayGetLevel(
    array: Option<&mut hipArray_t>,
    levels: hipMipmappedArray_t,
    level: c_uint,
) -> hipError_t {
    entry("hipMipmappedArrayGetLevel", (levels, level), |_| {
        required(array).and_then(|_| Err(absent(abi::rules().images.null_array)))
    })
}

/// Fails, since there are no mipmapped arrays.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipBindTextureToMipmappedArray(
    reference: *const textureReference,
    levels: hipMipmappedArray_t,
    _channels: *const hipChannelFormatDesc,
) -> hipError_t {
    entry(
        "hipBindTextureToMipmappedArray",
        (reference, levels),
        |_| Err(absent(hipError_t::hipErrorInvalidValue)),
    )
}

/// Fails, since there are no mipmapped arrays.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetMipmappedArray(
    reference: *mut textureReference,
    levels: hipMipmappedArray_t,
    flags: c_uint,
) -> hipError_t {
    entry(
        "hipTexRefSetMipmappedArray",
        (reference, levels, flags),
        |_| Err(absent(hipError_t::hipErrorInvalidValue)),
    )
}

/// Fails, since there are no mipmapped arrays.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetMipMappedArray(
    _levels: *mut hipMipmappedArray_t,
    reference: *const textureReference,
) -> hipError_t {
    entry("hipTexRefGetMipMappedArray", reference, |_| {
        Err(absent(hipError_t::hipErrorInvalidValue))
    })
}
