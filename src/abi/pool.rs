//! The types of stream-ordered pools, and of the graph nodes that allocate.

use std::ffi::{c_uchar, c_uint, c_void};

use super::{hipMemAccessDesc, hipMemAllocationHandleType, hipMemAllocationType, hipMemLocation};

pub enum ihipMemPoolHandle_t {}
pub type hipMemPool_t = *mut ihipMemPoolHandle_t;

/// The first three are an `int`, the others 64 bits.
pub type hipMemPoolAttr = c_uint;
pub const hipMemPoolReuseFollowEventDependencies: hipMemPoolAttr = 1;
pub const hipMemPoolReuseAllowOpportunistic: hipMemPoolAttr = 2;
pub const hipMemPoolReuseAllowInternalDependencies: hipMemPoolAttr = 3;
pub const hipMemPoolAttrReleaseThreshold: hipMemPoolAttr = 4;
pub const hipMemPoolAttrReservedMemCurrent: hipMemPoolAttr = 5;
pub const hipMemPoolAttrReservedMemHigh: hipMemPoolAttr = 6;
pub const hipMemPoolAttrUsedMemCurrent: hipMemPoolAttr = 7;
pub const hipMemPoolAttrUsedMemHigh: hipMemPoolAttr = 8;

pub type hipGraphMemAttributeType = c_uint;
pub const hipGraphMemAttrUsedMemCurrent: hipGraphMemAttributeType = 0;
pub const hipGraphMemAttrUsedMemHigh: hipGraphMemAttributeType = 1;
pub const hipGraphMemAttrReservedMemCurrent: hipGraphMemAttributeType = 2;
pub const hipGraphMemAttrReservedMemHigh: hipGraphMemAttributeType = 3;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipMemPoolProps {
    pub allocType: hipMemAllocationType,
    pub handleTypes: hipMemAllocationHandleType,
    pub location: hipMemLocation,
    pub win32SecurityAttributes: *mut c_void,
    /// 0 for no limit. It is reserved in ABI 5.
    pub maxSize: usize,
    pub reserved: [c_uchar; 56],
}

#[repr(C)]
pub struct hipMemPoolPtrExportData {
    pub reserved: [c_uchar; 64],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipMemAllocNodeParams {
    pub poolProps: hipMemPoolProps,
    pub accessDescs: *const hipMemAccessDesc,
    pub accessDescCount: usize,
    pub bytesize: usize,
    /// A result.
    pub dptr: *mut c_void,
}

const _: () = {
    assert!(size_of::<hipMemPoolProps>() == 88);
    assert!(size_of::<hipMemAllocNodeParams>() == 120);
};
