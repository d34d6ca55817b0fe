//! Where a kernel's explicit arguments go, sorted by size, so that copying them takes no branch
//! that depends on their types.

use std::ops::Range;

#[derive(Debug)]
pub struct Explicit {
    ranges: Box<[Range<usize>]>,
    /// Where the last one ends.
    len: usize,
    of_eight_bytes: Box<[Group]>,
    of_four_bytes: Box<[Group]>,
    others: Box<[Slot]>,
}

/// An index in `ranges`, and the start of that range.
#[derive(Debug, Clone, Copy)]
struct Slot {
    index: usize,
    offset: usize,
}

/// Slots that are copied in one turn of a loop. The compiler would unroll a shorter turn, which
/// costs more than it saves on lists as short as these.
type Group = [Slot; 3];

/// The last group repeats a slot if it has to.
fn grouped(slots: &[Slot]) -> Box<[Group]> {
    let group = |some: &[Slot]| std::array::from_fn(|place| some[place % some.len()]);
    slots
        .chunks(size_of::<Group>() / size_of::<Slot>())
        .map(group)
        .collect()
}

impl Explicit {
    pub fn new(ranges: Vec<Range<usize>>) -> Self {
        let slots = |has_size: fn(usize) -> bool| -> Box<[Slot]> {
            let all = ranges.iter().enumerate();
            all.filter(|(_, range)| has_size(range.len()))
                .map(|(index, range)| Slot {
                    index,
                    offset: range.start,
                })
                .collect()
        };
        Self {
            len: ranges.iter().map(|range| range.end).max().unwrap_or(0),
            of_eight_bytes: grouped(&slots(|size| size == 8)),
            of_four_bytes: grouped(&slots(|size| size == 4)),
            others: slots(|size| size != 8 && size != 4),
            ranges: ranges.into(),
        }
    }

    #[inline(always)]
    pub fn ranges(&self) -> &[Range<usize>] {
        &self.ranges
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Copies each argument to its place in `block`.
    ///
    /// # Safety
    /// Each of `values` must point to as many readable bytes as its argument has.
    #[inline(always)]
    pub unsafe fn gather(&self, values: &[*const u8], block: &mut [u8]) {
        assert!(values.len() >= self.ranges.len());
        let block = block[..self.len].as_mut_ptr();
        // SAFETY: a slot is of one of the ranges, which the checks above cover; and the caller's promise.
        let copy = |&Slot { index, offset }: &Slot, size| unsafe {
            (block.add(offset)).copy_from_nonoverlapping(*values.get_unchecked(index), size);
        };
        for group in &self.of_eight_bytes {
            group.iter().for_each(|slot| copy(slot, 8));
        }
        for group in &self.of_four_bytes {
            group.iter().for_each(|slot| copy(slot, 4));
        }
        for slot in &self.others {
            copy(slot, self.ranges[slot.index].len());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_argument_lands_in_its_range_and_nothing_else_changes(
            gaps_and_sizes in prop::collection::vec(
                (0..5usize, prop::sample::select(&[0, 1, 2, 4, 4, 8, 8, 12][..])),
                0..20,
            ),
        ) {
            let (mut expected, mut ranges, mut values) = (Vec::new(), Vec::new(), Vec::new());
            for (number, (gap, size)) in (1..).zip(gaps_and_sizes) {
                expected.resize(expected.len() + gap, 0);
                ranges.push(expected.len()..expected.len() + size);
                values.push(vec![number; size]);
                expected.resize(expected.len() + size, number);
            }
            expected.push(0);
            let mut block = vec![0u8; expected.len()];
            let pointers: Vec<_> = values.iter().map(|value| value.as_ptr()).collect();
            // SAFETY: each value has the size of its range.
            unsafe { Explicit::new(ranges).gather(&pointers, &mut block) };
            prop_assert_eq!(block, expected);
        }
    }
}
