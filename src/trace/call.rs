//! Reporting a call's entry and exit. `#[traced]` writes the code that uses this.

use std::mem::MaybeUninit;
use std::panic::catch_unwind;
use std::{ptr, slice};

use super::frame::Frame;
use super::hook::{self, ACCEPT, CALL_DOMAIN, CURRENT_CALL, as_tracer};
use crate::abi::calls::{self, Call};

/// The bytes of one argument, padding included.
pub struct Argument<'a>(&'a [MaybeUninit<u8>]);

impl<'a> Argument<'a> {
    pub fn new<T>(value: &'a T) -> Self {
        // SAFETY: these are the bytes of `value`, and nothing is assumed of them.
        Self(unsafe { slice::from_raw_parts(ptr::from_ref(value).cast(), size_of::<T>()) })
    }
}

/// The outermost call that has an id. Dropping it reports the exit.
pub struct Traced {
    id: u32,
    /// None if the tracer declined the call.
    frame: Option<Frame>,
}

impl Traced {
    /// Reports the entry into the function `name`. Arguments that are left out read as zero.
    #[cold]
    #[inline(never)]
    pub fn enter(name: &str, arguments: &[Argument<'_>]) -> Option<Self> {
        let hook = hook::current().filter(|_| CURRENT_CALL.get().is_none())?;
        let call = catch_unwind(|| calls::named(name)).ok()??;
        let (id, frame) = (call.id, Frame::allocate());
        // SAFETY: the hook follows the protocol, in which it keeps no frame that it declines. The
        // frame is this thread's until it is freed.
        unsafe {
            if as_tracer(|| hook(CALL_DOMAIN, id, frame.head().cast())) != ACCEPT {
                frame.free();
                CURRENT_CALL.set(Some(0));
                return Some(Self { id, frame: None });
            }
            CURRENT_CALL.set(Some((*frame.head()).correlation_id));
            store_arguments(frame, call, arguments);
            if let Some(enter) = (*frame.tail()).enter {
                as_tracer(|| enter(id, frame));
            }
        }
        let frame = Some(frame);
        Some(Self { id, frame })
    }
}

impl Drop for Traced {
    #[inline(always)]
    fn drop(&mut self) {
        exit(self.id, self.frame);
    }
}

#[cold]
#[inline(never)]
fn exit(id: u32, frame: Option<Frame>) {
    CURRENT_CALL.set(None);
    let Some(frame) = frame else { return };
    // SAFETY: the frame has been live since the entry, and the tracer's use of it ends here.
    unsafe {
        if let Some(exit) = (*frame.tail()).exit {
            as_tracer(|| exit(id, frame));
        }
        frame.free();
    }
}

/// # Safety
/// `frame` must be live.
unsafe fn store_arguments(frame: Frame, call: &Call, arguments: &[Argument<'_>]) {
    for (place, Argument(bytes)) in call.parameters.iter().zip(arguments) {
        // SAFETY: the table's places lie within `hip_api_data_t`, as a test checks.
        unsafe {
            let target = frame.head().cast::<MaybeUninit<u8>>().add(place.start);
            target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len().min(place.len()));
        }
    }
}
