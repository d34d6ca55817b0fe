//! Arithmetic that rounds up, down or toward zero. It is rare, so it is done in software.
//!
//! Operations on halves round twice, to single precision and then with [`to_half`]. In one
//! direction that gives what rounding once would.

pub use rustc_apfloat::Round;
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float as SoftFloat, FloatConvert};

use super::ieee::Float;
use super::vector::{Format, VectorOp};
use super::{division, float, half};
use crate::wave::mode;

/// Makes an operation for a direction.
pub type Directed = fn(Round) -> VectorOp;

/// The direction that `mode` gives results of `format`, unless they round to the nearest.
pub fn direction(mode: u32, format: Format) -> Option<Round> {
    let bits = mode & format.mode_bits() & (mode::ROUND_32 | mode::ROUND_16_64);
    match (bits | bits >> 2) & 3 {
        0 => None,
        1 => Some(Round::TowardPositive),
        2 => Some(Round::TowardNegative),
        _ => Some(Round::TowardZero),
    }
}

/// Like `operations!`, with the direction in `$round`.
macro_rules! directed {
    ($name:expr, $round:ident; $($pattern:pat => $closure:expr,)*) => {{
        let found: Option<Directed> = match $name {
            $($pattern => Some(|$round| VectorOp::new($closure)),)*
            _ => None,
        };
        found
    }};
}

/// What takes the place of operation `name`. The others are exact, or ignore the mode, as the
/// transcendental unit and the dot products do.
pub fn find(name: &str) -> Option<Directed> {
    let particular = directed! { name, round;
        "v_cvt_f32_i32" => move |a: i32| narrow(a.into(), round),
        "v_cvt_f32_u32" => move |a: u32| narrow(a.into(), round),
        "v_cvt_f32_f64" => move |a: f64| narrow(a, round),
        "v_cvt_f16_i16" => move |a: i16| narrow(a.into(), round),
        "v_cvt_f16_u16" => move |a: u16| narrow(a.into(), round),
        "v_cvt_f16_f32" => move |a: f32| narrow(a.into(), round),
        "v_ldexp_f16" => move |a: f32, n: i16| ldexp(a, n.into(), round),
        "v_fract_f16" => move |a: f32| fract(a, half::BELOW_ONE, round),
        "v_fma_legacy_f16" => move |a: f32, b: f32, c: f32| fma(a, b, c, round),
        "v_mad_f16" | "v_mad_legacy_f16" => move |a: f32, b: f32, c: f32| {
            let flushed = |x| half::widen(half::flush(half::narrow(to_half(x, round))));
            flushed(add(flushed(flushed(a) * flushed(b)), flushed(c), round))
        },
        "v_mul_legacy_f32" => move |a: f32, b: f32| legacy_product(a, b, round),
        "v_fma_legacy_f32" => move |a: f32, b: f32, c: f32| {
            if a == 0.0 || b == 0.0 { c } else { fma(a, b, c, round) }
        },
        "v_mad_f32" => move |a: f32, b: f32, c: f32| {
            add(mul(a.flush(), b.flush(), round).flush(), c.flush(), round).flush()
        },
        "v_mad_legacy_f32" => move |a: f32, b: f32, c: f32| {
            add(legacy_product(a.flush(), b.flush(), round).flush(), c.flush(), round).flush()
        },
    };
    particular.or_else(|| match name.strip_prefix("v_")?.rsplit_once('_')? {
        (stem, "f16" | "f32") => any_precision::<f32>(stem),
        (stem, "f64") => any_precision::<f64>(stem),
        _ => None,
    })
}

fn any_precision<F: Soft>(stem: &str) -> Option<Directed> {
    directed! { stem, round;
        "add" => move |a: F, b: F| add(a, b, round),
        "sub" => move |a: F, b: F| add(a, -b, round),
        "subrev" => move |a: F, b: F| add(b, -a, round),
        "mul" => move |a: F, b: F| mul(a, b, round),
        "fma" => move |a: F, b: F, c: F| fma(a, b, c, round),
        "ldexp" => move |a: F, n: i32| ldexp(a, n, round),
        "fract" => move |a: F| fract(a, float::below_one(), round),
        "div_fmas" => move |a: F, b: F, quotient: F, scaled: bool| {
            ldexp(fma(a, b, quotient, round), division::unscaling(quotient, scaled), round)
        },
    }
}

/// The half that `value` rounds to.
#[inline(never)]
pub fn to_half(value: f32, round: Round) -> f32 {
    let narrow: Half = value.soft().convert_r(round, &mut false).value;
    half::widen(narrow.to_bits() as u32)
}

trait Soft: Float {
    type Twin: SoftFloat;

    fn soft(self) -> Self::Twin {
        Self::Twin::from_bits(self.to_lane().into())
    }

    fn hard(twin: Self::Twin) -> Self {
        Self::from_lane(twin.to_bits() as u64)
    }
}

impl Soft for f32 {
    type Twin = Single;
}

impl Soft for f64 {
    type Twin = Double;
}

#[inline(never)]
fn narrow(a: f64, round: Round) -> f32 {
    f32::hard(a.soft().convert_r(round, &mut false).value)
}

#[inline(never)]
fn add<F: Soft>(a: F, b: F, round: Round) -> F {
    F::hard(a.soft().add_r(b.soft(), round).value)
}

#[inline(never)]
fn mul<F: Soft>(a: F, b: F, round: Round) -> F {
    F::hard(a.soft().mul_r(b.soft(), round).value)
}

#[inline(never)]
fn fma<F: Soft>(a: F, b: F, c: F, round: Round) -> F {
    F::hard(a.soft().mul_add_r(b.soft(), c.soft(), round).value)
}

#[inline(never)]
fn ldexp<F: Soft>(a: F, n: i32, round: Round) -> F {
    F::hard(a.soft().scalbn_r(n, round))
}

fn legacy_product(a: f32, b: f32, round: Round) -> f32 {
    if a == 0.0 || b == 0.0 {
        0.0
    } else {
        mul(a, b, round)
    }
}

fn fract<F: Soft>(a: F, below_one: F, round: Round) -> F {
    float::at_most(add(a, -a.floor(), round), below_one)
}
