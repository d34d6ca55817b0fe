//! The calls that an open capture forbids. From ABI 6, each that is refused invalidates the
//! captures that forbid it. A call that waits asks here before it does anything else.

use std::sync::atomic::Ordering;

use super::{CAPTURES, Capture, CaptureMode, identity, is_any_open};
use crate::abi::hipError_t::{self, *};
use crate::abi::{EventGuard, rules};
use crate::runtime::{Device, Event, Result, Stream, Thread, error};

const UNSAFE_CALL: &str =
    "a call that allocates, frees or waits was made during a capture that is not relaxed";

impl Capture {
    fn forbids_unsafe_calls_of(&self, thread: &Thread) -> bool {
        match (thread.capture_mode.get(), self.mode) {
            (CaptureMode::Relaxed, _) | (_, CaptureMode::Relaxed) => false,
            (CaptureMode::Global, CaptureMode::Global) => true,
            _ => self.thread == identity(thread),
        }
    }

    fn has_stream(&self, wanted: impl Fn(&Stream) -> bool) -> bool {
        self.members.iter().any(|member| wanted(&member.stream))
    }

    pub(super) fn blocks_null_stream_of(&self, device: &Device) -> bool {
        self.has_stream(|stream| stream.options().blocking && stream.device() == device)
    }
}

#[inline]
fn refuse(code: hipError_t, cause: &str, forbids: impl Fn(&Capture) -> bool) -> Result<()> {
    if is_any_open() {
        refuse_for_all(code, cause, &forbids)
    } else {
        Ok(())
    }
}

#[cold]
fn refuse_for_all(code: hipError_t, cause: &str, forbids: &dyn Fn(&Capture) -> bool) -> Result<()> {
    let mut result = Ok(());
    for capture in CAPTURES
        .lock()
        .iter_mut()
        .filter(|capture| forbids(capture))
    {
        let error = error!({ code }, "{cause}");
        result = Err(match rules().captures.refusal_invalidates {
            true => capture.invalidate(error),
            false => error,
        });
    }
    result
}

/// Whether `stream` is in a capture.
#[inline]
pub fn is_capturing(stream: &Stream) -> bool {
    stream.in_capture.load(Ordering::Relaxed)
}

/// Before work on `stream`: the null stream may have none while a blocking stream captures. Gives
/// whether `stream` itself is in a capture.
#[inline]
pub fn admit_work(stream: &Stream) -> Result<bool> {
    if stream.is_null() {
        let cause = "the null stream was used while a blocking stream was capturing";
        refuse(hipErrorStreamCaptureImplicit, cause, |capture| {
            capture.blocks_null_stream_of(stream.device())
        })?;
    }
    Ok(is_capturing(stream))
}

/// Before a call on `stream` that no graph can hold.
#[inline]
pub fn refuse_in_capture(stream: &Stream) -> Result<()> {
    if !admit_work(stream)? {
        return Ok(());
    }
    let has_it = |capture: &Capture| capture.has_stream(|member| member.id() == stream.id());
    refuse(
        hipErrorStreamCaptureUnsupported,
        "a capturing stream got a call that cannot be captured",
        has_it,
    )
}

/// Before a call that allocates, frees or waits, which the program may expect a replay to repeat.
#[inline]
pub fn admit_unsafe_call(thread: &Thread) -> Result<()> {
    refuse(hipErrorStreamCaptureUnsupported, UNSAFE_CALL, |capture| {
        capture.forbids_unsafe_calls_of(thread)
    })
}

/// As [`admit_unsafe_call`], but the captures go on.
pub fn check_unsafe_call(thread: &Thread) -> Result<()> {
    let forbids = |capture: &Capture| capture.forbids_unsafe_calls_of(thread);
    if is_any_open() && CAPTURES.lock().iter().any(forbids) {
        return Err(error!(hipErrorStreamCaptureUnsupported, "{UNSAFE_CALL}"));
    }
    Ok(())
}

/// Before a stream that is not capturing takes from a pool. The captures go on.
#[inline]
pub fn check_pool_allocation(thread: &Thread, stream: &Stream) -> Result<()> {
    let forbids = |capture: &Capture| {
        capture.blocks_null_stream_of(stream.device()) && capture.forbids_unsafe_calls_of(thread)
    };
    if is_any_open() && rules().captures.guards_pools && CAPTURES.lock().iter().any(forbids) {
        return Err(error!(hipErrorStreamCaptureUnsupported, "{UNSAFE_CALL}"));
    }
    Ok(())
}

/// Before a module or a library is unloaded.
pub fn admit_unloading(thread: &Thread) -> Result<()> {
    match rules().captures.guards_unloading {
        true => admit_unsafe_call(thread),
        false => Ok(()),
    }
}

/// Before a wait for `stream`, or a query of it.
#[inline]
pub fn admit_stream_wait(thread: &Thread, stream: &Stream) -> Result<()> {
    if !is_any_open() || !rules().captures.guards_stream_waits {
        return Ok(());
    }
    refuse_in_capture(stream)?;
    match stream.is_null() {
        true => Ok(()),
        false => admit_unsafe_call(thread),
    }
}

/// Before a copy or a fill that waits, on one of the default streams.
#[inline]
pub fn admit_synchronous_work(thread: &Thread, stream: &Stream) -> Result<()> {
    let cause = "a synchronous copy or fill was made during a capture";
    refuse(hipErrorStreamCaptureImplicit, cause, |capture| {
        (capture.mode == CaptureMode::Global || rules().captures.every_mode_guards_copies)
            && (capture.blocks_null_stream_of(stream.device())
                || capture.forbids_unsafe_calls_of(thread))
    })?;
    refuse_in_capture(stream)
}

/// Before a wait for `event`, or a query of it.
#[inline]
pub fn admit_event_wait(thread: &Thread, event: &Event, is_query: bool) -> Result<()> {
    if !is_any_open() {
        return Ok(());
    }
    let guard = match is_query {
        true => rules().captures.event_query,
        false => rules().captures.event_wait,
    };
    if guard == EventGuard::Nothing {
        return Ok(());
    }
    let cause = "the host waited for an event that was recorded in the capture";
    refuse(rules().captures.captured_event, cause, |capture| {
        event.captured().is_some_and(|(id, _)| id == capture.id)
    })?;
    match guard {
        EventGuard::Modes => admit_unsafe_call(thread),
        EventGuard::ModesForStreams if event.was_recorded_off_null_stream() => {
            admit_unsafe_call(thread)
        }
        _ => Ok(()),
    }
}

/// Before a wait for all of `device`. The captures of other devices are left alone.
#[inline]
pub fn admit_device_wait(device: &Device) -> Result<()> {
    let cause = "the host waited for a device on which a stream was capturing";
    refuse(hipErrorStreamCaptureUnsupported, cause, |capture| {
        rules().captures.guards_device_waits
            && capture.has_stream(|stream| stream.device() == device)
    })
}
