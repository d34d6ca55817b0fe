//! Plain loops, for any CPU.

use std::array::from_fn;

use super::{GROUP, Group, Host};
use crate::ops::half;
use crate::step::{GangFn, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Portable;

#[inline(always)]
fn lanes_where(test: impl Fn(usize) -> bool) -> u16 {
    (0..GROUP).fold(0, |mask, lane| mask | u16::from(test(lane)) << lane)
}

impl Host for Portable {
    type Words = Group;

    #[inline(never)]
    fn fill<T, R>(self, out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
        body(out)
    }

    fn gang_step(self, body: impl GangFn) -> Step {
        Box::new(body)
    }

    #[inline]
    fn load(self, group: &Group) -> Group {
        *group
    }

    #[inline]
    fn store(self, words: Group) -> Group {
        words
    }

    #[inline]
    fn splat(self, word: u32) -> Group {
        [word; _]
    }

    #[inline]
    fn add(self, a: Group, b: Group) -> Group {
        from_fn(|lane| a[lane].wrapping_add(b[lane]))
    }

    #[inline]
    fn and(self, a: Group, b: Group) -> Group {
        from_fn(|lane| a[lane] & b[lane])
    }

    #[inline]
    fn mul_add(self, a: Group, b: Group, c: Group) -> Group {
        let [a, b, c] = [a, b, c].map(|group| group.map(f32::from_bits));
        from_fn(|lane| a[lane].mul_add(b[lane], c[lane]).to_bits())
    }

    #[inline]
    fn xor(self, a: Group, b: Group) -> Group {
        from_fn(|lane| a[lane] ^ b[lane])
    }

    #[inline]
    fn shift_left(self, words: Group, counts: Group) -> Group {
        from_fn(|lane| words[lane].wrapping_shl(counts[lane]))
    }

    #[inline]
    fn shift_right(self, words: Group, counts: Group) -> Group {
        from_fn(|lane| words[lane].wrapping_shr(counts[lane]))
    }

    #[inline]
    fn signs(self, words: Group) -> u16 {
        self.above(words, i32::MAX as u32)
    }

    #[inline]
    fn above(self, words: Group, limit: u32) -> u16 {
        lanes_where(|lane| words[lane] > limit)
    }

    #[inline]
    fn select(self, mask: u16, chosen: Group, other: Group) -> Group {
        from_fn(|lane| {
            let all = u32::from(u32::from(mask) & 1 << lane != 0).wrapping_neg();
            chosen[lane] & all | other[lane] & !all
        })
    }

    #[inline]
    fn look_up(self, table: [Group; 2], indices: Group) -> Group {
        indices.map(|index| table.as_flattened()[index as usize % (2 * GROUP)])
    }

    #[inline]
    fn transpose(self, quad: impl Fn(usize) -> [u32; 4]) -> [Group; 4] {
        let quads: [_; GROUP] = from_fn(quad);
        from_fn(|word| quads.map(|quad| quad[word]))
    }

    #[inline]
    fn prefetch(self, _: *const u8) {}

    #[inline]
    fn widen_numbers(self, halves: Group) -> Group {
        halves.map(|bits| half::widen(bits).to_bits())
    }

    #[inline]
    fn narrow_numbers(self, singles: Group) -> Group {
        singles.map(|bits| half::narrow(f32::from_bits(bits)))
    }
}
