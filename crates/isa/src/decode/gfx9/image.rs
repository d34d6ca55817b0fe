//! MIMG, and the MUBUF and MTBUF instructions that convert formats.

use std::array::from_fn;

use super::gfx90a;
use crate::decode::Reader;
use crate::decode::image::{Formatted, data_words, plain_action};
use crate::decode::memory::{buffer_address, is_coherent_buffer};
use crate::image::{Data, Declared, FormatCode, Generation, ImageAction, ImageInstruction, Part};
use crate::instruction::Operation;

pub fn mimg(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx90a::MIMG, 18, 7)?;
    let (components, halves) = (r.bits(8, 4), r.flag(63));
    let (action, has_level) = match plain_action(name.trim_start_matches("image_")) {
        Some(plain) => plain,
        None if name == "image_sample" => {
            let sample = ImageAction::Sample {
                sampler: 4 * r.bits(53, 5) as u8,
                unnormalised: r.flag(12),
                gather: None,
            };
            (sample, false)
        }
        None => return Some(Operation::Unsupported),
    };
    let warns_of_level = r.flag(17);
    if warns_of_level || components == 0 {
        return Some(Operation::Unsupported);
    }
    let accumulator = r.flag(16);
    let first = r.vector_field(40, data_words(components.count_ones(), halves), accumulator)?;
    // How many more there are depends on the descriptor.
    let address = r.vector_field(32, 1, false)?;
    let descriptor = 4 * r.bits(48, 5);
    let descriptor = r.scalar_register(descriptor, 8);
    if let ImageAction::Sample { sampler, .. } = action {
        r.scalar_register(sampler.into(), 4);
    }
    let short = r.flag(15);
    Some(Operation::Image(Box::new(ImageInstruction {
        action,
        descriptor,
        descriptor_words: 8,
        declared: Declared::Layers(r.flag(14)),
        operands: from_fn(|place| Part::nth(address, place as u16, short)),
        has_level,
        data: Data {
            first,
            components: components as u8,
            first_half: halves.then_some(0),
        },
        coherent: r.flag(13),
    })))
}

pub fn mtbuf(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx90a::BUFFER, 15, 4)?;
    r.listing.mnemonic = format!("tbuffer_{name}").into();
    let format = FormatCode::Split(r.bits(19, 4), r.bits(23, 3));
    formatted(r, name, Some(format))
}

/// Other names than those with `format` are unsupported.
pub fn formatted(r: &mut Reader, name: &str, format: Option<FormatCode>) -> Option<Operation> {
    let Some(access) = Formatted::new(name) else {
        return Some(Operation::Unsupported);
    };
    let accumulator = r.flag(55);
    let data = r.vector_field(40, access.words(), accumulator)?;
    let address = buffer_address(r)?;
    access.at(
        address,
        data,
        Generation::Gfx9,
        format,
        is_coherent_buffer(r),
    )
}
