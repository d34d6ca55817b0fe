//! gfx942's floats of 8 bits. They have no infinity and no negative zero, whose bits are their NaN.

use super::ieee::Float;

/// A format, by its number of stored significand bits.
#[derive(Clone, Copy, Debug)]
pub struct ByteFloat<const FRACTION_BITS: i32>;

pub type Fp8 = ByteFloat<3>;
pub type Bf8 = ByteFloat<2>;

const NAN: u32 = 0x80;
const LARGEST: u32 = 0x7f;

impl<const FRACTION_BITS: i32> ByteFloat<FRACTION_BITS> {
    /// The exponent of the smallest normal number.
    const MIN_EXPONENT: i32 = 1 - (1 << (6 - FRACTION_BITS));

    /// The value of the low 8 bits.
    #[inline(always)]
    pub fn widen(bits: u32) -> f32 {
        let magnitude = (bits & LARGEST) as i32;
        let binade = ((magnitude >> FRACTION_BITS) - 1).max(0);
        let value = (magnitude - (binade << FRACTION_BITS)) as f32
            * f32::power_of_two(binade + Self::MIN_EXPONENT - FRACTION_BITS);
        if bits & 0xff == NAN {
            f32::from_bits(0xffc0_0000)
        } else {
            f32::from_bits(value.to_bits() | (bits & 0x80) << 24)
        }
    }

    /// Keeps a finite value from overflowing.
    #[inline(always)]
    pub fn saturate(value: f32) -> f32 {
        let largest = Self::widen(LARGEST);
        if value.is_finite() {
            value.clamp(-largest, largest)
        } else {
            value
        }
    }

    /// Rounds to the nearest, ties to even. What is too large becomes NaN.
    #[inline(always)]
    pub fn narrow(value: f32) -> u32 {
        Self::round(value, f64::round_ties_even)
    }

    /// Rounds away from zero if the part that is cut off and `noise`, as fractions, make a whole.
    #[inline(always)]
    pub fn narrow_with_noise(value: f32, noise: u32) -> u32 {
        let bits = f32::FRACTION_BITS - FRACTION_BITS;
        let fraction = f64::from(noise >> (32 - bits)) * f64::power_of_two(-bits);
        Self::round(value, |steps| (steps + fraction).floor())
    }

    /// `whole` rounds the magnitude, which it gets in units of the last place.
    #[inline(always)]
    fn round(value: f32, whole: impl Fn(f64) -> f64) -> u32 {
        let exponent = (value.exponent() - f32::BIAS).max(Self::MIN_EXPONENT);
        let steps = whole(f64::from(value.abs()) * f64::power_of_two(FRACTION_BITS - exponent));
        let magnitude = (((exponent - Self::MIN_EXPONENT) as u32) << FRACTION_BITS)
            .saturating_add(steps as u32);
        match magnitude {
            0 => 0,
            1..=LARGEST => magnitude | value.to_bits() >> 24 & 0x80,
            _ => NAN,
        }
    }
}
