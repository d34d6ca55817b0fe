//! Copies on the CPU into memory that only a GPU will read. Streaming stores neither fetch the
//! target's old contents nor push the program's data out of the caches.

use super::CopyJob;

/// A shorter run fills too few whole cache lines to gain.
const SHORTEST_STREAMED_RUN: usize = 4 << 10;

impl CopyJob {
    /// As [`do_on_cpu`](Self::do_on_cpu), for ends that do not overlap.
    ///
    /// # Safety
    /// As for that.
    pub(super) unsafe fn stream_on_cpu(self) {
        for (to, from, len) in self.runs() {
            // SAFETY: the caller's promise.
            unsafe {
                if len < SHORTEST_STREAMED_RUN {
                    to.copy_from_nonoverlapping(from, len);
                } else {
                    stream(to, from, len);
                }
            }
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
}
