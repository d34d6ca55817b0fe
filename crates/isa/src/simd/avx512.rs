//! AVX-512, in which a group of lanes is one register.

use std::arch::is_x86_feature_detected as has;
use std::arch::x86_64::*;
use std::mem::transmute;

use super::avx2::Avx2;
use super::{Group, Host};
use crate::exec::Executor;
use crate::step::{GangFn, Step};
use crate::wave::Wave;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        Avx2::detect()?;
        (has!("avx512f")
            && has!("avx512bw")
            && has!("avx512cd")
            && has!("avx512dq")
            && has!("avx512vl"))
        .then_some(Self(()))
    }
}

/// Evaluates an expression that needs these instructions, or that turns words into a register.
macro_rules! proven {
    ($body:expr) => {
        // SAFETY: only methods of `Avx512` use this, and `detect` found each feature before it made
        // one. Registers and arrays of words are valid with any bits.
        unsafe { $body }
    };
}

#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
fn fill<T, R>(out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
    body(out)
}

/// The closure inherits the features.
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
fn step(body: impl GangFn) -> Step {
    Box::new(move |waves: &mut [Wave], executor: &mut Executor| body(waves, executor))
}

impl Host for Avx512 {
    type Words = __m512i;

    #[inline(always)]
    fn fill<T, R>(self, out: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
        proven!(fill(out, body))
    }

    fn gang_step(self, body: impl GangFn) -> Step {
        proven!(step(body))
    }

    #[inline(always)]
    fn load(self, group: &Group) -> __m512i {
        proven!(transmute::<Group, __m512i>(*group))
    }

    #[inline(always)]
    fn store(self, words: __m512i) -> Group {
        proven!(transmute::<__m512i, Group>(words))
    }

    #[inline(always)]
    fn splat(self, word: u32) -> __m512i {
        proven!(_mm512_set1_epi32(word as i32))
    }

    #[inline(always)]
    fn add(self, a: __m512i, b: __m512i) -> __m512i {
        proven!(_mm512_add_epi32(a, b))
    }

    #[inline(always)]
    fn and(self, a: __m512i, b: __m512i) -> __m512i {
        proven!(_mm512_and_epi32(a, b))
    }

    #[inline(always)]
    fn mul_add(self, a: __m512i, b: __m512i, c: __m512i) -> __m512i {
        proven!(_mm512_castps_si512(_mm512_fmadd_ps(
            _mm512_castsi512_ps(a),
            _mm512_castsi512_ps(b),
            _mm512_castsi512_ps(c),
        )))
    }

    #[inline(always)]
    fn xor(self, a: __m512i, b: __m512i) -> __m512i {
        proven!(_mm512_xor_epi32(a, b))
    }

    #[inline(always)]
    fn shift_left(self, words: __m512i, counts: __m512i) -> __m512i {
        proven!(_mm512_sllv_epi32(words, counts))
    }

    #[inline(always)]
    fn shift_right(self, words: __m512i, counts: __m512i) -> __m512i {
        proven!(_mm512_srlv_epi32(words, counts))
    }

    #[inline(always)]
    fn signs(self, words: __m512i) -> u16 {
        proven!(_mm512_movepi32_mask(words))
    }

    #[inline(always)]
    fn above(self, words: __m512i, limit: u32) -> u16 {
        proven!(_mm512_cmpgt_epu32_mask(words, self.splat(limit)))
    }

    #[inline(always)]
    fn select(self, mask: u16, chosen: __m512i, other: __m512i) -> __m512i {
        proven!(_mm512_mask_blend_epi32(mask, other, chosen))
    }

    #[inline(always)]
    fn look_up(self, [low, high]: [__m512i; 2], indices: __m512i) -> __m512i {
        proven!(_mm512_permutex2var_epi32(low, indices, high))
    }

    #[inline(always)]
    fn transpose(self, quad: impl Fn(usize) -> [u32; 4]) -> [__m512i; 4] {
        proven!({
            // Each quarter of the registers then holds four neighbouring lanes.
            let mut lanes = [_mm512_setzero_si512(); 4];
            for (first, lanes) in lanes.iter_mut().enumerate() {
                let quads = [first, first + 4, first + 8, first + 12];
                let [a, b, c, d] = transmute::<[[u32; 4]; 4], [__m128i; 4]>([
                    quad(quads[0]),
                    quad(quads[1]),
                    quad(quads[2]),
                    quad(quads[3]),
                ]);
                let low = _mm512_inserti32x4::<1>(_mm512_castsi128_si512(a), b);
                *lanes = _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(low, c), d);
            }
            let [a, b, c, d] = lanes;
            let low = [_mm512_unpacklo_epi32(a, b), _mm512_unpacklo_epi32(c, d)];
            let high = [_mm512_unpackhi_epi32(a, b), _mm512_unpackhi_epi32(c, d)];
            [
                _mm512_unpacklo_epi64(low[0], low[1]),
                _mm512_unpackhi_epi64(low[0], low[1]),
                _mm512_unpacklo_epi64(high[0], high[1]),
                _mm512_unpackhi_epi64(high[0], high[1]),
            ]
        })
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        proven!(_mm_prefetch::<_MM_HINT_T1>(address.cast()))
    }

    #[inline(always)]
    fn widen_numbers(self, halves: __m512i) -> __m512i {
        proven!(_mm512_castps_si512(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(
            halves
        ))))
    }

    #[inline(always)]
    fn narrow_numbers(self, singles: __m512i) -> __m512i {
        proven!(_mm512_cvtepu16_epi32(_mm512_cvtps_ph::<
            _MM_FROUND_TO_NEAREST_INT,
        >(_mm512_castsi512_ps(
            singles
        ))))
    }
}
