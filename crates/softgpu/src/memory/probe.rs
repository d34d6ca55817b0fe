//! Checks that the program's own memory is still there before a GPU touches it.
//!
//! The kernel tells KFD when such memory is unmapped or protected. Nothing tells us, and touching
//! it would crash the host where a GPU would fault.

use std::collections::BTreeSet;
use std::ops::Range;
use std::ptr;
use std::sync::{LazyLock, Mutex};

use crate::os::{PAGE, Unpoisoned};

/// Sizes of the aligned windows to try, so that one check serves many accesses where it can.
const WINDOWS: [u64; 3] = [128 * PAGE, 8 * PAGE, PAGE];

/// Whether the kernel has `MADV_POPULATE_READ`, as Linux does from 5.14.
static CAN_POPULATE: LazyLock<bool> = LazyLock::new(|| populate(&(0..0), false));

fn pointer_and_length(range: &Range<u64>) -> (*mut libc::c_void, usize) {
    (
        ptr::without_provenance_mut(range.start as usize),
        (range.end - range.start) as usize,
    )
}

fn populate(pages: &Range<u64>, write: bool) -> bool {
    let (start, length) = pointer_and_length(pages);
    let advice = if write {
        libc::MADV_POPULATE_WRITE
    } else {
        libc::MADV_POPULATE_READ
    };
    // SAFETY: this changes no contents, and fails where an access would raise a signal.
    unsafe { libc::madvise(start, length, advice) == 0 }
}

/// Whether the process has mapped all of these pages, with whatever protection.
pub fn is_mapped(pages: &Range<u64>) -> bool {
    const PAGES_AT_ONCE: usize = 4096;
    let (mut residency, step) = ([0u8; PAGES_AT_ONCE], PAGES_AT_ONCE as u64 * PAGE);
    pages.clone().step_by(step as usize).all(|first| {
        let (start, length) =
            pointer_and_length(&(first..pages.end.min(first.saturating_add(step))));
        // SAFETY: there is a byte for each page. Valgrind would report `msync` on bytes that lie beside
        // an allocation in its pages, and `madvise` would replace the program's advice.
        unsafe { libc::mincore(start, length, residency.as_mut_ptr()) == 0 }
    })
}

/// The checks that have passed. They are trusted for one dispatch or one piece of a copy.
#[derive(Default)]
pub struct Probes(Mutex<BTreeSet<(u64, u64, bool)>>);

impl Probes {
    /// Usable host addresses within `bounds` and around `address`, if that is usable.
    pub fn usable(&self, address: u64, bounds: &Range<u64>, write: bool) -> Option<Range<u64>> {
        let windows = WINDOWS.map(|size| {
            let start = address & !(size - 1);
            start.max(bounds.start)..(start + size).min(bounds.end)
        });
        let key = |window: &Range<u64>| (window.start, window.end, write);
        let passed = self.0.lock().unpoisoned();
        if let Some(window) = windows.iter().find(|window| passed.contains(&key(window))) {
            return Some(window.clone());
        }
        drop(passed);
        let passes = |window: &Range<u64>| {
            if *CAN_POPULATE {
                populate(window, write)
            } else {
                is_mapped(window)
            }
        };
        let window = windows.into_iter().find(passes)?;
        self.0.lock().unpoisoned().insert(key(&window));
        Some(window)
    }
}
