//! How much of a device's memory the program holds, and may hold.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::abi::hipError_t;
use crate::runtime::{Device, Result, error};

const PAGE_BYTES: usize = 4096;

pub struct Budget {
    held: AtomicUsize,
    /// `ROSEHIP_MEMORY_LIMIT`
    limit: usize,
}

impl Budget {
    pub fn new(limit: Option<usize>) -> Self {
        Self {
            held: AtomicUsize::new(0),
            limit: limit.unwrap_or(usize::MAX),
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

/// Runs `allocate`, and if that finds no memory, again after `device`'s pools have given back what
/// is idle. The caller holds no pool's lock.
pub fn with_room<T>(device: &'static Device, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
    match allocate() {
        Err(error) if error.code == hipError_t::hipErrorOutOfMemory => {
            device.synchronize()?;
            allocate()
        }
        result => result,
    }
}
