//! One 32-bit value for each lane of a wave, and lane masks.

use std::ops::{Deref, DerefMut};

use crate::Simd;
use crate::simd::{GROUP, Group};

pub const LANES: usize = 64;
pub const GROUPS: usize = LANES / GROUP;
pub const ALL_LANES: u64 = u64::MAX;

/// A vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Row(pub [u32; LANES]);

/// The low and high words of 64-bit values. Narrower values use the first row alone.
pub type Pair = [Row; 2];

/// Each lane's own number.
pub static LANE_INDEX: Row = {
    let mut row = Row::ZERO;
    let mut lane = 0;
    while lane < LANES {
        row.0[lane] = lane as u32;
        lane += 1;
    }
    row
};

impl Row {
    pub const ZERO: Self = Self([0; LANES]);

    #[inline(always)]
    pub fn groups(&self) -> &[Group] {
        self.0.as_chunks().0
    }

    #[inline(always)]
    pub fn groups_mut(&mut self) -> &mut [Group] {
        self.0.as_chunks_mut().0
    }

    /// Sets each lane to `value(lane, old value)`.
    #[inline(always)]
    pub fn update(&mut self, value: impl Fn(usize, u32) -> u32) {
        for lane in 0..LANES {
            self.0[lane] = value(lane, self.0[lane]);
        }
    }

    /// [`update`](Self::update) in host SIMD instructions.
    #[inline(always)]
    pub fn compute(&mut self, simd: Simd, value: impl Fn(usize, u32) -> u32) {
        simd.fill(
            self,
            #[inline(always)]
            move |row| row.update(value),
        );
    }

    /// Copies the lanes of `mask` from `new`.
    #[inline]
    pub fn blend(&mut self, simd: Simd, new: &Row, mask: u64) {
        if mask == ALL_LANES {
            simd.fill(
                self,
                #[inline(always)]
                move |row| *row = *new,
            );
        } else {
            simd.fill(
                self,
                #[inline(always)]
                move |row| {
                    for_each_bit(mask, |lane, set| {
                        let chosen = u32::from(set).wrapping_neg();
                        row[lane] = new[lane] & chosen | row[lane] & !chosen;
                    });
                },
            );
        }
    }
}

impl Default for Row {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Works in halves, so that every value in the loop is 32 bits wide.
#[inline(always)]
fn for_each_bit(mask: u64, mut visit: impl FnMut(usize, bool)) {
    for bit in 0..32 {
        visit(bit, mask as u32 & (1 << bit) != 0);
    }
    for bit in 0..32 {
        visit(32 + bit, (mask >> 32) as u32 & (1 << bit) != 0);
    }
}

/// The lanes of `mask`, lowest first.
#[inline(always)]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The part of `mask` for one group of lanes.
#[inline(always)]
pub fn of_group(mask: u64, group: usize) -> u16 {
    (mask >> (GROUP * group)) as u16
}

#[inline(always)]
pub fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}
