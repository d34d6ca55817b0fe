//! The checker's side of the C boundary.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use rosehip_check_interface::{Memory, Slice, Table, Timeline, VERSION, Work};

use crate::{Check, Checker};

/// What a [`LookUp`](rosehip_check_interface::LookUp) gives.
pub fn table(version: u32) -> Option<&'static Table> {
    let checker = Checker::get().filter(|_| version == VERSION)?;
    REPORTS_LEAKS.store(checker.checks.has(Check::Leaks), Ordering::Relaxed);
    crate::stack::note_runtime();
    Some(&TABLE)
}

fn guarded<T: Default>(body: impl FnOnce(&Checker) -> T) -> T {
    let checked = || Checker::get().map(body);
    let result = catch_unwind(AssertUnwindSafe(checked));
    result.ok().flatten().unwrap_or_default()
}

macro_rules! entries {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = |$checker:ident| $body:expr;)*) => {
        static TABLE: Table = Table {
            $($name: {
                extern "C" fn $name($($argument: $type),*) $(-> $result)? {
                    guarded(|$checker| $body)
                }
                $name
            }),*
        };
    };
}

entries! {
    allocated(timeline: Timeline, memory: &Memory<'_>) = |it| it.allocated(timeline, memory);
    freed(timeline: Timeline, start: u64) = |it| it.freed(timeline, start);
    released(start: u64, len: u64) = |it| it.released(start..start + len);
    shared(start: u64) = |it| it.shared(start);
    code_unloaded(code: Slice<'_, u8>) = |it| it.code_unloaded(code.get());
    host_memory_freed(start: u64, len: u64) = |it| it.host_memory_freed(start..start.saturating_add(len));
    submitted(timeline: Timeline, work: &Work<'_>) -> u64 = |it| it.submitted(timeline, work);
    follow(later: Timeline, earlier: Timeline) = |it| it.follow(later, earlier);
    forget(timeline: Timeline) = |it| it.forget(timeline);
    judges_races() -> bool = |it| it.checks.has(Check::StreamRaces);
    returned(label: u64) = |it| it.returned(label);
    failed(code: u32, description: Slice<'_, u8>) = |it| it.failed(code, &description);
    error_read(code: u32) = |it| it.error_read(code);
}

static REPORTS_LEAKS: AtomicBool = AtomicBool::new(false);

/// Runs among the libraries' destructors, any of which may still free memory. A handler that is
/// registered now, and for no library, runs behind them all.
#[used]
#[unsafe(link_section = ".fini_array")]
static ON_UNLOAD: extern "C" fn() = {
    type Handler = extern "C" fn(*mut c_void);

    unsafe extern "C" {
        fn __cxa_atexit(handler: Handler, data: *mut c_void, library: *mut c_void) -> c_int;
    }

    extern "C" fn report_leaks(_: *mut c_void) {
        guarded(Checker::report_leaks);
    }

    extern "C" fn on_unload() {
        if REPORTS_LEAKS.load(Ordering::Relaxed) {
            // SAFETY: the handler is in a preloaded library, which stays mapped.
            unsafe { __cxa_atexit(report_leaks, ptr::null_mut(), ptr::null_mut()) };
        }
    }
    on_unload
};
