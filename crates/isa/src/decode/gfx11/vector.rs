//! The vector ALU encodings: VOP1, VOP2, VOPC and VOP3, with their DPP forms.
//!
//! A 16-bit operand is either half of a register, and a 16-bit result leaves the other half alone.

use super::gfx1100;
use crate::decode::operands::FIRST_VECTOR;
use crate::decode::vector::{self, DPP, Fields, SourceFields};
use crate::decode::{Reader, lane_patterns};
use crate::instruction::{CrossLane, Field, Operand, Operation, Permutation, register};
use crate::ops::compare::{FLOAT_PREDICATES, INTEGER_PREDICATES};
use crate::ops::vector::{Format, VectorOp};

/// The source codes that announce a DPP8 word.
const DPP8: u32 = 233;
const DPP8_READING_INACTIVE: u32 = 234;
/// In a 32-bit encoding, the bit of a 16-bit operand's register number that chooses the half.
const HIGH_HALF: u32 = 0x80;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// VOP1, VOP2 or VOPC.
    Short,
    /// VOP3.
    Long,
}

pub fn vop1(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx1100::VOP1, 9, 8)?;
    any(r, name, Form::Short)
}

pub fn vop2(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx1100::VOP2, 25, 6)?;
    any(r, name, Form::Short)
}

pub fn vopc(r: &mut Reader) -> Option<Operation> {
    let opcode = r.bits(17, 8);
    compare(r, opcode, Form::Short)
}

pub fn vop3(r: &mut Reader) -> Option<Operation> {
    let name = match r.bits(16, 10) {
        opcode @ ..0x100 => return compare(r, opcode, Form::Long),
        opcode @ 0x100..0x180 => r.look_up(&gfx1100::VOP2, opcode - 0x100)?,
        opcode @ 0x180..0x200 => r.look_up(&gfx1100::VOP1, opcode - 0x180)?,
        opcode => r.look_up(&gfx1100::VOP3, opcode)?,
    };
    any(r, name, Form::Long)
}

/// Reads the DPP word at bit `at`, if the first source announces one.
pub fn with_dpp(r: &mut Reader, mut fields: Fields, at: u32) -> Option<Fields> {
    match fields.sources[0].code {
        DPP => fields.read_dpp(r, at)?,
        code @ (DPP8 | DPP8_READING_INACTIVE) => {
            fields.sources[0].code = FIRST_VECTOR + r.bits(at, 8);
            fields.permutation = Some(Box::new(Permutation {
                from: lane_patterns::dpp8(r.bits(at + 8, 24)),
                enabled: u64::MAX,
                zero_fill: true,
                reads_inactive: code == DPP8_READING_INACTIVE,
            }));
        }
        _ => {}
    }
    Some(fields)
}

fn fields(r: &mut Reader, form: Form) -> Option<Fields> {
    let (fields, end) = match form {
        Form::Short => (Fields::short(r), 32),
        Form::Long => (Fields::long(r), 64),
    };
    with_dpp(r, fields, end)
}

/// Finds which half each 16-bit operand is: by its register number, or in VOP3 by `op_sel`.
fn choose_halves(r: &mut Reader, op: &VectorOp, fields: &mut Fields, form: Form) {
    let mut half = |code: &mut u32, is_vector: bool, select: u32| {
        let in_number = form == Form::Short && is_vector && *code & HIGH_HALF != 0;
        if in_number {
            *code -= HIGH_HALF;
        }
        Field::half(in_number || form == Form::Long && r.flag(select))
    };
    for ((select, source), format) in (11..).zip(&mut fields.sources).zip(op.sources) {
        if format.is_narrow() {
            let is_vector = source.code >= FIRST_VECTOR;
            source.part = Some(half(&mut source.code, is_vector, select));
        }
    }
    if op.result.is_narrow() {
        fields.part = Some((half(&mut fields.destination, true, 14), true));
    }
}

