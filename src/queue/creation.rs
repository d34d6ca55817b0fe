//! Taking turns at the calls in which ROCr creates a queue.
//!
//! ROCr 6.4 and 7.2 add each new queue to a list of the GPU's without a lock. Besides ours there is one
//! of its own, which it makes before our first or when it first loads code.

use std::sync::atomic::{AtomicBool, Ordering};

use super::abandonable::call_abandonably;
use super::{Gpu, Result, wait};

/// The right to have ROCr create queues on one GPU. It is no lock, since the wait for it has to end
/// when the GPU fails.
pub(super) struct CreationTurn<'a>(&'a AtomicBool);

impl Drop for CreationTurn<'_> {
    fn drop(&mut self) {
        // Pairs with the swap below.
        self.0.store(false, Ordering::Release);
    }
}

impl Gpu {
    pub(super) fn creation_turn(&self) -> Result<CreationTurn<'_>> {
        wait::nap_until(|| !self.is_creating_queue.swap(true, Ordering::Acquire))?;
        Ok(CreationTurn(&self.is_creating_queue))
    }

    /// Makes the call that has ROCr `load` code for this GPU.
    pub fn load_code<T: Send + 'static>(
        &self,
        load: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let is_first = !self.has_had_work();
        let _turn = is_first.then(|| self.creation_turn()).transpose()?;
        call_abandonably(load)
    }
}
