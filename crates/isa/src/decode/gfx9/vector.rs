//! The vector ALU encodings: VOP1, VOP2 and VOPC with their SDWA and DPP forms, and VOP3.

use super::{gfx90a, gfx942, look_up, mnemonic};
use crate::decode::Reader;
use crate::decode::operands::{FIRST_VECTOR, LITERAL};
use crate::decode::vector::{DPP, Fields, SourceFields, any, build, comparison};
use crate::instruction::{Field, Operation};
use crate::ops::compare::{FLOAT_PREDICATES, INTEGER_PREDICATES};
use crate::ops::vector::VectorOp;

/// The source code that announces an SDWA word.
const SDWA: u32 = 249;
/// The first VOP3 opcode that has no 32-bit encoding.
const FIRST_ONLY_LONG: u32 = 0x1c0;
/// From this VOP3 opcode on, a 16-bit result leaves the other half of its register alone.
const FIRST_PRESERVING: u32 = 0x1f4;

pub fn vop1(r: &mut Reader) -> Option<Operation> {
    let name = mnemonic(r, &gfx90a::VOP1, &gfx942::VOP1, 9, 8)?;
    let fields = short_fields(r, false)?;
    any(r, name, fields)
}

pub fn vop2(r: &mut Reader) -> Option<Operation> {
    let name = mnemonic(r, &gfx90a::VOP2, &gfx942::VOP2, 25, 6)?;
    let mut fields = short_fields(r, false)?;
    let name = fields.place_literal(name)?;
    any(r, name, fields)
}

pub fn vopc(r: &mut Reader) -> Option<Operation> {
    let (opcode, fields) = (r.bits(17, 8), short_fields(r, true)?);
    compare(r, opcode, fields)
}

pub fn vop3(r: &mut Reader) -> Option<Operation> {
    let opcode = r.bits(16, 10);
    let mut fields = Fields::long(r);
    let name = match opcode {
        ..0x100 => return compare(r, opcode, fields),
        0x100..0x140 => look_up(r, &gfx90a::VOP2, &gfx942::VOP2, opcode - 0x100)?,
        0x140..FIRST_ONLY_LONG => look_up(r, &gfx90a::VOP1, &gfx942::VOP1, opcode - 0x140)?,
        _ => look_up(r, &gfx90a::VOP3, &gfx942::VOP3, opcode)?,
    };
    if let Some(op) = VectorOp::find(name) {
        if op.has_flag {
            fields.read_mask_destination(r);
        } else if name.starts_with("v_cvt_sr_") {
            fields.part = Some((Field::new(8 * r.bits(13, 2) as u8, 8), true));
        } else if opcode >= FIRST_ONLY_LONG {
            for ((bit, source), format) in (11..).zip(&mut fields.sources).zip(op.sources) {
                source.part = (format.is_narrow() && r.flag(bit)).then_some(Field::half(true));
            }
            fields.part = (op.result.is_narrow() && opcode >= FIRST_PRESERVING)
                .then(|| (Field::half(r.flag(14)), true));
        }
    }
    any(r, name, fields)
}

/// The fields of VOP1, VOP2 and VOPC, and of the SDWA or DPP word that may follow.
fn short_fields(r: &mut Reader, is_compare: bool) -> Option<Fields> {
    let mut fields = Fields::short(r);
    match fields.sources[0].code {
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
        DPP => fields.read_dpp(r, 32)?,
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
    let op = comparison(r, predicate, kind, writes_exec)?;
    let mut instruction = build(r, op, fields)?;
    instruction.operands.writes_exec = writes_exec;
    Some(Operation::Vector(instruction))
}
