//! The one way into the runtime and out of it.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tracing::Level;

use super::handle;
use crate::abi::{hipError_t, hipStream_t};
use crate::runtime::copy::Return;
use crate::runtime::{
    Device, Error, LastCodes, Result, Runtime, Stream, StreamRef, Thread, capture, check, error,
    wrong_abi,
};

/// What the body of an entry point works with.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub runtime: &'static Runtime,
    pub thread: &'a Thread,
}

impl<'a> Call<'a> {
    /// The thread's current device.
    #[inline]
    pub fn device(self) -> &'static Device {
        self.runtime.current_device(self.thread)
    }

    #[inline(always)]
    pub fn stream(self, stream: hipStream_t) -> Result<StreamRef<'a>> {
        Stream::resolve(self.runtime, self.thread, handle(stream))
    }

    /// The stream of a [`shortcut`]: one that the thread has used lately, while no capture is open and
    /// nothing else watches it.
    #[inline(always)]
    pub fn with_unwatched<R>(
        self,
        stream: hipStream_t,
        use_it: impl FnOnce(&Arc<Stream>) -> Option<R>,
    ) -> Option<R> {
        Stream::with_unwatched(self.runtime, self.thread, handle(stream), use_it)
    }

    /// The stream of a call that waits for it or queries it, which no capture may forbid.
    #[inline(always)]
    pub fn stream_to_wait_for(self, stream: hipStream_t) -> Result<StreamRef<'a>> {
        let stream = self.stream(stream)?;
        capture::admit_stream_wait(self.thread, &stream)?;
        Ok(stream)
    }

    /// The stream of a copy or a fill. One that waits is on a default stream.
    #[inline(always)]
    pub fn stream_for(self, stream: hipStream_t, when: Return) -> Result<StreamRef<'a>> {
        let stream = self.stream(stream)?;
        if when != Return::Early {
            capture::admit_synchronous_work(self.thread, &stream)?;
        }
        Ok(stream)
    }
}

