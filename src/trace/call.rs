//! Reporting a call's entry and exit. `#[traced]` writes the code that uses this.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::catch_unwind;
use std::sync::OnceLock;
use std::{ptr, slice};

use super::frame::{Frame, Storage};
use super::hook::{self, ACCEPT, CALL_DOMAIN, CURRENT_CALL, NO_CORRELATION};
use crate::abi::calls::{self, Call};
use crate::abi::dispatch::{Entry, SLOT_COUNT};

/// The bytes of one argument, padding included.
pub struct Argument<'a>(&'a [MaybeUninit<u8>]);

impl<'a> Argument<'a> {
    pub fn new<T>(value: &'a T) -> Self {
        // SAFETY: these are the bytes of `value`, and nothing is assumed of them.
        Self(unsafe { slice::from_raw_parts(ptr::from_ref(value).cast(), size_of::<T>()) })
    }
}

/// The outermost call that has an id. Dropping it reports the exit.
pub struct Traced<'a> {
    id: u32,
    /// None if the tracer declined the call.
    frame: Option<Frame>,
    _storage: PhantomData<&'a mut Storage>,
}

impl<'a> Traced<'a> {
    /// Reports the entry into the function `name`. Arguments that are left out read as zero.
    #[inline(never)]
    pub fn enter(
        entry: Entry,
        name: &str,
        arguments: &[Argument<'_>],
        storage: &'a mut Storage,
    ) -> Option<Self> {
        static CALLS: [OnceLock<Option<&Call>>; SLOT_COUNT] = [const { OnceLock::new() }; _];

        let hook = hook::current().filter(|_| CURRENT_CALL.get().is_none())?;
        let call =
            (*CALLS[entry.slot].get_or_init(|| catch_unwind(|| calls::named(name)).ok()?))?;
        let (id, frame) = (call.id, Frame::within(storage));
        CURRENT_CALL.set(Some(NO_CORRELATION));
        // SAFETY: the hook follows the protocol, in which it keeps no frame past the call's exit.
        let is_accepted = unsafe { hook(CALL_DOMAIN, id, frame.head().cast()) } == ACCEPT;
        if is_accepted {
            // SAFETY: as above.
            unsafe {
                let correlation_id = (*frame.head()).correlation_id;
                if let Some(enter) = (*frame.tail()).enter {
                    store_arguments(frame, call, arguments);
                    enter(id, frame);
                }
                CURRENT_CALL.set(Some(correlation_id));
            }
        }
        Some(Self {
            id,
            frame: is_accepted.then_some(frame),
            _storage: PhantomData,
        })
    }
}

impl Drop for Traced<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        exit(self.id, self.frame);
    }
}

#[inline(never)]
fn exit(id: u32, frame: Option<Frame>) {
    // SAFETY: the frame has been live since the entry, and the tracer's use of it ends here.
    unsafe {
        if let Some(frame) = frame
            && let Some(exit) = (*frame.tail()).exit
        {
            CURRENT_CALL.set(Some(NO_CORRELATION));
            exit(id, frame);
        }
    }
    CURRENT_CALL.set(None);
}

/// # Safety
/// `frame` must be live.
unsafe fn store_arguments(frame: Frame, call: &Call, arguments: &[Argument<'_>]) {
    let mut arguments = arguments.iter();
    for place in &call.parameters {
        // SAFETY: the table's places lie within `hip_api_data_t`, as a test checks.
        unsafe {
            let target = frame.head().cast::<MaybeUninit<u8>>().add(place.start);
            target.write_bytes(0, place.len());
            if let Some(Argument(bytes)) = arguments.next() {
                target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len().min(place.len()));
            }
        }
    }
}
