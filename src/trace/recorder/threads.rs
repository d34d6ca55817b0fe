//! Which log a thread writes to. One that ends leaves its log to the next, so that thousands of
//! short threads need few files.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::{self, ManuallyDrop};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, ptr};

use crossbeam::atomic::AtomicCell;
use rosehip_trace_log::system_nanoseconds;

use super::{Log, RECORDER, give_up, is_recorder};
use crate::trace::hook;

thread_local! {
    /// It has no destructor, because programs call HIP from the destructors of their own.
    static OWN: ManuallyDrop<Cell<Option<Box<Log>>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

/// There is no lock here that a fork could leave held.
static SPARE: [AtomicCell<Option<Box<Log>>>; 64] = [const { AtomicCell::new(None) }; _];
const _: () = assert!(AtomicCell::<Option<Box<Log>>>::is_lock_free());

/// When this process began to record.
static STARTED: AtomicU64 = AtomicU64::new(0);

/// Its destructor runs after those of C++ and Rust, and again if the thread calls HIP later still.
static THREAD_END: OnceLock<libc::pthread_key_t> = OnceLock::new();

pub fn start() {
    STARTED.store(system_nanoseconds(), Ordering::Relaxed);
    let mut key = 0;
    // SAFETY: the handlers are functions of this library, which is never unloaded.
    unsafe {
        libc::pthread_atfork(None, None, Some(in_forked_child));
        if libc::pthread_key_create(&raw mut key, Some(at_thread_end)) == 0 {
            THREAD_END.get_or_init(|| key);
        }
    }
}

/// Has `write` add to this thread's log. A failure ends the recording.
#[inline(always)]
pub fn with_log<T>(write: impl FnOnce(&mut Log) -> io::Result<T>) -> Option<T> {
    OWN.with(
        #[inline(always)]
        |own| {
            let mut log = own.take().or_else(find_log)?;
            match write(&mut log) {
                Ok(result) => {
                    mem::forget(own.replace(Some(log)));
                    Some(result)
                }
                Err(error) => {
                    give_up(&error);
                    None
                }
            }
        },
    )
}

#[cold]
fn find_log() -> Option<Box<Log>> {
    let is_recording = hook::current().is_some_and(is_recorder);
    let recorder = RECORDER.get().filter(|_| is_recording)?;
    let create = || Log::create(recorder, STARTED.load(Ordering::Relaxed)).map(Box::new);
    let log = SPARE
        .iter()
        .find_map(AtomicCell::take)
        .map_or_else(create, Ok);
    let log = log.and_then(|mut log| log.adopt().map(|()| log));
    if let Some(&key) = THREAD_END.get() {
        // SAFETY: the key exists. Its destructor runs for any value but null.
        unsafe { libc::pthread_setspecific(key, ptr::dangling()) };
    }
    log.inspect_err(give_up).ok()
}

extern "C" fn at_thread_end(_: *mut c_void) {
    let mut log = OWN.with(|own| own.take());
    for place in &SPARE {
        if log.is_none() {
            break;
        }
        log = place.swap(log);
    }
}

/// The logs are the parent's.
extern "C" fn in_forked_child() {
    STARTED.store(system_nanoseconds(), Ordering::Relaxed);
    mem::forget(OWN.with(|own| own.take()));
    SPARE.iter().map(AtomicCell::take).for_each(mem::forget);
}
