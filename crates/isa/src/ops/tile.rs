//! gfx11's matrix multiply-accumulate (WMMA), on tiles of 16 by 16.
//!
//! In each group of 16 lanes, lane `n` holds row `n` of A and column `n` of B. The groups take
//! turns at the rows of the sums: one row for each group in each register.

use super::half;
use super::vector::Format;
use crate::instruction::Field;
use crate::lanes::Row;

const SIZE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Element {
    Integer(u8),
    F16,
    Bf16,
    F32,
}

impl Element {
    fn bits(self) -> u8 {
        match self {
            Self::Integer(bits) => bits,
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
        }
    }

    /// The value of the element at bit `offset` of `word`.
    fn read(self, word: u32, offset: u8, signed: bool) -> f64 {
        let bits = Field {
            offset,
            width: self.bits(),
            signed,
        }
        .extract(word);
        match self {
            Self::Integer(_) => (bits as i32).into(),
            Self::F16 => half::widen(bits).into(),
            Self::Bf16 => f32::from_bits(bits << 16).into(),
            Self::F32 => f32::from_bits(bits).into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TileOp {
    factor: Element,
    sum: Element,
    /// Whether the integers of A and of B have a sign.
    pub signed: [bool; 2],
    pub saturates: bool,
    /// Whether 16-bit sums are in the high half of their registers.
    pub high_half: bool,
}

impl TileOp {
    pub fn find(name: &str) -> Option<Self> {
        use Element::{Bf16, F16, F32, Integer};
        let (sum, factor) = match name.strip_prefix("v_wmma_")?.split_once("_16x16x16_")? {
            ("f32", "f16") => (F32, F16),
            ("f32", "bf16") => (F32, Bf16),
            ("f16", "f16") => (F16, F16),
            ("bf16", "bf16") => (Bf16, Bf16),
            ("i32", "iu8") => (Integer(32), Integer(8)),
            ("i32", "iu4") => (Integer(32), Integer(4)),
            _ => return None,
        };
        Some(Self {
            factor,
            sum,
            signed: [false; 2],
            saturates: false,
            high_half: false,
        })
    }

    pub fn is_integer(self) -> bool {
        matches!(self.sum, Element::Integer(_))
    }

    pub fn factor_words(self) -> u8 {
        self.factor.bits() / 2
    }

    /// The registers that the sums take in a wave of `lanes`.
    pub fn sum_words(lanes: usize) -> usize {
        SIZE * SIZE / lanes
    }

    pub fn sum_format(self) -> Format {
        match self.sum {
            Element::Integer(_) => Format::B32,
            Element::F16 => Format::F16,
            Element::Bf16 => Format::Bf16,
            Element::F32 => Format::F32,
        }
    }

    /// Where a sum lies in its register.
    pub fn sum_field(self) -> Field {
        match self.sum.bits() {
            16 => Field::half(self.high_half),
            _ => Field::WHOLE,
        }
    }

    /// `addend` plus the products for `lane` of the sums' register `item`, rounded once.
    pub fn accumulate(
        self,
        addend: u32,
        factors: [&[Row]; 2],
        item: usize,
        lane: usize,
        lanes: usize,
    ) -> u32 {
        let (group, row) = (lane / SIZE, item * lanes / SIZE + lane / SIZE);
        let factor = |side: usize, lane: usize, k: usize| {
            let bit = k * usize::from(self.factor.bits());
            self.factor.read(
                factors[side][bit / 32][lane],
                (bit % 32) as u8,
                self.signed[side],
            )
        };
        let sum = (0..SIZE).fold(self.sum.read(addend, 0, true), |sum, k| {
            sum + factor(0, group * SIZE + row, k) * factor(1, lane, k)
        });
        match self.sum {
            Element::Integer(_) if self.saturates => sum as i32 as u32,
            Element::Integer(_) => sum as i64 as u32,
            Element::F16 => half::narrow(half::round_to_odd(sum)),
            Element::Bf16 => half::narrow_to_brain(half::round_to_odd(sum)),
            Element::F32 => (sum as f32).to_bits(),
        }
    }
}
