//! The flags and enumerations of allocations, managed memory, pointer queries and peers.

use std::ffi::{c_int, c_uint};

use strum::FromRepr;

pub const hipDeviceMallocDefault: c_uint = 0;
pub const hipDeviceMallocFinegrained: c_uint = 1;
pub const hipMallocSignalMemory: c_uint = 2;
pub const hipDeviceMallocUncached: c_uint = 3;
pub const hipDeviceMallocContiguous: c_uint = 4;

pub const hipHostMallocDefault: c_uint = 0;
pub const hipHostMallocPortable: c_uint = 1;
pub const hipHostMallocMapped: c_uint = 2;
pub const hipHostMallocWriteCombined: c_uint = 4;
pub const hipHostMallocUncached: c_uint = 0x1000_0000;
pub const hipHostMallocNumaUser: c_uint = 0x2000_0000;
pub const hipHostMallocCoherent: c_uint = 0x4000_0000;
pub const hipHostMallocNonCoherent: c_uint = 0x8000_0000;

pub const hipHostRegisterDefault: c_uint = 0;
pub const hipHostRegisterPortable: c_uint = 1;
pub const hipHostRegisterMapped: c_uint = 2;
pub const hipHostRegisterIoMemory: c_uint = 4;
pub const hipHostRegisterReadOnly: c_uint = 8;
pub const hipExtHostRegisterUncached: c_uint = 0x8000_0000;

pub const hipMemAttachGlobal: c_uint = 1;
pub const hipMemAttachHost: c_uint = 2;
pub const hipMemAttachSingle: c_uint = 4;

pub const hipCpuDeviceId: c_int = -1;
pub const hipInvalidDeviceId: c_int = -2;

/// What a program can say about its use of managed memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipMemoryAdvise {
    hipMemAdviseSetReadMostly = 1,
    hipMemAdviseUnsetReadMostly = 2,
    hipMemAdviseSetPreferredLocation = 3,
    hipMemAdviseUnsetPreferredLocation = 4,
    hipMemAdviseSetAccessedBy = 5,
    hipMemAdviseUnsetAccessedBy = 6,
    hipMemAdviseSetCoarseGrain = 100,
    hipMemAdviseUnsetCoarseGrain = 101,
}

/// One property of a range of managed memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipMemRangeAttribute {
    hipMemRangeAttributeReadMostly = 1,
    hipMemRangeAttributePreferredLocation = 2,
    hipMemRangeAttributeAccessedBy = 3,
    hipMemRangeAttributeLastPrefetchLocation = 4,
    hipMemRangeAttributeCoherencyMode = 100,
}

/// The values of `hipMemRangeAttributeCoherencyMode`.
#[repr(C)]
pub enum hipMemRangeCoherencyMode {
    hipMemRangeCoherencyModeFineGrain,
    hipMemRangeCoherencyModeCoarseGrain,
    hipMemRangeCoherencyModeIndeterminate,
}

/// One property of a pointer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipPointer_attribute {
    HIP_POINTER_ATTRIBUTE_CONTEXT = 1,
    HIP_POINTER_ATTRIBUTE_MEMORY_TYPE,
    HIP_POINTER_ATTRIBUTE_DEVICE_POINTER,
    HIP_POINTER_ATTRIBUTE_HOST_POINTER,
    HIP_POINTER_ATTRIBUTE_P2P_TOKENS,
    HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS,
    HIP_POINTER_ATTRIBUTE_BUFFER_ID,
    HIP_POINTER_ATTRIBUTE_IS_MANAGED,
    HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE,
    HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR,
    HIP_POINTER_ATTRIBUTE_RANGE_SIZE,
    HIP_POINTER_ATTRIBUTE_MAPPED,
    HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES,
    HIP_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE,
    HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS,
    HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
}

/// One property of the link between two devices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipDeviceP2PAttr {
    hipDevP2PAttrPerformanceRank,
    hipDevP2PAttrAccessSupported,
    hipDevP2PAttrNativeAtomicSupported,
    hipDevP2PAttrHipArrayAccessSupported,
}
