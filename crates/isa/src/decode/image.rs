//! What the mnemonics of image instructions and formatted buffer accesses say, in any generation.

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

/// A mnemonic such as `load_format_xyz` or `store_d16_hi_format_x`.
#[derive(Clone, Copy)]
pub struct Formatted<'a>(&'a str);

impl<'a> Formatted<'a> {
    pub fn new(name: &'a str) -> Option<Self> {
        (name.contains("format") && !name.contains("lds")).then_some(Self(name))
    }

    fn components(self) -> u32 {
        self.0.rsplit('_').next().map_or(1, str::len) as u32
    }

    pub fn words(self) -> u8 {
        data_words(self.components(), self.0.contains("d16"))
    }

    pub fn at(
        self,
        address: Address,
        first: u16,
        generation: Generation,
        format: Option<FormatCode>,
        coherent: bool,
    ) -> Option<Operation> {
        let Address::Buffer { descriptor, .. } = address else {
            return None;
        };
        let half = self.0.contains("_hi_").into();
        Some(Operation::FormattedBuffer(Box::new(FormattedBuffer {
            address,
            descriptor,
            generation,
            format,
            store: self.0.contains("store"),
            data: Data {
                first,
                components: (1 << self.components()) - 1,
                first_half: self.0.contains("d16").then_some(half),
            },
            coherent,
        })))
    }
}
