//! The end of a marker packet or of a copy, as the host and other queues can await it.
//!
//! Each completion has a signal of its own, which goes from 1 to 0 once. Whoever makes the GPU
//! wait for it keeps a reference until that wait has passed, so the signal is armed again only
//! when nothing can be looking at it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use hsa_rs::{Signal, SignalHandle};

use super::hardware::HardwareQueue;
use super::health::{self, Failure, FailureKind};
use super::wait::{self, WaitMode};
use super::{Gpu, Result};

/// Counts the completions that the host has seen. After one, the host, a copy engine or a peer
/// may have written memory that a GPU has cached, so each queue's next launch acquires at system
/// scope.
static SEEN: AtomicU64 = AtomicU64::new(0);

#[inline]
pub(super) fn seen_count() -> u64 {
    SEEN.load(Ordering::Relaxed)
}

/// Has each queue's next launch acquire at system scope.
pub(super) fn note_outside_write() {
    SEEN.fetch_add(1, Ordering::Relaxed);
}

/// Whether the host can sleep on a signal. An interrupt costs the GPU and the kernel time even
/// when nobody sleeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wake {
    Polled = 0,
    Interrupt = 1,
}

pub(super) enum Source {
    /// A marker; `end` is the index after its own. It `releases` to system scope, or else only to
    /// its GPU's kernels.
    Queue {
        queue: &'static HardwareQueue,
        end: u64,
        releases: bool,
    },
    /// A job of a copy engine.
    Engine,
}

/// When this is done, all work before it has finished and, unless it
/// [owes a release](Self::owes_release), is visible to the whole system.
pub struct Completion {
    gpu: &'static Gpu,
    /// `None` only while it is dropped.
    signal: Option<Signal>,
    wake: Wake,
    source: Source,
    seen: AtomicBool,
    /// In ticks of the system clock, or 0. Kept, since converting twice gives two answers.
    end_time: AtomicU64,
}

impl Completion {
    pub(super) fn new(gpu: &'static Gpu, wake: Wake, source: Source) -> Result<Arc<Self>> {
        let signal = Some(gpu.take_signal(wake)?);
        let (seen, end_time) = (AtomicBool::new(false), AtomicU64::new(0));
        Ok(Arc::new(Self {
            gpu,
            signal,
            wake,
            source,
            seen,
            end_time,
        }))
    }

    /// Makes a finished completion, whose signal has been armed again, stand for new work.
    #[inline]
    pub(super) fn reuse(&mut self, source: Source) {
        self.source = source;
        *self.seen.get_mut() = false;
        *self.end_time.get_mut() = 0;
    }

    #[inline]
    pub(super) fn signal(&self) -> &Signal {
        self.signal
            .as_ref()
            .expect("the signal is taken only on drop")
    }

    #[inline]
    pub(super) fn handle(&self) -> SignalHandle {
        self.signal().handle()
    }

    pub(super) fn wake(&self) -> Wake {
        self.wake
    }

    /// The hardware queue and the index after the marker, unless this is a copy.
    #[inline]
    pub(super) fn position(&self) -> Option<(&'static HardwareQueue, u64)> {
        match self.source {
            Source::Queue { queue, end, .. } => Some((queue, end)),
            Source::Engine => None,
        }
    }

    /// Whether this is a marker on one of `gpu`'s queues, so that its writes went through the
    /// cache that `gpu`'s kernels read.
    pub(super) fn is_marker_of(&self, gpu: &Gpu) -> bool {
        self.position().is_some() && self.belongs_to(gpu)
    }

    pub(super) fn is_on(&self, queue: &HardwareQueue) -> bool {
        self.position()
            .is_some_and(|(own, _)| std::ptr::eq(own, queue))
    }

    #[inline]
    pub(super) fn releases(&self) -> bool {
        !matches!(
            self.source,
            Source::Queue {
                releases: false,
                ..
            }
        )
    }

    /// Whether the host, a copy engine or a peer needs more than this before it reads.
    #[inline]
    pub(super) fn owes_release(&self) -> bool {
        !self.releases()
            && self
                .position()
                .is_some_and(|(queue, end)| !queue.has_finished(end))
    }

