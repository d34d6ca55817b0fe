//! The encodings that convert formats: MIMG and MTBUF.

use std::array::from_fn;

use super::gfx1100;
use crate::decode::Reader;
use crate::decode::image::{data_words, formatted, plain_action};
use crate::image::{Data, Declared, FormatCode, ImageAction, ImageInstruction, Part, Shape};
use crate::instruction::{FIRST_ACCUMULATOR, Operation};

/// With non-sequential addresses (NSA), the fields that name a register each. Any further
/// registers follow the last.
const SCATTERED: [u32; 5] = [32, 64, 72, 80, 88];

pub fn mimg(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx1100::MIMG, 18, 8)?;
    r.listing.prefix("image");
    let (scattered, reports_residency) = (r.flag(0), r.bits(53, 2) != 0);
    if scattered {
        r.bits(64, 32);
    }
    let mask = r.bits(8, 4) as u8;
    let (Some(shape), Some(variant), false) = (
        Shape::new(r.bits(2, 3)),
        Variant::new(r, name, mask),
        reports_residency,
    ) else {
        return Some(Operation::Unsupported);
    };
    let components = match variant.action {
        ImageAction::Sample {
            gather: Some(_), ..
        } => 0xf,
        _ => mask,
    };
    let (short, halves) = (r.flag(16), r.flag(17));
    let first = r.vector_field(40, data_words(components.count_ones(), halves), false)?;

    let skipped = variant.words_before_coordinates(shape);
    let count = variant.action.axes(shape).len() as u32 + u32::from(variant.has_level);
    let registers = address_registers(r, skipped + data_words(count, short), scattered)?;
    let operands = from_fn(|place| {
        let place = (place as u16).min(count as u16 - 1);
        let (word, half) = if short {
            (place / 2, place % 2)
        } else {
            (place, 0)
        };
        Part::nth(
            registers[usize::from(skipped) + usize::from(word)],
            half,
            short,
        )
    });

    let descriptor = r.descriptor(8);
    if let ImageAction::Sample { sampler, .. } = variant.action {
        r.scalar_register(sampler.into(), 4);
    }
    Some(Operation::Image(Box::new(ImageInstruction {
        action: variant.action,
        descriptor,
        descriptor_words: if r.flag(15) { 4 } else { 8 },
        declared: Declared::Shape(shape),
        operands,
        has_level: variant.has_level,
        data: Data {
            first,
            components,
            first_half: halves.then_some(0),
        },
        coherent: r.flag(14),
    })))
}

/// What a mnemonic says about an instruction's address.
struct Variant {
    action: ImageAction,
    name: &'static str,
    /// Whether a mip level, a level of detail or a limit to it follows the coordinates.
    has_level: bool,
}

impl Variant {
    /// Gives `None` for an instruction that is not executed.
    fn new(r: &mut Reader, name: &'static str, mask: u8) -> Option<Self> {
        let mut parts = name.split('_');
        let sample = |r: &mut Reader, gather| ImageAction::Sample {
            sampler: 4 * r.bits(58, 5) as u8,
            unnormalised: r.flag(7),
            gather,
        };
        let has_level = name.ends_with("_l") || name.contains("_cl");
        let (action, has_level) = match parts.next()? {
            _ if mask == 0 => return None,
            // Depth comparisons and texel offsets.
            _ if parts.any(|part| part == "c" || part == "o") => return None,
            "sample" => (sample(r, None), has_level),
            "gather4" if mask.is_power_of_two() => (sample(r, Some(mask.ilog2() as u8)), has_level),
            _ => plain_action(name)?,
        };
        Some(Self {
            action,
            name,
            has_level,
        })
    }

    /// The registers of a bias or of gradients, which choose among mip levels.
    fn words_before_coordinates(&self, shape: Shape) -> u8 {
        let has = |part| self.name.split('_').any(|other| other == part);
        let filtered_axes = match shape {
            Shape::Line | Shape::Lines => 1,
            Shape::Plane | Shape::Planes | Shape::Cube => 2,
            Shape::Volume => 3,
        };
        if has("d") {
            2 * data_words(filtered_axes, has("g16"))
        } else {
            has("b").into()
        }
    }
}

/// Decodes and lists the `count` registers of an address.
fn address_registers(r: &mut Reader, count: u8, scattered: bool) -> Option<Vec<u16>> {
    let fields = &SCATTERED[..if scattered { count.min(5).into() } else { 1 }];
    let mut runs: Vec<_> = fields
        .iter()
        .map(|&low| (r.bits(low, 8) as u16, 1))
        .collect();
    runs.last_mut()?.1 += count - fields.len() as u8;
    let registers = runs
        .iter()
        .flat_map(|&(first, words)| first..first + u16::from(words));
    let registers: Vec<_> = registers.collect();
    r.listing.vector_list(runs);
    (*registers.last()? < FIRST_ACCUMULATOR).then_some(registers)
}

pub fn mtbuf(r: &mut Reader) -> Option<Operation> {
    let name = r.mnemonic(&gfx1100::BUFFER, 15, 4)?;
    r.listing.prefix("tbuffer");
    let format = FormatCode::Joint(r.bits(19, 7));
    formatted(r, name, Some(format))
}