/// Runs a call that needs a GPU: starts the runtime, logs, stops panics and records the outcome.
#[inline(always)]
pub fn entry(
    name: &'static str,
    arguments: impl Debug + Copy,
    body: impl FnOnce(Call<'_>) -> Result<()>,
) -> hipError_t {
    entry_without_gpu(name, arguments, |thread| {
        body(Call {
            runtime: Runtime::get()?,
            thread,
        })
    })
}

/// As [`entry`], for a call that allocates, frees or pins.
#[inline]
pub fn entry_outside_capture(
    name: &'static str,
    arguments: impl Debug + Copy,
    body: impl FnOnce(Call<'_>) -> Result<()>,
) -> hipError_t {
    entry(name, arguments, |call| {
        capture::admit_unsafe_call(call.thread).and_then(|()| body(call))
    })
}

/// As [`entry`], for a call with which libraries begin. One that was opened after the runtime's
/// start may have been built for another ABI.
pub fn opening_entry(
    name: &'static str,
    arguments: impl Debug + Copy,
    body: impl FnOnce(Call<'_>) -> Result<()>,
) -> hipError_t {
    entry(name, arguments, |call| {
        wrong_abi::check().and_then(|()| body(call))
    })
}

/// As [`entry`], for a call that works on any machine.
#[inline(always)]
pub fn entry_without_gpu(
    name: &'static str,
    arguments: impl Debug + Copy,
    body: impl FnOnce(&Thread) -> Result<()>,
) -> hipError_t {
    Thread::with(
        #[inline(always)]
        |thread| match guarded(name, arguments, || body(thread)) {
            Ok(()) => thread.codes.note(hipError_t::hipSuccess),
            Err(code) => note_failure(thread, code),
        },
    )
}

#[cold]
#[inline(never)]
fn note_failure(thread: &Thread, code: hipError_t) -> hipError_t {
    thread.codes.note(code)
}

/// Whether a [`shortcut`] has done all that its call has to.
#[must_use]
pub struct Shortcut(bool);

/// As [`shortcut`], for a call that needs no GPU and leaves the thread's last error alone.
#[inline(always)]
pub fn guarded_shortcut(attempt: impl FnOnce(&Thread) -> Option<()>) -> Shortcut {
    if tracing::level_enabled!(Level::DEBUG) {
        std::hint::cold_path();
        return Shortcut(false);
    }
    let done = catch_unwind(AssertUnwindSafe(
        #[inline(always)]
        || Thread::with(attempt),
    ));
    Shortcut(matches!(done, Ok(Some(()))))
}

/// Tries the commonest case of a call, which has nothing to start, log or explain. Whatever else
/// `attempt` meets, it gives `None` and has changed nothing that the program can see.
#[inline(always)]
pub fn shortcut(attempt: impl FnOnce(Call<'_>) -> Option<()>) -> Shortcut {
    let Some(runtime) = Runtime::if_usable() else {
        std::hint::cold_path();
        return Shortcut(false);
    };
    guarded_shortcut(
        #[inline(always)]
        |thread| {
            attempt(Call { runtime, thread })?;
            thread.codes.note(hipError_t::hipSuccess);
            Some(())
        },
    )
}

/// As [`shortcut`], for a call that can tell without its thread that it `is_done`. It would clear the
/// thread's codes, so they must be known to be clear.
#[inline(always)]
pub fn threadless_shortcut(is_done: impl FnOnce(&'static Runtime) -> bool) -> Shortcut {
    let is_plain = !tracing::level_enabled!(Level::DEBUG);
    Shortcut(is_plain && Runtime::if_usable().is_some_and(is_done) && LastCodes::are_known_clear())
}

impl Shortcut {
    #[inline(always)]
    pub fn is_done(&self) -> bool {
        self.0
    }

    /// Goes on to `rest`, which is seldom needed by some programs and always by others.
    #[inline(always)]
    pub fn or(self, rest: impl FnOnce() -> hipError_t) -> hipError_t {
        /// It cannot unwind, so its caller jumps to it and needs no frame.
        #[inline(never)]
        extern "C" fn next(rest: impl FnOnce() -> hipError_t) -> hipError_t {
            rest()
        }
        if self.0 {
            hipError_t::hipSuccess
        } else {
            next(rest)
        }
    }

    /// `whole` is the call in full. It is kept apart, so that the shortcut does not pay for its frame.
    #[inline(always)]
    pub fn or_else(self, whole: impl FnOnce() -> hipError_t) -> hipError_t {
        #[cold]
        #[inline(never)]
        fn apart(whole: impl FnOnce() -> hipError_t) -> hipError_t {
            whole()
        }
        if self.0 {
            hipError_t::hipSuccess
        } else {
            apart(whole)
        }
    }
}

/// Logs and stops panics, and leaves the thread's last error alone. Calls that return no error
/// code use this directly.
#[inline(always)]
pub fn guarded<T>(
    name: &'static str,
    arguments: impl Debug + Copy,
    body: impl FnOnce() -> Result<T>,
) -> std::result::Result<T, hipError_t> {
    // The panic hook has logged the message.
    let panicked = |_| {
        Err(error!(
            hipErrorUnknown,
            "rosehip has a bug; please report it"
        ))
    };
    match catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked) {
        Ok(value) => {
            if tracing::level_enabled!(Level::DEBUG) {
                log_success(name, &{ arguments });
            }
            Ok(value)
        }
        Err(error) => Err(log_failure(name, &{ arguments }, error)),
    }
}

#[cold]
fn log_success(name: &str, arguments: &dyn Debug) {
    let _ = catch_unwind(AssertUnwindSafe(|| {
        tracing::debug!("{name}{}", listed(arguments))
    }));
}

#[cold]
fn log_failure(name: &str, arguments: &dyn Debug, error: Error) -> hipError_t {
    let code = error.code;
    let _ = catch_unwind(AssertUnwindSafe(|| {
        crate::log::init();
        check::call_failed(name, &error);
        match error.cause() {
            Some(cause) => tracing::warn!("{name}{}: {code:?}: {cause}", listed(arguments)),
            None => tracing::debug!("{name}{}: {code:?}", listed(arguments)),
        }
    }));
    code
}

/// Arguments come as a tuple, or as one bare value.
fn listed(arguments: &dyn Debug) -> String {
    let text = format!("{arguments:?}");
    if text.starts_with('(') {
        text
    } else {
        format!("({text})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_that_the_thread_keeps() {
        let code = entry_without_gpu("test", (), |_| panic!("on purpose"));
        assert_eq!(code, hipError_t::hipErrorUnknown);
        assert_eq!(
            entry_without_gpu("test", (), |_| Err(Error::NOT_READY)) as u32,
            600
        );
        let kept =
            Thread::with(|thread| (thread.codes.of_failure.get(), thread.codes.of_call.get()));
        assert_eq!(
            kept,
            (hipError_t::hipErrorUnknown, hipError_t::hipErrorNotReady)
        );
    }
}
