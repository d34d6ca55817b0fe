//! Where kernels' arguments are, and what it takes for the GPU to see them there.

use hsa_rs::{Agent, Allocation, Pool};

use super::packet_ring::order_combined_stores;

#[derive(Clone, Copy)]
pub struct KernargMemory {
    pub host: Pool,
    /// Taken first, while it has room.
    pub device: Option<DeviceKernargs>,
}

#[derive(Clone, Copy)]
pub struct DeviceKernargs {
    pub pool: Pool,
    pub cpu: Agent,
    /// Whether the CPU's stores cross PCIe, where a packet could overtake them.
    pub needs_flush: bool,
}

impl KernargMemory {
    pub(super) fn allocate(&self, gpu: Agent, len: usize) -> hsa_rs::Result<Allocation> {
        let shared_with = |pool: Pool, agents: &[Agent]| {
            let memory = pool.allocate_executable(len)?;
            memory.allow_access(agents).map(|()| memory)
        };
        self.device
            .and_then(|device| shared_with(device.pool, &[gpu, device.cpu]).ok())
            .map_or_else(|| shared_with(self.host, &[gpu]), Ok)
    }

    /// How many bytes [`flush`] needs behind the arguments: 1, or 0 if none is needed.
    pub(super) fn flush_bytes(&self) -> usize {
        self.device.is_some_and(|device| device.needs_flush).into()
    }
}

/// Returns when all that this thread has written to device memory is there. `last` is a spare byte
/// behind it: the GPU keeps stores in order, and answers a read only after them.
#[inline(never)]
pub(super) fn flush(last: &mut u8) {
    order_combined_stores();
    // SAFETY: it is a reference. Volatile accesses are not optimised away.
    unsafe {
        std::ptr::write_volatile(last, 0);
        full_fence();
        std::ptr::read_volatile(last);
    }
}

/// Rust's own fence may be a locked instruction, which need not order combined stores.
fn full_fence() {
    // SAFETY: every x86-64 processor has SSE2.
    unsafe {
        std::arch::x86_64::_mm_mfence();
    }
}
