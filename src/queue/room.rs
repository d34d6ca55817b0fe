//! Finding a shortage of memory before ROCr does.
//!
//! ROCr fails an assertion or follows a null pointer if it gets no memory for a queue, a copy engine
//! or an image. So those calls are made only once the driver has just given us some.

use std::sync::atomic::Ordering;

use hsa_rs::agent_info;

use super::{Gpu, Result, health};
use crate::foreign::PAGE_BYTES;

/// With this much device memory free, there is no need to try.
const AMPLE_BYTES: u64 = 16 << 20;

impl Gpu {
    /// Succeeds if the driver gives out and maps a page of host memory.
    pub fn check_host_room(&self) -> Result<()> {
        let page = self.settings().kernarg_memory.host.allocate(PAGE_BYTES)?;
        Ok(page.allow_access(&[self.agent()])?)
    }

    /// The same for device memory, where ROCr can tell that little is left.
    pub(super) fn check_device_room(&self) -> Result<()> {
        let available = self.agent().get(agent_info::MEMORY_AVAILABLE);
        if available.is_ok_and(|bytes| bytes < AMPLE_BYTES) {
            // ROCr cuts no executable memory from its blocks, and frees idle ones to get it.
            self.settings()
                .device_pool
                .allocate_executable(PAGE_BYTES)?;
        }
        Ok(())
    }

    /// Before a copy by an engine. ROCr sets one up for each direction at its first copy.
    #[inline(always)]
    pub fn check_room_for_engine(&self, is_to_host: bool, is_from_host: bool) -> Result<()> {
        let is_checked = &self.checked_engines[usize::from(is_to_host)][usize::from(is_from_host)];
        if !is_checked.load(Ordering::Relaxed) {
            self.check_room()?;
            is_checked.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    #[cold]
    fn check_room(&self) -> Result<()> {
        self.check_host_room()?;
        self.check_device_room()?;
        // A GPU that is lost has no more to give.
        health::check()
    }
}
