//! Copies with streaming stores, which neither fetch the target's old contents nor leave the new
//! ones in the CPU's caches. They suit memory that this thread will not read.

/// A shorter run fills too few whole cache lines to gain.
const SHORTEST_STREAMED_RUN: usize = 4 << 10;

/// Copies `len` bytes, as [`std::ptr::copy`] does.
///
/// # Safety
/// As for that.
#[inline]
pub unsafe fn copy(to: *mut u8, from: *const u8, len: usize) {
    let overlaps = to.addr().abs_diff(from.addr()) < len;
    // SAFETY: the caller's promise.
    unsafe {
        if len < SHORTEST_STREAMED_RUN || overlaps {
            to.copy_from(from, len);
        } else {
            stream(to, from, len);
        }
    }
}

/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[cfg(target_arch = "x86_64")]
unsafe fn stream(to: *mut u8, from: *const u8, len: usize) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

    type Line = [__m128i; 4];
    const LINE_BYTES: usize = size_of::<Line>();
    let head = to.align_offset(LINE_BYTES).min(len);
    let tail = len - (len - head) % LINE_BYTES;
    // SAFETY: the three parts lie within `len`, the middle one is aligned, and the fence comes
    // before any other use of it.
    unsafe {
        to.copy_from_nonoverlapping(from, head);
        for offset in (head..tail).step_by(LINE_BYTES) {
            let line = from.add(offset).cast::<Line>().read_unaligned();
            for (index, part) in line.into_iter().enumerate() {
                _mm_stream_si128(to.add(offset).cast::<__m128i>().add(index), part);
            }
        }
        _mm_sfence();
        to.add(tail)
            .copy_from_nonoverlapping(from.add(tail), len - tail);
    }
}

/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { to.copy_from_nonoverlapping(from, len) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_exactly_the_bytes_asked_for_at_every_alignment() {
        let source: Vec<u8> = (1..=255).collect();
        for (start, len) in (0..64).flat_map(|start| (0..200).map(move |len| (start, len))) {
            let (mut target, mut expected) = ([0; 300], [0; 300]);
            expected[start..start + len].copy_from_slice(&source[3..3 + len]);
            // SAFETY: both ranges lie within their arrays.
            unsafe { stream(target[start..].as_mut_ptr(), source[3..].as_ptr(), len) };
            assert_eq!(target, expected, "{len} bytes at {start}");
        }
    }

    #[test]
    fn ranges_may_overlap() {
        let before: Vec<u8> = (0..=250).cycle().take(3 * SHORTEST_STREAMED_RUN).collect();
        let len = 2 * SHORTEST_STREAMED_RUN;
        for (to, from) in [(100, 0), (0, 100)] {
            let (mut bytes, mut expected) = (before.clone(), before.clone());
            expected.copy_within(from..from + len, to);
            let start = bytes.as_mut_ptr();
            // SAFETY: both ranges lie within the vector.
            unsafe { copy(start.add(to), start.add(from), len) };
            assert_eq!(bytes, expected);
        }
    }
}
