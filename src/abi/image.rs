//! The types of arrays, textures and surfaces. Their enumerations are plain numbers here.

use std::ffi::{c_int, c_uint, c_void};

use super::{hipChannelFormatDesc, hipDeviceptr_t};

pub type hipArray_t = *mut c_void;
pub type hipMipmappedArray_t = *mut c_void;
pub type hipTextureObject_t = *mut c_void;
pub type hipSurfaceObject_t = *mut c_void;

pub const hipArrayLayered: c_uint = 1;
pub const hipArraySurfaceLoadStore: c_uint = 2;
pub const hipArrayCubemap: c_uint = 4;
pub const hipArrayTextureGather: c_uint = 8;

pub const HIP_AD_FORMAT_UNSIGNED_INT8: c_uint = 0x01;
pub const HIP_AD_FORMAT_UNSIGNED_INT16: c_uint = 0x02;
pub const HIP_AD_FORMAT_UNSIGNED_INT32: c_uint = 0x03;
pub const HIP_AD_FORMAT_SIGNED_INT8: c_uint = 0x08;
pub const HIP_AD_FORMAT_SIGNED_INT16: c_uint = 0x09;
pub const HIP_AD_FORMAT_SIGNED_INT32: c_uint = 0x0a;
pub const HIP_AD_FORMAT_HALF: c_uint = 0x10;
pub const HIP_AD_FORMAT_FLOAT: c_uint = 0x20;

pub const hipResourceTypeArray: c_uint = 0;
pub const hipResourceTypeMipmappedArray: c_uint = 1;
pub const hipResourceTypeLinear: c_uint = 2;
pub const hipResourceTypePitch2D: c_uint = 3;

pub const hipAddressModeWrap: c_uint = 0;
pub const hipAddressModeClamp: c_uint = 1;
pub const hipAddressModeMirror: c_uint = 2;
pub const hipAddressModeBorder: c_uint = 3;
pub const hipFilterModePoint: c_uint = 0;
pub const hipFilterModeLinear: c_uint = 1;
pub const hipReadModeElementType: c_uint = 0;
pub const hipReadModeNormalizedFloat: c_uint = 1;
pub const hipResViewFormatNone: c_uint = 0;
pub const hipResViewFormatUnsignedBlockCompressed7: c_uint = 0x22;

pub const HIP_TRSA_OVERRIDE_FORMAT: c_uint = 1;
pub const HIP_TRSF_READ_AS_INTEGER: c_uint = 1;
pub const HIP_TRSF_NORMALIZED_COORDINATES: c_uint = 2;
pub const HIP_TRSF_SRGB: c_uint = 0x10;

/// What a `hipArray_t` points to. Only the headers of ABI 5 show it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipArray {
    pub data: *mut c_void,
    pub desc: hipChannelFormatDesc,
    pub r#type: c_uint,
    pub width: c_uint,
    pub height: c_uint,
    pub depth: c_uint,
    pub Format: c_uint,
    pub NumChannels: c_uint,
    pub isDrv: bool,
    pub textureType: c_uint,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct HIP_ARRAY_DESCRIPTOR {
    pub Width: usize,
    pub Height: usize,
    pub Format: c_uint,
    pub NumChannels: c_uint,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct HIP_ARRAY3D_DESCRIPTOR {
    pub Width: usize,
    pub Height: usize,
    pub Depth: usize,
    pub Format: c_uint,
    pub NumChannels: c_uint,
    pub Flags: c_uint,
}

/// With its union spelled out as the largest member. An array's handle takes the place of `devPtr`,
/// and the bytes of linear memory that of `width`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipResourceDesc {
    pub resType: c_uint,
    pub devPtr: *mut c_void,
    pub desc: hipChannelFormatDesc,
    pub width: usize,
    pub height: usize,
    pub pitchInBytes: usize,
}

/// With its union spelled out as in `hipResourceDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HIP_RESOURCE_DESC {
    pub resType: c_uint,
    pub devPtr: hipDeviceptr_t,
    pub format: c_uint,
    pub numChannels: c_uint,
    pub width: usize,
    pub height: usize,
    pub pitchInBytes: usize,
    pub reserved: [c_int; 22],
    pub flags: c_uint,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct hipTextureDesc {
    pub addressMode: [c_uint; 3],
    pub filterMode: c_uint,
    pub readMode: c_uint,
    pub sRGB: c_int,
    pub borderColor: [f32; 4],
    pub normalizedCoords: c_int,
    pub maxAnisotropy: c_uint,
    pub mipmapFilterMode: c_uint,
    pub mipmapLevelBias: f32,
    pub minMipmapLevelClamp: f32,
    pub maxMipmapLevelClamp: f32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct HIP_TEXTURE_DESC {
    pub addressMode: [c_uint; 3],
    pub filterMode: c_uint,
    pub flags: c_uint,
    pub maxAnisotropy: c_uint,
    pub mipmapFilterMode: c_uint,
    pub mipmapLevelBias: f32,
    pub minMipmapLevelClamp: f32,
    pub maxMipmapLevelClamp: f32,
    pub borderColor: [f32; 4],
    pub reserved: [c_int; 12],
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct hipResourceViewDesc {
    pub format: c_uint,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub firstMipmapLevel: c_uint,
    pub lastMipmapLevel: c_uint,
    pub firstLayer: c_uint,
    pub lastLayer: c_uint,
}

/// With its fields in a group.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HIP_RESOURCE_VIEW_DESC {
    pub view: hipResourceViewDesc,
    pub reserved: [c_uint; 16],
}

/// A `texture<>` variable. Kernels read `textureObject` from the device's copy.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct textureReference {
    pub normalized: c_int,
    pub readMode: c_uint,
    pub filterMode: c_uint,
    pub addressMode: [c_uint; 3],
    pub channelDesc: hipChannelFormatDesc,
    pub sRGB: c_int,
    pub maxAnisotropy: c_uint,
    pub mipmapFilterMode: c_uint,
    pub mipmapLevelBias: f32,
    pub minMipmapLevelClamp: f32,
    pub maxMipmapLevelClamp: f32,
    pub textureObject: hipTextureObject_t,
    pub numChannels: c_int,
    pub format: c_uint,
}

const _: () = {
    assert!(size_of::<hipArray>() == 64);
    assert!(size_of::<hipResourceDesc>() == 64);
    assert!(size_of::<HIP_RESOURCE_DESC>() == 144);
    assert!(size_of::<hipTextureDesc>() == 64);
    assert!(size_of::<HIP_TEXTURE_DESC>() == 104);
    assert!(size_of::<HIP_RESOURCE_VIEW_DESC>() == 112);
    assert!(size_of::<textureReference>() == 88);
};
