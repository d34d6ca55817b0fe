//! gfx9's part of VOP3P: matrices and their accumulation registers.

use super::{gfx90a, gfx942, mnemonic};
use crate::decode::operands::FIRST_VECTOR;
use crate::decode::{Reader, lane_patterns, packed, vector};
use crate::instruction::{MatrixInstruction, Operand, Operation};
use crate::ops::matrix::MatrixOp;
use crate::ops::vector::Format;

pub fn vop3p(r: &mut Reader) -> Option<Operation> {
    let name = mnemonic(r, &gfx90a::VOP3P, &gfx942::VOP3P, 16, 7)?;
    let fields = packed::fields(r);
    let (destination, codes) = (fields.destination, fields.sources.map(|source| source.code));
    match name {
        "v_accvgpr_read_b32" => {
            let destination = r.vector_register(destination, 1, false)?;
            let source = r.vector_register(codes[0].checked_sub(FIRST_VECTOR)?, 1, true)?;
            vector::copy(destination, Operand::Vector(source))
        }
        "v_accvgpr_write_b32" => vector::copy(
            r.vector_register(destination, 1, true)?,
            r.source(codes[0], Format::B32)?,
        ),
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
    let accumulator = r.flag(15);
    let destination = r.vector_register(destination, op.result_words(), accumulator)?;
    let mut factor = |code: u32, bit: u32| {
        let accumulator = r.flag(bit);
        r.vector_register(
            code.checked_sub(FIRST_VECTOR)?,
            op.factor_words(),
            accumulator,
        )
    };
    let (a, b) = (factor(a, 59)?, factor(b, 60)?);
    let c = match c.checked_sub(FIRST_VECTOR) {
        Some(first) => Operand::Vector(r.vector_register(first, op.result_words(), accumulator)?),
        None => r.source(c, op.result())?,
    };
    // Double precision has no broadcasts.
    let mut control = |low, width| {
        if op.result() == Format::F64 {
            0
        } else {
            r.bits(low, width)
        }
    };
    let (broadcast_size, broadcast_block) = (control(8, 3) as u8, control(11, 4) as u8);
    let b_lanes = lane_patterns::matrix_b(control(61, 3));
    Some(Operation::Matrix(Box::new(MatrixInstruction {
        op,
        destination,
        a,
        b,
        c,
        broadcast_size,
        broadcast_block,
        b_lanes,
    })))
}
