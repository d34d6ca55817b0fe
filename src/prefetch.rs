//! A hint for memory that is about to be read, and is likely to have left the CPU's cache.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

/// Fetches `value` into the CPU's cache. Any address will do.
#[inline(always)]
pub fn prefetch<T>(value: *const T) {
    for offset in (0..size_of::<T>()).step_by(64) {
        // SAFETY: every x86-64 processor has SSE, and a prefetch cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(value.wrapping_byte_add(offset).cast()) };
    }
}
