//! The encodings of the gfx11 family.

mod dual;
#[rustfmt::skip]
mod gfx1100;
mod image;
mod matrix;
mod memory;
mod vector;

use super::{Reader, scalar};
use crate::instruction::Operation;

pub(super) fn decode(r: &mut Reader) -> Option<Operation> {
    match r.bits(23, 9) {
        0x000..=0x0f7 => vector::vop2(r),
        0x0f8..=0x0fb => vector::vopc(r),
        0x0fc..=0x0ff => vector::vop1(r),
        0x100..=0x15f => scalar::sop2(r, &gfx1100::SOP2),
        0x160..=0x17c => scalar::sopk(r, &gfx1100::SOPK),
        0x17d => scalar::sop1(r, &gfx1100::SOP1),
        0x17e => scalar::sopc(r, &gfx1100::SOPC),
        0x17f => scalar::sopp(r, &gfx1100::SOPP),
        0x190..=0x197 => dual::vopd(r),
        0x198 => matrix::vop3p(r),
        0x1a8..=0x1af => vector::vop3(r),
        0x1b0..=0x1b7 => memory::ds(r),
        0x1b8..=0x1bf => memory::flat(r),
        0x1c0..=0x1c7 => memory::mubuf(r),
        0x1d0..=0x1d7 => image::mtbuf(r),
        0x1e0..=0x1e7 => image::mimg(r),
        0x1e8..=0x1ef => memory::smem(r),
        _ => None,
    }
}
