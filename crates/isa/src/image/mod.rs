//! Images: how they are described, what their texels mean, and which ones a sample takes.
//!
//! Nothing here touches memory; `exec` fetches the texels that these parts name.

mod descriptor;
mod format;
mod instruction;
mod sampler;

pub use descriptor::Image;
pub use format::{Channels, FormatCode, Texel, TexelFormat};
pub use instruction::{Data, Declared, FormattedBuffer, ImageAction, ImageInstruction, Part};
pub use sampler::{Sampler, Span};

/// Whose layout a descriptor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generation {
    Gfx9,
    Gfx11,
}

/// The axes of an image, or of an instruction's coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Line,
    Plane,
    Volume,
    Cube,
    /// Layers of one dimension.
    Lines,
    Planes,
}

impl Shape {
    /// The codes after these are of images with several samples in a texel.
    pub fn new(code: u32) -> Option<Self> {
        use Shape::*;
        let shapes = [Line, Plane, Volume, Cube, Lines, Planes];
        shapes.get(code as usize).copied()
    }

    /// The axis that each coordinate lies on: 0 for columns, 1 for rows, 2 for slices and layers.
    pub fn axes(self) -> &'static [usize] {
        match self {
            Self::Line => &[0],
            Self::Plane => &[0, 1],
            Self::Lines => &[0, 2],
            Self::Volume | Self::Cube | Self::Planes => &[0, 1, 2],
        }
    }
}

/// `width` bits of a descriptor's word, from bit `low` on.
fn bits(word: u32, low: u8, width: u8) -> u32 {
    crate::instruction::Field::new(low, width).extract(word)
}
