//! Elementary functions. Hardware is within one unit in the last place, by a method that is not
//! published; these series, summed in double precision, are too, and are the same on every host.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

use super::division::invalid;
use super::ieee::Float;

/// `terms[0] + terms[1] * x + terms[2] * x * x + ...`
#[inline(always)]
fn polynomial<const N: usize>(x: f64, terms: [f64; N]) -> f64 {
    terms.iter().rev().fold(0.0, |sum, term| sum * x + term)
}

/// `1 / n!` for `n` = `first`, `first + step` and so on.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let mut terms = [0.0; N];
    let (mut n, mut term) = (0, 1.0);
    while n < first + step * N {
        if n >= first && (n - first).is_multiple_of(step) {
            terms[(n - first) / step] = term;
        }
        n += 1;
        term /= n as f64;
    }
    terms
}

#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let limited = x.clamp(-200.0, 200.0);
    let rounded = limited + ROUNDER;
    let whole = rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let rest = f64::from(limited - (rounded - ROUNDER));
    let power = polynomial(rest * LN_2, const { inverse_factorials::<10>(0, 1) })
        * f64::power_of_two(whole);
    if x.is_nan() { x.quiet() } else { power as f32 }
}

#[inline(always)]
pub fn log2(x: f32) -> f32 {
    let (fraction, exponent) = x.frexp();
    let small = f64::from(fraction) < FRAC_1_SQRT_2;
    let near_one = f64::from(if small { fraction * 2.0 } else { fraction });
    // ln y = 2 atanh((y - 1) / (y + 1))
    let s = (near_one - 1.0) / (near_one + 1.0);
    let ln = s * polynomial(
        s * s,
        [
            2.0,
            2.0 / 3.0,
            2.0 / 5.0,
            2.0 / 7.0,
            2.0 / 9.0,
            2.0 / 11.0,
            2.0 / 13.0,
        ],
    );
    if x == 0.0 {
        f32::NEG_INFINITY
    } else if x < 0.0 {
        invalid()
    } else if x.is_finite() {
        (ln * LOG2_E + f64::from(exponent - i32::from(small))) as f32
    } else {
        x.quiet()
    }
}

/// The sine of `x` whole turns, which is defined for up to 256 turns and 0 beyond.
#[inline(always)]
pub fn sin_turns(x: f32) -> f32 {
    let turn = part_turn(x);
    let folded = if turn.abs() > 0.25 {
        0.5f64.copysign(turn) - turn
    } else {
        turn
    };
    if x == 0.0 { x } else { sine(x, folded) }
}

/// The cosine of `x` whole turns, which is defined for up to 256 turns and 1 beyond.
#[inline(always)]
pub fn cos_turns(x: f32) -> f32 {
    sine(x, 0.25 - part_turn(x).abs())
}

#[inline(always)]
fn part_turn(x: f32) -> f64 {
    if x.abs() <= 256.0 {
        (x - x.round_ties_even()).into()
    } else {
        0.0
    }
}

/// The sine of at most a quarter `turn`, unless the `operand` that it came from is not finite.
#[inline(always)]
fn sine(operand: f32, turn: f64) -> f32 {
    let angle = turn * TAU;
    let value = angle * polynomial(-angle * angle, const { inverse_factorials::<8>(1, 2) });
    if operand.is_nan() {
        operand.quiet()
    } else if operand.is_finite() {
        value as f32
    } else {
        invalid()
    }
}

/// The first 1201 bits after the binary point of 2 / pi.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The `segment`th run of 53 bits of 2 / pi, among those that matter to reducing `x`.
#[inline(never)]
pub fn trig_preop(x: f64, segment: u32) -> f64 {
    let skipped = (segment & 31) as i32 * 53 + (x.exponent() - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let bits = (window << (skipped % 64) >> (128 - 53)) as u64;
    (bits as f64).ldexp(-53 - skipped + if x.exponent() >= 1968 { 128 } else { 0 })
}
