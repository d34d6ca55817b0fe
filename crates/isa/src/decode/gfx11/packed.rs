//! Dual issue (VOPD), and gfx11's part of VOP3P.

use super::gfx1100;
use super::vector::with_dpp;
use crate::decode::operands::FIRST_VECTOR;
use crate::decode::vector::{self, Fields, SourceFields};
use crate::decode::{Reader, packed};
use crate::instruction::{Operand, Operation, TileInstruction, VectorInstruction};
use crate::ops::tile::TileOp;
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
    match TileOp::find(name) {
        Some(op) => tile(r, op, &fields),
        None => {
            let fields = with_dpp(r, fields, 64)?;
            packed::any(r, name, fields)
        }
    }
}

fn tile(r: &mut Reader, mut op: TileOp, fields: &Fields) -> Option<Operation> {
    // The sums are listed as in wave32. In wave64 they have half as many registers.
    let sums = |r: &mut Reader, first: u32| {
        let _ = r.vector_register(first, 8, false);
        (first + 4 <= FIRST_VECTOR).then_some(first as u16)
    };
    let [a, b, c] = fields.sources.map(|source| source.code);
    let destination = sums(r, fields.destination)?;
    let mut factor =
        |code: u32| r.vector_register(code.checked_sub(FIRST_VECTOR)?, op.factor_words(), false);
    let (a, b) = (factor(a)?, factor(b)?);
    let c = match c.checked_sub(FIRST_VECTOR) {
        Some(first) => Operand::Vector(sums(r, first)?),
        None => r.source(c, op.sum_format())?,
    };
    // For integers, the bits that would negate the factors say whether they have a sign.
    (op.signed, op.saturates, op.high_half) = ([r.flag(61), r.flag(62)], fields.clamp, r.flag(13));
    if !op.is_integer() && (r.bits(61, 3) | r.bits(8, 3) != 0 || fields.clamp) {
        return Some(Operation::Unsupported);
    }
    Some(Operation::Tile(TileInstruction {
        op,
        destination,
        a,
        b,
        c,
    }))
}
