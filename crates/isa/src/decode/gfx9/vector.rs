//! The vector ALU encodings: VOP1, VOP2 and VOPC with their SDWA and DPP forms, and VOP3.

use std::borrow::Cow;

use super::{DPP, FIRST_VECTOR, LITERAL, SDWA, gfx90a, lane_patterns};
use crate::decode::Reader;
use crate::instruction::{
    CrossLane, Destination, Field, Operand, Operation, Permutation, Source, VectorInstruction,
    VectorOperands, register,
};
use crate::ops::compare::{FLOAT_PREDICATES, INTEGER_PREDICATES};
use crate::ops::vector::{Format, Implicit, VectorOp};
use crate::wave::mode;

/// From this VOP3 opcode on, a 16-bit result leaves the other half of its register alone.
const FIRST_PRESERVING: u32 = 0x1f4;

/// What the encodings have in common, before the operation gives the operands their formats.
#[derive(Default)]
pub struct Fields {
    pub destination: u32,
    pub mask_destination: u32,
    pub sources: [SourceFields; 3],
    /// The destination's part, and whether the rest of it is preserved.
    pub part: Option<(Field, bool)>,
    pub clamp: bool,
    pub output_modifier: u32,
    pub permutation: Option<Box<Permutation>>,
}

#[derive(Clone, Copy, Default)]
pub struct SourceFields {
    pub code: u32,
    pub part: Option<Field>,
    pub abs: bool,
    pub neg: bool,
}

pub fn vop1(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx90a::VOP1, 9, 8)?;
    let fields = short_fields(r, false)?;
    any(r, name, fields)
}

pub fn vop2(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx90a::VOP2, 25, 6)?;
    let mut fields = short_fields(r, false)?;
    if let Some(kind) = name
        .strip_prefix("v_madmk_")
        .or(name.strip_prefix("v_madak_"))
    {
        if r.len > 1 {
            return None;
        }
        fields.sources[2].code = LITERAL;
        if name.starts_with("v_madmk") {
            fields.sources.swap(1, 2);
        }
        return any(r, &format!("v_mad_{kind}"), fields);
    }
    any(r, name, fields)
}

pub fn vopc(r: &mut Reader) -> Option<Operation> {
    let (opcode, fields) = (r.bits(17, 8), short_fields(r, true)?);
    compare(r, opcode, fields)
}

pub fn vop3(r: &mut Reader) -> Option<Operation> {
    let opcode = r.bits(16, 10);
    let sources = [0, 1, 2].map(|n| SourceFields {
        code: r.bits(32 + 9 * n, 9),
        part: None,
        abs: r.flag(8 + n),
        neg: r.flag(61 + n),
    });
    let mut fields = Fields {
        destination: r.bits(0, 8),
        sources,
        clamp: r.flag(15),
        output_modifier: r.bits(59, 2),
        ..Fields::default()
    };
    let name = match opcode {
        ..0x100 => {
            return compare(
                r,
                opcode,
                Fields {
                    mask_destination: fields.destination & 0x7f,
                    ..fields
                },
            );
        }
        0x100..0x140 => gfx90a::VOP2.name(opcode - 0x100)?,
        0x140..0x1c0 => gfx90a::VOP1.name(opcode - 0x140)?,
        _ => gfx90a::VOP3.name(opcode)?,
    };
    r.listing.mnemonic = name.into();
    if let Some(op) = VectorOp::find(name) {
        let is_narrow = |format| matches!(format, Format::B16 | Format::F16);
        if op.has_flag {
            // The mask's register takes the place of the `abs` and `op_sel` bits.
            fields.mask_destination = r.bits(8, 7);
            fields
                .sources
                .iter_mut()
                .for_each(|source| source.abs = false);
        } else if opcode >= 0x1c0 {
            for ((bit, source), format) in (11..).zip(&mut fields.sources).zip(op.sources) {
                source.part = (is_narrow(format) && r.flag(bit)).then_some(Field::half(true));
            }
            fields.part = (is_narrow(op.result) && opcode >= FIRST_PRESERVING)
                .then(|| (Field::half(r.flag(14)), true));
        }
    }
    any(r, name, fields)
}

