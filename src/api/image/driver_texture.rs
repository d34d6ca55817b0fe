//! Texture objects, driver-style.

use std::ffi::{c_int, c_uint};

use super::format::{self, NO_CHANNELS};
use super::texture::{Stated, destroy, read};
use crate::abi::{self, *};
use crate::api::entry::entry;
use crate::api::{given, pointer, required};
use crate::runtime::Result;

/// The read mode, and whether coordinates are normalized and colours are sRGB.
pub(super) fn modes_of(flags: c_uint) -> (c_uint, c_int, c_int) {
    let has = |flag| c_int::from(flags & flag != 0);
    let read_mode = match has(HIP_TRSF_READ_AS_INTEGER) {
        0 => hipReadModeNormalizedFloat,
        _ => hipReadModeElementType,
    };
    (
        read_mode,
        has(HIP_TRSF_NORMALIZED_COORDINATES),
        has(HIP_TRSF_SRGB),
    )
}

/// The reverse of [`modes_of`].
pub(super) fn flags_of((read_mode, normalized, srgb): (c_uint, c_int, c_int)) -> c_uint {
    let flag = |is_set, flag| if is_set { flag } else { 0 };
    flag(
        read_mode == hipReadModeElementType,
        HIP_TRSF_READ_AS_INTEGER,
    ) | flag(normalized != 0, HIP_TRSF_NORMALIZED_COORDINATES)
        | flag(srgb == 1, HIP_TRSF_SRGB)
}

fn has_format(resource_type: c_uint) -> bool {
    matches!(
        resource_type,
        hipResourceTypeLinear | hipResourceTypePitch2D
    )
}

fn resource_of(all: &HIP_RESOURCE_DESC) -> Result<hipResourceDesc> {
    let format = || {
        format::of_code(all.format, all.numChannels).map_err(|error| match all.resType {
            hipResourceTypeLinear => error.with_code(abi::rules().images.bad_resource),
            _ => error,
        })
    };
    Ok(hipResourceDesc {
        resType: all.resType,
        devPtr: all.devPtr,
        desc: match has_format(all.resType) {
            true => format::channels(format()?),
            false => NO_CHANNELS,
        },
        width: all.width,
        height: all.height,
        pitchInBytes: all.pitchInBytes,
    })
}

fn sampling_of(all: &HIP_TEXTURE_DESC) -> hipTextureDesc {
    let (readMode, normalizedCoords, sRGB) = modes_of(all.flags);
    hipTextureDesc {
        addressMode: all.addressMode,
        filterMode: all.filterMode,
        readMode,
        sRGB,
        borderColor: all.borderColor,
        normalizedCoords,
        maxAnisotropy: all.maxAnisotropy,
        mipmapFilterMode: all.mipmapFilterMode,
        mipmapLevelBias: all.mipmapLevelBias,
        minMipmapLevelClamp: all.minMipmapLevelClamp,
        maxMipmapLevelClamp: all.maxMipmapLevelClamp,
    }
}

/// `hipCreateTextureObject`, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexObjectCreate(
    texture: Option<&mut hipTextureObject_t>,
    resource: Option<&HIP_RESOURCE_DESC>,
    sampling: Option<&HIP_TEXTURE_DESC>,
    view: Option<&HIP_RESOURCE_VIEW_DESC>,
) -> hipError_t {
    entry("hipTexObjectCreate", (), |call| {
        let texture = required(texture)?;
        let stated = Stated {
            resource: resource_of(given(resource)?)?,
            sampling: sampling_of(given(sampling)?),
            view: view.map(|all| all.view),
            offset: 0,
        };
        *texture = pointer(stated.create(call)?);
        Ok(())
    })
}

/// `hipDestroyTextureObject`, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexObjectDestroy(texture: hipTextureObject_t) -> hipError_t {
    destroy("hipTexObjectDestroy", texture)
}

/// `hipGetTextureObjectResourceDesc`, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexObjectGetResourceDesc(
    resource: Option<&mut HIP_RESOURCE_DESC>,
    texture: hipTextureObject_t,
) -> hipError_t {
    read("hipTexObjectGetResourceDesc", resource, texture, |stated| {
        let all = stated.resource;
        let format = has_format(all.resType).then(|| format::of_channels(&all.desc));
        let format = format.transpose()?;
        Ok(HIP_RESOURCE_DESC {
            resType: all.resType,
            devPtr: all.devPtr,
            format: format.map_or(0, format::code),
            numChannels: format.map_or(0, |format| format.channels()),
            width: all.width,
            height: all.height,
            pitchInBytes: all.pitchInBytes,
            reserved: [0; _],
            flags: 0,
        })
    })
}

/// `hipGetTextureObjectTextureDesc`, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexObjectGetTextureDesc(
    sampling: Option<&mut HIP_TEXTURE_DESC>,
    texture: hipTextureObject_t,
) -> hipError_t {
    read("hipTexObjectGetTextureDesc", sampling, texture, |stated| {
        let all = stated.sampling;
        Ok(HIP_TEXTURE_DESC {
            addressMode: all.addressMode,
            filterMode: all.filterMode,
            flags: flags_of((all.readMode, all.normalizedCoords, all.sRGB)),
            maxAnisotropy: all.maxAnisotropy,
            mipmapFilterMode: all.mipmapFilterMode,
            mipmapLevelBias: all.mipmapLevelBias,
            minMipmapLevelClamp: all.minMipmapLevelClamp,
            maxMipmapLevelClamp: all.maxMipmapLevelClamp,
            borderColor: all.borderColor,
            reserved: [0; _],
        })
    })
}

/// `hipGetTextureObjectResourceViewDesc`, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexObjectGetResourceViewDesc(
    view: Option<&mut HIP_RESOURCE_VIEW_DESC>,
    texture: hipTextureObject_t,
) -> hipError_t {
    read("hipTexObjectGetResourceViewDesc", view, texture, |stated| {
        Ok(HIP_RESOURCE_VIEW_DESC {
            view: stated.view.unwrap_or_default(),
            reserved: [0; _],
        })
    })
}
