//! The settings of texture references, which take effect at their next binding.

use std::ffi::{c_int, c_uint, c_void};

use super::check_support;
use super::driver_texture::{flags_of, modes_of};
use super::texture::{Stated, note_border_color};
use crate::abi::*;
use crate::api::entry::entry;
use crate::api::{given, required};
use crate::runtime::{Result, error};

fn set(
    name: &'static str,
    reference: Option<&mut textureReference>,
    change: impl FnOnce(&mut textureReference),
) -> hipError_t {
    entry(name, (), |call| {
        let reference = required(reference)?;
        check_support(call).map(|()| change(reference))
    })
}

fn get<T>(
    name: &'static str,
    result: Option<&mut T>,
    reference: Option<&textureReference>,
    value: impl FnOnce(&textureReference) -> Result<T>,
) -> hipError_t {
    entry(name, (), |call| {
        let (result, reference) = (required(result)?, given(reference)?);
        check_support(call)?;
        *result = value(reference)?;
        Ok(())
    })
}

/// As [`get`], for two results.
fn get_pair<A, B>(
    name: &'static str,
    results: (Option<&mut A>, Option<&mut B>),
    reference: Option<&textureReference>,
    values: impl FnOnce(&textureReference) -> (A, B),
) -> hipError_t {
    entry(name, (), |call| {
        let (first, second) = (required(results.0)?, required(results.1)?);
        let reference = given(reference)?;
        check_support(call).map(|()| (*first, *second) = values(reference))
    })
}

fn axis(number: c_int) -> Result<usize> {
    let axis = usize::try_from(number).ok().filter(|&axis| axis < 3);
    axis.ok_or_else(|| error!(hipErrorInvalidValue, "a texture has no axis {number}"))
}

/// The reference of a `texture<>` variable, which is the variable itself.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetTextureReference(
    reference: Option<&mut *const textureReference>,
    symbol: *const c_void,
) -> hipError_t {
    entry("hipGetTextureReference", symbol, |call| {
        let reference = required(reference)?;
        check_support(call).map(|()| *reference = symbol.cast())
    })
}

/// The bytes that fetches must add, as binding the reference gave them.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetTextureAlignmentOffset(
    offset: Option<&mut usize>,
    reference: Option<&textureReference>,
) -> hipError_t {
    entry("hipGetTextureAlignmentOffset", (), |call| {
        let code = crate::abi::rules().images.offset_of_null;
        let reference = given(reference).map_err(|error| error.with_code(code))?;
        let offset = required(offset)?;
        check_support(call)?;
        *offset = Stated::of(reference.textureObject).map_or(0, |stated| stated.offset);
        Ok(())
    })
}

/// Sets what coordinates outside the texture read, along one axis.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetAddressMode(
    reference: Option<&mut textureReference>,
    dimension: c_int,
    mode: c_uint,
) -> hipError_t {
    entry("hipTexRefSetAddressMode", (dimension, mode), |call| {
        let place = &mut required(reference)?.addressMode[axis(dimension)?];
        check_support(call).map(|()| *place = mode)
    })
}

/// The address mode of one axis.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetAddressMode(
    mode: Option<&mut c_uint>,
    reference: Option<&textureReference>,
    dimension: c_int,
) -> hipError_t {
    get("hipTexRefGetAddressMode", mode, reference, |all| {
        Ok(all.addressMode[axis(dimension)?])
    })
}

/// Sets the `HIP_TRSF_` flags.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetFlags(
    reference: Option<&mut textureReference>,
    flags: c_uint,
) -> hipError_t {
    set("hipTexRefSetFlags", reference, |all| {
        (all.readMode, all.normalized, all.sRGB) = modes_of(flags)
    })
}

/// The `HIP_TRSF_` flags.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetFlags(
    flags: Option<&mut c_uint>,
    reference: Option<&textureReference>,
) -> hipError_t {
    get("hipTexRefGetFlags", flags, reference, |all| {
        Ok(flags_of((all.readMode, all.normalized, all.sRGB)))
    })
}

/// Sets the format in which `hipTexRefSetAddress` binds.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetFormat(
    reference: Option<&mut textureReference>,
    format: c_uint,
    channels: c_int,
) -> hipError_t {
    set("hipTexRefSetFormat", reference, |all| {
        (all.format, all.numChannels) = (format, channels)
    })
}

