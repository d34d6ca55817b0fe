//! Dual issue (VOPD): two vector instructions in one.

use super::gfx1100;
use crate::decode::Reader;
use crate::decode::operands::FIRST_VECTOR;
use crate::decode::vector::{self, Fields, SourceFields};
use crate::instruction::{Operation, VectorInstruction};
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
