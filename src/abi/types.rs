//! Handles, flags and small structures.

use std::ffi::{c_int, c_uint, c_void};

use strum::FromRepr;

/// Opaque.
pub struct ihipStream_t;
/// Opaque.
pub struct ihipEvent_t;
/// Opaque.
pub struct ihipModule_t;
/// Opaque.
pub struct ihipModuleSymbol_t;
/// Opaque.
pub struct ihipLibrary_t;
/// Opaque.
pub struct ihipKernel_t;
/// Opaque.
pub struct ihipCtx_t;

pub type hipStream_t = *mut ihipStream_t;
pub type hipEvent_t = *mut ihipEvent_t;
pub type hipModule_t = *mut ihipModule_t;
pub type hipFunction_t = *mut ihipModuleSymbol_t;
pub type hipLibrary_t = *mut ihipLibrary_t;
pub type hipKernel_t = *mut ihipKernel_t;
pub type hipCtx_t = *mut ihipCtx_t;
pub type hipDevice_t = c_int;
pub type hipDeviceptr_t = *mut c_void;

pub const hipStreamDefault: c_uint = 0;
pub const hipStreamNonBlocking: c_uint = 1;

pub const hipEventDefault: c_uint = 0;
pub const hipEventBlockingSync: c_uint = 1;
pub const hipEventDisableTiming: c_uint = 2;
pub const hipEventInterprocess: c_uint = 4;
pub const hipEventDisableSystemFence: c_uint = 0x2000_0000;
pub const hipEventReleaseToDevice: c_uint = 0x4000_0000;
pub const hipEventReleaseToSystem: c_uint = 0x8000_0000;

pub const hipDeviceScheduleAuto: c_uint = 0;
pub const hipDeviceScheduleSpin: c_uint = 1;
pub const hipDeviceScheduleYield: c_uint = 2;
pub const hipDeviceScheduleBlockingSync: c_uint = 4;
pub const hipDeviceScheduleMask: c_uint = 7;
pub const hipDeviceMapHost: c_uint = 8;
pub const hipDeviceLmemResizeToMax: c_uint = 0x10;

/// A size along three axes.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

impl From<dim3> for [u32; 3] {
    #[inline]
    fn from(dim3 { x, y, z }: dim3) -> Self {
        [x, y, z]
    }
}

impl From<[u32; 3]> for dim3 {
    #[inline]
    fn from([x, y, z]: [u32; 3]) -> Self {
        Self { x, y, z }
    }
}

/// The direction of a copy. The pointers decide it in the end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipMemcpyKind {
    hipMemcpyHostToHost = 0,
    hipMemcpyHostToDevice = 1,
    hipMemcpyDeviceToHost = 2,
    hipMemcpyDeviceToDevice = 3,
    hipMemcpyDefault = 4,
    hipMemcpyDeviceToDeviceNoCU = 1024,
}

/// A limit that a program can set for a device.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipLimit_t {
    hipLimitStackSize = 0,
    hipLimitPrintfFifoSize = 1,
    hipLimitMallocHeapSize = 2,
    hipExtLimitScratchMin = 0x1000,
    hipExtLimitScratchMax = 0x1001,
    hipExtLimitScratchCurrent = 0x1002,
}

/// What `hipPointerGetAttributes` gives.
#[repr(C)]
pub struct hipPointerAttribute_t {
    /// In ABI 5: 0 host, 1 device. From ABI 6: 0 unregistered, 1 host, 2 device, 3 managed.
    pub r#type: c_uint,
    pub device: c_int,
    pub devicePointer: *mut c_void,
    pub hostPointer: *mut c_void,
    pub isManaged: c_int,
    pub allocationFlags: c_uint,
}

/// What `hipFuncGetAttributes` gives.
#[repr(C)]
pub struct hipFuncAttributes {
    pub binaryVersion: c_int,
    pub cacheModeCA: c_int,
    pub constSizeBytes: usize,
    pub localSizeBytes: usize,
    pub maxDynamicSharedSizeBytes: c_int,
    pub maxThreadsPerBlock: c_int,
    pub numRegs: c_int,
    pub preferredShmemCarveout: c_int,
    pub ptxVersion: c_int,
    pub sharedSizeBytes: usize,
}

/// One property of a kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipFunction_attribute {
    HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
    HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
    HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
    HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
    HIP_FUNC_ATTRIBUTE_NUM_REGS,
    HIP_FUNC_ATTRIBUTE_PTX_VERSION,
    HIP_FUNC_ATTRIBUTE_BINARY_VERSION,
    HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA,
    HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
}

/// How the components of a texel are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub enum hipChannelFormatKind {
    hipChannelFormatKindSigned,
    hipChannelFormatKindUnsigned,
    hipChannelFormatKindFloat,
    hipChannelFormatKindNone,
}

/// The bits in each component of a texel, and their kind.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipChannelFormatDesc {
    pub x: c_int,
    pub y: c_int,
    pub z: c_int,
    pub w: c_int,
    pub f: std::mem::MaybeUninit<hipChannelFormatKind>,
}

const _: () = {
    assert!(size_of::<hipPointerAttribute_t>() == 32);
    assert!(size_of::<hipFuncAttributes>() == 56);
};
