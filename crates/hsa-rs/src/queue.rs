//! User-mode AQL queues.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use crate::sys::{Handle, RawQueue, api, call};
use crate::{Agent, Result, Status};

/// How the hardware scheduler ranks a queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// Below the default.
    Low = 0,
    /// The default.
    Normal = 1,
    /// Above the default.
    High = 2,
}

/// A ring of 64-byte packets and its doorbell, destroyed on drop.
#[derive(Debug)]
pub struct Queue {
    raw: NonNull<RawQueue>,
    doorbell: Handle,
}

// SAFETY: ROCr's queue calls may be made from any thread, and the structure itself is only read.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Queue {
    /// Creates a queue of `slots` packets, a power of two, that records timestamps. When it stops
    /// on an error, ROCr calls `on_error` with the queue's [`address`](Self::address).
    pub fn new(
        agent: Agent,
        slots: u32,
        priority: Priority,
        on_error: fn(usize, Status),
    ) -> Result<Self> {
        // Profilers intercept only queues of the multi-producer type.
        const MULTI: u32 = 0;
        Self::create(agent, slots, MULTI, priority, on_error)
    }

    /// The GPU's one queue whose kernels can synchronise their grid. ROCr may give it another number
    /// of slots, and its own error handler in place of `on_error`.
    pub fn cooperative(agent: Agent, slots: u32, on_error: fn(usize, Status)) -> Result<Self> {
        const COOPERATIVE: u32 = 2;
        Self::create(agent, slots, COOPERATIVE, Priority::Normal, on_error)
    }

    fn create(
        agent: Agent,
        slots: u32,
        kind: u32,
        priority: Priority,
        on_error: fn(usize, Status),
    ) -> Result<Self> {
        unsafe extern "C" fn deliver(status: Status, queue: *mut RawQueue, handler: *mut c_void) {
            // SAFETY: `handler` is the data that was registered below.
            let handler = unsafe { std::mem::transmute::<*mut c_void, fn(usize, Status)>(handler) };
            if status.0 > 1 {
                let _ = std::panic::catch_unwind(|| handler(queue.addr(), status));
            }
        }
        const ANY_SIZE: u32 = u32::MAX;
        let (mut raw, data) = (ptr::null_mut(), on_error as *mut c_void);
        // SAFETY: `deliver` and `on_error` live for good, and `raw` has room for the result.
        unsafe {
            call!(hsa_queue_create(
                agent.0,
                slots,
                kind,
                deliver,
                data,
                ANY_SIZE,
                ANY_SIZE,
                &raw mut raw
            ))
        }?;
        let raw = NonNull::new(raw).expect("ROCr reported success");
        // SAFETY: ROCr has filled in the structure.
        let doorbell = unsafe { raw.as_ref() }.doorbell;
        let queue = Self { raw, doorbell };
        // SAFETY: the queue is alive. The hardware may miss a later switch of profiling.
        unsafe { call!(hsa_amd_profiling_set_profiler_enabled(raw.as_ptr(), 1)) }?;
        if priority != Priority::Normal {
            // SAFETY: the queue is alive.
            unsafe { call!(hsa_amd_queue_set_priority(raw.as_ptr(), priority as u32)) }?;
        }
        Ok(queue)
    }

    fn fields(&self) -> &RawQueue {
        // SAFETY: the structure lives, unchanged, as long as the queue.
        unsafe { self.raw.as_ref() }
    }

    /// The address of the `hsa_queue_t`, as kernels and error callbacks get it.
    pub fn address(&self) -> usize {
        self.raw.as_ptr().addr()
    }

    /// The upper halves of the flat addresses at which local memory and scratch begin.
    pub fn apertures(&self) -> [u32; 2] {
        // SAFETY: the structure heads an `amd_queue_t`, which has these two constants at byte 64.
        unsafe { self.raw.byte_add(64).cast().read() }
    }

    /// Restricts later kernels to the compute units that have a bit in `mask`.
    pub fn set_unit_mask(&self, mask: &[u32]) -> Result<()> {
        /// The mask named units that the process may not use, and they were left out.
        const REDUCED: Status = Status(44);
        let bits = mask.len() as u32 * u32::BITS;
        // SAFETY: the queue is alive, and `mask` has that many bits.
        match unsafe { (api().hsa_amd_queue_cu_set_mask)(self.raw.as_ptr(), bits, mask.as_ptr()) } {
            REDUCED => Ok(()),
            status => status.check("hsa_amd_queue_cu_set_mask"),
        }
    }

    /// The first slot of the ring.
    pub fn ring(&self) -> *mut c_void {
        self.fields().base_address
    }

    /// The number of slots in the ring.
    pub fn slots(&self) -> u32 {
        self.fields().size
    }

    /// The index of the first packet whose slot is still in use.
    #[inline]
    pub fn read_index(&self) -> u64 {
        // SAFETY: the queue is alive.
        unsafe { (api().hsa_queue_load_read_index_scacquire)(self.raw.as_ptr()) }
    }

    /// Sets the index of the first free slot. Producers must take turns.
    #[inline]
    pub fn set_write_index(&self, index: u64) {
        // SAFETY: the queue is alive.
        unsafe { (api().hsa_queue_store_write_index_screlease)(self.raw.as_ptr(), index) }
    }

    /// Tells the GPU that all packets up to and including `index` are ready.
    #[inline]
    pub fn ring_doorbell(&self, index: u64) {
        // SAFETY: the doorbell lives as long as the queue.
        unsafe { (api().hsa_signal_store_screlease)(self.doorbell, index as i64) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: we own the queue.
        let _ = unsafe { call!(hsa_queue_destroy(self.raw.as_ptr())) };
    }
}
