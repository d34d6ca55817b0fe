//! Floating-point instructions against the host CPU, on seeded values of every magnitude.

use std::f64::consts::TAU;

use fastrand::Rng;
use half::f16;
use rosehip_isa::Simd;

use crate::machine::{Machine, Registers, framed};

/// Runs `body` on each pair, given in v[2:3] and v[4:5], and checks what it leaves in v[0:1].
fn check(body: &str, pairs: &[(u64, u64)], accept: impl Fn(u64, u64, u64) -> bool) {
    let machine = Machine::new(&framed(body));
    let levels = Simd::available();
    for (pairs, &simd) in pairs.chunks(64).zip(levels.iter().cycle()) {
        let mut before = Registers::default();
        for (lane, &(a, b)) in pairs.iter().enumerate() {
            before.set_double(2, lane, a);
            before.set_double(4, lane, b);
        }
        let after = machine.execute(simd, &before).unwrap();
        for (lane, &(a, b)) in pairs.iter().enumerate() {
            let got = after.double(0, lane);
            assert!(
                accept(a, b, got),
                "{a:#x}, {b:#x} gave {got:#x} on {simd:?} in\n{body}"
            );
        }
    }
}

/// Pairs of floats that favour the ends of the range and short significands, which make ties.
fn pairs(exponent_bits: u32, fraction_bits: u32, count: usize) -> Vec<(u64, u64)> {
    let mut rng = Rng::with_seed(2);
    let top = (1 << exponent_bits) - 1;
    let mut value = || {
        let exponent = match rng.u8(..5) {
            0 => rng.u64(..3),
            1 => top - rng.u64(..4),
            2 => top / 2 - 4 + rng.u64(..16),
            _ => rng.u64(..=top),
        };
        let fraction = match rng.u8(..4) {
            0 => rng.u64(..4) << rng.u32(..fraction_bits - 1),
            1 => (1 << fraction_bits) - rng.u64(1..4),
            _ => rng.u64(..1 << fraction_bits),
        };
        (rng.u64(..2) << exponent_bits | exponent) << fraction_bits | fraction
    };
    (0..count).map(|_| (value(), value())).collect()
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn half(bits: u64) -> f64 {
    f16::from_bits(bits as u16).into()
}

fn same(a: impl Into<f64>, b: impl Into<f64>) -> bool {
    let (a, b) = (a.into(), b.into());
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

#[test]
fn single_division_is_correctly_rounded() {
    let body = "v_div_scale_f32 v6, s[0:1], v4, v4, v2; v_rcp_f32 v7, v6; v_div_scale_f32 v8, vcc, v2, v4, v2
        v_fma_f32 v9, -v6, v7, 1.0; v_fmac_f32 v7, v9, v7; v_mul_f32 v9, v8, v7; v_fma_f32 v10, -v6, v9, v8
        v_fmac_f32 v9, v10, v7; v_fma_f32 v6, -v6, v9, v8; v_div_fmas_f32 v6, v6, v7, v9; v_div_fixup_f32 v0, v6, v4, v2";
    check(body, &pairs(8, 23, 60_000), |a, b, got| {
        same(single(got), single(a) / single(b))
    });
}

#[test]
fn double_division_is_correctly_rounded() {
    let refine = "v_fma_f64 v[12:13], -v[6:7], v[8:9], 1.0; v_fmac_f64 v[8:9], v[8:9], v[12:13]";
    let body = format!(
        "v_div_scale_f64 v[6:7], s[0:1], v[4:5], v[4:5], v[2:3]; v_rcp_f64 v[8:9], v[6:7]; {refine}; {refine}
         v_div_scale_f64 v[10:11], vcc, v[2:3], v[4:5], v[2:3]; v_mul_f64 v[12:13], v[10:11], v[8:9]
         v_fma_f64 v[6:7], -v[6:7], v[12:13], v[10:11]; v_div_fmas_f64 v[6:7], v[6:7], v[8:9], v[12:13]
         v_div_fixup_f64 v[0:1], v[6:7], v[4:5], v[2:3]"
    );
    check(&body, &pairs(11, 52, 60_000), |a, b, got| {
        same(f64::from_bits(got), f64::from_bits(a) / f64::from_bits(b))
    });
}

#[test]
fn half_precision_rounds_once() {
    let every_half: Vec<_> = (0..0x10000).map(|bits| (bits, 0)).collect();
    check("v_cvt_f32_f16 v0, v2", &every_half, |a, _, got| {
        same(single(got), half(a))
    });
    let near_halves: Vec<_> = pairs(6, 12, 10_000)
        .iter()
        .map(|(a, b)| {
            (
                (a >> 18 << 31) + ((a & 0x3_ffff) << 11) + (96 << 23) + (b & 1),
                0,
            )
        })
        .collect();
    for inputs in [near_halves, pairs(8, 23, 2000)] {
        check("v_cvt_f16_f32 v0, v2", &inputs, |a, _, got| {
            same(half(got), f16::from_f32(single(a)))
        });
    }
    // Half-precision products are exact in single precision.
    check("v_mul_f16 v0, v2, v4", &pairs(5, 10, 5000), |a, b, got| {
        same(half(got), f16::from_f32((half(a) * half(b)) as f32))
    });
}

#[test]
fn ldexp_and_frexp() {
    let inputs: Vec<_> = pairs(8, 23, 5000)
        .iter()
        .map(|&(a, b)| (a, ((b % 601) as i32 - 300) as u64))
        .collect();
    check("v_ldexp_f32 v0, v2, v4", &inputs, |a, n, got| {
        same(
            single(got),
            (f64::from(single(a)) * 2f64.powi(n as i32)) as f32,
        )
    });
    check(
        "v_frexp_mant_f32 v0, v2; v_frexp_exp_i32_f32 v1, v2",
        &inputs,
        |a, _, got| {
            let (a, fraction, exponent) = (single(a), single(got), (got >> 32) as i32);
            let in_range = if a.is_finite() && a != 0.0 {
                (0.5..1.0).contains(&fraction.abs())
            } else {
                exponent == 0
            };
            in_range && same(f64::from(fraction) * 2f64.powi(exponent), a)
        },
    );
    let round_trip = "v_frexp_mant_f64 v[6:7], v[2:3]; v_frexp_exp_i32_f64 v8, v[2:3]; v_ldexp_f64 v[0:1], v[6:7], v8";
    check(round_trip, &pairs(11, 52, 5000), |a, _, got| {
        same(f64::from_bits(got), f64::from_bits(a))
    });
}

#[test]
fn transcendentals_are_within_one_unit() {
    let flush = |x: f32| {
        if x.is_subnormal() {
            0f32.copysign(x)
        } else {
            x
        }
    };
    let near = |got: u64, exact: f32| {
        same(single(got), exact) || (got as u32).abs_diff(exact.to_bits()) <= 1
    };
    let inputs = pairs(8, 23, 6000);
    for (name, exact) in [
        ("exp", f64::exp2 as fn(f64) -> f64),
        ("log", f64::log2),
        ("rsq", |x| 1.0 / x.sqrt()),
        ("rcp", f64::recip),
        ("sqrt", f64::sqrt),
    ] {
        check(&format!("v_{name}_f32 v0, v2"), &inputs, |a, _, got| {
            near(got, flush(exact(flush(single(a)).into()) as f32))
        });
    }
    let turns: Vec<_> = inputs
        .into_iter()
        .filter(|&(a, _)| single(a).abs() <= 256.0)
        .collect();
    for (name, exact) in [("sin", f64::sin as fn(f64) -> f64), ("cos", f64::cos)] {
        check(&format!("v_{name}_f32 v0, v2"), &turns, |a, _, got| {
            // At a zero of the function, the host is left with the rounding error of 2 pi.
            let exact = exact(f64::from(single(a) % 1.0) * TAU) as f32;
            near(got, exact) || single(got) == 0.0 && exact.abs() < 1e-15 && single(a).abs() >= 0.25
        });
    }
}

/// The segments times `x` give `x` in quarter turns, whose sine the host can tell.
#[test]
fn trig_preop_reduces_large_angles() {
    let powers: Vec<_> = (1..1024).map(|n| (2f64.powi(n).to_bits(), 0)).collect();
    let segment = |n: u32| {
        format!(
            "v_trig_preop_f64 v[6:7], v[2:3], {n}; v_mul_f64 v[6:7], v[6:7], v[8:9]; v_fract_f64 v[6:7], v[6:7]; v_add_f64 v[0:1], v[0:1], v[6:7]"
        )
    };
    // From 2^945 on, the segments are scaled by 2^128.
    for (powers, shift) in [(&powers[..944], -2), (&powers[944..], -130)] {
        let body = format!(
            "v_mov_b32 v10, {shift}; v_ldexp_f64 v[8:9], v[2:3], v10; {}; {}; {}",
            segment(0),
            segment(1),
            segment(2)
        );
        check(&body, powers, |a, _, turns| {
            ((f64::from_bits(turns) * TAU).sin() - f64::from_bits(a).sin()).abs() < 1e-13
        });
    }
}
