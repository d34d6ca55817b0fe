//! The memory encodings.

use super::gfx1100;
use crate::CacheControl;
use crate::decode::memory::{self, Addressing, Policy, Shape};
use crate::decode::operands::NULL;
use crate::decode::{Reader, image, lds};
use crate::instruction::{Operand, Operation, ScalarMemory, State};
use crate::ops::vector::Format;

/// gfx11 has no instruction that acts on L2.
const INVALIDATE: Operation = Operation::State(State::Fence(CacheControl::Local));

pub fn smem(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx1100::SMEM, 18, 8)?;
    let (first, base, offset) = (r.bits(6, 7), 2 * r.bits(0, 6), r.signed_bits(32, 21));
    let bits: u32 = match name {
        "s_gl1_inv" | "s_dcache_inv" => return Some(INVALIDATE),
        "s_atc_probe" | "s_atc_probe_buffer" => {
            r.listing.number(first);
            0
        }
        _ => name.rsplit_once('b')?.1.parse().ok()?,
    };
    let (words, buffer) = ((bits / 32) as u8, name.contains("buffer"));
    let destination = r.scalar_register(first, words);
    let base = r.scalar_register(base, if buffer { 4 } else { 2 });
    let register_offset = if r.bits(57, 7) == NULL && offset != 0 {
        r.listing.number(offset as u32);
        Operand::Constant(0)
    } else {
        r.listing.offset("offset", offset);
        r.source_field(57, 7, Format::B32)?
    };
    Some(match words {
        0 => Operation::Nothing,
        _ => Operation::ScalarMemory(ScalarMemory {
            destination,
            words,
            base,
            buffer,
            register_offset,
            offset,
        }),
    })
}

pub fn flat(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx1100::MEMORY, 18, 7)?;
    let scalar = Some(r.bits(48, 7)).filter(|&first| first != NULL);
    let is_global = name.contains("addtid") || name.contains("csub");
    let (prefix, addressing) = match r.bits(16, 2) {
        0 if !is_global => ("flat", Addressing::Flat),
        1 if !is_global && !name.starts_with("atomic") => (
            "scratch",
            Addressing::Scratch {
                scalar,
                has_vector: r.flag(55),
            },
        ),
        2 => ("global", Addressing::Global { scalar }),
        _ => return None,
    };
    r.listing.prefix(prefix);
    let glc = r.flag(14);
    let policy = Policy {
        returns: glc,
        coherent: glc,
    };
    match Shape::of_memory(name) {
        Some(shape) => memory::flat(r, shape, addressing, policy, false),
        None => Some(Operation::Unsupported),
    }
}

pub fn mubuf(r: &mut Reader) -> Option<Operation> {
    let name = r
        .mnemonic(&gfx1100::MEMORY, 18, 8)
        .filter(|name| !name.contains("addtid"))
        .or_else(|| r.mnemonic(&gfx1100::BUFFER, 18, 8))?;
    r.listing.prefix("buffer");
    let reports_residency = r.flag(53);
    match (name, Shape::of_memory(name)) {
        // On its own, as after each barrier, this orders one workgroup and is no fence between kernels.
        ("gl0_inv", _) => Some(Operation::State(State::Wait)),
        ("gl1_inv", _) => Some(INVALIDATE),
        (_, Some(shape)) if !reports_residency => memory::buffer(r, shape, false),
        _ => image::formatted(r, name, None),
    }
}

pub fn ds(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx1100::DS, 18, 8)?;
    if r.flag(17) {
        // The global data share.
        return Some(r.unsupported_pair());
    }
    lds::any(r, name, false)
}
