//! Events.

use std::ffi::c_uint;

use super::entry::{Call, entry, shortcut};
use super::{handle, per_thread, pointer, required};
use crate::abi::{self, *};
use crate::queue::Mark;
use crate::runtime::{Cached, Event, Object, Result, Runtime, bail, capture};

/// What the records of an event with `flags` need.
fn mark(runtime: &Runtime, flags: c_uint) -> Result<Mark> {
    const WEAK: c_uint = hipEventDisableSystemFence | hipEventReleaseToDevice;
    const KNOWN: c_uint = hipEventBlockingSync
        | hipEventDisableTiming
        | hipEventInterprocess
        | hipEventReleaseToDevice
        | hipEventReleaseToSystem;
    let (timed, release) = (
        flags & hipEventDisableTiming == 0,
        flags & (WEAK | hipEventReleaseToSystem),
    );
    if flags & !(KNOWN | abi::rules().later_event_flags) != 0 || release.count_ones() > 1 {
        bail!(
            hipErrorInvalidValue,
            "{flags:#x} has unknown flags, or several kinds of release"
        );
    }
    if flags & hipEventInterprocess != 0 && timed && abi::rules().checks_flags {
        bail!(
            hipErrorInvalidValue,
            "hipEventInterprocess needs hipEventDisableTiming"
        );
    }
    let releases = if release == 0 {
        runtime.events_release()
    } else {
        release & WEAK == 0
    };
    Ok(Mark {
        timed,
        waking: flags & hipEventBlockingSync != 0,
        releases,
    })
}

/// The event of a call that waits for it or queries it, which no capture may forbid.
#[inline(always)]
fn event_to_wait_for(
    call: Call<'_>,
    event: hipEvent_t,
    is_query: bool,
) -> Result<Cached<'_, Event>> {
    let event = Event::resolve(call.thread, handle(event))?;
    capture::admit_event_wait(call.thread, &event, is_query)?;
    Ok(event)
}

fn create(name: &'static str, event: Option<&mut hipEvent_t>, flags: c_uint) -> hipError_t {
    entry(name, flags, |call| {
        let event = required(event)?;
        let (mark, interprocess) = (
            mark(call.runtime, flags)?,
            flags & hipEventInterprocess != 0,
        );
        *event = pointer(Event::create(call.device(), mark, interprocess)?);
        Ok(())
    })
}

/// Makes an event with timing on the current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipEventCreate(event: Option<&mut hipEvent_t>) -> hipError_t {
    create("hipEventCreate", event, hipEventDefault)
}

/// Makes an event on the current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipEventCreateWithFlags(
    event: Option<&mut hipEvent_t>,
    flags: c_uint,
) -> hipError_t {
    create("hipEventCreateWithFlags", event, flags)
}

/// Destroys an event at once. Waits for it that are already in streams still hold.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipEventDestroy(event: hipEvent_t) -> hipError_t {
    entry("hipEventDestroy", event, |_| {
        Event::destroy(handle(event)).map_err(|error| match event.is_null() {
            true => error,
            false => error.with_code(hipError_t::hipErrorContextIsDestroyed),
        })
    })
}

/// Has an event stand for a stream's work so far.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) -> hipError_t {
    entry("hipEventRecord", (event, stream), |call| {
        Event::resolve(call.thread, handle(event))?.record(&*call.stream(stream)?, false)
    })
}

/// As `hipEventRecord`. In a capture, `hipEventRecordExternal` makes the record a node.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipEventRecordWithFlags(
    event: hipEvent_t,
    stream: hipStream_t,
    flags: c_uint,
) -> hipError_t {
    entry("hipEventRecordWithFlags", (event, stream, flags), |call| {
        if flags > hipEventRecordExternal {
            bail!(
                hipErrorInvalidValue,
                "{flags:#x} are not the flags of a record"
            );
        }
        Event::resolve(call.thread, handle(event))?
            .record(&*call.stream(stream)?, flags == hipEventRecordExternal)
    })
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipEventRecord_spt(event: hipEvent_t, stream: hipStream_t) -> hipError_t {
    hipEventRecord(event, per_thread(stream))
}

/// Gives `hipErrorNotReady` until an event's latest record is reached.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipEventQuery(event: hipEvent_t) -> hipError_t {
    shortcut(
        #[inline(always)]
        |call| {
            let event = Event::recall(call.thread, handle(event))?;
            (!capture::is_any_open() && event.is_known_passed()).then_some(())
        },
    )
    .or_else(move || {
        entry("hipEventQuery", event, |call| {
            event_to_wait_for(call, event, true)?.query()
        })
    })
}

/// Waits until an event's latest record is reached.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipEventSynchronize(event: hipEvent_t) -> hipError_t {
    entry("hipEventSynchronize", event, |call| {
        event_to_wait_for(call, event, false)?.synchronize()
    })
}

/// The device's time between two records.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipEventElapsedTime(
    milliseconds: Option<&mut f32>,
    start: hipEvent_t,
    stop: hipEvent_t,
) -> hipError_t {
    entry("hipEventElapsedTime", (start, stop), |_| {
        let milliseconds = required(milliseconds)?;
        *milliseconds =
            Event::get(handle(stop))?.milliseconds_since(&*Event::get(handle(start))?)?;
        Ok(())
    })
}