/// The format and the number of channels.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetFormat(
    format: Option<&mut c_uint>,
    channels: Option<&mut c_int>,
    reference: Option<&textureReference>,
) -> hipError_t {
    get_pair("hipTexRefGetFormat", (format, channels), reference, |all| {
        (all.format, all.numChannels)
    })
}

/// Sets the filter.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetFilterMode(
    reference: Option<&mut textureReference>,
    mode: c_uint,
) -> hipError_t {
    set("hipTexRefSetFilterMode", reference, |all| {
        all.filterMode = mode
    })
}

/// The filter.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetFilterMode(
    mode: Option<&mut c_uint>,
    reference: Option<&textureReference>,
) -> hipError_t {
    get("hipTexRefGetFilterMode", mode, reference, |all| {
        Ok(all.filterMode)
    })
}

/// Sets the most anisotropy, which must be 0 for a binding.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetMaxAnisotropy(
    reference: Option<&mut textureReference>,
    most: c_uint,
) -> hipError_t {
    set("hipTexRefSetMaxAnisotropy", reference, |all| {
        all.maxAnisotropy = most
    })
}

/// The most anisotropy.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetMaxAnisotropy(
    most: Option<&mut c_int>,
    reference: Option<&textureReference>,
) -> hipError_t {
    get("hipTexRefGetMaxAnisotropy", most, reference, |all| {
        Ok(all.maxAnisotropy.cast_signed())
    })
}

/// Sets the filter between levels.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetMipmapFilterMode(
    reference: Option<&mut textureReference>,
    mode: c_uint,
) -> hipError_t {
    set("hipTexRefSetMipmapFilterMode", reference, |all| {
        all.mipmapFilterMode = mode
    })
}

/// The filter between levels.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetMipmapFilterMode(
    mode: Option<&mut c_uint>,
    reference: Option<&textureReference>,
) -> hipError_t {
    get("hipTexRefGetMipmapFilterMode", mode, reference, |all| {
        Ok(all.mipmapFilterMode)
    })
}

/// Sets the bias of the level, which must be 0 for a binding.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetMipmapLevelBias(
    reference: Option<&mut textureReference>,
    bias: f32,
) -> hipError_t {
    set("hipTexRefSetMipmapLevelBias", reference, |all| {
        all.mipmapLevelBias = bias
    })
}

/// The bias of the level.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetMipmapLevelBias(
    bias: Option<&mut f32>,
    reference: Option<&textureReference>,
) -> hipError_t {
    get("hipTexRefGetMipmapLevelBias", bias, reference, |all| {
        Ok(all.mipmapLevelBias)
    })
}

/// Sets the range of levels.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetMipmapLevelClamp(
    reference: Option<&mut textureReference>,
    first: f32,
    last: f32,
) -> hipError_t {
    set("hipTexRefSetMipmapLevelClamp", reference, |all| {
        (all.minMipmapLevelClamp, all.maxMipmapLevelClamp) = (first, last)
    })
}

/// The range of levels.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetMipmapLevelClamp(
    first: Option<&mut f32>,
    last: Option<&mut f32>,
    reference: Option<&textureReference>,
) -> hipError_t {
    get_pair(
        "hipTexRefGetMipmapLevelClamp",
        (first, last),
        reference,
        |all| (all.minMipmapLevelClamp, all.maxMipmapLevelClamp),
    )
}

/// Has no effect: a border always reads as 0.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetBorderColor(
    reference: Option<&mut textureReference>,
    color: Option<&[f32; 4]>,
) -> hipError_t {
    entry("hipTexRefSetBorderColor", (), |call| {
        let color = required(reference).and_then(|_| given(color))?;
        check_support(call).map(|()| note_border_color(color))
    })
}

/// The colour that a border reads as, which is always 0.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetBorderColor(
    color: Option<&mut [f32; 4]>,
    reference: Option<&textureReference>,
) -> hipError_t {
    get(
        "hipTexRefGetBorderColor",
        color,
        reference,
        |_| Ok([0.0; 4]),
    )
}
