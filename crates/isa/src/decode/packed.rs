//! The VOP3P encoding: packed and mixed-precision arithmetic, and dot products.

use super::Reader;
use super::operands::{FLOAT_CONSTANTS, INLINE_CONSTANTS};
use super::vector::{self, Fields, SourceFields};
use crate::instruction::{Destination, Field, Operand, Operation, Source};
use crate::ops::vector::{Format, VectorOp};

/// One source's modifiers, for the low and the high half of the result.
#[derive(Clone, Copy)]
struct Halves {
    code: u32,
    /// Whether the source's high half is read.
    high: [bool; 2],
    neg: [bool; 2],
}

/// The fields that VOP3P shares with VOP3.
pub fn fields(r: &mut Reader) -> Fields {
    Fields {
        destination: r.bits(0, 8),
        sources: [32, 41, 50].map(|low| SourceFields::plain(r.bits(low, 9))),
        clamp: r.flag(15),
        ..Fields::default()
    }
}

/// Any instruction but those on matrices.
pub fn any(r: &mut Reader, name: &str, fields: Fields) -> Option<Operation> {
    let sources = [(0, 59), (1, 60), (2, 14)].map(|(n, select_high)| Halves {
        code: fields.sources[n as usize].code,
        high: [r.flag(11 + n), r.flag(select_high)],
        neg: [r.flag(61 + n), r.flag(8 + n)],
    });
    let Fields {
        destination, clamp, ..
    } = fields;
    let signed = [0, 1].map(|n| sources[n].neg[0]);
    match name {
        "v_fma_mix_f32" => mixed(r, fields, sources, None),
        "v_fma_mixlo_f16" => mixed(r, fields, sources, Some(Field::half(false))),
        "v_fma_mixhi_f16" => mixed(r, fields, sources, Some(Field::half(true))),
        "v_dot4_i32_iu8" => dot(r, VectorOp::mixed_dot::<8>(signed, clamp), fields, sources),
        "v_dot8_i32_iu4" => dot(r, VectorOp::mixed_dot::<4>(signed, clamp), fields, sources),
        _ if name.starts_with("v_dot") => dot(r, vector::find(name, clamp)?, fields, sources),
        _ if fields.permutation.is_some() => None,
        "v_pk_mov_b32" => packed_move(r, destination, sources),
        _ => packed(r, &name.replace("_pk", ""), destination, sources, clamp),
    }
}

/// `v_pk_fmac_f16`, the one packed instruction in VOP2.
pub fn accumulate(r: &mut Reader, fields: Fields) -> Option<Operation> {
    if fields.permutation.is_some() || fields.part.is_some() {
        return Some(Operation::Unsupported);
    }
    let sources = fields.sources.map(|source| Halves {
        code: source.code,
        // gfx11 puts an inline constant in both halves.
        high: [
            false,
            r.arch.is_gfx9() || !INLINE_CONSTANTS.contains(&source.code),
        ],
        neg: [false; 2],
    });
    packed(r, "v_fmac_f16", fields.destination, sources, false)
}

