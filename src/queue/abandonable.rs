//! Calls into ROCr that wait for the GPU.
//!
//! To load code or open a queue, ROCr may send a packet of its own and spin until that has run. After
//! a fault or a reset it never does, so a thread that made such a call meanwhile would be lost.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use crossbeam::atomic::AtomicCell;

use super::{Result, health};
use crate::linkage;

/// Between two looks at the GPU's health and at the helper's progress.
const PATIENCE: Duration = Duration::from_millis(10);

/// Helpers that have lost their call, and still wait for the dynamic loader.
static STUCK_HELPERS: AtomicIsize = AtomicIsize::new(0);

struct Errand<F, T> {
    /// For whichever thread takes it first.
    call: AtomicCell<Option<F>>,
    has_helper_started: AtomicBool,
    result: Mutex<Option<thread::Result<T>>>,
    ended: Condvar,
}

impl<F: FnOnce() -> T, T> Errand<F, T> {
    fn help(&self) {
        self.has_helper_started.store(true, Ordering::Relaxed);
        // ROCr or a profiler may need the loader's lock, which the caller holds in a constructor.
        linkage::wait_for_loader();
        let Some(call) = self.call.take() else {
            STUCK_HELPERS.fetch_sub(1, Ordering::Relaxed);
            return;
        };
        let result = catch_unwind(AssertUnwindSafe(call));
        *self.result.lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
        self.ended.notify_one();
    }

    fn await_result(&self) -> Option<thread::Result<T>> {
        let result = self.result.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = (self.ended).wait_timeout_while(result, PATIENCE, |result| result.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).0.take()
    }
}

/// Has another thread make `call`, and leaves that behind if the GPU fails. This one makes it if no
/// other can be had, or while the dynamic loader is locked.
pub(super) fn call_abandonably<T: Send + 'static>(
    call: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if STUCK_HELPERS.load(Ordering::Relaxed) > 0 {
        return Ok(call());
    }
    let errand = Arc::new(Errand {
        call: AtomicCell::new(Some(call)),
        has_helper_started: AtomicBool::new(false),
        result: Mutex::new(None),
        ended: Condvar::new(),
    });
    let (builder, shared) = (thread::Builder::new(), Arc::clone(&errand));
    let builder = builder.name("rosehip-rocr".into()).stack_size(8 << 20);
    let Ok(helper) = builder.spawn(move || shared.help()) else {
        return Ok(errand.call.take().expect("there is no helper")());
    };
    loop {
        let had_started = errand.has_helper_started.load(Ordering::Relaxed);
        if let Some(result) = errand.await_result() {
            let _ = helper.join();
            return Ok(result.unwrap_or_else(|panic| resume_unwind(panic)));
        }
        health::check()?;
        if had_started && let Some(call) = errand.call.take() {
            STUCK_HELPERS.fetch_add(1, Ordering::Relaxed);
            return Ok(call());
        }
    }
}
