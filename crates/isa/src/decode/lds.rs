//! The DS instructions on the local data share, and those that only use its wiring between lanes.

use super::memory::Shape;
use super::{Reader, lane_patterns};
use crate::instruction::{Address, Counter, CrossLane, Gather, Operation};
use crate::ops::atomic::AtomicOp;

pub fn any(r: &mut Reader, name: &str, accumulator: bool) -> Option<Operation> {
    r.take_second_word();
    let offset = r.bits(0, 16);
    Some(match name {
        "ds_nop" => Operation::Nothing,
        "ds_append" | "ds_consume" => {
            let destination = r.vector_field(56, 1, accumulator)?;
            r.listing.offset("offset", offset);
            let step = if name == "ds_append" { 1 } else { -1 };
            Operation::Counter(Counter {
                destination,
                offset,
                step,
                add: AtomicOp::find("add")?.update,
            })
        }
        "ds_read_addtid_b32" | "ds_write_addtid_b32" => {
            let store = name == "ds_write_addtid_b32";
            let row = r.vector_field(if store { 40 } else { 56 }, 1, accumulator)?;
            r.listing.offset("offset", offset);
            let (shape, address) = (
                Shape::plain(store, "b32")?,
                Address::SharedByLane { offset },
            );
            Operation::Memory(shape.at(r, address, [row; 2], (!store).then_some(row), false))
        }
        "ds_swizzle_b32" => {
            let (destination, data) = (
                r.vector_field(56, 1, accumulator)?,
                r.vector_field(32, 1, false)?,
            );
            r.listing.offset("offset", offset);
            let from = Box::new(lane_patterns::swizzle(offset));
            Operation::Gather(Gather::Swizzle {
                destination,
                data,
                from,
            })
        }
        "ds_permute_b32" | "ds_bpermute_b32" => {
            let (destination, address) = (
                r.vector_field(56, 1, accumulator)?,
                r.vector_field(32, 1, false)?,
            );
            let data = r.vector_field(40, 1, accumulator)?;
            r.listing.offset("offset", offset);
            let span = if r.arch.is_gfx9() { 64 } else { 32 };
            match name {
                "ds_permute_b32" => Operation::CrossLane(CrossLane::Push {
                    destination,
                    address,
                    offset,
                    data,
                    span,
                }),
                _ => Operation::Gather(Gather::Pull {
                    destination,
                    address,
                    offset,
                    data,
                    span,
                }),
            }
        }
        _ => access(r, name, offset, accumulator)?,
    })
}

/// A load, a store or an atomic operation, at one address or at two.
fn access(r: &mut Reader, name: &str, offset: u32, accumulator: bool) -> Option<Operation> {
    let (stem, kind) = name[3..].split_once('_').unwrap_or_default();
    let (returns, kind) = kind
        .strip_prefix("rtn_")
        .map_or((stem.starts_with("read"), kind), |kind| (true, kind));
    // An instruction with two addresses counts its offsets in elements, or in 64 of them.
    let (stem, step) = match stem.split_once('2') {
        Some((stem, "")) => (stem, Some(1)),
        Some((stem, _)) => (stem, Some(64)),
        None => (stem, None),
    };
    let Some(shape) = Shape::typed(stem, kind) else {
        return Some(Operation::Unsupported);
    };
    let (words, accesses) = (shape.words(), if step.is_some() { 2 } else { 1 });
    let destination = if returns {
        Some(r.vector_field(56, words * accesses, accumulator)?)
    } else {
        None
    };
    let vector = r.vector_field(32, 1, false)?;
    let mut data = [0; 2];
    for (first, low) in data
        .iter_mut()
        .zip([40, 48])
        .take((shape.operands * accesses).into())
    {
        *first = r.vector_field(low, words, accumulator)?;
    }
    let Some(step) = step else {
        r.listing.offset("offset", offset);
        return Some(Operation::Memory(shape.at(
            r,
            Address::Shared { vector, offset },
            data,
            destination,
            false,
        )));
    };
    Some(Operation::MemoryPair(Box::new(
        [(0, "offset0"), (1, "offset1")].map(|(n, label)| {
            let offset = r.bits(8 * u32::from(n), 8);
            r.listing.offset(label, offset);
            let address = Address::Shared {
                vector,
                offset: offset * step * u32::from(shape.size),
            };
            shape.at(
                r,
                address,
                [data[usize::from(n)]; 2],
                destination.map(|first| first + u16::from(n * words)),
                false,
            )
        }),
    )))
}
