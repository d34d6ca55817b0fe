//! gfx9's part of VOP3P: matrices and their accumulation registers.

use super::{gfx90a, gfx942, mnemonic};
use crate::Arch;
use crate::decode::operands::FIRST_VECTOR;
use crate::decode::{Reader, lane_patterns, packed, vector};
use crate::instruction::{Factor, MatrixInstruction, Operand, Operation, Sparsity};
use crate::lanes::LANES;
use crate::ops::element::Sum;
use crate::ops::matrix::{Kind, MatrixOp};
use crate::ops::vector::Format;

pub fn vop3p(r: &mut Reader) -> Option<Operation> {
    let name = mnemonic(r, &gfx90a::VOP3P, &gfx942::VOP3P, 16, 7)?;
    let fields = packed::fields(r);
    let (destination, codes) = (fields.destination, fields.codes());
    match name {
        "v_accvgpr_read_b32" => {
            let destination = r.vector_register(destination, 1, false)?;
            let source = r.vector_source(codes[0], 1, true)?;
            vector::copy(destination, Operand::Vector(source)).map(Operation::Vector)
        }
        "v_accvgpr_write_b32" => vector::copy(
            r.vector_register(destination, 1, true)?,
            r.source(codes[0], Format::B32)?,
        )
        .map(Operation::Vector),
        _ => match MatrixOp::find(name) {
            Some(op) => matrix(r, op, destination, codes),
            None => packed::any(r, name, fields),
        },
    }
}

fn matrix(
    r: &mut Reader,
    op: MatrixOp,
    destination: u32,
    [a, b, c]: [u32; 3],
) -> Option<Operation> {
    let (accumulator, words) = (r.flag(15), op.sum_words(LANES));
    let destination = r.vector_register(destination, words, accumulator)?;
    let mut factor = |code: u32, side: usize| {
        let accumulator = r.flag(59 + side as u32);
        let first = r.vector_source(code, op.factor_words()[side], accumulator)?;
        Some(Factor {
            first,
            ..Factor::default()
        })
    };
    let mut instruction = MatrixInstruction {
        op,
        destination,
        factors: [factor(a, 0)?, factor(b, 1)?],
        addend: Operand::Vector(destination),
        abs: false,
        neg: false,
        sparsity: None,
    };
    // `cbsz`, `abid` and `blgp`.
    let (size, chosen, pattern) = (r.bits(8, 3), r.bits(11, 4) as usize, r.bits(61, 3));
    if op.kind == Kind::Sparse {
        let row = r.vector_source(c, 1, false)?;
        let set = if size == 0 { chosen } else { 0 };
        let shift = (set * 2 * op.counts()[0] % 32) as u8;
        instruction.sparsity = Some(Sparsity { row, shift });
        return Some(Operation::Matrix(Box::new(instruction)));
    }
    instruction.addend = match c.checked_sub(FIRST_VECTOR) {
        Some(first) => Operand::Vector(r.vector_register(first, words, accumulator)?),
        None => r.source(c, op.sum.format())?,
    };
    let [a, b] = &mut instruction.factors;
    if op.sum != Sum::F64 {
        a.lanes = (size != 0).then(|| op.broadcast(size, chosen));
        b.lanes = (pattern != 0).then(|| lane_patterns::matrix_b(pattern));
    } else if r.arch == Arch::Gfx942 {
        // Double precision has no broadcasts, and gfx942 uses their bits to negate.
        (a.flip, b.flip, instruction.neg) = (pattern << 31, pattern >> 1 << 31, pattern & 4 != 0);
    }
    Some(Operation::Matrix(Box::new(instruction)))
}