/// The fields of VOP1, VOP2 and VOPC, and of the SDWA or DPP word that may follow.
fn short_fields(r: &mut Reader, is_compare: bool) -> Option<Fields> {
    let vcc = register::VCC.into();
    let sources = [r.bits(0, 9), FIRST_VECTOR + r.bits(9, 8), vcc].map(|code| SourceFields {
        code,
        ..SourceFields::default()
    });
    let mut fields = Fields {
        destination: r.bits(17, 8),
        mask_destination: vcc,
        sources,
        ..Fields::default()
    };
    match sources[0].code {
        SDWA => {
            for (source, (number, at)) in fields.sources.iter_mut().zip([(32, 48), (9, 56)]) {
                let code = r.bits(number, 8) + if r.flag(at + 7) { 0 } else { FIRST_VECTOR };
                let part = Field {
                    signed: r.flag(at + 3),
                    ..sdwa_part(r.bits(at, 3))?
                };
                *source = SourceFields {
                    code: (code != LITERAL).then_some(code)?,
                    part: Some(part),
                    neg: r.flag(at + 4),
                    abs: r.flag(at + 5),
                };
            }
            if !is_compare {
                let unused = r.bits(43, 2);
                fields.part = Some((
                    Field {
                        signed: unused == 1,
                        ..sdwa_part(r.bits(40, 3))?
                    },
                    unused == 2,
                ));
                (fields.clamp, fields.output_modifier) = (r.flag(45), r.bits(46, 2));
            } else if r.flag(47) {
                fields.mask_destination = r.bits(40, 7);
            }
        }
        DPP => {
            fields.sources[0].code = FIRST_VECTOR + r.bits(32, 8);
            for (source, at) in fields.sources.iter_mut().zip([52, 54]) {
                (source.neg, source.abs) = (r.flag(at), r.flag(at + 1));
            }
            let (banks, rows) = (r.bits(56, 4), r.bits(60, 4));
            let enabled = (0..64)
                .map(|lane| u64::from(rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) << lane)
                .sum();
            let from = lane_patterns::dpp(r.bits(40, 9))?;
            fields.permutation = Some(Box::new(Permutation {
                from,
                enabled,
                zero_fill: r.flag(51),
            }));
        }
        _ => {}
    }
    Some(fields)
}

fn sdwa_part(select: u32) -> Option<Field> {
    match select {
        0..=3 => Some(Field::new(8 * select as u8, 8)),
        4 | 5 => Some(Field::half(select == 5)),
        6 => Some(Field::WHOLE),
        _ => None,
    }
}

fn compare(r: &mut Reader, opcode: u32, fields: Fields) -> Option<Operation> {
    let at = |low: u32, count: usize| (opcode >> low) as usize % count;
    let (predicate, kind, writes_exec) = match opcode {
        0x10..=0x15 => ("class", ["f32", "f64", "f16"][at(1, 4)], at(0, 2) == 1),
        0x20..=0x7f => (
            FLOAT_PREDICATES[at(0, 16)],
            ["f16", "f32", "f64"][at(5, 4) - 1],
            at(4, 2) == 1,
        ),
        0xa0..=0xff => {
            let kinds = [["i16", "u16"], ["i32", "u32"], ["i64", "u64"]];
            (
                INTEGER_PREDICATES[at(0, 8)],
                kinds[at(5, 4) - 1][at(3, 2)],
                at(4, 2) == 1,
            )
        }
        _ => return None,
    };
    let name = format!("v_cmp_{predicate}_{kind}");
    let op = VectorOp::find(&name)?;
    r.listing.mnemonic = Cow::Owned(if writes_exec {
        name.replace("cmp", "cmpx")
    } else {
        name
    });
    let mut instruction = build(r, op, fields)?;
    instruction.operands.writes_exec = writes_exec;
    Some(Operation::Vector(instruction))
}

/// Any instruction but a comparison.
fn any(r: &mut Reader, name: &str, fields: Fields) -> Option<Operation> {
    let [first, second, _] = fields.sources.map(|source| source.code);
    let vector = |r: &mut Reader, code: u32, accumulator| {
        r.vector_register(code.checked_sub(FIRST_VECTOR)?, 1, accumulator)
    };
    let scalar =
        |r: &mut Reader, code: u32| r.source(code, Format::B32).filter(|_| code < FIRST_VECTOR);
    Some(match name {
        "v_nop" | "v_clrexcp" => Operation::Nothing,
        "v_readfirstlane_b32" | "v_readlane_b32" => {
            let (destination, source) = (
                r.scalar_register(fields.destination & 0x7f, 1),
                vector(r, first, false)?,
            );
            let lane = if name == "v_readlane_b32" {
                Some(scalar(r, second)?)
            } else {
                None
            };
            Operation::CrossLane(CrossLane::Read {
                destination,
                source,
                lane,
            })
        }
        "v_writelane_b32" => {
            let destination = r.vector_register(fields.destination, 1, false)?;
            Operation::CrossLane(CrossLane::Write {
                destination,
                value: scalar(r, first)?,
                lane: scalar(r, second)?,
            })
        }
        "v_swap_b32" => Operation::CrossLane(CrossLane::Swap(
            r.vector_register(fields.destination, 1, false)?,
            vector(r, first, false)?,
        )),
        "v_accvgpr_mov_b32" => copy(
            r.vector_register(fields.destination, 1, true)?,
            Operand::Vector(vector(r, first, true)?),
        )?,
        "v_pk_fmac_f16" => super::packed::accumulate(r, fields)?,
        _ => match find(name, fields.clamp) {
            Some(op) => Operation::Vector(build(r, op, fields)?),
            None => {
                if first == LITERAL {
                    r.bits(32, 32);
                }
                Operation::Unsupported
            }
        },
    })
}

