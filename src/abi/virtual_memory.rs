//! The types of virtual memory management and of external memory.

use std::ffi::{c_int, c_uchar, c_uint, c_ulonglong, c_ushort, c_void};

use super::{hipMemAllocationHandleType, hipMemAllocationType, hipMemLocation, rules};

/// Opaque.
pub struct ihipMemGenericAllocationHandle;

pub type hipMemGenericAllocationHandle_t = *mut ihipMemGenericAllocationHandle;
pub type hipExternalMemory_t = *mut c_void;

pub type hipMemAllocationGranularity_flags = c_uint;
pub const hipMemAllocationGranularityMinimum: hipMemAllocationGranularity_flags = 0;
pub const hipMemAllocationGranularityRecommended: hipMemAllocationGranularity_flags = 1;

pub type hipMemRangeHandleType = c_uint;
pub const hipMemRangeHandleTypeDmaBufFd: hipMemRangeHandleType = 1;

pub type hipExternalMemoryHandleType = c_uint;
pub const hipExternalMemoryHandleTypeOpaqueFd: hipExternalMemoryHandleType = 1;
pub const hipExternalMemoryHandleTypeOpaqueWin32: hipExternalMemoryHandleType = 2;
pub const hipExternalMemoryHandleTypeD3D11ResourceKmt: hipExternalMemoryHandleType = 7;
pub const hipExternalMemoryDedicated: c_uint = 1;

/// Hints for `hipMemCreate`, which have no effect.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct hipMemAllocationFlags {
    pub compressionType: c_uchar,
    pub gpuDirectRDMACapable: c_uchar,
    pub usage: c_ushort,
}

/// What kind of memory `hipMemCreate` makes. HIP 5.2 has these fields in another order.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct hipMemAllocationProp {
    pub r#type: hipMemAllocationType,
    pub requestedHandleType: hipMemAllocationHandleType,
    pub location: hipMemLocation,
    pub win32HandleMetaData: *mut c_void,
    pub allocFlags: hipMemAllocationFlags,
}

// SAFETY: the pointer is handed back to the program, and never followed.
unsafe impl Send for hipMemAllocationProp {}
// SAFETY: as above.
unsafe impl Sync for hipMemAllocationProp {}

/// `hipMemAllocationProp` in HIP 5.2, which has the same size.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipMemAllocationProp_hip5_2 {
    compressionType: c_uchar,
    location: hipMemLocation,
    requestedHandleType: hipMemAllocationHandleType,
    r#type: hipMemAllocationType,
    usage: c_ushort,
    win32HandleMetaData: *mut c_void,
}

const _: () =
    assert!(size_of::<hipMemAllocationProp_hip5_2>() == size_of::<hipMemAllocationProp>());

impl hipMemAllocationProp {
    /// # Safety
    /// `from` must point to the structure as this library's release has it.
    pub unsafe fn load(from: *const Self) -> Self {
        if !rules().virtual_memory.has_early_layout {
            // SAFETY: the caller's promise.
            return unsafe { from.read_unaligned() };
        }
        // SAFETY: the caller's promise.
        let early = unsafe { from.cast::<hipMemAllocationProp_hip5_2>().read_unaligned() };
        Self {
            r#type: early.r#type,
            requestedHandleType: early.requestedHandleType,
            location: early.location,
            win32HandleMetaData: early.win32HandleMetaData,
            allocFlags: hipMemAllocationFlags {
                compressionType: early.compressionType,
                gpuDirectRDMACapable: 0,
                usage: early.usage,
            },
        }
    }

    /// # Safety
    /// `to` must have room for the structure.
    pub unsafe fn store(self, to: *mut Self) {
        if !rules().virtual_memory.has_early_layout {
            // SAFETY: the caller's promise.
            return unsafe { to.write_unaligned(self) };
        }
        let early = hipMemAllocationProp_hip5_2 {
            compressionType: self.allocFlags.compressionType,
            location: self.location,
            requestedHandleType: self.requestedHandleType,
            r#type: self.r#type,
            usage: self.allocFlags.usage,
            win32HandleMetaData: self.win32HandleMetaData,
        };
        // SAFETY: the caller's promise.
        unsafe {
            to.cast::<hipMemAllocationProp_hip5_2>()
                .write_unaligned(early)
        }
    }
}

/// How another interface names its memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub union hipExternalMemoryHandle {
    pub fd: c_int,
    pub win32: [*mut c_void; 2],
}

/// What `hipImportExternalMemory` takes. Later releases add 64 reserved bytes, which are not read.
#[repr(C)]
pub struct hipExternalMemoryHandleDesc {
    pub r#type: hipExternalMemoryHandleType,
    pub handle: hipExternalMemoryHandle,
    pub size: c_ulonglong,
    pub flags: c_uint,
}

/// A part of external memory. Later releases add 64 reserved bytes, which are not read.
#[repr(C)]
pub struct hipExternalMemoryBufferDesc {
    pub offset: c_ulonglong,
    pub size: c_ulonglong,
    pub flags: c_uint,
}
