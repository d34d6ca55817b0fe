//! The encodings that convert formats: MIMG and MTBUF.

use std::array::from_fn;

use super::gfx90a;
use crate::decode::Reader;
use crate::decode::image::{data_words, formatted, plain_action};
use crate::image::{Data, Declared, FormatCode, ImageAction, ImageInstruction, Part};
use crate::instruction::Operation;

pub fn mimg(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx90a::MIMG, 18, 7)?;
    r.listing.prefix("image");
    let (components, halves) = (r.bits(8, 4), r.flag(63));
    let (action, has_level) = match plain_action(name) {
        Some(plain) => plain,
        None if name == "sample" => {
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
    let descriptor = r.descriptor(8);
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
    r.listing.prefix("tbuffer");
    let format = FormatCode::Split(r.bits(19, 4), r.bits(23, 3));
    formatted(r, name, Some(format))
}
