//! gfx11's part of VOP3P: matrices.

use super::gfx1100;
use super::vector::with_dpp;
use crate::decode::operands::FIRST_VECTOR;
use crate::decode::vector::Fields;
use crate::decode::{Reader, packed};
use crate::instruction::{Factor, Field, MatrixInstruction, Operand, Operation};
use crate::ops::element::{Element, Sum};
use crate::ops::matrix::MatrixOp;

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
    let [a, b, c] = fields.codes();
    let destination = sums(r, fields.destination)?;
    let words = op.factor_words()[0];
    let mut factor = |code: u32| {
        let first = r.vector_source(code, words, false)?;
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
