//! Buffer resources, and the part of one that an access may reach.

use super::Error;
use crate::instruction::Operand;
use crate::lanes::join;
use crate::wave::Wave;

/// A buffer resource, as four scalar registers hold it.
pub struct BufferDescriptor {
    pub base: u64,
    pub stride: u32,
    pub records: u32,
    /// With swizzling, the log2 of the number of records whose words are interleaved.
    pub interleave: Option<u32>,
    pub add_lane: bool,
}

/// The first index and the first offset that lie outside a buffer, where they are checked.
type Bounds = (Option<u32>, Option<u32>);

impl BufferDescriptor {
    #[inline(always)]
    pub fn read(wave: &Wave, first: u8) -> Self {
        let words = &wave.scalar[first.into()..][..4];
        Self {
            base: join(words[0], words[1] & 0xffff),
            stride: words[1] >> 16 & 0x3fff,
            records: words[2],
            interleave: (words[1] >> 31 != 0).then_some(3 + (words[3] >> 21 & 3)),
            add_lane: words[3] >> 23 & 1 != 0,
        }
    }

    /// The buffer from an access's `scalar` offset on, and the bounds of that access. The offset
    /// counts against the size of a raw buffer. gfx9's manuals leave that out, but Tensile relies on it.
    #[inline(always)]
    pub fn for_access(
        wave: &Wave,
        first: u8,
        scalar: Operand,
        selects_bounds: bool,
        has_index: bool,
    ) -> Result<(Self, Bounds), Error> {
        let (mut buffer, skipped) = (Self::read(wave, first), wave.uniform(scalar) as u32);
        buffer.base += u64::from(skipped);
        let left = buffer.records.saturating_sub(skipped);
        let bounds = if selects_bounds {
            buffer.select_bounds(wave, first, left)?
        } else {
            buffer.implied_bounds(has_index, left)
        };
        Ok((buffer, bounds))
    }

    /// gfx9's bounds. Structured buffers count records, raw ones bytes, and scratch is not checked.
    fn implied_bounds(&self, has_index: bool, left: u32) -> Bounds {
        let structured = has_index && self.stride != 0;
        let raw = !structured && !self.add_lane && self.interleave.is_none();
        (structured.then_some(self.records), raw.then_some(left))
    }

    /// Reads what gfx11 keeps in other bits: the swizzle, and the choice of bounds.
    fn select_bounds(&mut self, wave: &Wave, first: u8, left: u32) -> Result<Bounds, Error> {
        let words = &wave.scalar[first.into()..][..4];
        self.interleave = match words[1] >> 30 {
            0 => None,
            1 => Some(3 + (words[3] >> 21 & 3)),
            // Elements of more than a word.
            _ => return Err(Error::Unsupported),
        };
        let swizzled = self.interleave.is_some() && self.stride != 0;
        Ok(match words[3] >> 28 & 3 {
            1 => (Some(self.records), None),
            2 => ((self.records == 0).then_some(0), None),
            3 if !swizzled => (None, Some(left)),
            _ => (Some(self.records), Some(self.stride)),
        })
    }
}
