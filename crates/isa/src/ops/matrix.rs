//! Matrix multiply-accumulate: the shapes, and where each element lives.

use super::half;
use super::vector::{Format, Lane};
use crate::lanes::{LANES, Row, join};

/// The type of the factors' elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    I8,
    F16,
    Bf16,
    F32,
    F64,
}

/// `blocks` independent products of a `size` by `depth` matrix and a `depth` by `size` one.
#[derive(Clone, Copy, Debug)]
pub struct MatrixOp {
    element: Element,
    size: usize,
    depth: usize,
    blocks: usize,
}

impl MatrixOp {
    pub fn find(name: &str) -> Option<Self> {
        use Element::{Bf16, F16, F32, F64, I8};
        let (element, size, depth, blocks) = match name.strip_prefix("v_mfma_")? {
            "f32_32x32x1f32" => (F32, 32, 1, 2),
            "f32_16x16x1f32" => (F32, 16, 1, 4),
            "f32_4x4x1f32" => (F32, 4, 1, 16),
            "f32_32x32x2f32" => (F32, 32, 2, 1),
            "f32_16x16x4f32" => (F32, 16, 4, 1),
            "f32_32x32x4f16" => (F16, 32, 4, 2),
            "f32_16x16x4f16" => (F16, 16, 4, 4),
            "f32_4x4x4f16" => (F16, 4, 4, 16),
            "f32_32x32x8f16" => (F16, 32, 8, 1),
            "f32_16x16x16f16" => (F16, 16, 16, 1),
            "i32_32x32x4i8" => (I8, 32, 4, 2),
            "i32_16x16x4i8" => (I8, 16, 4, 4),
            "i32_4x4x4i8" => (I8, 4, 4, 16),
            "i32_32x32x8i8" => (I8, 32, 8, 1),
            "i32_16x16x16i8" => (I8, 16, 16, 1),
            "f32_32x32x4bf16_1k" => (Bf16, 32, 4, 2),
            "f32_16x16x4bf16_1k" => (Bf16, 16, 4, 4),
            "f32_4x4x4bf16_1k" => (Bf16, 4, 4, 16),
            "f32_32x32x8bf16_1k" => (Bf16, 32, 8, 1),
            "f32_16x16x16bf16_1k" => (Bf16, 16, 16, 1),
            "f32_32x32x2bf16" => (Bf16, 32, 2, 2),
            "f32_16x16x2bf16" => (Bf16, 16, 2, 4),
            "f32_4x4x2bf16" => (Bf16, 4, 2, 16),
            "f32_32x32x4bf16" => (Bf16, 32, 4, 1),
            "f32_16x16x8bf16" => (Bf16, 16, 8, 1),
            "f64_16x16x4f64" => (F64, 16, 4, 1),
            "f64_4x4x4f64" => (F64, 4, 4, 4),
            _ => return None,
        };
        Some(Self {
            element,
            size,
            depth,
            blocks,
        })
    }

    /// The format of one element of the result.
    pub fn result(self) -> Format {
        match self.element {
            Element::I8 => Format::B32,
            Element::F64 => Format::F64,
            Element::F16 | Element::Bf16 | Element::F32 => Format::F32,
        }
    }

    /// The number of registers of each factor.
    pub fn factor_words(self) -> u8 {
        (self.factors_per_lane() * self.element_bits() / 32) as u8
    }

    pub fn result_words(self) -> u8 {
        (self.blocks * self.size * self.size / LANES) as u8 * self.result().words()
    }

    fn factors_per_lane(self) -> usize {
        self.blocks * self.size * self.depth / LANES
    }

    fn element_bits(self) -> usize {
        match self.element {
            Element::I8 => 8,
            Element::F16 | Element::Bf16 => 16,
            Element::F32 => 32,
            Element::F64 => 64,
        }
    }

    /// Element `k` of a row of A or of a column of B. `lane_of` redirects the read.
    fn factor(
        self,
        rows: &[Row],
        block: usize,
        index: usize,
        k: usize,
        lane_of: impl Fn(usize) -> usize,
    ) -> f64 {
        let per_lane = self.factors_per_lane();
        let lane = lane_of(index + self.size * (block + self.blocks * (k / per_lane)));
        let bits = read(rows, lane) >> (k % per_lane * self.element_bits());
        match self.element {
            Element::I8 => (bits as i8).into(),
            Element::F16 => half::widen(bits as u32).into(),
            Element::Bf16 => f32::from_lane(bits << 16).into(),
            Element::F32 => f32::from_lane(bits).into(),
            Element::F64 => f64::from_lane(bits),
        }
    }

    /// The block and the row of the result that a lane's `item`th element belongs to.
    fn position(self, item: usize, lane: usize) -> (usize, usize) {
        let (group, groups) = (lane / self.size, LANES / self.size);
        if self.element == Element::F64 {
            (group % self.blocks, group / self.blocks + item * groups)
        } else {
            // A lane has runs of four rows, and the next run is in the next group of lanes.
            let row = (item / 4 * groups + group) * 4 + item % 4;
            (row / self.size, row % self.size)
        }
    }

    /// Adds the product to `sums`. Block `n` uses block `a_block(n)` of A, and a lane of B comes
    /// from lane `b_lane(lane)`.
    pub fn accumulate(
        self,
        sums: &mut [Row],
        a: &[Row],
        b: &[Row],
        a_block: impl Fn(usize) -> usize,
        b_lane: impl Fn(usize) -> usize,
    ) {
        let (mut left, mut right) = ([0.0; 4 * LANES], [0.0; 4 * LANES]);
        let line = |block: usize, index: usize| (block * self.size + index) * self.depth;
        for (block, index) in (0..self.blocks * self.size).map(|n| (n / self.size, n % self.size)) {
            for k in 0..self.depth {
                left[line(block, index) + k] =
                    self.factor(a, a_block(block) % self.blocks, index, k, |lane| lane);
                right[line(block, index) + k] = self.factor(b, block, index, k, &b_lane);
            }
        }
        for (item, rows) in sums.chunks_mut(self.result().words().into()).enumerate() {
            for lane in 0..LANES {
                let (block, row) = self.position(item, lane);
                let terms = left[line(block, row)..][..self.depth]
                    .iter()
                    .zip(&right[line(block, lane % self.size)..]);
                let sum = self.add_products(read(rows, lane), terms.map(|(&a, &b)| (a, b)));
                for (word, row) in rows.iter_mut().enumerate() {
                    row[lane] = (sum >> (32 * word)) as u32;
                }
            }
        }
    }

    /// Wide elements go through a chain of fused multiply-adds. Narrow ones round once.
    fn add_products(self, sum: u64, terms: impl Iterator<Item = (f64, f64)>) -> u64 {
        match self.element {
            Element::I8 => terms
                .fold(i32::from_lane(sum), |sum, (a, b)| {
                    sum.wrapping_add((a * b) as i32)
                })
                .to_lane(),
            Element::F32 => terms
                .fold(f32::from_lane(sum), |sum, (a, b)| {
                    (a as f32).mul_add(b as f32, sum)
                })
                .to_lane(),
            Element::F64 => terms
                .fold(f64::from_lane(sum), |sum, (a, b)| a.mul_add(b, sum))
                .to_lane(),
            Element::F16 | Element::Bf16 => {
                (terms.fold(f64::from(f32::from_lane(sum)), |sum, (a, b)| sum + a * b) as f32)
                    .to_lane()
            }
        }
    }
}

/// A lane's value in one or two registers.
fn read(rows: &[Row], lane: usize) -> u64 {
    join(rows[0][lane], rows.get(1).map_or(0, |row| row[lane]))
}
