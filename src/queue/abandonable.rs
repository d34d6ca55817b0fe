//! Calls into ROCr that wait for the GPU.
//!
//! To load code or open a queue, ROCr sends a packet of its own and spins until that has run. Once a
//! kernel has faulted it never does, so a thread that made such a call meanwhile would be lost.

use std::sync::Arc;
use std::thread;

use super::{Gpu, Result, wait};

impl Gpu {
    /// Makes `call`. While this GPU has work that may fault, another thread does, which is left
    /// behind if the GPU fails.
    pub fn call_abandonably<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        if self.is_idle() {
            return Ok(call());
        }
        // It stays ours if no thread can be had.
        let call = Arc::new(crossbeam::atomic::AtomicCell::new(Some(call)));
        let make_call = move || call.take().expect("only one thread gets here")();
        let builder = thread::Builder::new().name("rosehip-rocr".into());
        let Ok(helper) = builder.stack_size(8 << 20).spawn(make_call.clone()) else {
            return Ok(make_call());
        };
        wait::nap_until(|| helper.is_finished())?;
        Ok(helper
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}
