//! Matrix multiply-accumulate: the shapes, and where each element lives.

use super::element::{Element, Sum};
use crate::lanes::LANES;
use crate::simd::GROUP;

/// `blocks` independent products of a `size` by `depth` matrix and a `depth` by `size` one.
#[derive(Clone, Copy, Debug)]
pub struct MatrixOp {
    pub kind: Kind,
    pub elements: [Element; 2],
    pub sum: Sum,
    pub size: usize,
    depth: usize,
    blocks: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// MFMA. The first lanes have the start of each row of A and each column of B, block by block,
    /// and each further run of as many lanes has what follows.
    Spread,
    /// SMFMAC. The same, but A holds only two of every four elements.
    Sparse,
    /// WMMA. In each group of 16 lanes, lane `n` has all of row `n` of A and column `n` of B. The
    /// groups take turns at the rows of the sums.
    Repeated,
}

/// Four rows of the sums, which lie in the same group of lanes of four consecutive registers.
#[derive(Clone, Copy)]
pub struct Patch {
    pub item: usize,
    pub group: usize,
    /// Where the first row of A starts, and where the columns of B do.
    pub a_lane: usize,
    pub b_group: usize,
}

/// The work of a product whose size is 16 or more.
pub struct Plan {
    pub patches: Vec<Patch>,
    /// The lanes from one of a patch's rows of A to the next.
    pub row_stride: usize,
    /// The lanes from one part of a row or column to the next, and the number of parts.
    pub run_stride: usize,
    pub runs: usize,
}

impl MatrixOp {
    /// Reads a name such as `v_mfma_f32_32x32x4_2b_f16` or `v_wmma_i32_16x16x16_iu8`.
    pub fn find(name: &str) -> Option<Self> {
        let (kind, rest) = name.strip_prefix("v_")?.split_once('_')?;
        let kind = match kind {
            "mfma" => Kind::Spread,
            "smfmac" => Kind::Sparse,
            "wmma" => Kind::Repeated,
            _ => return None,
        };
        let mut parts = rest.split('_').peekable();
        let (sum, mut shape) = (Sum::find(parts.next()?)?, parts.next()?.split('x'));
        let (size, depth) = (shape.next()?.parse().ok()?, shape.nth(1)?.parse().ok()?);
        let blocks = match parts.next_if(|part| part.ends_with('b')) {
            Some(blocks) => blocks.trim_end_matches('b').parse().ok()?,
            None => 1,
        };
        let first = parts.next()?;
        let elements = [
            Element::find(first)?,
            Element::find(parts.next().unwrap_or(first))?,
        ];
        Some(Self {
            kind,
            elements,
            sum,
            size,
            depth,
            blocks,
        })
    }

    /// The number of elements that each lane has of A, and of B.
    pub fn counts(self) -> [usize; 2] {
        let count = self.blocks * self.size * self.depth / LANES;
        match self.kind {
            Kind::Spread => [count; 2],
            Kind::Sparse => [count / 2, count],
            Kind::Repeated => [self.depth; 2],
        }
    }

    /// The number of registers of A, and of B.
    pub fn factor_words(self) -> [u8; 2] {
        self.counts()
            .map(|count| (count * self.elements[0].bits() / 32) as u8)
    }

    /// The number of registers of the sums, in a wave of `lanes`.
    pub fn sum_words(self, lanes: usize) -> u8 {
        (self.blocks * self.size * self.size / lanes) as u8 * self.sum.format().words()
    }

    /// The lane of A that each lane reads, if in each group of `1 << size` blocks all use the one
    /// numbered `chosen`.
    pub fn broadcast(self, size: u32, chosen: usize) -> [u8; LANES] {
        let within = ((1 << size) - 1) & (self.blocks - 1);
        std::array::from_fn(|lane| {
            (lane & !(within * self.size) | ((chosen & within) * self.size)) as u8
        })
    }

    pub fn plan(self, lanes: usize) -> Plan {
        let (size, groups) = (self.size, lanes / GROUP);
        let patch = |item: usize, group: usize| {
            let (a_lane, b_group) = if self.kind == Kind::Repeated {
                (group * GROUP + item * groups + group, group)
            } else {
                // A lane has runs of four rows, and the next run is `size` lanes on. The rows of
                // all blocks count as one sequence.
                let row = (item / 4 * LANES + group * GROUP) / size * 4;
                (row, (row / size * size + group * GROUP % size) / GROUP)
            };
            Patch {
                item,
                group,
                a_lane,
                b_group,
            }
        };
        let items = (0..self.sum_words(lanes).into()).step_by(4);
        let (row_stride, run_stride) = match self.kind {
            Kind::Repeated => (groups, LANES),
            Kind::Spread | Kind::Sparse => (1, size * self.blocks),
        };
        Plan {
            patches: items
                .flat_map(|item| (0..groups).map(move |group| patch(item, group)))
                .collect(),
            row_stride,
            run_stride,
            runs: LANES / run_stride,
        }
    }
}
