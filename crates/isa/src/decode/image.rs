//! What the generations share of image instructions and formatted buffer accesses.

use super::Reader;
use super::memory::{buffer_address, is_coherent_buffer};
use crate::image::{Data, FormatCode, FormattedBuffer, Generation, ImageAction};
use crate::instruction::{Address, Operation};

/// The action of `image_NAME` if it takes no sampler, and whether it takes a mip level.
pub fn plain_action(name: &str) -> Option<(ImageAction, bool)> {
    Some(match name {
        "load" => (ImageAction::Load, false),
        "load_mip" => (ImageAction::Load, true),
        "store" => (ImageAction::Store, false),
        "store_mip" => (ImageAction::Store, true),
        "get_resinfo" => (ImageAction::Measure, true),
        _ => return None,
    })
}

/// The registers for `count` components.
pub fn data_words(count: u32, halves: bool) -> u8 {
    (if halves { count.div_ceil(2) } else { count }) as u8
}

/// A buffer access such as `load_format_xyz` or `store_d16_hi_format_x`. Other names are unsupported.
pub fn formatted(r: &mut Reader, name: &str, format: Option<FormatCode>) -> Option<Operation> {
    let (generation, accumulator, reports_residency) = if r.arch.is_gfx9() {
        (Generation::Gfx9, r.flag(55), false)
    } else {
        (Generation::Gfx11, false, r.flag(53))
    };
    if !name.contains("format") || reports_residency {
        return Some(Operation::Unsupported);
    }
    let (count, halves) = (name.rsplit_once('_')?.1.len() as u32, name.contains("d16"));
    let first = r.vector_field(40, data_words(count, halves), accumulator)?;
    let address @ Address::Buffer { descriptor, .. } = buffer_address(r)? else {
        return None;
    };
    Some(Operation::FormattedBuffer(Box::new(FormattedBuffer {
        address,
        descriptor,
        generation,
        format,
        store: name.contains("store"),
        data: Data {
            first,
            components: (1 << count) - 1,
            first_half: halves.then_some(name.contains("_hi_").into()),
        },
        coherent: is_coherent_buffer(r),
    })))
}
