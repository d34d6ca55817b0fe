//! Handlers for the end of a thread, the end of the process, and a fork.
//!
//! This library is never unloaded, so any function of it can be one.

use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;

/// Runs `handler` at exit, before those that were given earlier.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is safe to call, and stays loaded.
    unsafe { libc::atexit(handler) };
}

/// Runs `handler` in each child that is forked from now on.
pub fn in_forked_children(handler: extern "C" fn()) {
    // SAFETY: the handler is safe to call, and stays loaded.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// A handler that threads run when they end, after the destructors of the program's thread-locals.
pub struct ThreadEnd {
    handler: fn(),
    key: OnceLock<Option<libc::pthread_key_t>>,
}

impl ThreadEnd {
    pub const fn new(handler: fn()) -> Self {
        let key = OnceLock::new();
        Self { handler, key }
    }

    /// Has this thread run the handler, or run it again if it has done so already.
    pub fn arm(&'static self) {
        let create = || {
            let mut key = 0;
            // SAFETY: the key gets no value but the one below, which is what `run` needs.
            (unsafe { libc::pthread_key_create(&mut key, Some(Self::run)) } == 0).then_some(key)
        };
        if let Some(key) = *self.key.get_or_init(create) {
            // SAFETY: the key is never deleted.
            unsafe { libc::pthread_setspecific(key, ptr::from_ref(self).cast()) };
        }
    }

    unsafe extern "C" fn run(this: *mut c_void) {
        // SAFETY: `arm` has stored a static reference.
        let _ = std::panic::catch_unwind(unsafe { (*this.cast::<Self>()).handler });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use super::*;

    #[test]
    fn a_thread_runs_the_handler_once_for_each_time_that_it_finds_it_armed() {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        static END: ThreadEnd = ThreadEnd::new(|| {
            if RUNS.fetch_add(1, Relaxed) == 0 {
                END.arm();
            }
        });
        let runs_after = |times| {
            let thread = std::thread::spawn(move || (0..times).for_each(|_| END.arm()));
            thread.join().map(|()| RUNS.load(Relaxed)).unwrap()
        };
        assert_eq!([3, 0, 1].map(runs_after), [2, 2, 3]);
    }
}
