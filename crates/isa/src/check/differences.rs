//! How a twin's bytes differ from its wave's: their exclusive or.

use std::ops::Range;

use super::{Accessed, Run};
use crate::lanes::{LANES, lanes_of};

/// The difference in an unwritten byte. From zeros it makes a huge positive number of any type, or
/// in half precision a NaN, so that the usual values lie between the two.
pub const UNWRITTEN: u8 = 0x7f;
/// The difference in a byte beyond an allocation's end, which must not pass for a copy of the above.
pub const BEYOND: u8 = 0xff;

/// The differences in up to 16 bytes, the first in the low bits.
pub type Difference = u128;

/// `byte` in each of the places that `places` has a bit for.
pub fn in_places(byte: u8, places: u16) -> Difference {
    Difference::from_le_bytes(std::array::from_fn(|at| byte * (places >> at & 1) as u8))
}

/// A bit for each byte that differs, if all of them do as unwritten bytes do.
pub fn unwritten_places(difference: Difference) -> Option<u16> {
    let bytes = (0..16).zip(difference.to_le_bytes());
    let places = bytes.fold(0, |places, (at, byte)| places | u16::from(byte != 0) << at);
    (difference == in_places(UNWRITTEN, places)).then_some(places)
}

/// The differences in the data of one access.
pub struct LaneDifferences {
    /// The lanes that have any.
    pub lanes: u64,
    /// If those all have the same, it is here, and `values` do not count.
    common: Option<Difference>,
    values: [Difference; LANES],
}

impl Default for LaneDifferences {
    fn default() -> Self {
        Self {
            lanes: 0,
            common: None,
            values: [0; _],
        }
    }
}

/// The `size` bytes from `at` on.
pub fn part(difference: Difference, at: u32, size: u32) -> Difference {
    difference >> (8 * at) & Difference::MAX >> (128 - 8 * size)
}

/// The difference in `size` bytes that are all unwritten.
pub fn all_unwritten(size: u32) -> Difference {
    part(Difference::from_le_bytes([UNWRITTEN; _]), 0, size)
}

impl LaneDifferences {
    /// The `size` bytes from `at` on.
    pub fn get(&self, lane: usize, at: u32, size: u32) -> Difference {
        match self.lanes >> lane & 1 {
            0 => 0,
            _ => part(self.common.unwrap_or(self.values[lane]), at, size),
        }
    }

    /// The same, if it is known to be equal in all `lanes`.
    pub fn common_to(&self, lanes: u64, at: u32, size: u32) -> Option<Difference> {
        let common = self.common.filter(|_| lanes & !self.lanes == 0)?;
        Some(part(common, at, size))
    }

    pub fn add(&mut self, lane: usize, at: u32, difference: Difference) {
        if difference != 0 {
            if let Some(common) = self.common.take() {
                lanes_of(self.lanes).for_each(|lane| self.values[lane] = common);
            }
            self.values[lane] = self.get(lane, 0, 16) | difference << (8 * at);
            self.lanes |= 1 << lane;
        }
    }

    /// `difference` is not 0.
    pub fn add_to_all(&mut self, lanes: u64, at: u32, difference: Difference) {
        match &mut self.common {
            common if self.lanes == 0 => {
                (*common, self.lanes) = (Some(difference << (8 * at)), lanes)
            }
            Some(common) if self.lanes == lanes => *common |= difference << (8 * at),
            _ => lanes_of(lanes).for_each(|lane| self.add(lane, at, difference)),
        }
    }
}

/// The differences in LDS, or in a wave's scratch. Beyond the bytes that it holds there are none.
#[derive(Default)]
pub struct MemoryDifferences(Vec<u8>);

impl MemoryDifferences {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    fn held(&self, bytes: Range<u64>) -> Range<usize> {
        let clip = |offset: u64| self.0.len().min(offset as usize);
        clip(bytes.start)..clip(bytes.end)
    }

    #[inline]
    pub fn is_any_in(&self, bytes: Range<u64>) -> bool {
        !self.0.is_empty()
            && self.0[self.held(bytes)]
                .iter()
                .fold(0, |all, byte| all | byte)
                != 0
    }

    /// Whether an access meets any, if the memory starts at `origin`.
    #[inline]
    pub fn meets(&self, access: Accessed, origin: u64) -> bool {
        let has_any = |Run { bytes, .. }| self.is_any_in(bytes.start - origin..bytes.end - origin);
        !self.0.is_empty() && access.runs().any(has_any)
    }

    pub fn get(&self, bytes: Range<u64>) -> Difference {
        let (mut value, held) = ([0; 16], self.held(bytes));
        value[..held.len()].copy_from_slice(&self.0[held]);
        Difference::from_le_bytes(value)
    }

    pub fn set(&mut self, bytes: Range<u64>, difference: Difference) {
        if difference != 0 {
            self.0.resize(self.0.len().max(bytes.end as usize), 0);
        }
        let held = self.held(bytes);
        self.0[held.clone()].copy_from_slice(&difference.to_le_bytes()[..held.len()]);
    }
}
