//! The calls that take a mipmapped array. HSA's images have one level, so none can be made, here
//! or with AMD's library on Linux. Only HIP 5.2 takes a count of 0 for a single level.

use std::ffi::{c_uint, c_void};
use std::ptr;

use super::{array, format};
use crate::abi::hipError_t::*;
use crate::abi::{self, *};
use crate::api::entry::{Call, entry, entry_outside_capture};
use crate::api::{given, pointer, required};
use crate::runtime::image::Mipmap;
use crate::runtime::{Error, Result, error, registry};

/// What a `hipMipmappedArray_t` points to in the headers of HIP 5.2.
#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    data: *mut c_void,
    channels: hipChannelFormatDesc,
    kind: c_uint,
    sides: [c_uint; 3],
    first_and_last_level: [c_uint; 2],
    flags: c_uint,
    format: c_uint,
}

fn absent(code: hipError_t) -> Error {
    error!({ code }, "ROCr has no images of several levels")
}

/// For a texture whose resource is a mipmapped array.
pub(super) fn no_resource() -> Error {
    absent(abi::rules().images.mipmapped_resource)
}

fn check_runtime_style() -> Result<()> {
    match abi::rules().images.has_early_mipmaps {
        true => Err(absent(hipErrorNotSupported)),
        false => Ok(()),
    }
}

/// Gives `hipErrorNotSupported`, as AMD's library does.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMallocMipmappedArray(
    levels: Option<&mut hipMipmappedArray_t>,
    channels: Option<&hipChannelFormatDesc>,
    extent: hipExtent,
    count: c_uint,
    flags: c_uint,
) -> hipError_t {
    entry_outside_capture("hipMallocMipmappedArray", (extent, count, flags), |_| {
        check_runtime_style()?;
        required(levels)?;
        format::count_channels(given(channels)?)?;
        Err(absent(hipErrorNotSupported))
    })
}

/// Gives `hipErrorNotSupported`, as AMD's library does. As HIP 5.2, it makes an array of one level if
/// `count` is 0, and else gives `hipErrorInvalidValue`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMipmappedArrayCreate(
    levels: Option<&mut hipMipmappedArray_t>,
    descriptor: Option<&HIP_ARRAY3D_DESCRIPTOR>,
    count: c_uint,
) -> hipError_t {
    entry_outside_capture("hipMipmappedArrayCreate", count, |call| {
        if !abi::rules().images.has_early_mipmaps {
            return Err(absent(hipErrorNotSupported));
        }
        let (levels, all) = (required(levels)?, given(descriptor)?);
        if count != 0 {
            return Err(absent(hipErrorInvalidValue));
        }
        let format = format::of_code(all.Format, all.NumChannels)?;
        let (mut level, sides) = (ptr::null_mut(), [all.Width, all.Height, all.Depth]);
        array::create(call, Some(&mut level), format, sides, all.Flags)?;
        let header = Header {
            data: level,
            channels: format::channels(format),
            kind: 0,
            sides: sides.map(|side| side as c_uint),
            first_and_last_level: [0; 2],
            flags: all.Flags,
            format: all.Format,
        };
        *levels = pointer(Mipmap::create(call.runtime, level.addr(), header)?);
        Ok(())
    })
}

/// Fails, since `hipMallocMipmappedArray` does.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFreeMipmappedArray(levels: hipMipmappedArray_t) -> hipError_t {
    entry_outside_capture("hipFreeMipmappedArray", levels, |call| {
        check_runtime_style().and_then(|()| destroy(call, levels))
    })
}

fn destroy(call: Call<'_>, levels: hipMipmappedArray_t) -> Result<()> {
    Mipmap::destroy(call.runtime, levels.addr())
}

/// Waits for the device, and frees a mipmapped array with its level.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMipmappedArrayDestroy(levels: hipMipmappedArray_t) -> hipError_t {
    entry_outside_capture("hipMipmappedArrayDestroy", levels, |call| {
        destroy(call, levels)
    })
}

fn get_level(
    array: Option<&mut hipArray_t>,
    levels: hipMipmappedArray_t,
    level: c_uint,
) -> Result<()> {
    let (array, code) = (required(array)?, abi::rules().images.null_array);
    let levels = Mipmap::get(levels.addr()).map_err(|error| error.with_code(code))?;
    *array = pointer(levels.level(level)?);
    Ok(())
}

/// Fails, since `hipMallocMipmappedArray` does.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetMipmappedArrayLevel(
    array: Option<&mut hipArray_t>,
    levels: hipMipmappedArray_t,
    level: c_uint,
) -> hipError_t {
    entry_outside_capture("hipGetMipmappedArrayLevel", (levels, level), |_| {
        check_runtime_style().and_then(|()| get_level(array, levels, level))
    })
}

/// A level of a mipmapped array, which keeps owning it.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMipmappedArrayGetLevel(
    array: Option<&mut hipArray_t>,
    levels: hipMipmappedArray_t,
    level: c_uint,
) -> hipError_t {
    entry("hipMipmappedArrayGetLevel", (levels, level), |_| {
        get_level(array, levels, level)
    })
}

/// Fails, since no texture has levels.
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
        |call| {
            registry::variable(reference.addr(), call.device())?;
            Err(absent(hipErrorInvalidValue))
        },
    )
}

/// Fails, since no texture has levels.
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
        |_| Err(absent(hipErrorInvalidValue)),
    )
}

/// Fails, since no texture has levels.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetMipMappedArray(
    _levels: *mut hipMipmappedArray_t,
    reference: *const textureReference,
) -> hipError_t {
    entry("hipTexRefGetMipMappedArray", reference, |_| {
        Err(absent(hipErrorInvalidValue))
    })
}
