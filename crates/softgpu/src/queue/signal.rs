//! HSA signals, as the command processor uses them.

use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64, Ordering};

use rosehip_isa::{Access, Fault};

use super::Context;
use crate::memory::{Shared, View};

/// `amd_signal_t`.
#[repr(C)]
struct Layout {
    kind: AtomicU64,
    value: AtomicI64,
    /// Where to leave `event` before interrupting, or 0 if nobody sleeps on this signal.
    mailbox: AtomicU64,
    event: AtomicU32,
    padding: AtomicU32,
    start: AtomicU64,
    end: AtomicU64,
}

// SAFETY: every field is an atomic integer.
unsafe impl Shared for Layout {}

/// A signal's handle, which is its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(u64);

impl Signal {
    /// `None` for the null handle.
    pub fn new(handle: u64) -> Option<Self> {
        (handle != 0).then_some(Self(handle))
    }

    pub fn handle(self) -> u64 {
        self.0
    }

    pub fn value(self, view: &View<'_>) -> Result<i64, Fault> {
        // Acquire pairs with the release by which the host or another queue changed it.
        Ok(view
            .object::<Layout>(self.0, Access::Read)?
            .value
            .load(Ordering::Acquire))
    }

    /// Counts one packet as done, which began at the timestamp `start` if it is being timed.
    pub fn complete(
        self,
        context: &Context,
        view: &View<'_>,
        start: Option<u64>,
    ) -> Result<(), Fault> {
        self.change(context, view, |signal| {
            if let Some(start) = start {
                signal.start.store(start, Ordering::Relaxed);
                signal
                    .end
                    .store(context.gpu.timestamp().max(start + 1), Ordering::Relaxed);
            }
            signal.value.fetch_sub(1, Ordering::AcqRel);
        })
    }

    pub fn store(self, context: &Context, view: &View<'_>, value: i64) -> Result<(), Fault> {
        self.change(context, view, |signal| {
            signal.value.store(value, Ordering::Release)
        })
    }

    fn change(
        self,
        context: &Context,
        view: &View<'_>,
        change: impl FnOnce(&Layout),
    ) -> Result<(), Fault> {
        let signal = view.object::<Layout>(self.0, Access::Write)?;
        // Read these first: the host may reuse the signal as soon as its value changes.
        let mailbox = signal.mailbox.load(Ordering::Relaxed);
        let event = signal.event.load(Ordering::Relaxed);
        change(signal);
        if mailbox != 0 {
            view.store64(mailbox, event.into())?;
            context.machine.events.interrupt(event);
        }
        Ok(())
    }
}
