//! How much of a device's memory the program holds, and may hold.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use crate::abi::hipError_t;
use crate::foreign::PAGE_BYTES;
use crate::runtime::{Device, Result, error};

pub struct Budget {
    held: AtomicUsize,
    /// `ROSEHIP_MEMORY_LIMIT`
    limit: usize,
    /// The scratch for each work-item that there was room for, since memory was last taken.
    scratch_that_fits: AtomicU32,
}

impl Budget {
    pub fn new(limit: Option<usize>) -> Self {
        Self {
            held: AtomicUsize::new(0),
            limit: limit.unwrap_or(usize::MAX),
            scratch_that_fits: AtomicU32::new(0),
        }
    }

    pub fn held(&self) -> usize {
        self.held.load(Ordering::Relaxed)
    }

    /// What the limit leaves.
    pub fn room(&self) -> usize {
        self.limit - self.held()
    }
}

/// Bytes that count against a device's budget until this is dropped.
pub struct Charge {
    budget: &'static Budget,
    len: usize,
}

impl Charge {
    pub fn new(device: &'static Device, len: usize) -> Result<Self> {
        let budget = &device.budget;
        let (limit, index) = (budget.limit, device.index());
        // ROCr rounds a size up before it checks it.
        let pages = (len <= isize::MAX as usize).then(|| len.next_multiple_of(PAGE_BYTES));
        let pages = pages
            .ok_or_else(|| error!(hipErrorOutOfMemory, "no device has {len} bytes of memory"))?;
        budget.scratch_that_fits.store(0, Ordering::Relaxed);
        let add = |held: usize| held.checked_add(pages).filter(|&sum| sum <= limit);
        match budget
            .held
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, add)
        {
            Ok(_) => Ok(Self { budget, len: pages }),
            Err(held) => Err(error!(
                hipErrorOutOfMemory,
                "{len} bytes on top of {held} on device {index} would exceed \
                 ROSEHIP_MEMORY_LIMIT, which is {limit}"
            )),
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.held.fetch_sub(self.len, Ordering::Relaxed);
    }
}

/// Runs `allocate`, and if that finds no memory, again after `device` has given back what is
/// idle. The caller holds no pool's lock.
pub fn with_room<T>(device: &'static Device, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
    match allocate() {
        Err(error) if error.code == hipError_t::hipErrorOutOfMemory => {
            device.make_room(|_| true, allocate)
        }
        result => result,
    }
}

/// Before a launch whose work-items each need `bytes` of scratch. ROCr allocates that after the
/// launch has returned, and the queue dies if it cannot, so pools make room now.
#[inline(always)]
pub fn make_room_for_scratch(device: &Device, bytes: u32) {
    if bytes > device.budget.scratch_that_fits.load(Ordering::Relaxed) {
        check_scratch(device, bytes);
    }
}

#[cold]
fn check_scratch(device: &Device, bytes: u32) {
    /// ROCr provides for this many in each compute unit, of at most 64 work-items each.
    const WAVES: usize = 32;
    let properties = &device.properties;
    let units = (properties.physical_processors * properties.units_per_processor()) as usize;
    let for_one_queue = bytes as usize * 64 * WAVES * units;
    if device.vacant_bytes() >= for_one_queue * device.gpu.queues_per_priority() {
        let fits = &device.budget.scratch_that_fits;
        fits.fetch_max(bytes, Ordering::Relaxed);
    } else {
        make_room(device, for_one_queue);
    }
}

/// Has pools give back idle memory until ROCr can take `len` bytes for itself. If they cannot, that
/// is left for ROCr to find, which may need less.
pub fn make_room(device: &Device, len: usize) {
    let has_room = || match device.vacant_bytes() >= len {
        true => Ok(()),
        false => Err(error!(hipErrorOutOfMemory, "there is no room")),
    };
    let _ = has_room().or_else(|_| device.make_room(|_| true, has_room));
}
