//! Signals: counters that GPUs lower and that the host or other packets wait for.

use std::ptr;

use crate::sys::{Handle, api, call};
use crate::{Agent, Result};

/// Asks a wait to sleep rather than spin.
const BLOCKED: u32 = 0;

/// A signal as packets name it. The default is no signal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct SignalHandle(pub(crate) Handle);

impl SignalHandle {
    /// The word that goes into a packet.
    pub fn raw(self) -> u64 {
        self.0
    }
}

/// A signal, destroyed on drop.
#[derive(Debug)]
pub struct Signal(Handle);

impl Signal {
    /// A signal that raises an interrupt, so that the host can sleep on it.
    pub fn with_interrupt(value: i64) -> Result<Self> {
        Self::create(value, 0)
    }

    /// A signal that raises no interrupt; the host can only poll it.
    pub fn polled(value: i64) -> Result<Self> {
        const GPU_ONLY: u64 = 1;
        Self::create(value, GPU_ONLY)
    }

    fn create(value: i64, attributes: u64) -> Result<Self> {
        let mut handle = 0;
        // SAFETY: no list of consumers is given, and `handle` has room for the result.
        unsafe {
            call!(hsa_amd_signal_create(
                value,
                0,
                ptr::null(),
                attributes,
                &raw mut handle
            ))
        }?;
        Ok(Self(handle))
    }

    /// The signal as packets name it.
    #[inline]
    pub fn handle(&self) -> SignalHandle {
        SignalHandle(self.0)
    }

    /// Whether it has one of the driver's events. Once those have run out, ROCr makes signals without,
    /// and spins when asked to sleep on them.
    pub fn raises_interrupt(&self) -> bool {
        /// That of `event_mailbox_ptr` in `amd_signal_t`.
        const MAILBOX_OFFSET: usize = 16;
        let mailbox = ptr::with_exposed_provenance::<u64>(self.0 as usize + MAILBOX_OFFSET);
        // SAFETY: a handle is the address of an `amd_signal_t`, whose mailbox is set once, at its creation.
        unsafe { mailbox.read() != 0 }
    }

    /// The value, with acquire ordering.
    #[inline]
    pub fn load(&self) -> i64 {
        // SAFETY: the signal is alive.
        unsafe { (api().hsa_signal_load_scacquire)(self.0) }
    }

    /// Sets the value, with release ordering, and wakes those who sleep on it.
    pub fn store(&self, value: i64) {
        // SAFETY: the signal is alive.
        unsafe { (api().hsa_signal_store_screlease)(self.0, value) }
    }

    /// Sets the value of a signal that nobody waits for, with no system call.
    #[inline]
    pub fn rearm(&self, value: i64) {
        // SAFETY: the signal is alive.
        unsafe { (api().hsa_signal_silent_store_relaxed)(self.0, value) }
    }

    /// Sleeps until the value is below 1, or about `ticks` of the system clock have passed, or for
    /// no reason. Gives the value that it saw last.
    pub fn sleep_until_zero(&self, ticks: u64) -> i64 {
        const LESS_THAN: u32 = 2;
        // SAFETY: the signal is alive.
        unsafe { (api().hsa_signal_wait_scacquire)(self.0, LESS_THAN, 1, ticks, BLOCKED) }
    }

    /// Sleeps until the value is not `value`, or for no reason. Gives the value that it saw last.
    pub fn sleep_while(&self, value: i64) -> i64 {
        const NOT_EQUAL: u32 = 1;
        // SAFETY: the signal is alive.
        unsafe { (api().hsa_signal_wait_scacquire)(self.0, NOT_EQUAL, value, u64::MAX, BLOCKED) }
    }

    /// When the packet that completed this signal on `agent` ended, in ticks of the system clock.
    pub fn packet_end_time(&self, agent: Agent) -> Result<u64> {
        let mut times = [0; 2];
        // SAFETY: the signal is alive, and `times` has room for a start and an end.
        unsafe {
            call!(hsa_amd_profiling_get_dispatch_time(
                agent.0,
                self.0,
                &raw mut times
            ))
        }?;
        Ok(times[1])
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        // SAFETY: we own the signal.
        let _ = unsafe { call!(hsa_signal_destroy(self.0)) };
    }
}