/// The operation, which for integer arithmetic depends on the clamp bit.
pub fn find(name: &str, clamp: bool) -> Option<VectorOp> {
    let op = VectorOp::find(name)?;
    // Conversions always saturate, and for the other operations on floats the bit means nothing.
    let is_float = op.result.is_float() || op.sources[0].is_float();
    if clamp && !is_float {
        VectorOp::find_saturating(name)
    } else {
        Some(op)
    }
}

pub fn copy(destination: u16, source: Operand) -> Option<Operation> {
    let sources = [
        Source::new(source, Format::B32),
        Source::UNUSED,
        Source::UNUSED,
        Source::UNUSED,
    ];
    Some(Operation::Vector(instruction(
        VectorOp::find("v_mov_b32")?,
        sources,
        Destination::new(destination, Format::B32),
    )))
}

pub fn instruction(
    op: VectorOp,
    sources: [Source; 4],
    destination: Destination,
) -> VectorInstruction {
    let formats = sources
        .iter()
        .map(|source| source.format)
        .chain([destination.format]);
    let float_bits = if op.ignores_mode {
        0
    } else {
        formats.fold(0, |bits, format| bits | format.mode_bits())
    };
    // Only a floating-point result is rounded.
    let unrounded = (mode::ROUND_32 | mode::ROUND_16_64) & !destination.format.mode_bits();
    let operands = VectorOperands {
        sources,
        destination,
        mask_destination: None,
        writes_exec: false,
    };
    VectorInstruction {
        kernel: op.kernel,
        operands,
        permutation: None,
        mode_bits: mode::INDEXING | float_bits & !unrounded,
    }
}

/// Decodes and lists the operands of `op`.
pub fn build(r: &mut Reader, op: VectorOp, fields: Fields) -> Option<VectorInstruction> {
    let mut destination = Destination::new(
        r.vector_register(fields.destination, op.result.words(), false)?,
        op.result,
    );
    if let Some((field, preserve)) = fields.part.filter(|_| op.result.words() == 1) {
        destination.select(field, preserve);
    }
    if op.result.is_float() {
        (destination.clamp, destination.scale) = (
            fields.clamp,
            [1.0, 2.0, 4.0, 0.5][fields.output_modifier as usize],
        );
        destination.modified |= fields.clamp || fields.output_modifier != 0;
    }
    let mask_destination = op
        .has_flag
        .then(|| r.scalar_register(fields.mask_destination, 2));

    let mut sources = [Source::UNUSED; 4];
    let explicit = op.arity() - usize::from(op.implicit.is_some());
    for ((source, fields), format) in sources
        .iter_mut()
        .zip(fields.sources)
        .zip(op.sources)
        .take(explicit)
    {
        *source = Source::new(r.source(fields.code, format)?, format);
        if format != Format::Mask {
            source.select(
                fields
                    .part
                    .filter(|_| format.words() == 1)
                    .unwrap_or(Field::WHOLE),
            );
            source.set_signs(fields.abs, fields.neg);
        } else if fields.code >= FIRST_VECTOR {
            return None;
        }
    }
    if let Some(implicit) = op.implicit {
        let operand = match implicit {
            Implicit::Destination => Operand::Vector(destination.row),
            Implicit::Vcc => Operand::Scalar(register::VCC),
            Implicit::LaneIndex => Operand::LaneIndex,
        };
        sources[explicit] = Source::new(operand, op.sources[explicit]);
    }
    let mut instruction = instruction(op, sources, destination);
    instruction.operands.mask_destination = mask_destination;
    instruction.permutation = fields.permutation;
    Some(instruction)
}
