//! Small allocations that the program has freed, kept for its next `hipMalloc` of their size.
//!
//! Each is a whole allocation of ROCr's, so libraries that ask ROCr about a pointer get the same
//! answers as without this.

use std::sync::Arc;

use super::DeviceMemory;
use crate::brief_lock::BriefLock;
use crate::runtime::{Runtime, check};

const LARGEST_BYTES: usize = 128 << 10;
/// Few, because each may hold on to the 2 MiB from which ROCr has cut it.
const MOST: usize = 8;

/// Oldest first, or `None` if none are to be kept. They still count against the device's budget.
pub struct Spares(BriefLock<Option<Vec<Arc<DeviceMemory>>>>);

impl Spares {
    pub fn new(is_on: bool) -> Self {
        Self(BriefLock::new(is_on.then(Vec::new)))
    }

    /// The one of exactly `len` bytes that was freed last.
    #[inline]
    pub(super) fn take(&self, len: usize) -> Option<Arc<DeviceMemory>> {
        let mut kept = self.0.lock();
        let kept = kept.as_mut()?;
        let place = kept.iter().rposition(|spare| spare.len() == len)?;
        Some(kept.remove(place))
    }

    /// Keeps `memory`, which no GPU is using, or else lets go of it.
    #[inline]
    pub(super) fn offer(&self, memory: Arc<DeviceMemory>) {
        // It has left the map, so nobody else can get a reference now.
        if memory.len() > LARGEST_BYTES || Arc::strong_count(&memory) > 1 || !memory.is_plain() {
            return;
        }
        let _oldest = self.0.lock().as_mut().and_then(|kept| {
            kept.push(memory);
            (kept.len() > MOST).then(|| kept.remove(0))
        });
    }

    fn holds(&self, address: usize) -> bool {
        let holds = |one: &Arc<DeviceMemory>| address.wrapping_sub(one.address()) < one.len();
        self.0.lock().iter().flatten().any(holds)
    }

    /// Returns when ROCr has them all, even if another thread is giving them back too.
    pub fn give_back(&self) {
        if let Some(kept) = &mut *self.0.lock() {
            kept.clear();
        }
    }

    /// For good, before memory is exported. An export shares all that ROCr has cut from the same
    /// block, and only ROCr knows which allocations those are.
    pub(super) fn turn_off(&self) {
        *self.0.lock() = None;
    }
}

/// Whether `address` is in a spare of any device, or in quarantine. To the program, it is freed memory.
pub fn is_spare(address: usize) -> bool {
    let devices = Runtime::if_started().map_or(&[][..], Runtime::devices);
    check::is_held_back(address) || devices.iter().any(|device| device.spares.holds(address))
}
