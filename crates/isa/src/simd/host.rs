//! What the emulator asks of a host's SIMD instructions, beyond what a compiler makes of plain loops.

use crate::exec::Executor;
use crate::lanes::{GROUPS, of_group};
use crate::step::{Failed, GangFn, Step, for_each_wave};
use crate::wave::Wave;

/// The number of lanes that are handled at once.
pub const GROUP: usize = 16;
pub type Group = [u32; GROUP];

/// Proof that the CPU has a set of instructions.
///
/// Its operations are fast only inside a `body` given to [`fill`](Self::fill) or
/// [`step`](Self::step), which is compiled for those instructions. So the body, and all that lies
/// between it and the operations, must be `#[inline(always)]`.
pub trait Host: Copy + Send + Sync + 'static {
    /// A [`Group`] in registers.
    type Words: Copy;

    /// Runs `body`. What that writes is a parameter rather than a capture, which tells the compiler
    /// that it overlaps nothing that `body` reads. Without that, loops do not vectorise.
    fn fill<T, R>(self, out: &mut T, body: impl FnOnce(&mut T) -> R) -> R;

    fn gang_step(self, body: impl GangFn) -> Step;

    fn step(
        self,
        body: impl Fn(&mut Wave, &mut Executor) -> Result<(), Failed> + Send + Sync + 'static,
    ) -> Step {
        self.gang_step(for_each_wave(body))
    }

    fn load(self, group: &Group) -> Self::Words;
    fn store(self, words: Self::Words) -> Group;
    fn splat(self, word: u32) -> Self::Words;

    fn add(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn and(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn xor(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// `a * b + c` in single precision, rounded once.
    fn mul_add(self, a: Self::Words, b: Self::Words, c: Self::Words) -> Self::Words;
    /// Each of `counts` must be below 32, as in [`shift_right`](Self::shift_right).
    fn shift_left(self, words: Self::Words, counts: Self::Words) -> Self::Words;
    fn shift_right(self, words: Self::Words, counts: Self::Words) -> Self::Words;

    /// The lanes whose top bit is set.
    fn signs(self, words: Self::Words) -> u16;
    /// The lanes that are above `limit`, without a sign.
    fn above(self, words: Self::Words, limit: u32) -> u16;
    /// `chosen` in the lanes of `mask`, and `other` in the rest.
    fn select(self, mask: u16, chosen: Self::Words, other: Self::Words) -> Self::Words;
    /// For each lane, the word of `table` that the low five bits of its index name.
    fn look_up(self, table: [Self::Words; 2], indices: Self::Words) -> Self::Words;
    /// The first, second, third and fourth word of each lane's `quad`.
    fn transpose(self, quad: impl Fn(usize) -> [u32; 4]) -> [Self::Words; 4];

    /// [`half::widen`](crate::ops::half::widen), unless a lane is a NaN.
    fn widen_numbers(self, halves: Self::Words) -> Self::Words;
    /// [`half::narrow`](crate::ops::half::narrow), unless a lane is a NaN.
    fn narrow_numbers(self, singles: Self::Words) -> Self::Words;

    /// A hint that `address`, which need not be valid, will be used.
    fn prefetch(self, address: *const u8);

    /// The lanes in which any of `bits` is set.
    #[inline(always)]
    fn having(self, words: Self::Words, bits: u32) -> u16 {
        self.above(self.and(words, self.splat(bits)), 0)
    }

    /// [`signs`](Self::signs) of several groups.
    #[inline(always)]
    fn lanes_set(self, groups: &[Group]) -> u64 {
        let mut mask = 0;
        for (index, group) in groups.iter().enumerate() {
            mask |= u64::from(self.signs(self.load(group))) << (GROUP * index);
        }
        mask
    }

    /// Writes the lanes of `mask`.
    #[inline(always)]
    fn write(self, group: &mut Group, mask: u16, words: Self::Words) {
        *group = self.store(if mask == u16::MAX {
            words
        } else {
            self.select(mask, words, self.load(group))
        });
    }

    /// A whole row in registers, with 0 in the lanes that are not in `mask`.
    #[inline(always)]
    fn load_row(self, groups: &[Group], mask: u64) -> [Self::Words; GROUPS] {
        let mut row = [self.splat(0); GROUPS];
        for (index, words) in row.iter_mut().enumerate() {
            *words = self.select(of_group(mask, index), self.load(&groups[index]), *words);
        }
        row
    }

    /// For each lane, the lane of `row` that the low six bits of its index name.
    #[inline(always)]
    fn shuffle(self, [a, b, c, d]: [Self::Words; GROUPS], indices: Self::Words) -> Self::Words {
        let (low, high) = (self.look_up([a, b], indices), self.look_up([c, d], indices));
        self.select(self.having(indices, 32), high, low)
    }
}
