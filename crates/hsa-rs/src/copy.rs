//! The copy engines.

use std::ptr;

use crate::sys::{Handle, call};
use crate::{Agent, Result, Signal, SignalHandle};

/// The source or the destination of a copy.
#[derive(Debug, Clone, Copy)]
pub struct CopyEnd {
    /// The address as GPUs see it.
    pub address: usize,
    /// The agent whose memory it is. The pair of agents selects the engine.
    pub agent: Agent,
}

/// Has a copy engine copy `len` bytes once all of `after` are 0, then lower `done` by one.
///
/// # Safety
/// Both ranges, and all the signals, must stay alive until then.
#[inline]
pub unsafe fn copy_async(
    to: CopyEnd,
    from: CopyEnd,
    len: usize,
    after: &[SignalHandle],
    done: &Signal,
) -> Result<()> {
    let ((count, list), done) = (dependencies(after), done.handle().0);
    // SAFETY: the caller's promise; `list` holds `count` handles.
    unsafe {
        call!(hsa_amd_memory_async_copy(
            to.address,
            to.agent.0,
            from.address,
            from.agent.0,
            len,
            count,
            list,
            done
        ))
    }
}

/// The source or the destination of a [`Rectangle`].
#[derive(Debug, Clone, Copy)]
pub struct Surface {
    /// Of the first byte, as GPUs see it.
    pub address: usize,
    /// The bytes from one row to the next; unused if there is only one.
    pub row_pitch: usize,
    /// The bytes from one slice to the next; unused if there is only one.
    pub slice_pitch: usize,
    /// Whether this is the GPU's memory, rather than the host's.
    pub is_on_device: bool,
}

/// A copy of slices of rows that is within the limits of every copy engine.
#[derive(Debug, Clone, Copy)]
pub struct Rectangle {
    /// For the destination and the source: `hsa_pitched_ptr_t`, and the corner's place in it.
    ends: [([usize; 3], [u32; 3]); 2],
    size: [u32; 3],
    direction: u32,
}

impl Rectangle {
    /// `None` unless an engine can copy `size`, which is bytes, rows and slices.
    pub fn new(to: Surface, from: Surface, size: [usize; 3]) -> Option<Self> {
        /// In elements, on the GPUs with the narrowest fields. With one slice, ROCr turns long
        /// rows into slices.
        const MOST_ROW_PITCH: usize = 1 << 16;
        const MOST_SLICE_PITCH: usize = 1 << 28;
        let [width, height, depth] = size;
        let ends = [to, from].map(|end| {
            let x = end.address % 4;
            let row = match (height, depth) {
                (1, 1) => (x + width).next_multiple_of(4),
                _ => end.row_pitch,
            };
            let slice = if depth == 1 { 0 } else { end.slice_pitch };
            ([end.address - x, row, slice], x)
        });
        // The largest element, up to 16 bytes, that divides them all.
        let lengths = ends.iter().map(|&([_, row, slice], x)| row | slice | x);
        let element = lengths.fold(width | 16, |a, b| a | b).trailing_zeros();
        let fits = |&([_, row, slice], x): &([usize; 3], usize)| {
            let is_in_limits = match depth {
                1 => height == 1 || row >> element <= MOST_SLICE_PITCH,
                _ => {
                    row >> element <= MOST_ROW_PITCH
                        && slice >> element <= MOST_SLICE_PITCH
                        && row.saturating_mul(height) <= slice
                }
            };
            (row | slice) % 4 == 0 && x + width <= row && is_in_limits
        };
        let direction = u32::from(to.is_on_device) | u32::from(from.is_on_device) << 1;
        // ROCr counts through a side in 32 bits, in steps that may pass its end.
        let side = |len| i32::try_from(len).ok().map(i32::unsigned_abs);
        (direction != 0 && ends.iter().all(fits)).then_some(Self {
            ends: ends.map(|(surface, x)| (surface, [x as u32, 0, 0])),
            size: [side(width)?, side(height)?, side(depth)?],
            direction,
        })
    }

    /// As [`copy_async`], on an engine of `gpu`. It fails if that has none.
    ///
    /// # Safety
    /// Both surfaces, and all the signals, must stay alive until then.
    pub unsafe fn copy_async(
        &self,
        gpu: Agent,
        after: &[SignalHandle],
        done: &Signal,
    ) -> Result<()> {
        let [(to, to_corner), (from, from_corner)] = &self.ends;
        let (count, list) = dependencies(after);
        // SAFETY: the caller's promise; `list` holds `count` handles.
        unsafe {
            call!(hsa_amd_memory_async_copy_rect(
                to,
                to_corner,
                from,
                from_corner,
                &raw const self.size,
                gpu.0,
                self.direction,
                count,
                list,
                done.handle().0
            ))
        }
    }
}

/// ROCr wants an empty list to be null.
fn dependencies(after: &[SignalHandle]) -> (u32, *const Handle) {
    match after {
        [] => (0, ptr::null()),
        _ => (after.len() as u32, after.as_ptr().cast()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fits(address: usize, row_pitch: usize, slice_pitch: usize, size: [usize; 3]) -> bool {
        let device = Surface {
            address,
            row_pitch,
            slice_pitch,
            is_on_device: true,
        };
        Rectangle::new(device, device, size).is_some()
    }

    #[test]
    fn an_engine_needs_pitches_of_whole_words_that_hold_the_row() {
        assert!(fits(4099, 8, 1, [5, 9, 1]));
        assert!(!fits(4099, 8, 0, [6, 9, 1]));
        assert!(!fits(4096, 10, 0, [5, 9, 1]));
        assert!(!fits(4096, 8, 74, [5, 9, 2]));
        assert!(fits(4099, 0, 0, [1001, 1, 1]));
    }

    #[test]
    fn the_limits_of_pitches_count_elements() {
        assert!(fits(4096, 1 << 20, 1 << 22, [32, 4, 2]));
        assert!(!fits(4096, 1 << 20, 1 << 22, [33, 4, 2]));
        assert!(fits(4096, 1 << 28, 0, [33, 4, 1]));
        assert!(!fits(4096, 1 << 29, 0, [33, 4, 1]));
        assert!(!fits(4096, 0, 0, [1 << 32, 1, 1]));
    }
}
