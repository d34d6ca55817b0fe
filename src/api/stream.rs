//! Streams.

use std::ffi::{c_int, c_uint};

use hsa_rs::Priority;

use super::entry::{Call, entry, guarded, shortcut};
use super::{handle, per_thread, pointer, required};
use crate::abi::{self, *};
use crate::runtime::{
    Error, Event, Object, Result, Runtime, Stream, StreamOptions, StreamRef, Thread, bail,
};

/// In HIP a lower number is more urgent.
pub(super) const HIGHEST_PRIORITY: c_int = -1;
pub(super) const LOWEST_PRIORITY: c_int = 1;

pub(super) fn priority_number(stream: &Stream) -> c_int {
    match stream.options().priority {
        Priority::High => HIGHEST_PRIORITY,
        Priority::Normal => 0,
        Priority::Low => LOWEST_PRIORITY,
    }
}

impl<'a> Call<'a> {
    /// As [`stream`](Self::stream), for a call that has its own `code` for one that is gone.
    #[inline(always)]
    pub(super) fn stream_or(
        self,
        stream: hipStream_t,
        code: impl FnOnce() -> hipError_t,
    ) -> Result<StreamRef<'a>> {
        self.stream(stream)
            .map_err(|error| as_bad_stream(error, code()))
    }
}

/// Any other failure, such as a lack of memory for the thread's own stream, stays what it is.
#[cold]
pub(super) fn as_bad_stream(error: Error, code: hipError_t) -> Error {
    error.replacing(Stream::stale_code(), code)
}

fn create(
    name: &'static str,
    stream: Option<&mut hipStream_t>,
    flags: c_uint,
    priority: c_int,
) -> hipError_t {
    entry(name, (flags, priority), |call| {
        let stream = required(stream)?;
        let blocking = match flags {
            abi::hipStreamDefault => true,
            abi::hipStreamNonBlocking => false,
            _ => bail!(
                hipErrorInvalidValue,
                "{flags:#x} are not the flags of a stream"
            ),
        };
        let priority = match priority {
            ..=HIGHEST_PRIORITY => Priority::High,
            LOWEST_PRIORITY.. => Priority::Low,
            _ => Priority::Normal,
        };
        *stream = pointer(Stream::create(
            call.device(),
            StreamOptions {
                blocking,
                priority,
                processors: None,
            },
        )?);
        Ok(())
    })
}

/// Makes a stream on the current device that takes turns with the null stream.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamCreate(stream: Option<&mut hipStream_t>) -> hipError_t {
    create("hipStreamCreate", stream, hipStreamDefault, 0)
}

/// Makes a stream on the current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamCreateWithFlags(
    stream: Option<&mut hipStream_t>,
    flags: c_uint,
) -> hipError_t {
    create("hipStreamCreateWithFlags", stream, flags, 0)
}

/// Makes a stream with a priority from -1 (high) to 1 (low); others count as the nearest.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamCreateWithPriority(
    stream: Option<&mut hipStream_t>,
    flags: c_uint,
    priority: c_int,
) -> hipError_t {
    create("hipStreamCreateWithPriority", stream, flags, priority)
}

/// The range of stream priorities. Either pointer may be null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetStreamPriorityRange(
    least: Option<&mut c_int>,
    greatest: Option<&mut c_int>,
) -> hipError_t {
    entry("hipDeviceGetStreamPriorityRange", (), |_| {
        super::store_if_wanted(least, LOWEST_PRIORITY);
        super::store_if_wanted(greatest, HIGHEST_PRIORITY);
        Ok(())
    })
}

/// Destroys a stream at once. Its work still runs.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamDestroy(stream: hipStream_t) -> hipError_t {
    entry("hipStreamDestroy", stream, |_| match handle(stream) {
        Stream::NULL | Stream::LEGACY | Stream::PER_THREAD => {
            bail!(
                hipErrorInvalidHandle,
                "a default stream cannot be destroyed"
            )
        }
        created => Stream::destroy(created),
    })
}

