//! Floating-point arithmetic.

use super::half::{self, Brain, BrainPair, Half, HalfPair};
use super::ieee::Float;
use super::vector::VectorOp;
use super::{division, elementary};

pub fn find(name: &str) -> Option<VectorOp> {
    particular(name).or_else(|| match name.strip_prefix("v_")?.rsplit_once('_')? {
        (stem, "f16") => single(stem).map(VectorOp::on_halves),
        (stem, "f32") => single(stem),
        (stem, "f64") => any_precision::<f64>(stem),
        _ => None,
    })
}

/// Operations whose meaning depends on their precision.
fn particular(name: &str) -> Option<VectorOp> {
    operations! { name;
        "v_fma_f16" | "v_fma_legacy_f16" => |a: Half, b: Half, c: Half| {
            Half(half::round_to_odd(f64::from(a.0) * f64::from(b.0) + f64::from(c.0)))
        },
        "v_mad_f16" | "v_mad_legacy_f16" => |a: Half, b: Half, c: Half| {
            let flushed = |x: f32| half::widen(half::flush(half::narrow(x)));
            Half(flushed(flushed(flushed(a.0) * flushed(b.0)) + flushed(c.0)))
        },
        "v_fract_f16" => |a: Half| Half(fract(a.0, half::BELOW_ONE)),
        "v_ldexp_f16" => |a: Half, n: i16| Half(a.0.ldexp(n.into())),
        "v_frexp_exp_i16_f16" => |a: Half| a.0.frexp().1 as i16,
        "v_dot2_f32_f16" => |a: HalfPair, b: HalfPair, c: f32| (a.dot(b) + f64::from(c)) as f32,
        "v_dot2_f16_f16" => |a: HalfPair, b: HalfPair, c: Half| Half(half::round_to_odd(a.dot(b) + f64::from(c.0))),
        "v_dot2_f32_bf16" => |a: BrainPair, b: BrainPair, c: f32| (a.dot(b) + f64::from(c)) as f32,
        "v_dot2_bf16_bf16" => |a: BrainPair, b: BrainPair, c: Brain| {
            Brain(half::narrow_to_brain(half::round_to_odd(a.dot(b) + f64::from(f32::from_bits(c.0 << 16)))))
        },
        "v_rcp_f64" => |a: f64| 1.0 / a,
        "v_rsq_f64" => |a: f64| 1.0 / a.sqrt(),
        "v_sqrt_f64" => |a: f64| Float::sqrt(a),
        "v_trig_preop_f64" => |a: f64, segment: u32| elementary::trig_preop(a, segment),
    }
}

/// Operations of single precision, which also serve half. The unfused multiply-add and the
/// transcendental unit have no denormals in any mode.
fn single(stem: &str) -> Option<VectorOp> {
    let found = operations! { stem;
        "sub" => |a: f32, b: f32| a - b,
        "subrev" => |a: f32, b: f32| b - a,
        "mul_legacy" => |a: f32, b: f32| legacy_product(a, b),
        "mad" => |a: f32, b: f32, c: f32| ((a.flush() * b.flush()).flush() + c.flush()).flush(),
        "mad_legacy" => |a: f32, b: f32, c: f32| (legacy_product(a.flush(), b.flush()).flush() + c.flush()).flush(),
        "fma_legacy" => |a: f32, b: f32, c: f32| if (a == 0.0) | (b == 0.0) { c } else { a.mul_add(b, c) },
        "maxmin" => |a: f32, b: f32, c: f32| a.max_num(b).min_num(c),
        "minmax" => |a: f32, b: f32, c: f32| a.min_num(b).max_num(c),
        "min3" => |a: f32, b: f32, c: f32| a.min_num(b).min_num(c),
        "max3" => |a: f32, b: f32, c: f32| a.max_num(b).max_num(c),
        "med3" => |a: f32, b: f32, c: f32| {
            let (low, high) = (a.min_num(b), a.max_num(b));
            if a.is_nan() | b.is_nan() | c.is_nan() { low.min_num(c) } else { low.max_num(high.min_num(c)) }
        },
        "rcp" | "rcp_iflag" => |a: f32| (1.0 / a.flush()).flush(),
        "rsq" => |a: f32| (1.0 / f64::from(a.flush()).sqrt()) as f32,
        "sqrt" => |a: f32| a.flush().sqrt(),
        "exp" | "exp_legacy" => |a: f32| elementary::exp2(a).flush(),
        "log" | "log_legacy" => |a: f32| elementary::log2(a.flush()),
        "sin" => |a: f32| elementary::sin_turns(a),
        "cos" => |a: f32| elementary::cos_turns(a),
    };
    found.or_else(|| any_precision::<f32>(stem))
}

fn any_precision<F: Float>(stem: &str) -> Option<VectorOp> {
    let found = operations! { stem;
        "add" => |a: F, b: F| a + b,
        "mul" => |a: F, b: F| a * b,
        "fma" => |a: F, b: F, c: F| a.mul_add(b, c),
        "min" => |a: F, b: F| a.min_num(b),
        "max" => |a: F, b: F| a.max_num(b),
        "floor" => |a: F| a.floor().quiet(),
        "ceil" => |a: F| a.ceil().quiet(),
        "trunc" => |a: F| a.trunc().quiet(),
        "rndne" => |a: F| a.round_ties_even().quiet(),
        "fract" => |a: F| fract(a, below_one()),
        "ldexp" => |a: F, n: i32| a.ldexp(n),
        "frexp_mant" => |a: F| a.frexp().0,
        "frexp_exp_i32" => |a: F| a.frexp().1,
        "div_scale" => |value: F, denominator: F, numerator: F| division::scale(value, denominator, numerator),
        "div_fmas" => |a: F, b: F, quotient: F, scaled: bool| division::fmas(a, b, quotient, scaled),
        "div_fixup" | "div_fixup_legacy" => |quotient: F, denominator: F, numerator: F| {
            division::fixup(quotient, denominator, numerator)
        },
    };
    // Division scales denormal operands into range in every mode.
    found.map(|op| VectorOp {
        ignores_mode: stem == "div_scale",
        ..op
    })
}

/// Zero times anything is zero.
#[inline(always)]
pub fn legacy_product(a: f32, b: f32) -> f32 {
    if (a == 0.0) | (b == 0.0) { 0.0 } else { a * b }
}

#[inline(always)]
fn fract<F: Float>(a: F, below_one: F) -> F {
    at_most(a - a.floor(), below_one)
}

#[inline(always)]
pub fn below_one<F: Float>() -> F {
    F::from_lane(F::ONE.to_lane() - 1)
}

/// A NaN stays.
#[inline(always)]
pub fn at_most<F: Float>(a: F, limit: F) -> F {
    if a > limit { limit } else { a }
}