fn compare(r: &mut Reader, opcode: u32, form: Form) -> Option<Operation> {
    let (writes_exec, index) = (opcode >= 0x80, opcode as usize % 0x80);
    let (predicate, kind) = match index {
        0x00..0x30 => (
            FLOAT_PREDICATES[index % 16],
            ["f16", "f32", "f64"][index / 16],
        ),
        0x30 | 0x37 | 0x38 | 0x3f => return None,
        0x31..0x60 => (
            INTEGER_PREDICATES[index % 8],
            ["i16", "u16", "i32", "u32", "i64", "u64"][index / 8 - 6],
        ),
        0x7d.. => ("class", ["f16", "f32", "f64"][index - 0x7d]),
        _ => return None,
    };
    let mut op = vector::comparison(r, predicate, kind, writes_exec)?;
    if (predicate, kind) == ("class", "f16") {
        op.sources[1] = Format::B16;
    }
    let mut fields = fields(r, form)?;
    choose_halves(r, &op, &mut fields, form);
    // `v_cmpx` names no register, and writes only EXEC.
    op.has_flag = !writes_exec;
    let mut instruction = vector::build(r, op, fields)?;
    if writes_exec {
        instruction.operands.mask_destination = Some(register::EXEC);
    }
    Some(Operation::Vector(instruction))
}

fn any(r: &mut Reader, name: &str, form: Form) -> Option<Operation> {
    let mut fields = fields(r, form)?;
    let name = fields.place_literal(name)?;
    let Some(mut op) = vector::find(name, fields.clamp) else {
        return match name {
            "v_swap_b16" => swap_halves(r, fields, form),
            _ if name.starts_with("v_permlane") => permute_lanes(r, name, &fields),
            _ if name.starts_with("v_movrel") => move_relative(r, name, &fields),
            _ => vector::any(r, name, fields),
        };
    };
    match name {
        "v_sat_pk_u8_i16" => op.result = Format::B16,
        "v_alignbit_b32" | "v_alignbyte_b32" => op.sources[2] = Format::B16,
        _ => {}
    }
    if op.has_flag && form == Form::Long {
        fields.read_mask_destination(r);
    }
    choose_halves(r, &op, &mut fields, form);
    vector::build(r, op, fields).map(Operation::Vector)
}

/// Two moves at once, of which only the first is listed.
fn swap_halves(r: &mut Reader, mut fields: Fields, form: Form) -> Option<Operation> {
    let op = || VectorOp::find("v_mov_b16");
    choose_halves(r, &op()?, &mut fields, form);
    let back = Fields {
        destination: fields.sources[0].code.checked_sub(FIRST_VECTOR)?,
        part: fields.sources[0].part.map(|half| (half, true)),
        sources: [SourceFields {
            part: fields.part.map(|(half, _)| half),
            ..SourceFields::plain(FIRST_VECTOR + fields.destination)
        }; 3],
        ..Fields::default()
    };
    let there = vector::build(r, op()?, fields)?;
    let listing = std::mem::take(&mut r.listing);
    let back = vector::build(r, op()?, back)?;
    r.listing = listing;
    Some(Operation::VectorPair(Box::new([there, back])))
}

fn permute_lanes(r: &mut Reader, name: &str, fields: &Fields) -> Option<Operation> {
    let [data, low, high] = fields.codes();
    let destination = r.vector_register(fields.destination, 1, false)?;
    let data = r.vector_source(data, 1, false)?;
    if name == "v_permlane64_b32" {
        return Some(Operation::CrossLane(CrossLane::OtherHalf {
            destination,
            data,
        }));
    }
    let selectors = [r.scalar_source(low)?, r.scalar_source(high)?];
    Some(Operation::CrossLane(CrossLane::Select {
        destination,
        data,
        selectors,
        other_row: name == "v_permlanex16_b32",
        reads_inactive: r.flag(11),
        zero_fill: r.flag(12),
    }))
}

fn move_relative(r: &mut Reader, name: &str, fields: &Fields) -> Option<Operation> {
    let (source_index, destination_index) = match name {
        "v_movreld_b32" => (None, Some(Field::WHOLE)),
        "v_movrels_b32" => (Some(Field::WHOLE), None),
        "v_movrelsd_b32" => (Some(Field::WHOLE), Some(Field::WHOLE)),
        _ => (Some(Field::new(0, 10)), Some(Field::new(16, 10))),
    };
    let destination = r.vector_register(fields.destination, 1, false)?;
    let source = r.source(fields.sources[0].code, Format::B32)?;
    let is_valid = source_index.is_none() || matches!(source, Operand::Vector(_));
    is_valid.then_some(match fields.permutation {
        Some(_) => Operation::Unsupported,
        None => Operation::CrossLane(CrossLane::MoveRelative {
            destination,
            source,
            source_index,
            destination_index,
        }),
    })
}
