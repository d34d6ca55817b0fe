//! Counts of what takes time on hardware and next to none here.
//!
//! They cover every GPU of the process.

use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering};

/// Each has a cache line to itself, since the runtime's threads count ioctls.
#[repr(align(64))]
pub struct Counter {
    pub name: &'static CStr,
    count: AtomicU64,
}

impl Counter {
    const fn new(name: &'static CStr) -> Self {
        Self {
            name,
            count: AtomicU64::new(0),
        }
    }

    pub fn count(&self) {
        self.count.fetch_add(1, Ordering::Relaxed);
    }

    pub fn count_if(&self, happened: bool) {
        if happened {
            self.count();
        }
    }

    pub fn get(&self) -> u64 {
        self.count.load(Ordering::Relaxed)
    }
}

/// AQL packets, and those of a copy engine that move data or poll memory.
pub static PACKETS: Counter = Counter::new(c"packets");
/// Barrier packets, and a copy engine's polls of memory.
pub static BARRIERS: Counter = Counter::new(c"barriers");
/// An acquire and a release are one each.
pub static SYSTEM_FENCES: Counter = Counter::new(c"system fences");
/// Completion signals of AQL packets, and a copy engine's atomic operations.
pub static SIGNALS: Counter = Counter::new(c"signals");
pub static INTERRUPTS: Counter = Counter::new(c"interrupts");
pub static IOCTLS: Counter = Counter::new(c"ioctls");

pub static ALL: [&Counter; 6] = [
    &PACKETS,
    &BARRIERS,
    &SYSTEM_FENCES,
    &SIGNALS,
    &INTERRUPTS,
    &IOCTLS,
];
