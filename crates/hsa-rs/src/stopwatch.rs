//! A completion signal that only serves to time launches.

use std::ptr;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use crate::{Result, Signal, SignalHandle};

/// How `amd_signal_t` starts.
#[repr(C)]
struct Fields {
    _kind: u64,
    value: AtomicI64,
    _event: [u64; 2],
    ticks: [AtomicU64; 2],
}

/// Times one launch after another, on a queue that records timestamps. It must outlive the packet
/// that carries it. Nobody waits for it, so it is read and armed without calling ROCr.
#[derive(Debug)]
pub struct Stopwatch(Signal);

impl Stopwatch {
    /// One that is ready for a launch.
    pub fn new() -> Result<Self> {
        Signal::polled(1).map(Self)
    }

    /// What the launch is to carry.
    #[inline]
    pub fn handle(&self) -> SignalHandle {
        self.0.handle()
    }

    /// Has the processor fetch what [`take_ticks`](Self::take_ticks) is about to need.
    #[inline]
    pub fn prefetch(&self) {
        crate::prefetch_for_store(ptr::from_ref(self.fields()).addr());
    }

    /// The GPU's ticks at the begin and the end of the launch, once it has ended. The stopwatch is
    /// then ready for the next.
    #[inline]
    pub fn take_ticks(&mut self) -> Option<[u64; 2]> {
        let Fields { value, ticks, .. } = self.fields();
        // Pairs with the GPU, which lowers the value after it has stored the ticks.
        (value.load(Ordering::Acquire) == 0).then(|| {
            let ticks = ticks.each_ref().map(|tick| tick.load(Ordering::Relaxed));
            value.store(1, Ordering::Release);
            ticks
        })
    }

    #[inline]
    fn fields(&self) -> &Fields {
        // SAFETY: a handle is the address of an `amd_signal_t`, which is how GPUs find it.
        unsafe { &*ptr::with_exposed_provenance(self.handle().raw() as usize) }
    }
}
