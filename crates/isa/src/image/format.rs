//! Converts between a texel's bits in memory and its components in registers.

use std::array::from_fn;
use std::sync::LazyLock;

use super::{Generation, bits};
use crate::ops::half;

/// Four components: integers for an integer format, else the bits of `f32`s.
pub type Texel = [u32; 4];

/// A texel as it lies in memory. Bits beyond the format's size mean nothing.
pub type Channels = [u32; 4];

/// What a channel's bits stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Number {
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1.
    Snorm,
    /// Integers that are read as floats.
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
    /// From 0 to 1, on sRGB's curve.
    Srgb,
}

use Number::{Float, Sint, Snorm, Srgb, Sscaled, Uint, Unorm, Uscaled};

const FIXED: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const ANY: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const WIDE: &[Number] = &[Uint, Sint, Float];

/// Runs of gfx11's format codes: the first, the channels' widths from the lowest bit up, and the numbers.
const FORMATS: &[(u32, [u8; 4], &[Number])] = &[
    (1, [8, 0, 0, 0], FIXED),
    (7, [16, 0, 0, 0], ANY),
    (14, [8, 8, 0, 0], FIXED),
    (20, [32, 0, 0, 0], WIDE),
    (23, [16, 16, 0, 0], ANY),
    (32, [2, 10, 10, 10], &[Unorm, Snorm, Uint, Sint]),
    (36, [10, 10, 10, 2], FIXED),
    (42, [8, 8, 8, 8], FIXED),
    (48, [32, 32, 0, 0], WIDE),
    (51, [16, 16, 16, 16], ANY),
    (58, [32, 32, 32, 0], WIDE),
    (61, [32, 32, 32, 32], WIDE),
    (64, [8, 0, 0, 0], &[Srgb]),
    (65, [8, 8, 0, 0], &[Srgb]),
    (66, [8, 8, 8, 8], &[Srgb]),
    (68, [5, 6, 5, 0], &[Unorm]),
    (69, [5, 5, 5, 1], &[Unorm]),
    (70, [1, 5, 5, 5], &[Unorm]),
    (71, [4, 4, 4, 4], &[Unorm]),
];

/// The channels' widths for each of gfx9's codes, with none for a code that is not modelled.
#[rustfmt::skip]
const LAYOUTS: [[u8; 4]; 20] = [
    [0; 4], [8, 0, 0, 0], [16, 0, 0, 0], [8, 8, 0, 0], [32, 0, 0, 0], [16, 16, 0, 0], [0; 4], [0; 4],
    [2, 10, 10, 10], [10, 10, 10, 2], [8; 4], [32, 32, 0, 0], [16; 4], [32, 32, 32, 0], [32; 4],
    [0; 4], [5, 6, 5, 0], [5, 5, 5, 1], [1, 5, 5, 5], [4; 4],
];

/// A format as a descriptor or an instruction names it.
#[derive(Clone, Copy, Debug)]
pub enum FormatCode {
    /// gfx9's codes for the channels' widths and for their numbers.
    Split(u32, u32),
    /// gfx11's one code for both.
    Joint(u32),
}

impl FormatCode {
    /// The format in the last word of a buffer's descriptor.
    pub fn of_buffer(generation: Generation, word: u32) -> Self {
        match generation {
            Generation::Gfx9 => Self::Split(bits(word, 15, 4), bits(word, 12, 3)),
            Generation::Gfx11 => Self::Joint(bits(word, 12, 6)),
        }
    }

    /// Whether this marks a descriptor that is not in use: loads give 0, and stores are lost.
    pub fn is_unused(self) -> bool {
        matches!(self, Self::Split(0, _) | Self::Joint(0))
    }

    fn meaning(self) -> Option<([u8; 4], Number)> {
        match self {
            Self::Joint(code) => {
                let &(first, widths, numbers) = FORMATS.iter().rfind(|run| run.0 <= code)?;
                Some((widths, *numbers.get((code - first) as usize)?))
            }
            Self::Split(layout, number) => {
                let number = match number {
                    7 => Float,
                    9 => Srgb,
                    _ => *FIXED.get(number as usize)?,
                };
                let widths = *LAYOUTS.get(layout as usize)?;
                let mut runs = FORMATS.iter();
                runs.any(|run| run.1 == widths && run.2.contains(&number))
                    .then_some((widths, number))
            }
        }
    }
}

/// A swizzle's codes for the constant 1 and for the first channel. Others below are 0.
const ONE: u32 = 1;
const FIRST_CHANNEL: u32 = 4;

static LINEAR_OF_SRGB: LazyLock<[f32; 256]> = LazyLock::new(|| {
    from_fn(|code| match code as f64 / 255.0 {
        dark @ ..=0.04045 => (dark / 12.92) as f32,
        light => ((light + 0.055) / 1.055).powf(2.4) as f32,
    })
});

fn srgb_of_linear(value: f64) -> f64 {
    match value {
        ..=0.003_130_8 => value * 12.92,
        _ => 1.055 * value.powf(1.0 / 2.4) - 0.055,
    }
}

