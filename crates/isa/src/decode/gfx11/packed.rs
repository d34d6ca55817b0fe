//! Dual issue (VOPD), and gfx11's part of VOP3P.

use super::gfx1100;
use super::vector::with_dpp;
use crate::decode::operands::FIRST_VECTOR;
use crate::decode::vector::{self, Fields, SourceFields};
use crate::decode::{Reader, packed};
use crate::instruction::{Factor, Field, MatrixInstruction, Operand, Operation, VectorInstruction};
use crate::ops::element::{Element, Sum};
use crate::ops::matrix::MatrixOp;
use crate::ops::vector::{Implicit, VectorOp};

pub fn vopd(r: &mut Reader) -> Option<Operation> {
    let (first, x) = gfx1100::VOPD.entry(r.bits(22, 4))?;
    let (second, y) = gfx1100::VOPD.entry(r.bits(17, 5))?;
    // One destination is even and the other odd.
    let x_destination = r.bits(56, 8);
    let y_destination = r.bits(49, 7) << 1 | !x_destination & 1;
    r.listing.mnemonic = first.replacen("v_", "v_dual_", 1).into();
    let x = one_of_two(r, x, x_destination, 0)?;
    r.listing.second(second.strip_prefix("v_")?);
    let y = one_of_two(r, y, y_destination, 32)?;
    Some(Operation::VectorPair(Box::new([x, y])))
}

/// The half of a dual issue whose sources start at bit `at`.
fn one_of_two(r: &mut Reader, name: &str, destination: u32, at: u32) -> Option<VectorInstruction> {
    let codes = [r.bits(at, 9), FIRST_VECTOR + r.bits(at + 9, 8), 0];
    let mut fields = Fields {
        destination,
        sources: codes.map(SourceFields::plain),
        ..Fields::default()
    };
    let mut op = VectorOp::find(fields.place_literal(name)?)?;
    if name == "v_cndmask_b32" {
        op.implicit = Some(Implicit::Vcc);
    }
    vector::build(r, op, fields)
}

pub fn vop3p(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx1100::VOP3P, 16, 7)?;
    let fields = packed::fields(r);
    match MatrixOp::find(name) {
        Some(op) => tile(r, op, &fields),
        None => {
            let fields = with_dpp(r, fields, 64)?;
            packed::any(r, name, fields)
        }
    }
}

fn tile(r: &mut Reader, mut op: MatrixOp, fields: &Fields) -> Option<Operation> {
    // The sums are listed as in wave32. In wave64 they have half as many registers.
    let sums = |r: &mut Reader, first: u32| {
        let _ = r.vector_register(first, 8, false);
        (first + 4 <= FIRST_VECTOR).then_some(first as u16)
    };
    let [a, b, c] = fields.sources.map(|source| source.code);
    let destination = sums(r, fields.destination)?;
    let words = op.factor_words()[0];
    let mut factor = |code: u32| {
        let first = r.vector_register(code.checked_sub(FIRST_VECTOR)?, words, false)?;
        Some(Factor {
            first,
            ..Factor::default()
        })
    };
    let mut factors = [factor(a)?, factor(b)?];
    let addend = match c.checked_sub(FIRST_VECTOR) {
        Some(first) => Operand::Vector(sums(r, first)?),
        None => r.source(c, op.sum.format())?,
    };
    for (side, (factor, element)) in (0..).zip(factors.iter_mut().zip(&mut op.elements)) {
        match element {
            // For integers, the bit that would negate says whether there is a sign.
            Element::Integer { signed, .. } => *signed = r.flag(61 + side),
            _ => factor.flip = r.bits(61 + side, 1) << 15 | r.bits(8 + side, 1) << 31,
        }
    }
    let (mut abs, mut neg) = (r.flag(10), r.flag(63));
    match &mut op.sum {
        Sum::Integer { saturates } => (*saturates, abs, neg) = (fields.clamp, false, false),
        _ if fields.clamp => return Some(Operation::Unsupported),
        Sum::F16(field) | Sum::Bf16(field) => *field = Field::half(r.flag(13)),
        Sum::F32 | Sum::F64 => {}
    }
    Some(Operation::Matrix(Box::new(MatrixInstruction {
        op,
        destination,
        factors,
        addend,
        abs,
        neg,
        sparsity: None,
    })))
}
