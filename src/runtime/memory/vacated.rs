//! Where allocations have been. An address that is in none may be the program's own memory or a
//! stale pointer, and only a system call can tell; this says when that is worth making.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::HUGE_PAGE_BYTES;
use crate::foreign;

const BITS: usize = 1 << 20;

/// A bit for each huge page, which those far apart share. None is ever cleared.
static VACATED: [AtomicU64; BITS / 64] = [const { AtomicU64::new(0) }; _];

#[inline]
fn bit_of(page: usize) -> (&'static AtomicU64, u64) {
    (&VACATED[page % BITS / 64], 1 << (page % 64))
}

/// `range` has been an allocation's, or is one's now.
pub fn note(range: Range<usize>) {
    for page in range.start / HUGE_PAGE_BYTES..range.end.div_ceil(HUGE_PAGE_BYTES) {
        let (word, bit) = bit_of(page);
        if word.load(Ordering::Relaxed) & bit == 0 {
            word.fetch_or(bit, Ordering::Relaxed);
        }
    }
}

/// False if `range`, which is in no allocation, has given cause to look and cannot be read.
#[inline]
pub fn may_be_pageable(range: Range<usize>) -> bool {
    /// Linux maps nothing outside these unless it is asked to, and handles lie above them.
    const USUAL: Range<usize> = 64 << 10..1 << 47;
    /// Beside a copy of this size a system call costs nothing.
    const LONG: usize = 1 << 20;
    let (word, bit) = bit_of(range.start / HUGE_PAGE_BYTES);
    let is_suspect = word.load(Ordering::Relaxed) & bit != 0
        || !USUAL.contains(&range.start)
        || range.len() > LONG;
    !is_suspect || foreign::is_readable(range)
}
