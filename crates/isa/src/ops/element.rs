//! The types of a matrix's elements.

use super::byte_float::{Bf8, Fp8};
use super::vector::Format;
use crate::instruction::Field;
use crate::simd::{Group, Host};

/// The type of a factor's elements. All but the last are exact in single precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Integer {
        bits: u8,
        signed: bool,
    },
    Fp8,
    Bf8,
    F16,
    Bf16,
    /// Single precision, of whose significand the top 10 bits count.
    Xf32,
    F32,
    F64,
}

impl Element {
    /// The type with this name in a mnemonic. The signs of `iu4` and `iu8` are in the encoding.
    pub fn find(name: &str) -> Option<Self> {
        Some(match name {
            "iu4" => Self::Integer {
                bits: 4,
                signed: false,
            },
            "iu8" | "i8" => Self::Integer {
                bits: 8,
                signed: name == "i8",
            },
            "fp8" => Self::Fp8,
            "bf8" => Self::Bf8,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "xf32" => Self::Xf32,
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => return None,
        })
    }

    pub fn bits(self) -> usize {
        match self {
            Self::Integer { bits, .. } => bits.into(),
            Self::Fp8 | Self::Bf8 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::Xf32 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// Writes each lane's element at bit `offset` in single precision.
    #[inline(always)]
    pub fn widen(self, host: impl Host, words: Group, offset: u32, singles: &mut Group) {
        let shifted = host.shift_right(host.load(&words), host.splat(offset));
        match self {
            Self::Integer { bits, signed } => {
                let field = Field {
                    offset: offset as u8,
                    width: bits,
                    signed,
                };
                convert(words, singles, |word| field.extract(word) as i32 as f32);
            }
            Self::Fp8 => convert(host.store(shifted), singles, Fp8::widen),
            Self::Bf8 => convert(host.store(shifted), singles, Bf8::widen),
            Self::F16 => *singles = host.store(host.widen_numbers(shifted)),
            Self::Bf16 => *singles = host.store(host.shift_left(shifted, host.splat(16))),
            Self::Xf32 => *singles = host.store(host.and(shifted, host.splat(!0x1fff))),
            Self::F32 | Self::F64 => *singles = words,
        }
    }
}

#[inline(always)]
fn convert(words: Group, singles: &mut Group, value: impl Fn(u32) -> f32) {
    for (single, word) in singles.iter_mut().zip(words) {
        *single = value(word).to_bits();
    }
}

/// The type of the sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sum {
    Integer {
        saturates: bool,
    },
    /// In one half of each register.
    F16(Field),
    Bf16(Field),
    F32,
    F64,
}

impl Sum {
    pub fn find(name: &str) -> Option<Self> {
        Some(match name {
            "i32" => Self::Integer { saturates: false },
            "f16" => Self::F16(Field::half(false)),
            "bf16" => Self::Bf16(Field::half(false)),
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => return None,
        })
    }

    pub fn format(self) -> Format {
        match self {
            Self::Integer { .. } => Format::B32,
            Self::F16(_) => Format::F16,
            Self::Bf16(_) => Format::Bf16,
            Self::F32 => Format::F32,
            Self::F64 => Format::F64,
        }
    }
}
