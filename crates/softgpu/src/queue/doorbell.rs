//! Doorbells. Ringing one is a plain store to shared memory, so they are polled.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::memory::{DOORBELL_BYTES, Extent};
use crate::os::Errno;

/// Doorbells on each GPU, and so queues.
pub const COUNT: u32 = (DOORBELL_BYTES / 8) as u32;

/// Stands in a doorbell until it is rung, so that any value that the runtime stores is seen.
const SILENT: u64 = u64::MAX;

/// One queue's doorbell.
pub struct Doorbell {
    page: Arc<Extent>,
    position: u64,
    host: usize,
}

impl Doorbell {
    /// Doorbell `number` of a page. Each has a cache line to itself until those run out.
    pub fn new(page: &Arc<Extent>, number: u32) -> Result<Self, Errno> {
        assert!(number < COUNT);
        let (number, lines) = (u64::from(number), DOORBELL_BYTES / 64);
        let position = number % lines * 64 + number / lines * 8;
        let host = page.host_address().ok_or(Errno::NO_MEMORY)? + position as usize;
        let doorbell = Self {
            page: Arc::clone(page),
            position,
            host,
        };
        doorbell.word().store(SILENT, Ordering::Relaxed);
        Ok(doorbell)
    }

    /// Its place in the device file, from which the runtime maps it.
    pub fn file_offset(&self) -> u64 {
        self.page.offset() + self.position
    }

    fn word(&self) -> &AtomicU64 {
        // SAFETY: `host` is an aligned word of `page`, which stays mapped while we hold it.
        unsafe { AtomicU64::from_ptr(ptr::with_exposed_provenance_mut(self.host)) }
    }

    /// The value last stored, if it was rung since the last call.
    pub fn take(&self) -> Option<u64> {
        let word = self.word();
        // Acquire pairs with the runtime's release store, which follows its packets.
        (word.load(Ordering::Relaxed) != SILENT).then(|| word.swap(SILENT, Ordering::Acquire))
    }
}
