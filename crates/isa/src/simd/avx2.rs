//! AVX2, in which a group of lanes is two registers.

use std::arch::is_x86_feature_detected as has;
use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Group, Host};
use crate::exec::Executor;
use crate::step::{GangFn, Step};
use crate::wave::Wave;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx2(());

type Words = [__m256i; 2];

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (has!("avx2")
            && has!("fma")
            && has!("f16c")
            && has!("bmi1")
            && has!("bmi2")
            && has!("lzcnt")
            && has!("popcnt"))
        .then_some(Self(()))
    }
}

/// Evaluates an expression that needs these instructions, or that turns words into registers.
macro_rules! proven {
    ($body:expr) => {
        // SAFETY: only methods of `Avx2` use this, and `detect` found each feature before it made
        // one. Registers and arrays of words are valid with any bits.
        unsafe { $body }
    };
}

/// Evaluates an expression for the low and for the high register.
macro_rules! both {
    (|$half:ident| $body:expr) => {
        proven!([
            {
                let $half = 0;
                $body
            },
            {
                let $half = 1;
                $body
            }
        ])
    };
}

#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
fn fill<T, R>(out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
    body(out)
}

/// The closure inherits the features.
#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
fn step(body: impl GangFn) -> Step {
    Box::new(move |waves: &mut [Wave], executor: &mut Executor| body(waves, executor))
}

/// Takes `chosen` in the lanes where `deciding` is negative.
#[inline]
#[target_feature(enable = "avx2")]
fn blend(deciding: __m256i, chosen: __m256i, other: __m256i) -> __m256i {
    _mm256_castps_si256(_mm256_blendv_ps(
        _mm256_castsi256_ps(other),
        _mm256_castsi256_ps(chosen),
        _mm256_castsi256_ps(deciding),
    ))
}

/// [`Host::look_up`] in half of the table.
#[inline]
#[target_feature(enable = "avx2")]
fn look_up_16([low, high]: Words, indices: __m256i) -> __m256i {
    blend(
        _mm256_slli_epi32::<28>(indices),
        _mm256_permutevar8x32_epi32(high, indices),
        _mm256_permutevar8x32_epi32(low, indices),
    )
}

impl Host for Avx2 {
    type Words = Words;

    #[inline(always)]
    fn fill<T, R>(self, out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
        proven!(fill(out, body))
    }

    fn gang_step(self, body: impl GangFn) -> Step {
        proven!(step(body))
    }

    #[inline(always)]
    fn load(self, group: &Group) -> Words {
        proven!(transmute::<Group, Words>(*group))
    }

    #[inline(always)]
    fn store(self, words: Words) -> Group {
        proven!(transmute::<Words, Group>(words))
    }

    #[inline(always)]
    fn splat(self, word: u32) -> Words {
        [proven!(_mm256_set1_epi32(word as i32)); 2]
    }

    #[inline(always)]
    fn add(self, a: Words, b: Words) -> Words {
        both!(|half| _mm256_add_epi32(a[half], b[half]))
    }

    #[inline(always)]
    fn and(self, a: Words, b: Words) -> Words {
        both!(|half| _mm256_and_si256(a[half], b[half]))
    }

    #[inline(always)]
    fn mul_add(self, a: Words, b: Words, c: Words) -> Words {
        both!(|half| _mm256_castps_si256(_mm256_fmadd_ps(
            _mm256_castsi256_ps(a[half]),
            _mm256_castsi256_ps(b[half]),
            _mm256_castsi256_ps(c[half]),
        )))
    }

    #[inline(always)]
    fn xor(self, a: Words, b: Words) -> Words {
        both!(|half| _mm256_xor_si256(a[half], b[half]))
    }

    #[inline(always)]
    fn shift_left(self, words: Words, counts: Words) -> Words {
        both!(|half| _mm256_sllv_epi32(words[half], counts[half]))
    }

    #[inline(always)]
    fn shift_right(self, words: Words, counts: Words) -> Words {
        both!(|half| _mm256_srlv_epi32(words[half], counts[half]))
    }

    #[inline(always)]
    fn signs(self, words: Words) -> u16 {
        let bytes = both!(|half| _mm256_movemask_ps(_mm256_castsi256_ps(words[half])) as u8);
        u16::from_le_bytes(bytes)
    }

    #[inline(always)]
    fn above(self, words: Words, limit: u32) -> u16 {
        const SIGN: u32 = 1 << 31;
        let (words, limit) = (self.xor(words, self.splat(SIGN)), self.splat(limit ^ SIGN));
        self.signs(both!(|half| _mm256_cmpgt_epi32(words[half], limit[half])))
    }

    #[inline(always)]
    fn select(self, mask: u16, chosen: Words, other: Words) -> Words {
        const TO_SIGN: Group = [
            31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16,
        ];
        let deciding = self.shift_left(self.splat(mask.into()), self.load(&TO_SIGN));
        both!(|half| blend(deciding[half], chosen[half], other[half]))
    }

    #[inline(always)]
    fn look_up(self, [low, high]: [Words; 2], indices: Words) -> Words {
        both!(|half| blend(
            _mm256_slli_epi32::<27>(indices[half]),
            look_up_16(high, indices[half]),
            look_up_16(low, indices[half]),
        ))
    }

    #[inline(always)]
    fn transpose(self, quad: impl Fn(usize) -> [u32; 4]) -> [Words; 4] {
        let [low, high] = both!(|half| {
            // Each half of the registers then holds four neighbouring lanes.
            let mut lanes = [_mm256_setzero_si256(); 4];
            for (first, lanes) in (8 * half..).zip(&mut lanes) {
                let [low, high] =
                    transmute::<[[u32; 4]; 2], [__m128i; 2]>([quad(first), quad(first + 4)]);
                *lanes = _mm256_set_m128i(high, low);
            }
            let [a, b, c, d] = lanes;
            let low = [_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d)];
            let high = [_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d)];
            [
                _mm256_unpacklo_epi64(low[0], low[1]),
                _mm256_unpackhi_epi64(low[0], low[1]),
                _mm256_unpacklo_epi64(high[0], high[1]),
                _mm256_unpackhi_epi64(high[0], high[1]),
            ]
        });
        std::array::from_fn(|word| [low[word], high[word]])
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        proven!(_mm_prefetch::<_MM_HINT_T1>(address.cast()))
    }

    #[inline(always)]
    fn widen_numbers(self, halves: Words) -> Words {
        let halves = self.and(halves, self.splat(0xffff));
        both!(|half| _mm256_castps_si256(_mm256_cvtph_ps(_mm_packus_epi32(
            _mm256_castsi256_si128(halves[half]),
            _mm256_extracti128_si256::<1>(halves[half]),
        ))))
    }

    #[inline(always)]
    fn narrow_numbers(self, singles: Words) -> Words {
        both!(
            |half| _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(
                _mm256_castsi256_ps(singles[half])
            ))
        )
    }
}
