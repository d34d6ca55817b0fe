//! The encodings of the gfx9 family.

#[rustfmt::skip]
mod gfx90a;
#[rustfmt::skip]
mod gfx942;
mod image;
mod matrix;
mod memory;
mod vector;

use super::{Reader, Table, scalar};
use crate::Arch;
use crate::instruction::Operation;

pub(super) fn decode(r: &mut Reader) -> Option<Operation> {
    match r.bits(23, 9) {
        0x000..=0x0f7 => vector::vop2(r),
        0x0f8..=0x0fb => vector::vopc(r),
        0x0fc..=0x0ff => vector::vop1(r),
        0x100..=0x15f => scalar::sop2(r, &gfx90a::SOP2),
        0x160..=0x17c => scalar::sopk(r, &gfx90a::SOPK),
        0x17d => scalar::sop1(r, &gfx90a::SOP1),
        0x17e => scalar::sopc(r, &gfx90a::SOPC),
        0x17f => scalar::sopp(r, &gfx90a::SOPP),
        0x180..=0x187 => memory::smem(r),
        0x1a0..=0x1a6 => vector::vop3(r),
        0x1a7 => matrix::vop3p(r),
        0x1b0..=0x1b7 => memory::ds(r),
        0x1b8..=0x1bf => memory::flat(r),
        0x1c0..=0x1c7 => memory::mubuf(r),
        0x1d0..=0x1d7 => image::mtbuf(r),
        0x1e0..=0x1e7 if r.arch == Arch::Gfx90a => image::mimg(r),
        _ => None,
    }
}

/// [`Reader::look_up`] in gfx90a's table, unless gfx942 `changes` the opcode.
fn look_up(r: &mut Reader, table: &Table, changes: &Table, opcode: u32) -> Option<&'static str> {
    match changes.entry(opcode).filter(|_| r.arch == Arch::Gfx942) {
        None => r.look_up(table, opcode),
        Some(("-", _)) => None,
        Some(_) => r.look_up(changes, opcode),
    }
}

/// [`look_up`] for the opcode of `width` bits at bit `low`.
fn mnemonic(
    r: &mut Reader,
    table: &Table,
    changes: &Table,
    low: u32,
    width: u32,
) -> Option<&'static str> {
    let opcode = r.bits(low, width);
    look_up(r, table, changes, opcode)
}
