//! The three helpers that make a Newton-Raphson iteration a correctly rounded division.

use super::ieee::Float;

/// The power of two by which operands are moved away from the ends of the range.
#[inline(always)]
fn shift<F: Float>() -> i32 {
    if F::BIAS == 127 { 64 } else { 128 }
}

/// Scales `value`, which is one of the other two operands, such that the iteration meets no
/// denormal. The flag tells [`fmas`] that the quotient was scaled by it.
#[inline(always)]
pub fn scale<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let shift = shift::<F>();
    let only = |operand: F, by: i32| (if value == operand { by } else { 0 }, true);
    let tiny_reciprocal = denominator.abs() > F::power_of_two(F::BIAS - 1);
    let tiny_quotient = quotient_is_denormal(numerator, denominator);
    let (by, scaled) = if numerator.exponent() - denominator.exponent() >= (F::BIAS + 1) / 4 * 3 {
        only(denominator, shift)
    } else if denominator.exponent() == 0 {
        (shift, false)
    } else if tiny_reciprocal & tiny_quotient {
        only(denominator, -shift)
    } else if tiny_reciprocal {
        (-shift, false)
    } else if tiny_quotient {
        only(numerator, shift)
    } else if numerator.exponent() <= F::FRACTION_BITS + 1 {
        (shift, false)
    } else {
        (0, false)
    };
    if (numerator == F::ZERO) | (denominator == F::ZERO) {
        (invalid(), false)
    } else {
        (value * F::power_of_two(by), scaled)
    }
}

/// Compares bit patterns, since hosts are slow to compute a denormal.
#[inline(always)]
fn quotient_is_denormal<F: Float>(numerator: F, denominator: F) -> bool {
    let boost = if numerator.exponent() == 0 {
        shift::<F>()
    } else {
        0
    };
    let normal = numerator.abs() * F::power_of_two(boost);
    let raised = normal
        .to_lane()
        .wrapping_add(((F::BIAS - 1 - boost) as u64) << F::FRACTION_BITS);
    raised < denominator.abs().to_lane()
}

/// The power of two that undoes [`scale`].
#[inline(always)]
pub fn unscaling<F: Float>(quotient: F, scaled: bool) -> i32 {
    if !scaled {
        0
    } else if quotient.abs() >= F::ONE {
        shift::<F>()
    } else {
        -shift::<F>()
    }
}

/// `a * b + quotient`, with the scaling of [`scale`] undone before the one rounding.
#[inline(always)]
pub fn fmas<F: Float>(a: F, b: F, quotient: F, scaled: bool) -> F {
    let (shift, by) = (shift::<F>(), unscaling(quotient, scaled));
    let sum = a.mul_add(b, quotient);
    let result = sum * F::power_of_two(by);
    // A denormal result rounds a second time. That goes wrong only when the first rounding landed
    // midway between two denormals; then what it dropped tells the way.
    let half_step = F::power_of_two(shift - F::BIAS - F::FRACTION_BITS);
    let midway = (by < 0) & ((sum - result * F::power_of_two(-by)).abs() == half_step);
    let dropped = a.mul_add(b, quotient - sum);
    let nudged = if midway & (dropped != F::ZERO) {
        (sum + half_step.copysign(dropped)).copysign(sum)
    } else {
        sum
    };
    nudged * F::power_of_two(by)
}

/// Gives `quotient` its sign, or replaces it where the operands are special.
#[inline(always)]
pub fn fixup<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let (top, bottom) = (numerator.abs(), denominator.abs());
    let underflows = numerator.exponent() - denominator.exponent() < -(F::BIAS + F::FRACTION_BITS);
    let magnitude = if (bottom == F::ZERO) | (top == F::INFINITY) {
        F::INFINITY
    } else if (bottom == F::INFINITY) | (top == F::ZERO) | underflows {
        F::ZERO
    } else if quotient.is_finite() {
        quotient.abs()
    } else {
        F::INFINITY
    };
    if numerator.is_nan() {
        numerator.quiet()
    } else if denominator.is_nan() {
        denominator.quiet()
    } else if (top == bottom) & ((top == F::ZERO) | (top == F::INFINITY)) {
        invalid()
    } else if numerator.is_sign_negative() == denominator.is_sign_negative() {
        magnitude
    } else {
        -magnitude
    }
}

/// The NaN that an invalid operation gives.
#[inline(always)]
pub fn invalid<F: Float>() -> F {
    F::from_lane((-F::INFINITY).to_lane() | 1 << (F::FRACTION_BITS - 1))
}