/// Waits for a stream's work.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamSynchronize(stream: hipStream_t) -> hipError_t {
    entry("hipStreamSynchronize", stream, |call| {
        let stream = call.stream_to_wait_for(stream)?;
        stream.synchronize()?;
        stream.device().settle_pools();
        Ok(())
    })
}

/// Gives `hipErrorNotReady` while a stream has work.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamQuery(stream: hipStream_t) -> hipError_t {
    shortcut(
        #[inline(always)]
        |call| {
            call.with_unwatched(
                stream,
                #[inline(always)]
                |stream| stream.is_known_idle().then_some(()),
            )
        },
    )
    .or_else(move || {
        entry("hipStreamQuery", stream, |call| {
            call.stream_to_wait_for(stream)?.query()
        })
    })
}

/// Holds a stream's later work back until the event's latest record is reached.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamWaitEvent(
    stream: hipStream_t,
    event: hipEvent_t,
    flags: c_uint,
) -> hipError_t {
    entry("hipStreamWaitEvent", (stream, event, flags), |call| {
        let event = Event::resolve(call.thread, handle(event))?;
        if flags > hipEventWaitExternal || (flags != 0 && !abi::rules().has_external_wait) {
            bail!(
                hipErrorInvalidValue,
                "{flags:#x} are not the flags of a wait"
            );
        }
        let stream = call.stream_or(stream, || abi::rules().wait_on_bad_stream)?;
        event.hold_back(&stream, flags == hipEventWaitExternal)
    })
}

/// The flags that a stream was made with.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetFlags(stream: hipStream_t, flags: Option<&mut c_uint>) -> hipError_t {
    entry("hipStreamGetFlags", stream, |call| {
        let flags = required(flags)?;
        if stream.is_null() {
            bail!(hipErrorInvalidValue, "the null stream has no flags");
        }
        let blocking = call.stream(stream)?.options().blocking;
        *flags = if blocking {
            hipStreamDefault
        } else {
            hipStreamNonBlocking
        };
        Ok(())
    })
}

/// A stream's priority.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetPriority(
    stream: hipStream_t,
    priority: Option<&mut c_int>,
) -> hipError_t {
    entry("hipStreamGetPriority", stream, |call| {
        let priority = required(priority)?;
        *priority = priority_number(&*call.stream(stream)?);
        Ok(())
    })
}

/// A stream's device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetDevice(
    stream: hipStream_t,
    device: Option<&mut hipDevice_t>,
) -> hipError_t {
    entry("hipStreamGetDevice", stream, |call| {
        let device = required(device)?;
        *device = call.stream(stream)?.device().index() as c_int;
        Ok(())
    })
}

/// A stream's device, or -1.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetStreamDeviceId(stream: hipStream_t) -> c_int {
    let find = |thread: &Thread| {
        Ok(Stream::resolve(Runtime::get()?, thread, handle(stream))?
            .device()
            .index() as c_int)
    };
    guarded("hipGetStreamDeviceId", stream, || Thread::with(find)).unwrap_or(-1)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamSynchronize_spt(stream: hipStream_t) -> hipError_t {
    hipStreamSynchronize(per_thread(stream))
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamQuery_spt(stream: hipStream_t) -> hipError_t {
    hipStreamQuery(per_thread(stream))
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamWaitEvent_spt(
    stream: hipStream_t,
    event: hipEvent_t,
    flags: c_uint,
) -> hipError_t {
    hipStreamWaitEvent(per_thread(stream), event, flags)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetFlags_spt(
    stream: hipStream_t,
    flags: Option<&mut c_uint>,
) -> hipError_t {
    hipStreamGetFlags(per_thread(stream), flags)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetPriority_spt(
    stream: hipStream_t,
    priority: Option<&mut c_int>,
) -> hipError_t {
    hipStreamGetPriority(per_thread(stream), priority)
}