    pub(super) fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    pub(super) fn belongs_to(&self, gpu: &Gpu) -> bool {
        std::ptr::eq(self.gpu, gpu)
    }

    /// Whether this is known to end after `other`.
    pub fn follows(&self, other: &Self) -> bool {
        let positions = self.position().zip(other.position());
        positions.is_some_and(|((a, a_end), (b, b_end))| std::ptr::eq(a, b) && a_end > b_end)
    }

    /// As [`is_done`](Self::is_done), but it tells the queues nothing, so the caller may not rely on
    /// the work's results.
    #[inline]
    pub(super) fn has_fired(&self) -> bool {
        self.seen.load(Ordering::Relaxed) || self.signal().load() == 0
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        // Pairs with the store below: who finds `seen` set also finds the count raised.
        if self.seen.load(Ordering::Acquire) {
            return true;
        }
        match self.signal().load() {
            0 => {}
            1.. => return false,
            _ => {
                let (kind, message) = (
                    FailureKind::Stopped,
                    "a copy engine reported an error".into(),
                );
                health::fail(Failure { kind, message });
                return false;
            }
        }
        if self.releases() {
            note_outside_write();
            if let Some((queue, end)) = self.position() {
                queue.note_finished(end);
            }
        }
        self.seen.store(true, Ordering::Release);
        true
    }

    pub fn wait(&self, mode: WaitMode) -> Result<()> {
        if wait::poll(mode, || self.is_done())? {
            return Ok(());
        }
        // An interrupt can be asked for only at the end of a queue. If there is work behind us,
        // the GPU is kept busy, and waking a little late costs nothing.
        if let (Wake::Polled, Some((queue, end))) = (self.wake, self.position()) {
            let alarm = queue.lock().interrupt_after(end, self.releases())?;
            alarm.map_or(Ok(()), |alarm| alarm.rest(mode))?;
        }
        self.rest(mode)
    }

    /// Waits without spinning and without sending a packet.
    pub fn sleep(&self) -> Result<()> {
        self.rest(WaitMode::Sleep)
    }

    /// ROCr spins on a signal that has no interrupt. That is what `HSA_ENABLE_INTERRUPT=0` asks for,
    /// so it is only avoided where nothing but sleep is wanted.
    fn rest(&self, mode: WaitMode) -> Result<()> {
        let would_spin = || !self.is_done() && !self.signal().raises_interrupt();
        if self.wake == Wake::Polled || (mode == WaitMode::Sleep && would_spin()) {
            return wait::nap_until(|| self.is_done());
        }
        // After a failure the signal never fires, so each sleep has an end. ROCr spins for 200 µs,
        // sleeps for whole milliseconds, and polls the driver for what is left. So little is.
        let millisecond = self.gpu.ticks_per_second() / 1000;
        let (spin, mut whole) = (millisecond * 22 / 100, 50);
        while !self.is_done() {
            health::check()?;
            self.signal().sleep_until_zero(spin + whole * millisecond);
            whole = (2 * whole).min(1000);
        }
        Ok(())
    }

    /// Milliseconds from `start` to this, both finished markers.
    pub fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        let began = start.end_time()?;
        let mut ticks = self.end_time()?.wrapping_sub(began) as i64;
        // The conversion between clocks drifts, and must not undo an order that we know.
        if self.follows(start) {
            ticks = ticks.max(1);
        }
        Ok((ticks as f64 * 1e3 / self.gpu.ticks_per_second() as f64) as f32)
    }

    /// When this finished marker ended, on the system's clock.
    pub fn end_nanoseconds(&self) -> Result<u64> {
        Ok(self.gpu.nanoseconds(self.end_time()?))
    }

    fn end_time(&self) -> Result<u64> {
        if self.end_time.load(Ordering::Relaxed) == 0 {
            let time = self.signal().packet_end_time(self.gpu.agent())?;
            let _ = self
                .end_time
                .compare_exchange(0, time, Ordering::Relaxed, Ordering::Relaxed);
        }
        Ok(self.end_time.load(Ordering::Relaxed))
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        if let Some(signal) = self.signal.take() {
            self.gpu.give_back_signal(self.wake, signal);
        }
    }
}
