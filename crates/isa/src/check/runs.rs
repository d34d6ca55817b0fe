//! The bytes of a wave's access, as few ranges.

use std::ops::Range;

use crate::Simd;
use crate::lanes::{GROUPS, LANE_INDEX, LANES, Row, lanes_of};
use crate::simd::{GROUP, Host, with_host};

/// `size` bytes at `base + offsets[lane]`, for each of at least one lane.
#[derive(Clone, Copy)]
pub struct Accessed<'a> {
    pub(crate) simd: Simd,
    pub(crate) base: u64,
    pub(crate) offsets: &'a Row,
    pub(crate) lanes: u64,
    pub(crate) size: u32,
}

/// The bytes of neighbouring lanes from `lane` on, each of which starts where the last ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub bytes: Range<u64>,
    pub lane: usize,
}

impl Accessed<'_> {
    #[inline]
    pub(crate) fn of_lane(&self, lane: usize) -> Range<u64> {
        let start = self.base.wrapping_add(self.offsets[lane % LANES].into());
        start..start.wrapping_add(self.size.into())
    }

    /// The address of the first lane.
    #[inline]
    pub fn first(&self) -> u64 {
        self.of_lane(self.lanes.trailing_zeros() as usize).start
    }

    /// The bytes of all lanes, counted again where they overlap.
    #[inline]
    pub fn byte_count(&self) -> u64 {
        (self.lanes.count_ones() * self.size).into()
    }

    #[inline]
    pub(crate) fn is_within(&self, bounds: Range<u64>) -> bool {
        self.lanes_outside(bounds) == 0
    }

    /// The lanes whose bytes do not all lie in `bounds`.
    #[inline]
    pub(crate) fn lanes_outside(&self, bounds: Range<u64>) -> u64 {
        let first = u32::try_from(bounds.start.saturating_sub(self.base));
        let last = bounds
            .end
            .checked_sub(self.base.saturating_add(self.size.into()));
        let (Ok(first), Some(last)) = (first, last) else {
            return self.lanes;
        };
        let (offsets, last) = (self.offsets, u32::try_from(last).unwrap_or(u32::MAX));
        self.lanes
            & self
                .simd
                .lanes_where(move |lane| (offsets[lane] < first) | (offsets[lane] > last))
    }

    /// Runs that cover all the bytes. They may overlap.
    #[inline]
    pub fn runs(self) -> impl Iterator<Item = Run> {
        let [same, next] = self.steps();
        let distinct = self.lanes & !(self.lanes << 1 & same);
        let following = distinct & distinct << 1 & next;
        lanes_of(distinct & !following).map(move |lane| {
            let Range { start, end } = self.of_lane(lane);
            let more = (following >> lane >> 1).trailing_ones();
            Run {
                bytes: start..end + u64::from(more * self.size),
                lane,
            }
        })
    }

    /// The lanes whose offset is that of the lane before, and those whose bytes follow that one's.
    fn steps(&self) -> [u64; 2] {
        let (groups, size) = (self.offsets.groups(), self.size);
        with_host!(self.simd, |host| host.fill(
            &mut (),
            #[inline(always)]
            move |()| {
                let back = host.load(&LANE_INDEX.groups()[0]);
                let back = host.add(back, host.splat(GROUP as u32 - 1));
                let (mut same, mut next, mut last) = (0, 0, host.splat(0));
                for (index, group) in groups.iter().enumerate().take(GROUPS) {
                    let own = host.load(group);
                    let before = host.look_up([last, own], back);
                    let after = host.add(before, host.splat(size));
                    same |= u64::from(!host.above(host.xor(own, before), 0)) << (GROUP * index);
                    next |= u64::from(!host.above(host.xor(own, after), 0)) << (GROUP * index);
                    last = own;
                }
                [same, next]
            }
        ))
    }
}

/// The 64-byte lines that `bytes` meet, each with a bit for each of those bytes.
#[inline]
pub fn lines_of(bytes: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    let mut start = bytes.start;
    std::iter::from_fn(move || {
        (start < bytes.end).then(|| {
            let (line, skipped) = (start / 64, start % 64);
            let count = (bytes.end - start).min(64 - skipped);
            start += count;
            (line as usize, u64::MAX >> (64 - count) << skipped)
        })
    })
}

/// The runs of bytes that have a bit in `bits`, whose first stands for `start`.
#[inline]
pub fn runs_of(start: u64, mut bits: u64) -> impl Iterator<Item = Range<u64>> {
    std::iter::from_fn(move || {
        let first = (bits != 0).then(|| bits.trailing_zeros())?;
        let end = first + (bits >> first).trailing_ones();
        bits &= u64::MAX.unbounded_shl(end);
        Some(start + u64::from(first)..start + u64::from(end))
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn runs_have_the_bytes_of_their_lanes_and_no_others() {
        let mut random = fastrand::Rng::with_seed(1);
        for simd in Simd::available().repeat(200) {
            let (size, mut offset) = (random.u32(1..=16), 0);
            let offsets = Row(std::array::from_fn(|_| {
                offset += [0, size, size, size, 1, 100][random.usize(..6)];
                offset
            }));
            let accessed = Accessed {
                simd,
                base: 1 << 40,
                offsets: &offsets,
                lanes: random.u64(1..) | random.u64(..),
                size,
            };
            let mut covered = BTreeSet::new();
            for Run { bytes, lane } in accessed.runs() {
                for (lane, start) in (lane..).zip(bytes.clone().step_by(size as usize)) {
                    assert_eq!(accessed.of_lane(lane).start, start);
                }
                for (line, bits) in lines_of(bytes) {
                    covered.extend(runs_of(64 * line as u64, bits).flatten());
                }
            }
            let wanted = lanes_of(accessed.lanes).flat_map(|lane| accessed.of_lane(lane));
            assert_eq!(covered, wanted.collect());
            let (start, end) = (*covered.first().unwrap(), covered.last().unwrap() + 1);
            let bounds = [start..end, start + 1..end, start..end - 1];
            assert_eq!(
                bounds.map(|it| accessed.is_within(it)),
                [true, false, false]
            );
        }
    }
}