/// A format, and the swizzle that says which channel each component is.
#[derive(Clone, Copy, Debug)]
pub struct TexelFormat {
    widths: [u8; 4],
    number: Number,
    swizzle: [u32; 4],
}

impl TexelFormat {
    /// The swizzle that leaves each channel in its place.
    pub const IN_ORDER: u32 = 0o7654;

    /// What an unused descriptor is read as.
    pub const ZEROS: Self = Self {
        widths: [32, 0, 0, 0],
        number: Uint,
        swizzle: [0; 4],
    };

    /// The format with this code, if it is one of those modelled. The swizzle is in the low 12 bits.
    pub fn new(code: FormatCode, swizzle: u32) -> Option<Self> {
        let (widths, number) = code.meaning()?;
        Some(Self {
            widths,
            number,
            swizzle: from_fn(|component| bits(swizzle, 3 * component as u8, 3)),
        })
    }

    /// Bytes in a texel.
    pub fn size(&self) -> u32 {
        u32::from(self.widths.iter().sum::<u8>()) / 8
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.number, Uint | Sint)
    }

    /// Each channel's number, its first bit, its width, and what it stands for.
    fn channels(&self) -> impl Iterator<Item = (usize, u8, u8, Number)> {
        let widths = self.widths.into_iter().take_while(|&width| width != 0);
        widths.enumerate().scan(0, |end, (channel, width)| {
            *end += width;
            let is_srgb_alpha = self.number == Srgb && channel == 3;
            let number = if is_srgb_alpha { Unorm } else { self.number };
            Some((channel, *end - width, width, number))
        })
    }

    pub fn decode(&self, stored: Channels) -> Texel {
        let one = if self.is_integer() { 1 } else { 1f32.to_bits() };
        let mut values = [0, 0, 0, one];
        for (channel, low, width, number) in self.channels() {
            let code = bits(stored[usize::from(low / 32)], low % 32, width);
            values[channel] = number.decode(code, width);
        }
        self.swizzle.map(|choice| match choice {
            FIRST_CHANNEL.. => values[(choice - FIRST_CHANNEL) as usize],
            ONE => one,
            _ => 0,
        })
    }

    /// A channel takes the first component that the swizzle reads from it, or else 0.
    pub fn encode(&self, texel: Texel) -> Channels {
        let mut stored = [0; 4];
        for (channel, low, width, number) in self.channels() {
            let is_source = |&choice: &u32| choice == FIRST_CHANNEL + channel as u32;
            if let Some(component) = self.swizzle.iter().position(is_source) {
                let code = bits(number.encode(texel[component], width), 0, width);
                stored[usize::from(low / 32)] |= code << (low % 32);
            }
        }
        stored
    }

    /// A component in 16 bits.
    pub fn narrow(&self, component: u32) -> u32 {
        match self.number {
            Uint | Sint => component & 0xffff,
            _ => half::narrow(f32::from_bits(component)),
        }
    }

    /// The component that is in the low 16 bits.
    pub fn widen(&self, component: u32) -> u32 {
        match self.number {
            Uint => component & 0xffff,
            Sint => component as i16 as u32,
            _ => half::widen(component).to_bits(),
        }
    }
}

/// The largest unsigned and signed values of `width` bits.
fn limits(width: u8) -> (u32, i32) {
    let unsigned = u32::MAX >> (32 - width);
    (unsigned, (unsigned >> 1) as i32)
}

impl Number {
    fn decode(self, code: u32, width: u8) -> u32 {
        let (top, signed_top) = limits(width);
        let signed = (code << (32 - width)) as i32 >> (32 - width);
        let value = match self {
            Uint => return code,
            Sint => return signed as u32,
            Float if width == 32 => return code,
            Float => half::widen(code),
            Unorm => code as f32 / top as f32,
            Snorm => (signed as f32 / signed_top as f32).max(-1.0),
            Uscaled => code as f32,
            Sscaled => signed as f32,
            Srgb => LINEAR_OF_SRGB[code as usize],
        };
        value.to_bits()
    }

    /// Rounds to the nearest code and saturates. Only a float keeps a NaN; for the rest it is 0.
    fn encode(self, component: u32, width: u8) -> u32 {
        let (top, signed_top) = limits(width);
        let value = f64::from(f32::from_bits(component));
        let unsigned = |value: f64| (value.round_ties_even() as u32).min(top);
        let signed =
            |value: f64, bottom| (value.round_ties_even() as i32).clamp(bottom, signed_top) as u32;
        match self {
            Uint => component.min(top),
            Sint => (component as i32).clamp(!signed_top, signed_top) as u32,
            Float if width == 32 => component,
            Float => half::narrow(f32::from_bits(component)),
            Unorm => unsigned(value * f64::from(top)),
            Snorm => signed(value * f64::from(signed_top), -signed_top),
            Uscaled => unsigned(value),
            Sscaled => signed(value, !signed_top),
            Srgb => unsigned(srgb_of_linear(value) * f64::from(top)),
        }
    }
}
