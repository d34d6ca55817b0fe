//! Events.

use std::ffi::c_uint;

use super::entry::entry;
use super::{handle, per_thread, pointer, required};
use crate::abi::{self, *};
use crate::runtime::{Event, EventOptions, Object, Result, bail};

/// Every record releases to system scope, which is at least what any release flag asks for.
fn options(flags: c_uint) -> Result<EventOptions> {
    const RELEASE: c_uint =
        hipEventDisableSystemFence | hipEventReleaseToDevice | hipEventReleaseToSystem;
    const KNOWN: c_uint =
        RELEASE | hipEventBlockingSync | hipEventDisableTiming | hipEventInterprocess;
    let timed = flags & hipEventDisableTiming == 0;
    if flags & !KNOWN != 0 || (flags & RELEASE).count_ones() > 1 {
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
    Ok(EventOptions {
        timed,
        sleeps: flags & hipEventBlockingSync != 0,
    })
}

fn create(name: &'static str, event: Option<&mut hipEvent_t>, flags: c_uint) -> hipError_t {
    entry(name, flags, |call| {
        let event = required(event)?;
        *event = pointer(Event::create(call.device(), options(flags)?)?);
        Ok(())
    })
}

/// Makes an event with timing on the current device.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventCreate(event: Option<&mut hipEvent_t>) -> hipError_t {
    create("hipEventCreate", event, hipEventDefault)
}

/// Makes an event on the current device.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventCreateWithFlags(
    event: Option<&mut hipEvent_t>,
    flags: c_uint,
) -> hipError_t {
    create("hipEventCreateWithFlags", event, flags)
}

/// Destroys an event at once. Waits for it that are already in streams still hold.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventDestroy(event: hipEvent_t) -> hipError_t {
    entry("hipEventDestroy", event, |_| Event::destroy(handle(event)))
}

/// Has an event stand for a stream's work so far.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) -> hipError_t {
    entry("hipEventRecord", (event, stream), |call| {
        Event::get(handle(event))?.record(&*call.stream(stream)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipEventRecord_spt(event: hipEvent_t, stream: hipStream_t) -> hipError_t {
    hipEventRecord(event, per_thread(stream))
}

/// Gives `hipErrorNotReady` until an event's latest record is reached.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventQuery(event: hipEvent_t) -> hipError_t {
    entry("hipEventQuery", event, |_| {
        Event::get(handle(event))?.query()
    })
}

/// Waits until an event's latest record is reached.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventSynchronize(event: hipEvent_t) -> hipError_t {
    entry("hipEventSynchronize", event, |_| {
        Event::get(handle(event))?.synchronize()
    })
}

/// The device's time between two records.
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
