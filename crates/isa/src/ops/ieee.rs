//! What single and double precision have in common.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::vector::Lane;

pub trait Float:
    Lane
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The number of stored significand bits.
    const FRACTION_BITS: i32;
    const BIAS: i32;
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const MIN_POSITIVE: Self;

    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn is_nan(self) -> bool;
    fn is_finite(self) -> bool;
    fn is_sign_negative(self) -> bool;
    fn mul_add(self, b: Self, c: Self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn trunc(self) -> Self;
    fn round_ties_even(self) -> Self;

    /// The exponent field: 0 for zeros and denormals.
    #[inline(always)]
    fn exponent(self) -> i32 {
        (self.abs().to_lane() >> Self::FRACTION_BITS) as i32
    }

    /// 2 to the power of `n`, which must be the exponent of a normal number.
    #[inline(always)]
    fn power_of_two(n: i32) -> Self {
        Self::from_lane(u64::from(n.wrapping_add(Self::BIAS) as u32) << Self::FRACTION_BITS)
    }

    /// A NaN with its quiet bit set. Other values stay as they are.
    #[inline(always)]
    fn quiet(self) -> Self {
        if self.is_nan() {
            Self::from_lane(self.to_lane() | 1 << (Self::FRACTION_BITS - 1))
        } else {
            self
        }
    }

    #[inline(always)]
    fn is_signalling(self) -> bool {
        self.is_nan() & (self.to_lane() & 1 << (Self::FRACTION_BITS - 1) == 0)
    }

    /// Turns a denormal into a zero of the same sign.
    #[inline(always)]
    fn flush(self) -> Self {
        if self.abs() < Self::MIN_POSITIVE {
            Self::ZERO.copysign(self)
        } else {
            self
        }
    }

    /// `self` times 2 to the power of `n`, rounded once.
    #[inline(always)]
    fn ldexp(mut self, mut n: i32) -> Self {
        let (min, max) = (1 - Self::BIAS, Self::BIAS);
        for _ in 0..2 {
            // Steps down stop short of the denormals, so that only the last product rounds.
            let step = if n > max {
                max
            } else if n < min {
                min + Self::FRACTION_BITS + 1
            } else {
                0
            };
            self = self * Self::power_of_two(step);
            n = n.wrapping_sub(step);
        }
        self * Self::power_of_two(n.max(min).min(max))
    }

    /// A fraction of magnitude 0.5..1 and an exponent. Zeros, infinities and NaNs have exponent 0.
    #[inline(always)]
    fn frexp(self) -> (Self, i32) {
        let boost = if self.exponent() == 0 {
            Self::FRACTION_BITS + 1
        } else {
            0
        };
        let normal = self * Self::power_of_two(boost);
        let fraction =
            normal.to_lane() & !Self::INFINITY.to_lane() | Self::power_of_two(-1).to_lane();
        if self.is_finite() & (self != Self::ZERO) {
            (
                Self::from_lane(fraction),
                normal.exponent().wrapping_sub(Self::BIAS - 1 + boost),
            )
        } else {
            (self.quiet(), 0)
        }
    }

    /// IEEE 754-2008 `minNum`, with -0 below +0.
    #[inline(always)]
    fn min_num(self, other: Self) -> Self {
        self.choose(
            other,
            (self < other) | (self == other) & self.is_sign_negative(),
        )
    }

    /// IEEE 754-2008 `maxNum`, with +0 above -0.
    #[inline(always)]
    fn max_num(self, other: Self) -> Self {
        self.choose(
            other,
            (self > other) | (self == other) & other.is_sign_negative(),
        )
    }

    /// A signalling NaN wins, and a quiet one loses. Between numbers, `first` decides.
    #[inline(always)]
    fn choose(self, other: Self, first: bool) -> Self {
        let first = self.is_signalling()
            | !other.is_signalling() & !self.is_nan() & (first | other.is_nan());
        (if first { self } else { other }).quiet()
    }
}

macro_rules! float {
    ($($type:ident),*) => {$(
        impl Float for $type {
            const FRACTION_BITS: i32 = $type::MANTISSA_DIGITS as i32 - 1;
            const BIAS: i32 = $type::MAX_EXP - 1;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $type::INFINITY;
            const MIN_POSITIVE: Self = $type::MIN_POSITIVE;

            inherent! {
                abs() -> Self, copysign(sign) -> Self, mul_add(b, c) -> Self, sqrt() -> Self,
                floor() -> Self, ceil() -> Self, trunc() -> Self, round_ties_even() -> Self,
                is_nan() -> bool, is_finite() -> bool, is_sign_negative() -> bool
            }
        }
    )*};
}

macro_rules! inherent {
    ($($name:ident($($arg:ident),*) -> $result:ty),*) => {$(
        #[inline(always)]
        fn $name(self $(, $arg: Self)*) -> $result {
            Self::$name(self $(, $arg)*)
        }
    )*};
}

float!(f32, f64);
