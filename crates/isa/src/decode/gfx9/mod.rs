//! The encodings of the gfx9 family.
//!
//! A decoder gives `None` for bits that are no instruction, and [`Operation::Unsupported`] for an
//! instruction that it can only name. It lists every register that the instruction uses, since a
//! wave's registers are allocated by that.

#[rustfmt::skip]
mod gfx90a;
mod image;
mod lane_patterns;
mod memory;
mod packed;
mod scalar;
mod vector;

use std::f64::consts::FRAC_1_PI;

use super::Reader;
use crate::instruction::{Condition, FIRST_ACCUMULATOR, Operand, Operation, register};
use crate::ops::half;
use crate::ops::vector::Format;

/// Source codes that stand for something other than an operand.
const SDWA: u32 = 249;
const DPP: u32 = 250;
const LITERAL: u32 = 255;
const FIRST_VECTOR: u32 = 256;

pub(super) fn decode(r: &mut Reader) -> Option<Operation> {
    match r.bits(23, 9) {
        0x000..=0x0f7 => vector::vop2(r),
        0x0f8..=0x0fb => vector::vopc(r),
        0x0fc..=0x0ff => vector::vop1(r),
        0x100..=0x15f => scalar::sop2(r),
        0x160..=0x17c => scalar::sopk(r),
        0x17d => scalar::sop1(r),
        0x17e => scalar::sopc(r),
        0x17f => scalar::sopp(r),
        0x180..=0x187 => scalar::smem(r),
        0x1a0..=0x1a6 => vector::vop3(r),
        0x1a7 => packed::vop3p(r),
        0x1b0..=0x1b7 => memory::ds(r),
        0x1b8..=0x1bf => memory::flat(r),
        0x1c0..=0x1c7 => memory::mubuf(r),
        0x1d0..=0x1d7 => image::mtbuf(r),
        0x1e0..=0x1e7 => image::mimg(r),
        _ => None,
    }
}

impl Reader {
    /// Lists `words` scalar registers from `first` on, or nothing if there are none.
    fn scalar_register(&mut self, first: u32, words: u8) -> u8 {
        if words > 0 {
            self.listing.operand(Operand::Scalar(first as u8), words);
        }
        first as u8
    }

    /// Lists `words` vector or accumulation registers from `first` on, if there are so many.
    fn vector_register(&mut self, first: u32, words: u8, accumulator: bool) -> Option<u16> {
        let row = first as u16 + if accumulator { FIRST_ACCUMULATOR } else { 0 };
        if words == 0 {
            return Some(0);
        }
        self.listing.operand(Operand::Vector(row), words);
        (first + u32::from(words) <= FIRST_ACCUMULATOR.into()).then_some(row)
    }

    /// [`vector_register`](Self::vector_register) for the 8-bit field at bit `low`.
    fn vector_field(&mut self, low: u32, words: u8, accumulator: bool) -> Option<u16> {
        let first = self.bits(low, 8);
        self.vector_register(first, words, accumulator)
    }

    /// Decodes and lists a source code.
    fn source(&mut self, code: u32, format: Format) -> Option<Operand> {
        let operand = match code {
            _ if format == Format::None => return Some(Operand::Constant(0)),
            0..=124 | 126 | 127 => Operand::Scalar(code as u8),
            128..=192 => Operand::Constant((code - 128).into()),
            193..=208 => Operand::Constant(192u64.wrapping_sub(code.into())),
            235..=239 => Operand::Scalar(register::SHARED_BASE + 2 * (code - 235) as u8),
            240..=248 => Operand::Constant(float_constant(code - 240, format)),
            251 => Operand::Condition(Condition::VccZero),
            252 => Operand::Condition(Condition::ExecZero),
            253 => Operand::Condition(Condition::SccSet),
            // Only an instruction of one word can be followed by a literal.
            LITERAL if self.words[0] >> 30 != 3 => {
                let word = self.bits(32, 32);
                Operand::Constant(match format {
                    Format::F64 => u64::from(word) << 32,
                    Format::I64 => word as i32 as u64,
                    _ => word.into(),
                })
            }
            FIRST_VECTOR.. => {
                return self
                    .vector_register(code - FIRST_VECTOR, format.words(), false)
                    .map(Operand::Vector);
            }
            _ => return None,
        };
        self.listing.operand(operand, format.words());
        Some(operand)
    }

    /// [`source`](Self::source) for the field of `width` bits at bit `low`.
    fn source_field(&mut self, low: u32, width: u32, format: Format) -> Option<Operand> {
        let code = self.bits(low, width);
        self.source(code, format)
    }

    /// Takes in the second word of an instruction that is only named.
    fn unsupported_pair(&mut self) -> Operation {
        self.bits(32, 32);
        Operation::Unsupported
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
        _ if format.words() == 2 => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}
