//! Copies and fills, done a piece at a time so that other queues get their turn.

use rosehip_isa::Fault;

use super::Context;
use crate::check::Carry;
use crate::memory::View;
use crate::strict::Outsider;

/// About how many bytes one piece moves.
const PIECE: u64 = 512 << 10;
/// What starting a row costs, in bytes moved.
const ROW_COST: u64 = 256;

/// Rows and slices of bytes in GPU memory.
#[derive(Clone, Copy, Debug)]
pub struct Surface {
    pub address: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Surface {
    /// A single row.
    fn linear(address: u64) -> Self {
        Self {
            address,
            row_pitch: 0,
            slice_pitch: 0,
        }
    }

    /// The address of byte `x` in row `y` of slice `z`.
    pub fn at(&self, [x, y, z]: [u64; 3]) -> u64 {
        self.address
            .wrapping_add(x + y * self.row_pitch + z * self.slice_pitch)
    }
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Memory(Surface),
    Word(u32),
}

/// A copy or a fill, and how far it has come.
#[derive(Debug)]
pub struct Transfer {
    target: Surface,
    source: Source,
    /// Bytes in a row, rows in a slice, and slices.
    size: [u64; 3],
    position: [u64; 3],
}

impl Transfer {
    pub fn copy(to: u64, from: u64, length: u64) -> Self {
        Self::rectangle(Surface::linear(to), Surface::linear(from), [length, 1, 1])
    }

    pub fn rectangle(target: Surface, source: Surface, size: [u64; 3]) -> Self {
        Self {
            target,
            source: Source::Memory(source),
            size,
            position: [0; 3],
        }
    }

    pub fn fill(to: u64, word: u32, length: u64) -> Self {
        Self {
            target: Surface::linear(to),
            source: Source::Word(word),
            size: [length, 1, 1],
            position: [0; 3],
        }
    }

    /// Does the next piece, and returns whether that was the last.
    pub(super) fn advance(
        &mut self,
        context: &Context,
        view: &View<'_>,
        mover: Outsider,
        carry: &mut Carry,
    ) -> Result<bool, Fault> {
        let [width, height, depth] = self.size;
        let mut spent = 0;
        while self.position[2] < depth && spent < PIECE {
            let [x, y, z] = self.position;
            let (to, length) = (self.target.at(self.position), (width - x).min(PIECE));
            let from = match self.source {
                Source::Memory(source) => Some(source.at(self.position)),
                Source::Word(_) => None,
            };
            carry.transfer(view, to, from, length);
            if let Some(strict) = &context.machine.strict {
                let run = |start: u64| start..start.saturating_add(length);
                let read = from.map_or(0..0, run);
                let result = strict.caches().transfer(view, mover, read, run(to));
                strict.enforce(result);
            }
            match self.source {
                Source::Memory(source) => view.copy(to, source.at(self.position), length)?,
                Source::Word(word) => view.fill(to, word, length)?,
            }
            spent += length + ROW_COST;
            self.position = if x + length < width {
                [x + length, y, z]
            } else if y + 1 < height {
                [0, y + 1, z]
            } else {
                [0, 0, z + 1]
            };
        }
        Ok(self.position[2] == depth)
    }
}
