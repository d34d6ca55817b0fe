//! Where the ABIs differ in allocating and copying memory, and in answering questions about it.

use super::hipError_t::{self, *};
use super::*;

pub struct MemoryRules {
    /// The highest flag of `hipExtMallocWithFlags`.
    pub last_device_kind: u32,
    /// Whether a GPU with no fine-grained memory gives ordinary memory in its place.
    pub substitutes_coarse_memory: bool,
    /// The flags that `hipHostAlloc` takes.
    pub host_alloc_flags: u32,
    /// The flags that `hipHostRegister` takes.
    pub register_flags: u32,
    /// Whether the flags for uncached host memory mean anything yet.
    pub has_uncached_host_memory: bool,
    /// For a range that the driver cannot pin.
    pub unpinnable: hipError_t,
    /// For a row so long that its pitch overflows.
    pub row_too_long: hipError_t,
    /// Whether calls that are meant for allocated host memory refuse other kinds.
    pub checks_kind: bool,
    /// Whether `hipHostGetDevicePointer` needs flags of 0.
    pub checks_mapping_flags: bool,
    /// What `HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS` reads as for every address, whatever was set.
    pub fixed_sync_memops: Option<bool>,
    /// Whether it is set only to 0 or 1, rather than to any number.
    pub checks_sync_memops: bool,
    /// Whether a pointer's attributes say if it can be shared with other processes.
    pub tells_ipc_capability: bool,
    /// Whether they give the context of device memory.
    pub tells_context: bool,
    /// For `hipMemcpy2DAsync` on a stream that is gone.
    pub plane_on_bad_stream: hipError_t,
    /// For the other copies of rows and slices on such a stream.
    pub shape_on_bad_stream: hipError_t,
    /// Whether a copy refuses a `hipPitchedPtr` whose `xsize` is more than its pitch, and an empty
    /// copy one whose rows would not fit.
    pub checks_pitched_width: bool,
    /// Whether a copy of rows or slices refuses an unknown direction.
    pub checks_shape_direction: bool,
    /// Whether `hipMemcpy2D` needs its pointers and pitches even to copy nothing.
    pub checks_empty_planes: bool,
    /// Whether the pitch that 0 stands for in a `hip_Memcpy2D` includes the first column.
    pub implies_pitch_from_column: bool,
    /// Whether the attributes of registered memory have the flags that it was registered with.
    pub keeps_register_flags: bool,
    /// Whether advice that is about no device needs a valid one all the same.
    pub checks_unused_advice_device: bool,
    pub bad_advice_device: hipError_t,
    /// For a prefetch of ordinary memory to a GPU that cannot reach it.
    pub pageable_prefetch: hipError_t,
    /// Whether ordinary memory may be prefetched to the host.
    pub prefetches_pageable_to_host: bool,
    /// Whether a capture forbids allocating, advising and prefetching managed memory.
    pub capture_forbids_managed: bool,
}

const PLAIN_HOST_FLAGS: u32 =
    hipHostMallocPortable | hipHostMallocMapped | hipHostMallocWriteCombined;
const PLAIN_REGISTER_FLAGS: u32 = hipHostRegisterPortable
    | hipHostRegisterMapped
    | hipHostRegisterIoMemory
    | hipHostRegisterReadOnly;

pub const MEMORY_5_2: MemoryRules = MemoryRules {
    last_device_kind: hipMallocSignalMemory,
    substitutes_coarse_memory: false,
    host_alloc_flags: u32::MAX,
    register_flags: u32::MAX,
    has_uncached_host_memory: false,
    unpinnable: hipErrorOutOfMemory,
    row_too_long: hipErrorOutOfMemory,
    checks_kind: false,
    checks_mapping_flags: false,
    fixed_sync_memops: Some(true),
    checks_sync_memops: true,
    tells_ipc_capability: false,
    tells_context: false,
    plane_on_bad_stream: hipErrorInvalidValue,
    shape_on_bad_stream: hipErrorInvalidValue,
    checks_pitched_width: false,
    checks_shape_direction: false,
    checks_empty_planes: false,
    implies_pitch_from_column: false,
    keeps_register_flags: false,
    checks_unused_advice_device: true,
    bad_advice_device: hipErrorInvalidValue,
    pageable_prefetch: hipErrorInvalidValue,
    prefetches_pageable_to_host: false,
    capture_forbids_managed: false,
};

pub const MEMORY_6: MemoryRules = MemoryRules {
    last_device_kind: hipDeviceMallocContiguous,
    substitutes_coarse_memory: true,
    host_alloc_flags: PLAIN_HOST_FLAGS,
    register_flags: PLAIN_REGISTER_FLAGS,
    unpinnable: hipErrorInvalidValue,
    row_too_long: hipErrorInvalidValue,
    checks_kind: true,
    checks_mapping_flags: true,
    fixed_sync_memops: None,
    tells_context: true,
    shape_on_bad_stream: hipErrorContextIsDestroyed,
    checks_pitched_width: true,
    checks_shape_direction: true,
    implies_pitch_from_column: true,
    keeps_register_flags: true,
    checks_unused_advice_device: false,
    bad_advice_device: hipErrorInvalidDevice,
    pageable_prefetch: hipErrorNotSupported,
    prefetches_pageable_to_host: true,
    ..MEMORY_5_2
};

pub const MEMORY_5_7: MemoryRules = MemoryRules {
    last_device_kind: hipDeviceMallocUncached,
    substitutes_coarse_memory: false,
    host_alloc_flags: u32::MAX,
    checks_mapping_flags: false,
    fixed_sync_memops: Some(true),
    checks_sync_memops: false,
    tells_context: false,
    checks_empty_planes: true,
    implies_pitch_from_column: false,
    pageable_prefetch: hipErrorInvalidValue,
    prefetches_pageable_to_host: false,
    ..MEMORY_6
};

pub const MEMORY_7: MemoryRules = MemoryRules {
    host_alloc_flags: PLAIN_HOST_FLAGS | hipHostMallocUncached,
    register_flags: PLAIN_REGISTER_FLAGS | hipExtHostRegisterUncached,
    has_uncached_host_memory: true,
    tells_ipc_capability: true,
    plane_on_bad_stream: hipErrorContextIsDestroyed,
    capture_forbids_managed: true,
    ..MEMORY_6
};
