//! The types of launches and of a kernel's settings.

use std::ffi::{c_uint, c_void};
use std::mem::MaybeUninit;

use strum::FromRepr;

use super::{dim3, hipFunction_t, hipLaunchAttributeID, hipLaunchAttributeValue, hipStream_t};

pub const hipCooperativeLaunchMultiDeviceNoPreSync: c_uint = 1;
pub const hipCooperativeLaunchMultiDeviceNoPostSync: c_uint = 2;
pub const hipOccupancyDefault: c_uint = 0;
pub const hipOccupancyDisableCachingOverride: c_uint = 1;

/// What `hipFuncSetAttribute` sets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipFuncAttribute {
    hipFuncAttributeMaxDynamicSharedMemorySize = 8,
    hipFuncAttributePreferredSharedMemoryCarveout = 9,
    hipFuncAttributeMax = 10,
}

/// A preference between the cache and shared memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipFuncCache_t {
    hipFuncCachePreferNone,
    hipFuncCachePreferShared,
    hipFuncCachePreferL1,
    hipFuncCachePreferEqual,
}

/// The width of shared memory's banks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipSharedMemConfig {
    hipSharedMemBankSizeDefault,
    hipSharedMemBankSizeFourByte,
    hipSharedMemBankSizeEightByte,
}

/// One device's part of a launch on several.
#[repr(C)]
pub struct hipLaunchParams {
    pub func: *mut c_void,
    pub gridDim: dim3,
    pub blockDim: dim3,
    pub args: *mut *mut c_void,
    pub sharedMem: usize,
    pub stream: hipStream_t,
}

/// `hipLaunchParams` for a module's kernel.
#[repr(C)]
pub struct hipFunctionLaunchParams {
    pub function: hipFunction_t,
    pub gridDimX: c_uint,
    pub gridDimY: c_uint,
    pub gridDimZ: c_uint,
    pub blockDimX: c_uint,
    pub blockDimY: c_uint,
    pub blockDimZ: c_uint,
    pub sharedMemBytes: c_uint,
    pub hStream: hipStream_t,
    pub kernelParams: *mut *mut c_void,
}

/// An attribute of one launch.
#[repr(C)]
pub struct hipLaunchAttribute {
    pub id: MaybeUninit<hipLaunchAttributeID>,
    pub val: hipLaunchAttributeValue,
    pub pad: [MaybeUninit<u8>; 32],
}

/// The size, stream and attributes of a launch.
#[repr(C)]
pub struct hipLaunchConfig_t {
    pub gridDim: dim3,
    pub blockDim: dim3,
    pub dynamicSmemBytes: usize,
    pub stream: hipStream_t,
    pub attrs: *mut hipLaunchAttribute,
    pub numAttrs: c_uint,
}

/// `hipLaunchConfig_t` for a module's kernel.
#[repr(C)]
pub struct HIP_LAUNCH_CONFIG {
    pub gridDimX: c_uint,
    pub gridDimY: c_uint,
    pub gridDimZ: c_uint,
    pub blockDimX: c_uint,
    pub blockDimY: c_uint,
    pub blockDimZ: c_uint,
    pub sharedMemBytes: c_uint,
    pub hStream: hipStream_t,
    pub attrs: *mut hipLaunchAttribute,
    pub numAttrs: c_uint,
}

const _: () = {
    assert!(size_of::<hipLaunchParams>() == 56);
    assert!(size_of::<hipFunctionLaunchParams>() == 56);
    assert!(size_of::<hipLaunchAttribute>() == 72);
    assert!(size_of::<hipLaunchConfig_t>() == 56);
    assert!(size_of::<HIP_LAUNCH_CONFIG>() == 56);
};
