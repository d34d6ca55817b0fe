//! Registers and source codes.

use std::f64::consts::FRAC_1_PI;
use std::ops::RangeInclusive;

use super::Reader;
use crate::Arch;
use crate::instruction::{Condition, FIRST_ACCUMULATOR, Operand, Operation, register};
use crate::ops::half;
use crate::ops::vector::Format;

/// gfx11's code for no register: it reads 0, and drops what is written.
pub const NULL: u32 = 124;
/// gfx11's code for M0, which gfx9 does not use.
const GFX11_M0: u32 = 125;
pub const INLINE_CONSTANTS: RangeInclusive<u32> = 128..=248;
pub const FLOAT_CONSTANTS: RangeInclusive<u32> = 240..=248;
pub const LITERAL: u32 = 255;
pub const FIRST_VECTOR: u32 = 256;

impl Reader {
    /// Our number for the scalar register with this code.
    fn scalar_number(&self, code: u32) -> u8 {
        match (self.arch, code) {
            (Arch::Gfx90a | Arch::Gfx942, 102..=105) => register::FLAT_SCRATCH + (code - 102) as u8,
            (Arch::Gfx1100, NULL) => register::NULL,
            (Arch::Gfx1100, GFX11_M0) => register::M0,
            _ => code as u8,
        }
    }

    /// The registers that a listing shows for an operand.
    pub(super) fn listed_words(&self, format: Format) -> u8 {
        match (self.arch, format) {
            (Arch::Gfx1100, Format::Mask) => 1,
            _ => format.words(),
        }
    }

    /// Takes in the literal, if the encoding can be followed by one.
    fn literal(&mut self) -> Option<u32> {
        match (self.arch, self.words[0] >> 26) {
            (_, ..0x30) => Some(self.bits(32, 32)),
            // VOPD, VOP3P and VOP3.
            (Arch::Gfx1100, 0x32 | 0x33 | 0x35) => Some(self.bits(64, 32)),
            _ => None,
        }
    }

    /// Takes in the literal, if it is among the sources of an instruction that is only named.
    pub(super) fn unsupported_with(&mut self, codes: [u32; 3]) -> Operation {
        if codes.contains(&LITERAL) {
            self.literal();
        }
        Operation::Unsupported
    }

    /// Lists `words` scalar registers from `first` on, or nothing if there are none.
    pub(super) fn scalar_register(&mut self, first: u32, words: u8) -> u8 {
        let first = self.scalar_number(first);
        if words > 0 {
            self.listing.operand(Operand::Scalar(first), words);
        }
        first
    }

    /// Lists `words` vector or accumulation registers from `first` on, if there are so many.
    pub(super) fn vector_register(
        &mut self,
        first: u32,
        words: u8,
        accumulator: bool,
    ) -> Option<u16> {
        let row = first as u16 + if accumulator { FIRST_ACCUMULATOR } else { 0 };
        if words == 0 {
            return Some(0);
        }
        self.listing.operand(Operand::Vector(row), words);
        (first + u32::from(words) <= FIRST_ACCUMULATOR.into()).then_some(row)
    }

    /// [`vector_register`](Self::vector_register) for the 8-bit field at bit `low`.
    pub(super) fn vector_field(&mut self, low: u32, words: u8, accumulator: bool) -> Option<u16> {
        let first = self.bits(low, 8);
        self.vector_register(first, words, accumulator)
    }

    /// [`vector_register`](Self::vector_register) for a source code, which may name nothing else.
    pub(super) fn vector_source(&mut self, code: u32, words: u8, accumulator: bool) -> Option<u16> {
        self.vector_register(code.checked_sub(FIRST_VECTOR)?, words, accumulator)
    }

    /// [`source`](Self::source) for one word that is the same in all lanes.
    pub(super) fn scalar_source(&mut self, code: u32) -> Option<Operand> {
        self.source(code, Format::B32)
            .filter(|_| code < FIRST_VECTOR)
    }

    /// Lists the scalar registers that describe a buffer or an image.
    pub(super) fn descriptor(&mut self, words: u8) -> u8 {
        let first = 4 * self.bits(48, 5);
        self.scalar_register(first, words)
    }

    /// Decodes and lists a source code.
    pub(super) fn source(&mut self, code: u32, format: Format) -> Option<Operand> {
        let operand = match code {
            _ if format == Format::None => return Some(Operand::Constant(0)),
            NULL if self.arch == Arch::Gfx1100 => {
                self.listing.text("null");
                return Some(Operand::Constant(0));
            }
            GFX11_M0 if self.arch.is_gfx9() => return None,
            0..=127 => Operand::Scalar(self.scalar_number(code)),
            128..=192 => Operand::Constant((code - 128).into()),
            193..=208 => Operand::Constant(192u64.wrapping_sub(code.into())),
            235..=239 => Operand::Scalar(register::SHARED_BASE + 2 * (code - 235) as u8),
            _ if FLOAT_CONSTANTS.contains(&code) => {
                Operand::Constant(float_constant(code - FLOAT_CONSTANTS.start(), format))
            }
            251 => Operand::Condition(Condition::VccZero),
            252 => Operand::Condition(Condition::ExecZero),
            253 => Operand::Condition(Condition::SccSet),
            LITERAL => {
                let word = self.literal()?;
                Operand::Constant(match format {
                    Format::F64 => u64::from(word) << 32,
                    Format::I64 => word as i32 as u64,
                    _ => word.into(),
                })
            }
            FIRST_VECTOR.. => {
                return self
                    .vector_source(code, format.words(), false)
                    .map(Operand::Vector);
            }
            _ => return None,
        };
        self.listing.operand(operand, self.listed_words(format));
        Some(operand)
    }

    /// [`source`](Self::source) for the field of `width` bits at bit `low`.
    pub(super) fn source_field(&mut self, low: u32, width: u32, format: Format) -> Option<Operand> {
        let code = self.bits(low, width);
        self.source(code, format)
    }
}

fn float_constant(index: u32, format: Format) -> u64 {
    // Hardware's 1 / (2 pi) is truncated, which puts it one below the nearest double.
    let value = [
        0.5,
        -0.5,
        1.0,
        -1.0,
        2.0,
        -2.0,
        4.0,
        -4.0,
        (FRAC_1_PI / 2.0).next_down(),
    ][index as usize];
    match format {
        Format::F16 | Format::F16Pair => half::narrow(value as f32).into(),
        Format::Bf16 | Format::Bf16Pair => ((value as f32).to_bits() >> 16).into(),
        _ if format.words() == 2 => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}