/// Operation `name`, once for each half of a register or of a pair of them.
fn packed(
    r: &mut Reader,
    name: &str,
    destination: u32,
    sources: [Halves; 3],
    clamp: bool,
) -> Option<Operation> {
    let (Some(low), Some(high)) = (vector::find(name, clamp), vector::find(name, clamp)) else {
        return Some(r.unsupported_with(sources.map(|source| source.code)));
    };
    let wide = low.result == Format::F32;
    let row = r.vector_register(destination, 1 + u8::from(wide), false)?;
    let mut operands = [Operand::Vector(row); 3];
    for (n, operand) in operands
        .iter_mut()
        .enumerate()
        .take(low.arity() - usize::from(low.implicit.is_some()))
    {
        *operand = if wide {
            wide_source(r, sources[n].code)?
        } else {
            r.source(sources[n].code, low.sources[n])?
        };
    }
    let halves = [(0, low), (1, high)].map(|(half, op)| {
        let mut inputs = [Source::UNUSED; 4];
        for (n, input) in inputs.iter_mut().enumerate().take(op.arity()) {
            let high = sources[n].high[half];
            *input = Source::new(
                if wide {
                    word_of(operands[n], high)
                } else {
                    operands[n]
                },
                op.sources[n],
            );
            input.select(if wide || !high {
                Field::WHOLE
            } else {
                Field::half(true)
            });
            input.set_signs(false, sources[n].neg[half] && op.result.is_float());
        }
        let mut destination =
            Destination::new(if wide { row + half as u16 } else { row }, op.result);
        if !wide {
            destination.select(Field::half(half == 1), half == 1);
        }
        destination.clamp = clamp && op.result.is_float();
        destination.modified |= destination.clamp;
        vector::instruction(op, inputs, destination)
    });
    Some(Operation::VectorPair(Box::new(halves)))
}

/// Two 32-bit values. A floating-point constant is the first, and 0 the second.
fn wide_source(r: &mut Reader, code: u32) -> Option<Operand> {
    r.source(
        code,
        if FLOAT_CONSTANTS.contains(&code) {
            Format::F32
        } else {
            Format::B64
        },
    )
}

fn word_of(pair: Operand, high: bool) -> Operand {
    match pair {
        _ if !high => pair,
        Operand::Vector(row) => Operand::Vector(row + 1),
        Operand::Scalar(register) => Operand::Scalar(register + 1),
        Operand::Constant(value) => Operand::Constant(value >> 32),
        Operand::Condition(_) | Operand::LaneIndex => Operand::Constant(0),
    }
}

/// Each half of the result comes from its own source.
fn packed_move(r: &mut Reader, destination: u32, sources: [Halves; 3]) -> Option<Operation> {
    let row = r.vector_register(destination, 2, false)?;
    let mut half = |n: u16| {
        let source = sources[usize::from(n)];
        vector::copy(
            row + n,
            word_of(wide_source(r, source.code)?, source.high[0]),
        )
    };
    Some(Operation::VectorPair(Box::new([half(0)?, half(1)?])))
}

/// A single-precision multiply-add whose sources, and result if it has a `part`, may be halves.
fn mixed(
    r: &mut Reader,
    mut fields: Fields,
    sources: [Halves; 3],
    part: Option<Field>,
) -> Option<Operation> {
    let mut op = VectorOp::find("v_fma_f32")?;
    if part.is_some() {
        op.result = Format::F16;
    }
    fields.part = part.map(|field| (field, true));
    for (n, source) in sources.into_iter().enumerate() {
        let ([high, is_half], [neg, abs]) = (source.high, source.neg);
        op.sources[n] = if is_half { Format::F16 } else { Format::F32 };
        fields.sources[n] = SourceFields {
            code: source.code,
            part: is_half.then_some(Field::half(high)),
            abs,
            neg,
        };
    }
    vector::build(r, op, fields).map(Operation::Vector)
}

fn dot(r: &mut Reader, op: VectorOp, fields: Fields, sources: [Halves; 3]) -> Option<Operation> {
    let is_float = op.result.is_float();
    let mut instruction = vector::build(r, op, fields)?;
    for (input, source) in instruction.operands.sources[..2].iter_mut().zip(sources) {
        input.halves = source.high;
        input.modified |= source.high != Source::IN_ORDER;
    }
    let inputs = instruction.operands.sources.iter_mut();
    for (input, source) in inputs.zip(sources).filter(|_| is_float) {
        let [low, high] = source.neg;
        input.neg = if matches!(input.format, Format::F16Pair | Format::Bf16Pair) {
            u32::from(low) << 15 | u32::from(high) << 31
        } else {
            u32::from(low) << 31
        };
        input.modified |= input.neg != 0;
    }
    Some(Operation::Vector(instruction))
}
