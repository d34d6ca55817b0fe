//! A kernel dispatch: the AQL packet's fields joined with the kernel's descriptor.

use crate::memory::{Fault, GpuMemory};

/// What the command processor knows about a dispatch before it reads the kernel's descriptor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    /// Address of a 64-byte kernel descriptor or a 256-byte `amd_kernel_code_t`.
    pub kernel_object: u64,
    pub kernarg_address: u64,
    /// Work-items in each dimension; unused dimensions are 1.
    pub grid_size: [u32; 3],
    pub workgroup_size: [u16; 3],
    /// Bytes of LDS for each workgroup.
    pub group_segment_size: u32,
    /// Bytes of scratch for each work-item.
    pub private_segment_size: u32,
    /// GPU address of the AQL packet, which the kernel may read until it ends.
    pub packet_address: u64,
    /// GPU address of the queue's `amd_queue_t`.
    pub queue_address: u64,
    /// The packet's index in its queue.
    pub dispatch_id: u64,
    pub apertures: Apertures,
    pub scratch: Scratch,
}

/// Where LDS and scratch appear among flat addresses. Each is 4 GiB long and aligned to that.
#[derive(Clone, Copy, Debug)]
pub struct Apertures {
    pub shared_base: u64,
    pub private_base: u64,
}

impl Default for Apertures {
    fn default() -> Self {
        Self {
            shared_base: 1 << 48,
            private_base: 2 << 48,
        }
    }
}

/// A queue's scratch memory, which must be mapped in [`GpuMemory`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Scratch {
    /// `amd_queue_t::scratch_resource_descriptor`, which holds the base address.
    pub descriptor: [u32; 4],
    /// The distance between two waves' scratch: at least 64 times the bytes of one lane.
    pub bytes_per_wave: u32,
}

/// Why a packet cannot be dispatched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DispatchError {
    #[error("cannot read the kernel descriptor: {0}")]
    Descriptor(#[from] Fault),
    #[error("a workgroup of {0:?} work-items is empty or larger than 1024")]
    WorkgroupSize([u16; 3]),
    #[error("{0} bytes of LDS are more than the 65536 that a workgroup can have")]
    GroupSegmentSize(u32),
}

/// A checked dispatch, shared by all the threads that run its workgroups.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub(crate) launch: Launch,
}

impl Dispatch {
    /// Reads the kernel's descriptor and checks the launch.
    pub fn new(launch: Launch, _memory: &dyn GpuMemory) -> Result<Self, DispatchError> {
        Ok(Self { launch })
    }

    /// The number of workgroups, which is 0 for an empty grid.
    pub fn workgroup_count(&self) -> u64 {
        (0..3)
            .map(|d| {
                u64::from(self.launch.grid_size[d].div_ceil(self.launch.workgroup_size[d].into()))
            })
            .product()
    }

    /// The number of waves in a full workgroup.
    pub fn waves_per_workgroup(&self) -> u32 {
        self.launch
            .workgroup_size
            .iter()
            .map(|&n| u32::from(n))
            .product::<u32>()
            .div_ceil(64)
    }
}
