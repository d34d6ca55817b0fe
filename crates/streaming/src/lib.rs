//! Copies with streaming stores, which neither fetch the target's old contents nor leave the new
//! ones in the CPU's caches. They suit memory that this thread will not read.

/// A shorter run fills too few whole cache lines to gain.
const SHORTEST_STREAMED_RUN: usize = 4 << 10;

/// How much of a copy passes by the caches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Streamed {
    /// Every whole cache line.
    All,
    /// The first half, while ordinary stores write the second.
    Half,
}

/// Copies `len` bytes, as [`std::ptr::copy`] does.
///
/// # Safety
/// As for that.
#[inline]
pub unsafe fn copy(to: *mut u8, from: *const u8, len: usize, part: Streamed) {
    let overlaps = to.addr().abs_diff(from.addr()) < len;
    // SAFETY: the caller's promise.
    unsafe {
        if len < SHORTEST_STREAMED_RUN || overlaps {
            to.copy_from(from, len);
        } else {
            stream(to, from, len, part);
        }
    }
}

/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[cfg(target_arch = "x86_64")]
unsafe fn stream(to: *mut u8, from: *const u8, len: usize, part: Streamed) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

    type Line = [__m128i; 4];
    const LINE_BYTES: usize = size_of::<Line>();
    let head = to.align_offset(LINE_BYTES).min(len);
    let lanes = if part == Streamed::Half { 2 } else { 1 };
    let lane_bytes = (len - head) / lanes / LINE_BYTES * LINE_BYTES;
    let tail = head + lanes * lane_bytes;
    // SAFETY: the head, the lanes and the tail lie within `len`, the lanes are aligned, and the
    // fence comes before any other use of them.
    unsafe {
        to.copy_from_nonoverlapping(from, head);
        for offset in (head..head + lane_bytes).step_by(LINE_BYTES) {
            let line = from.add(offset).cast::<Line>().read_unaligned();
            for (index, vector) in line.into_iter().enumerate() {
                _mm_stream_si128(to.add(offset).cast::<__m128i>().add(index), vector);
            }
            if part == Streamed::Half {
                let offset = offset + lane_bytes;
                to.add(offset)
                    .copy_from_nonoverlapping(from.add(offset), LINE_BYTES);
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
unsafe fn stream(to: *mut u8, from: *const u8, len: usize, _: Streamed) {
    // SAFETY: the caller's promise.
    unsafe { to.copy_from_nonoverlapping(from, len) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_exactly_the_bytes_asked_for_at_every_alignment() {
        let source: Vec<u8> = (1..=255).cycle().take(400).collect();
        for (start, len) in (0..64).flat_map(|start| (0..390).map(move |len| (start, len))) {
            for part in [Streamed::All, Streamed::Half] {
                let (mut target, mut expected) = ([0; 500], [0; 500]);
                expected[start..start + len].copy_from_slice(&source[3..3 + len]);
                // SAFETY: both ranges lie within their arrays.
                unsafe {
                    stream(
                        target[start..].as_mut_ptr(),
                        source[3..].as_ptr(),
                        len,
                        part,
                    )
                };
                assert_eq!(target, expected, "{len} bytes at {start}, {part:?}");
            }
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
            unsafe { copy(start.add(to), start.add(from), len, Streamed::All) };
            assert_eq!(bytes, expected);
        }
    }
}
