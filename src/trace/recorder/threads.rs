//! Which log a thread writes to. One that ends leaves its log to the next, so that thousands of
//! short threads need few files.

use std::cell::Cell;
use std::io;
use std::mem::{self, ManuallyDrop};
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam::atomic::AtomicCell;
use rosehip_trace_log::system_nanoseconds;

use super::{Log, RECORDER, give_up, is_recorder};
use crate::lifecycle::{self, ThreadEnd};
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

static THREAD_END: ThreadEnd = ThreadEnd::new(at_thread_end);

pub fn start() {
    STARTED.store(system_nanoseconds(), Ordering::Relaxed);
    lifecycle::in_forked_children(in_forked_child);
    // Its first use takes a lock, so that comes before any fork.
    THREAD_END.arm();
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
    THREAD_END.arm();
    log.inspect_err(give_up).ok()
}

fn at_thread_end() {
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
