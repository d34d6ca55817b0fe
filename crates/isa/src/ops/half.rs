//! Half-precision values. The conversions have no branches that keep a loop from vectorising, and
//! leave NaNs as they are, so that widening and narrowing again changes no bit.

/// A half-precision operand widened to `f32`, or a result that is yet to be rounded to half.
#[derive(Clone, Copy, Debug)]
pub struct Half(pub f32);

/// Two half-precision values in one register.
#[derive(Clone, Copy, Debug)]
pub struct HalfPair(pub u32);

impl HalfPair {
    #[inline(always)]
    pub fn new(low: f32, high: f32) -> Self {
        Self(narrow(low) | narrow(high) << 16)
    }

    #[inline(always)]
    pub fn low(self) -> f32 {
        widen(self.0)
    }

    #[inline(always)]
    pub fn high(self) -> f32 {
        widen(self.0 >> 16)
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f64 {
        f64::from(self.low() * other.low()) + f64::from(self.high() * other.high())
    }
}

/// The bits of a bfloat16, which are the top half of an `f32`'s.
#[derive(Clone, Copy, Debug)]
pub struct Brain(pub u32);

/// Two bfloat16 values in one register.
#[derive(Clone, Copy, Debug)]
pub struct BrainPair(pub u32);

impl BrainPair {
    #[inline(always)]
    pub fn new(low: f32, high: f32) -> Self {
        Self(narrow_to_brain(low) | narrow_to_brain(high) << 16)
    }

    #[inline(always)]
    pub fn low(self) -> f32 {
        f32::from_bits(self.0 << 16)
    }

    #[inline(always)]
    pub fn high(self) -> f32 {
        f32::from_bits(self.0 & !0xffff)
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f64 {
        let product = |a: f32, b: f32| f64::from(a) * f64::from(b);
        product(self.low(), other.low()) + product(self.high(), other.high())
    }
}

/// Rounds to the nearest bfloat16, ties to even.
#[inline(always)]
pub fn narrow_to_brain(value: f32) -> u32 {
    let bits = value.to_bits();
    if value.is_nan() {
        bits >> 16 | 0x40
    } else {
        (bits + 0x7fff + (bits >> 16 & 1)) >> 16
    }
}

pub const MIN_POSITIVE: f32 = 1.0 / 16384.0;
pub const BELOW_ONE: f32 = 2047.0 / 2048.0;
pub const MAX: f32 = 65504.0;
/// The difference between the two formats' exponent biases, in an `f32`'s exponent field.
const REBIAS: u32 = (127 - 15) << 23;

/// The value of the low 16 bits.
#[inline(always)]
pub fn widen(bits: u32) -> f32 {
    let magnitude = bits & 0x7fff;
    let wide = if magnitude < 0x400 {
        (magnitude as i32 as f32 * (MIN_POSITIVE / 1024.0)).to_bits()
    } else {
        (magnitude << 13)
            + if magnitude < 0x7c00 {
                REBIAS
            } else {
                2 * REBIAS
            }
    };
    f32::from_bits(wide | (bits & 0x8000) << 16)
}

/// Rounds to the nearest half, ties to even.
#[inline(always)]
pub fn narrow(value: f32) -> u32 {
    let magnitude = value.abs().to_bits();
    let half = if value.is_nan() {
        (magnitude >> 13 & 0x7fff).max(0x7c01)
    } else if value.abs() < MIN_POSITIVE {
        // The last bit of 0.5 is worth the smallest denormal half, so the addition rounds.
        (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits())
    } else {
        (magnitude
            .wrapping_sub(REBIAS)
            .wrapping_add(0xfff + (magnitude >> 13 & 1))
            >> 13)
            .min(0x7c00)
    };
    half | value.to_bits() >> 16 & 0x8000
}

#[inline(always)]
pub fn narrow_toward_zero(value: f32) -> u32 {
    let nearest = narrow(value);
    nearest.wrapping_sub((widen(nearest).abs() > value.abs()).into())
}

/// Turns the bits of a denormal half into a zero of the same sign.
#[inline(always)]
pub fn flush(bits: u32) -> u32 {
    if bits & 0x7c00 == 0 {
        bits & 0x8000
    } else {
        bits
    }
}

/// Rounds to `f32` such that rounding the result to half gives what rounding `value` would.
#[inline(always)]
pub fn round_to_odd(value: f64) -> f32 {
    const DROPPED: u64 = (1 << 29) - 1;
    let bits = value.to_bits();
    f64::from_bits(bits & !DROPPED | u64::from(bits & DROPPED != 0) << 29) as f32
}
