//! Atomic operations.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::Payload;
use crate::lanes::{LANES, Row, join, lanes_of};
use crate::ops::atomic::AtomicKind;
use crate::ops::vector::Lane;

/// A read-modify-write operation on each lane's cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub apply: fn(Cells),
    pub kind: AtomicKind,
}

/// The memory of some lanes' atomic operation. The payload is four rows, which hold the words of
/// the two operands, and whose first get those of the old value.
pub(crate) struct Cells<'a> {
    origin: *mut u8,
    offsets: &'a Row,
    lanes: u64,
    size: u32,
    /// Whether other threads may use the memory too.
    shared: bool,
    payload: &'a mut Payload,
}

impl<'a> Cells<'a> {
    /// # Safety
    /// For each of `lanes`, `size` bytes at `origin + offsets[lane]` must be writable, and aligned to
    /// `size`.
    pub(super) unsafe fn new(
        origin: *mut u8,
        offsets: &'a Row,
        lanes: u64,
        size: u32,
        shared: bool,
        payload: &'a mut Payload,
    ) -> Self {
        Self {
            origin,
            offsets,
            lanes,
            size,
            shared,
            payload,
        }
    }

    /// Gives each cell the value `new(old value, first operand, second operand)`, lane by lane.
    #[inline(always)]
    pub fn update<T: Lane>(self, new: impl Fn(T, T, T) -> T) {
        assert!(size_of::<T>() == self.size as usize);
        let (rows, words) = (
            self.payload.0.as_chunks_mut::<LANES>().0,
            size_of::<T>() / 4,
        );
        macro_rules! apply {
            ($atomic:ty, $word:ty) => {
                for lane in lanes_of(self.lanes) {
                    let host = self.origin.wrapping_add(self.offsets[lane] as usize);
                    // SAFETY: `new` was promised an aligned and writable cell of this size.
                    let cell = unsafe { <$atomic>::from_ptr(host.cast()) };
                    let operand =
                        |row: usize| T::from_lane(join(rows[row][lane], rows[row + 1][lane]));
                    let (data, other) = (operand(0), operand(words));
                    let new =
                        |old: $word| new(T::from_lane(old.into()), data, other).to_lane() as $word;
                    let old = u64::from(if self.shared {
                        cell.update(SeqCst, SeqCst, new)
                    } else {
                        let old = cell.load(Relaxed);
                        cell.store(new(old), Relaxed);
                        old
                    });
                    for (word, row) in rows.iter_mut().enumerate().take(words) {
                        row[lane] = (old >> (32 * word)) as u32;
                    }
                }
            };
        }
        match size_of::<T>() {
            4 => apply!(AtomicU32, u32),
            8 => apply!(AtomicU64, u64),
            size => unreachable!("no atomic operation has {size} bytes"),
        }
    }
}
