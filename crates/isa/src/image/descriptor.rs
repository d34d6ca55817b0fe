//! An image's descriptor, and where its texels are.
//!
//! Tiling is not modelled. A tiled image lies row after row with no padding, which fits in any
//! allocation that was sized for tiles. No runtime reads one other than with image instructions.

use super::{FormatCode, Generation, Shape, TexelFormat, bits};

/// The rows of a linear image begin at multiples of this many bytes.
const ROW_ALIGNMENT: u64 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub format: TexelFormat,
    pub shape: Shape,
    /// Columns, rows, and slices or layers.
    pub size: [u32; 3],
    base: u64,
    row_bytes: u64,
}

/// The fields whose place depends on the generation. Sizes are one less than they stand for.
struct Fields {
    format: FormatCode,
    width: u32,
    pitch: u32,
    first_layer: u32,
    last_level: u32,
}

impl Fields {
    fn new(generation: Generation, words: [u32; 8], shape: Shape) -> Self {
        match generation {
            Generation::Gfx9 => Self {
                format: FormatCode::Split(bits(words[1], 20, 6), bits(words[1], 26, 4)),
                width: bits(words[2], 0, 14),
                pitch: bits(words[4], 13, 16),
                first_layer: bits(words[5], 0, 13),
                last_level: bits(words[5], 28, 4),
            },
            Generation::Gfx11 => Self {
                format: FormatCode::Joint(bits(words[1], 20, 8)),
                width: bits(words[1], 30, 2) | bits(words[2], 0, 12) << 2,
                // The pitch shares its bits with the last slice.
                pitch: match shape {
                    Shape::Line | Shape::Plane => bits(words[4], 0, 14),
                    _ => 0,
                },
                first_layer: bits(words[4], 16, 13),
                last_level: bits(words[1], 16, 4),
            },
        }
    }
}

impl Image {
    /// What a descriptor of zeros stands for. Every texel is outside it.
    const EMPTY: Self = Self {
        format: TexelFormat::ZEROS,
        shape: Shape::Line,
        size: [0; 3],
        base: 0,
        row_bytes: 0,
    };

    /// Gives `None` for what is not modelled: mip levels, multiple samples, compression, and
    /// the formats that [`TexelFormat`] lacks.
    pub fn new(generation: Generation, words: [u32; 8]) -> Option<Self> {
        // The types below 8 are those of buffers.
        let Some(kind) = bits(words[3], 28, 4).checked_sub(8) else {
            return Some(Self::EMPTY);
        };
        let shape = Shape::new(kind)?;
        let fields = Fields::new(generation, words, shape);
        if fields.format.is_unused() {
            return Some(Self::EMPTY);
        }
        let has_levels = fields.last_level != 0 || bits(words[3], 12, 8) != 0;
        let is_compressed = bits(words[6], 21, 1) != 0;
        if has_levels || is_compressed {
            return None;
        }
        let format = TexelFormat::new(fields.format, words[3])?;
        let width = fields.width + 1;
        let height = match shape {
            Shape::Line | Shape::Lines => 1,
            _ => bits(words[2], 14, 14) + 1,
        };
        let end = bits(words[4], 0, 13) + 1;
        let slices = match shape {
            Shape::Line | Shape::Plane => 0..1,
            Shape::Volume => 0..end,
            Shape::Cube | Shape::Lines | Shape::Planes => fields.first_layer..end,
        };
        let is_linear = bits(words[3], 20, 5) == 0;
        let row_bytes = if is_linear {
            u64::from(width.max(fields.pitch + 1) * format.size()).next_multiple_of(ROW_ALIGNMENT)
        } else {
            u64::from(width * format.size())
        };
        let start = (u64::from(bits(words[1], 0, 8)) << 32 | u64::from(words[0])) << 8;
        Some(Self {
            format,
            shape,
            size: [width, height, slices.len() as u32],
            base: start + u64::from(slices.start * height) * row_bytes,
            row_bytes,
        })
    }

    /// The address of a texel, unless it is outside the image.
    pub fn address(&self, [column, row, slice]: [u32; 3]) -> Option<u64> {
        let [width, height, depth] = self.size;
        (column < width && row < height && slice < depth).then(|| {
            self.base
                + u64::from(slice * height + row) * self.row_bytes
                + u64::from(column * self.format.size())
        })
    }
}
