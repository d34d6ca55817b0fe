//! Making, describing and freeing arrays.

use std::ffi::c_uint;
use std::sync::Arc;

use super::format;
use crate::abi::{self, *};
use crate::api::entry::{Call, entry, entry_outside_capture};
use crate::api::{check_flags, given, not_null, pointer, required, store_if_wanted};
use crate::runtime::image::{Array, Format};
use crate::runtime::{Result, bail};

pub(super) fn create(
    call: Call<'_>,
    array: Option<&mut hipArray_t>,
    format: Format,
    sides: [usize; 3],
    flags: c_uint,
) -> Result<()> {
    let (array, [width, height, depth]) = (required(array)?, sides);
    if flags & hipArrayCubemap != 0 {
        bail!({ abi::rules().images.cubemap }, "ROCr has no cube maps");
    }
    if abi::rules().images.checks_array_flags {
        check_flags(
            flags,
            hipArrayLayered | hipArraySurfaceLoadStore | hipArrayTextureGather,
        )?;
        if flags & hipArrayTextureGather != 0 && (height == 0 || depth != 0) {
            bail!(hipErrorInvalidValue, "gathering needs two dimensions");
        }
    }
    let header = |handle| hipArray {
        data: pointer(handle),
        desc: format::channels(format),
        r#type: 0,
        width: width as c_uint,
        height: height as c_uint,
        depth: depth as c_uint,
        Format: format::code(format),
        NumChannels: format.channels(),
        isDrv: false,
        textureType: 0,
    };
    let handle = Array::create(call.runtime, call.device(), (format, sides, flags), header)?;
    *array = pointer(handle);
    Ok(())
}

/// An array of one dimension if `height` is 0, else of two. Its sides are in texels.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMallocArray(
    array: Option<&mut hipArray_t>,
    channels: Option<&hipChannelFormatDesc>,
    width: usize,
    height: usize,
    flags: c_uint,
) -> hipError_t {
    entry_outside_capture("hipMallocArray", (width, height, flags), |call| {
        let format = format::of_channels(given(channels)?)?;
        create(call, array, format, [width, height, 0], flags)
    })
}

/// An array of up to three dimensions. With `hipArrayLayered`, the depth counts layers.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMalloc3DArray(
    array: Option<&mut hipArray_t>,
    channels: Option<&hipChannelFormatDesc>,
    extent: hipExtent,
    flags: c_uint,
) -> hipError_t {
    entry_outside_capture("hipMalloc3DArray", (extent, flags), |call| {
        let format = format::of_channels(given(channels)?)?;
        let sides = [extent.width, extent.height, extent.depth];
        create(call, array, format, sides, flags)
    })
}

/// `hipMallocArray`, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipArrayCreate(
    array: Option<&mut hipArray_t>,
    descriptor: Option<&HIP_ARRAY_DESCRIPTOR>,
) -> hipError_t {
    entry_outside_capture("hipArrayCreate", (), |call| {
        let all = given(descriptor)?;
        let format = format::of_code(all.Format, all.NumChannels)?;
        create(call, array, format, [all.Width, all.Height, 0], 0)
    })
}

/// `hipMalloc3DArray`, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipArray3DCreate(
    array: Option<&mut hipArray_t>,
    descriptor: Option<&HIP_ARRAY3D_DESCRIPTOR>,
) -> hipError_t {
    entry_outside_capture("hipArray3DCreate", (), |call| {
        let all = given(descriptor)?;
        let format = format::of_code(all.Format, all.NumChannels)?;
        let sides = [all.Width, all.Height, all.Depth];
        create(call, array, format, sides, all.Flags)
    })
}

fn free(name: &'static str, array: hipArray_t) -> hipError_t {
    entry_outside_capture(name, array, |call| {
        not_null(array, "array")?;
        Array::free(call.runtime, array.addr())
    })
}

/// Waits for the device, and frees an array. Its textures and surfaces keep its memory.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFreeArray(array: hipArray_t) -> hipError_t {
    free("hipFreeArray", array)
}

/// `hipFreeArray`, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipArrayDestroy(array: hipArray_t) -> hipError_t {
    free("hipArrayDestroy", array)
}

/// For the calls that take a bad array as a bad handle.
pub(super) fn by_handle(array: hipArray_t) -> Result<Arc<Array>> {
    Array::get(array.addr()).map_err(|error| error.with_code(hipError_t::hipErrorInvalidHandle))
}

/// The format of an array's texels.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetChannelDesc(
    channels: Option<&mut hipChannelFormatDesc>,
    array: hipArray_t,
) -> hipError_t {
    entry("hipGetChannelDesc", array, |_| {
        let (channels, code) = (required(channels)?, abi::rules().images.null_array);
        let array = Array::get(array.addr()).map_err(|error| error.with_code(code))?;
        *channels = format::channels(array.format);
        Ok(())
    })
}

/// What an array was made with. Each result may be null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipArrayGetInfo(
    channels: Option<&mut hipChannelFormatDesc>,
    extent: Option<&mut hipExtent>,
    flags: Option<&mut c_uint>,
    array: hipArray_t,
) -> hipError_t {
    entry_outside_capture("hipArrayGetInfo", array, |_| {
        let array = by_handle(array)?;
        let [width, height, depth] = array.sides;
        store_if_wanted(channels, format::channels(array.format));
        store_if_wanted(
            extent,
            hipExtent {
                width,
                height,
                depth,
            },
        );
        store_if_wanted(flags, array.flags);
        Ok(())
    })
}

/// An array's format and first two sides.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipArrayGetDescriptor(
    descriptor: Option<&mut HIP_ARRAY_DESCRIPTOR>,
    array: hipArray_t,
) -> hipError_t {
    entry_outside_capture("hipArrayGetDescriptor", array, |_| {
        let array = by_handle(array)?;
        *required(descriptor)? = HIP_ARRAY_DESCRIPTOR {
            Width: array.sides[0],
            Height: array.sides[1],
            Format: format::code(array.format),
            NumChannels: array.format.channels(),
        };
        Ok(())
    })
}

/// `hipArrayGetInfo`, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipArray3DGetDescriptor(
    descriptor: Option<&mut HIP_ARRAY3D_DESCRIPTOR>,
    array: hipArray_t,
) -> hipError_t {
    entry_outside_capture("hipArray3DGetDescriptor", array, |_| {
        let array = by_handle(array)?;
        let [Width, Height, Depth] = array.sides;
        *required(descriptor)? = HIP_ARRAY3D_DESCRIPTOR {
            Width,
            Height,
            Depth,
            Format: format::code(array.format),
            NumChannels: array.format.channels(),
            Flags: array.flags,
        };
        Ok(())
    })
}
