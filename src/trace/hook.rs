//! The one function through which a tracer hears of everything.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use crossbeam::atomic::AtomicCell;

use super::dispatch::{self, Calls};
use super::recorder;

/// Gets a domain, an operation within it and that operation's data. Returns [`ACCEPT`] for what the
/// tracer wants.
pub type Hook = unsafe extern "C" fn(domain: u32, operation: u32, data: *mut c_void) -> c_int;

pub(super) const ACCEPT: c_int = 0;
pub(super) const DECLINE: c_int = -1;

/// The domain whose operations are [`super::Operation`]s.
pub(super) const WORK_DOMAIN: u32 = 2;
/// The domain whose operations are the ids of calls.
pub(super) const CALL_DOMAIN: u32 = 3;

static HOOK: AtomicCell<Option<Hook>> = AtomicCell::new(None);
const _: () = assert!(AtomicCell::<Option<Hook>>::is_lock_free());

/// The correlation id of work that no reported call has asked for.
pub(super) const NO_CORRELATION: u64 = 0;

thread_local! {
    /// The correlation id of the call that this thread is in. While there is one, further calls are
    /// not reported: they are the runtime's own, or the tracer's.
    pub(super) static CURRENT_CALL: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Replaces the tracer. Calls that the old one has accepted still tell it of their exit.
///
/// # Safety
/// `hook` must follow the protocol, on any thread.
pub unsafe fn register(hook: Option<Hook>) {
    // A program that removes its tracer does not mean the one of `rosehip trace`.
    if current().is_some_and(recorder::is_recorder) {
        if hook.is_none() {
            return;
        }
        recorder::note_loss(format_args!(
            "has put a tracer of its own in the place of ours"
        ));
    }
    // SAFETY: the caller's promise.
    unsafe { register_for(hook, Calls::All) }
}

/// As [`register`], for a tracer that need not hear of all calls.
///
/// # Safety
/// As for [`register`].
pub(super) unsafe fn register_for(hook: Option<Hook>, calls: Calls) {
    HOOK.store(hook);
    if hook.is_some() {
        dispatch::detour_for_tracer(calls);
    }
}

/// Removes `hook`, unless another has taken its place.
pub(super) fn withdraw(hook: Hook) {
    let _ = HOOK.compare_exchange(Some(hook), None);
}

#[inline(always)]
pub(super) fn current() -> Option<Hook> {
    HOOK.load()
}

/// Whether there is a tracer. It costs one load.
#[inline(always)]
pub fn is_active() -> bool {
    current().is_some()
}

/// Runs the tracer's code. The calls that it makes are not reported, so that it cannot recurse, and
/// their work is not put down to the program's call.
#[inline(always)]
pub(super) fn as_tracer<R>(callback: impl FnOnce() -> R) -> R {
    let outer = CURRENT_CALL.replace(Some(NO_CORRELATION));
    let result = callback();
    CURRENT_CALL.set(outer);
    result
}
