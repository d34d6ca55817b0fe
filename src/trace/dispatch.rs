//! The tables through which every exported call goes, so that a profiler can get in its way.
//!
//! `#[traced]` makes each export three instructions: unless [`DETOURS`] says otherwise, it jumps to
//! what its slot holds. The detour calls [`target`] and reports the call to the tracer.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::catch_unwind;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};

use super::registrar::Registrar;
use crate::abi::dispatch::{Entry, TABLES};

// `SLOTS`, in which each entry starts as its function's body. A profiler may write to it at any time
// after it has been offered.
include!(concat!(env!("OUT_DIR"), "/dispatch_slots.rs"));

/// Bit N is set until table N has been offered to the registrar. A second bit for each table is set
/// from the time that a tracer first wants its calls.
pub static DETOURS: AtomicU8 = AtomicU8::new((1 << TABLES.len()) - 1);

const fn tracer_bit(table: usize) -> u8 {
    1 << (TABLES.len() + table)
}

/// The bits of [`DETOURS`] that concern a call.
pub const fn detours_of(entry: Entry) -> u8 {
    tracer_bit(entry.table) | 1 << entry.table
}

/// Those that a tracer wants to hear of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Calls {
    All,
    /// Not those that the compiler adds, of which each `<<<...>>>` has two.
    OfProgram,
}

pub(super) fn detour_for_tracer(calls: Calls) {
    for (index, table) in TABLES.iter().enumerate() {
        if calls == Calls::All || table.name != c"hip_compiler" {
            DETOURS.fetch_or(tracer_bit(index), Ordering::Relaxed);
        }
    }
}

/// The function that a call goes to. A table is offered at its first call, as in AMD's library, so
/// a program can set up a profiler until then.
#[inline]
pub fn target(entry: Entry) -> *mut c_void {
    // Pairs with the end of `offer`.
    if DETOURS.load(Ordering::Acquire) & 1 << entry.table != 0 {
        offer(entry.table);
    }
    // A profiler that attaches later stores its functions without any ordering.
    SLOTS[entry.slot].load(Ordering::Relaxed)
}

#[cold]
fn offer(index: usize) {
    static OFFERED: [Once; TABLES.len()] = [const { Once::new() }; _];
    thread_local!(static IS_OFFERING: Cell<bool> = const { Cell::new(false) });

    // A profiler may call HIP while it starts.
    if IS_OFFERING.replace(true) {
        return;
    }
    let _ = catch_unwind(|| {
        let table = &TABLES[index];
        let Some(size) = table.size() else { return };
        // This takes the loader's lock, which a thread that waits below may be holding.
        let registrar = Registrar::find();
        // Other threads wait here, so that the profiler misses none of their calls.
        OFFERED[index].call_once(|| {
            let slots = &SLOTS[table.first_slot..];
            slots[0].store(ptr::without_provenance_mut(size), Ordering::Relaxed);
            if let Some(registrar) = registrar {
                registrar.register(table.name, slots);
            }
        });
    });
    IS_OFFERING.set(false);
    DETOURS.fetch_and(!(1 << index), Ordering::Release);
}
