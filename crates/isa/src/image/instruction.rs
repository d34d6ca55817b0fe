//! Decoded instructions that convert texels.

use super::{FormatCode, Generation, Shape};
use crate::instruction::Address;

/// The registers that hold a texel's components, one after another.
#[derive(Clone, Copy, Debug)]
pub struct Data {
    pub first: u16,
    /// A bit for each of the four components that takes part.
    pub components: u8,
    /// For 16-bit components, the half of `first` in which they begin.
    pub first_half: Option<u8>,
}

impl Data {
    /// Each component that takes part, and where it is.
    pub fn parts(self) -> impl Iterator<Item = (usize, Part)> {
        let components = (0..4).filter(move |component| self.components >> component & 1 != 0);
        components.zip(0..).map(move |(component, place)| {
            let place = place + u16::from(self.first_half.unwrap_or(0));
            let part = Part::nth(self.first, place, self.first_half.is_some());
            (component, part)
        })
    }
}

/// A vector register, or half of one.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    Word(u16),
    Half { row: u16, shift: u8 },
}

impl Part {
    /// One of the words, or of the halves, that begin at register `first`.
    pub fn nth(first: u16, place: u16, halves: bool) -> Self {
        if halves {
            Self::Half {
                row: first + place / 2,
                shift: 16 * (place % 2) as u8,
            }
        } else {
            Self::Word(first + place)
        }
    }

    pub fn row(self) -> u16 {
        let (Self::Word(row) | Self::Half { row, .. }) = self;
        row
    }
}

/// What an instruction says about its coordinates.
#[derive(Clone, Copy, Debug)]
pub enum Declared {
    /// gfx9 says only whether there is a layer among them, and leaves the rest to the descriptor.
    Layers(bool),
    Shape(Shape),
}

impl Declared {
    pub fn generation(self) -> Generation {
        match self {
            Self::Layers(_) => Generation::Gfx9,
            Self::Shape(_) => Generation::Gfx11,
        }
    }

    /// The shape of the coordinates, for an image of shape `image`.
    pub fn shape(self, image: Shape) -> Shape {
        match (self, image) {
            (Self::Shape(shape), _) => shape,
            (Self::Layers(false), Shape::Lines) => Shape::Line,
            (Self::Layers(false), Shape::Planes) => Shape::Plane,
            (Self::Layers(_), _) => image,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ImageInstruction {
    pub action: ImageAction,
    pub descriptor: u8,
    /// 8, or 4 if the rest of the descriptor counts as 0.
    pub descriptor_words: u8,
    pub declared: Declared,
    /// The coordinates, then any mip level. Those beyond them mean nothing.
    pub operands: [Part; 4],
    /// Whether a level follows the coordinates. To a sample it makes no difference.
    pub has_level: bool,
    pub data: Data,
    /// Whether a load goes past the compute unit's own cache.
    pub coherent: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum ImageAction {
    Load,
    Store,
    /// Gives the width, the height, the depth or the number of layers, and the number of levels.
    Measure,
    Sample {
        sampler: u8,
        /// Whether coordinates count texels, whatever the sampler says.
        unnormalised: bool,
        /// Gives this component of the four texels that linear filtering would blend.
        gather: Option<u8>,
    },
}

impl ImageAction {
    /// The axes of the coordinates that the action takes.
    pub fn axes(self, shape: Shape) -> &'static [usize] {
        match self {
            Self::Measure => &[],
            _ => shape.axes(),
        }
    }
}

/// A load or a store of one texel in a buffer.
#[derive(Clone, Copy, Debug)]
pub struct FormattedBuffer {
    pub address: Address,
    pub descriptor: u8,
    pub generation: Generation,
    /// A format that takes the place of the descriptor's format and swizzle.
    pub format: Option<FormatCode>,
    pub store: bool,
    pub data: Data,
    pub coherent: bool,
}
