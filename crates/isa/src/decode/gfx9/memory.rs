//! The memory encodings.

use super::{gfx90a, gfx942, mnemonic};
use crate::decode::memory::{self, Addressing, Policy, Shape};
use crate::decode::{Reader, image, lds};
use crate::instruction::{GwsInstruction, Operand, Operation, ScalarMemory, ScalarUpdate, State};
use crate::memory::Transfer;
use crate::ops::atomic::AtomicOp;
use crate::ops::vector::Format;
use crate::{Arch, CacheControl};

/// The scalar address field's way to say that there is none.
const NO_SCALAR: u32 = 0x7f;

// gfx942's scopes, as its bits `sc1` and `sc0`. The fourth is the system.
const WAVE: u32 = 0;
const WORKGROUP: u32 = 1;
const DEVICE: u32 = 2;

pub fn flat(r: &mut Reader) -> Option<Operation> {
    let (name, segment) = (
        mnemonic(r, &gfx90a::MEMORY, &gfx942::FLAT, 18, 7)?,
        r.bits(14, 2),
    );
    let is_gfx942 = r.arch == Arch::Gfx942;
    let has_flat_form = match name {
        "atomic_flushing_add_f32" | "atomic_pk_add_f16" => is_gfx942,
        _ => !name.starts_with("load_lds_"),
    };
    let prefix = match segment {
        0 if has_flat_form => "flat",
        1 if !name.starts_with("atomic") => "scratch",
        2 => "global",
        _ => return None,
    };
    r.listing.prefix(prefix);
    let mut shape = Shape::of_memory(&name.replace("_lds", ""))?;
    if name.starts_with("load_lds_") || !is_gfx942 && r.flag(13) {
        match shape.sent_to_lds().filter(|_| prefix != "flat") {
            Some(to_lds) => shape = to_lds,
            None => return Some(r.unsupported_pair()),
        }
    }
    let scalar = Some(r.bits(48, 7)).filter(|&first| first != NO_SCALAR);
    let addressing = match prefix {
        "flat" => Addressing::Flat,
        "global" => Addressing::Global { scalar },
        _ => Addressing::Scratch {
            scalar,
            has_vector: if is_gfx942 {
                r.flag(13)
            } else {
                scalar.is_none()
            },
        },
    };
    let policy = Policy {
        returns: r.flag(16),
        coherent: r.flag(if is_gfx942 { 25 } else { 16 }),
    };
    let accumulator = r.flag(55);
    memory::flat(r, shape, addressing, policy, accumulator)
}

pub fn mubuf(r: &mut Reader) -> Option<Operation> {
    let name = r
        .mnemonic(&gfx90a::MEMORY, 18, 7)
        .or_else(|| mnemonic(r, &gfx90a::BUFFER, &gfx942::BUFFER, 18, 7))?;
    r.listing.prefix("buffer");
    let (accumulator, to_lds) = (r.flag(55), r.flag(16));
    let control = match name {
        "wbl2" => Some(CacheControl::WriteBackL2),
        "invl2" | "inv" => Some(CacheControl::InvalidateL2),
        "wbinvl1" | "wbinvl1_vol" => Some(CacheControl::Local),
        _ => None,
    };
    if let Some(control) = control {
        return Some(Operation::State(fence(r, control)));
    }
    match Shape::of_memory(name) {
        shape if to_lds => match shape.and_then(Shape::sent_to_lds) {
            Some(shape) => memory::buffer(r, shape, false),
            None => Some(Operation::Unsupported),
        },
        Some(shape) => memory::buffer(r, shape, accumulator),
        None => image::formatted(r, name, None),
    }
}

/// On gfx942 two bits give the scope. With one die, only the system's reaches L2.
fn fence(r: &mut Reader, control: CacheControl) -> State {
    match (r.arch, r.bits(14, 2)) {
        (Arch::Gfx942, WAVE | WORKGROUP) => State::Wait,
        (Arch::Gfx942, DEVICE) => State::Fence(CacheControl::Local),
        _ => State::Fence(control),
    }
}

pub fn ds(r: &mut Reader) -> Option<Operation> {
    let name = mnemonic(r, &gfx90a::DS, &gfx942::DS, 17, 8)?;
    let (is_global, accumulator) = (r.flag(16), r.flag(25));
    match name {
        _ if !is_global => lds::any(r, name, accumulator),
        "ds_gws_init" | "ds_gws_barrier" => {
            let (count, offset) = (r.vector_field(32, 1, accumulator)?, r.bits(0, 16));
            r.listing.offset("offset", offset);
            Some(Operation::Gws(GwsInstruction {
                waits: name == "ds_gws_barrier",
                count,
                offset,
            }))
        }
        _ => Some(r.unsupported_pair()),
    }
}

pub fn smem(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx90a::SMEM, 18, 8)?;
    let (first, raw_offset) = (r.bits(6, 7), r.bits(32, 21));
    let words = match name {
        "s_memtime" | "s_memrealtime" => {
            let (destination, realtime) = (r.scalar_register(first, 2), name == "s_memrealtime");
            return Some(Operation::State(State::ReadClock {
                destination,
                words: 2,
                realtime,
            }));
        }
        "s_dcache_inv" | "s_dcache_wb" | "s_dcache_inv_vol" | "s_dcache_wb_vol" => {
            return Some(Operation::State(State::Fence(CacheControl::Local)));
        }
        "s_dcache_discard" | "s_dcache_discard_x2" => 0,
        "s_atc_probe" | "s_atc_probe_buffer" => {
            r.listing.number(first);
            0
        }
        _ => {
            name.rsplit_once('x')
                .and_then(|(_, count)| count.parse().ok())
                .unwrap_or(1)
                << u8::from(name.contains("cmpswap"))
        }
    };
    let (destination, buffer) = (r.scalar_register(first, words), name.contains("buffer"));
    let base = r.bits(0, 6) * 2;
    let base = r.scalar_register(base, if buffer { 4 } else { 2 });
    let (has_immediate, has_register) = (r.flag(17), r.flag(14));
    let offset = if !has_immediate {
        0
    } else if buffer {
        raw_offset as i32 & 0xf_ffff
    } else {
        r.signed_bits(32, 21)
    };
    let register_offset = if has_register || !has_immediate {
        r.listing.offset("offset", offset);
        r.source_field(if has_register { 57 } else { 32 }, 7, Format::B32)?
    } else {
        r.listing.number(offset as u32);
        Operand::Constant(0)
    };
    let mut place = ScalarMemory {
        destination,
        words,
        base,
        buffer,
        register_offset,
        offset,
    };
    let (transfer, returns) = match name
        .trim_start_matches("s_buffer_")
        .trim_start_matches("s_")
        .split_once('_')?
    {
        ("load", _) => return Some(Operation::ScalarMemory(place)),
        ("store", _) => (Transfer::Store, false),
        ("atomic", operation) => {
            let atomic = AtomicOp::find(operation)?;
            place.words = atomic.words;
            (Transfer::Atomic(atomic.update), r.flag(16))
        }
        _ if words == 0 => return Some(Operation::Nothing),
        _ => return Some(Operation::Unsupported),
    };
    Some(Operation::ScalarUpdate(ScalarUpdate {
        place,
        transfer,
        returns,
    }))
}
