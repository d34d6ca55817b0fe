//! The arguments of KFD's ioctls, as in `linux/kfd_ioctl.h`.
//!
//! Some grew between versions, so each has only the leading fields that are used here.

/// For the ioctls whose first field is the only one that matters.
#[repr(C)]
pub struct First<T>(pub T);

#[repr(C)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

#[repr(C)]
pub struct CreateQueue {
    pub ring_base: u64,
    pub write_pointer: u64,
    pub read_pointer: u64,
    pub doorbell_offset: u64,
    pub ring_size: u32,
    pub gpu_id: u32,
    pub queue_type: u32,
    pub percentage: u32,
    pub priority: u32,
    pub queue_id: u32,
    pub end_of_pipe_buffer: [u64; 2],
    pub save_area: u64,
}

#[repr(C)]
pub struct UpdateQueue {
    pub ring_base: u64,
    pub queue_id: u32,
    pub ring_size: u32,
    pub percentage: u32,
    pub priority: u32,
}

#[repr(C)]
pub struct SetMask {
    pub queue_id: u32,
    pub bits: u32,
}

#[repr(C)]
pub struct AllocateGws {
    pub queue_id: u32,
    pub count: u32,
    pub first: u32,
}

#[repr(C)]
pub struct ClockCounters {
    pub gpu: u64,
    pub cpu: u64,
    pub system: u64,
    pub system_frequency: u64,
    pub gpu_id: u32,
}

#[repr(C)]
pub struct CreateEvent {
    pub page_offset: u64,
    pub trigger_data: u32,
    pub event_type: u32,
    pub auto_reset: u32,
    pub node_id: u32,
    pub event_id: u32,
    pub slot: u32,
}

#[repr(C)]
pub struct WaitEvents {
    pub events: u64,
    pub count: u32,
    pub wait_for_all: u32,
    pub timeout_ms: u32,
    pub result: u32,
}

#[repr(C)]
pub struct TileConfig {
    pub tables: [u64; 2],
    pub table_lengths: [u32; 2],
    pub gpu_id: u32,
    pub address_config: [u32; 3],
}

#[repr(C)]
pub struct GetApertures {
    pub apertures: u64,
    pub count: u32,
}

/// The first and last address of each aperture.
#[repr(C)]
pub struct Apertures {
    pub lds: [u64; 2],
    pub scratch: [u64; 2],
    pub gpu_vm: [u64; 2],
    pub gpu_id: u32,
}

#[repr(C)]
pub struct Allocate {
    pub address: u64,
    pub size: u64,
    pub handle: u64,
    /// The host's address of a user pointer on the way in.
    pub mmap_offset: u64,
    pub gpu_id: u32,
    pub flags: u32,
}

#[repr(C)]
pub struct Map {
    pub handle: u64,
    pub gpu_ids: u64,
    pub count: u32,
    pub done: u32,
}

/// Its attributes follow it.
#[repr(C)]
pub struct Svm {
    pub address: u64,
    pub size: u64,
    pub operation: u32,
    pub count: u32,
}

#[repr(C)]
pub struct AvailableMemory {
    pub bytes: u64,
    pub gpu_id: u32,
}

#[repr(C)]
pub struct ExportDmabuf {
    pub handle: u64,
    pub flags: u32,
    pub descriptor: i32,
}

#[repr(C)]
pub struct DmabufInfo {
    pub size: u64,
    pub metadata: u64,
    pub metadata_size: u32,
    pub gpu_id: u32,
    pub flags: u32,
    pub descriptor: i32,
}

#[repr(C)]
pub struct ImportDmabuf {
    pub address: u64,
    pub handle: u64,
    pub gpu_id: u32,
    pub descriptor: i32,
}

#[repr(C)]
pub struct IpcExport {
    pub handle: u64,
    pub shared: [u8; 16],
    pub gpu_id: u32,
    pub flags: u32,
}

#[repr(C)]
pub struct IpcImport {
    pub handle: u64,
    pub address: u64,
    pub mmap_offset: u64,
    pub shared: [u8; 16],
    pub gpu_id: u32,
    pub flags: u32,
}

#[repr(C)]
pub struct RuntimeEnable {
    pub debug_state: u64,
    pub mode: u32,
    pub capabilities: u32,
}
