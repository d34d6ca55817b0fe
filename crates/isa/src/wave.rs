//! The registers of one wave.

use std::ops::Range;

use crate::instruction::{Condition, Operand, register};
use crate::lanes::{ALL_LANES, Pair, Row, join};

/// Bits of the mode register.
pub mod mode {
    pub const ROUND_32: u32 = 0x3;
    pub const ROUND_16_64: u32 = 0xc;
    /// The lower bit keeps denormal inputs, the upper one denormal results.
    pub const DENORMALS_32: u32 = 0x30;
    pub const DENORMALS_16_64: u32 = 0xc0;
    pub const KEEP_DENORMAL_INPUTS: u32 = 0x50;
    pub const KEEP_DENORMAL_RESULTS: u32 = 0xa0;
    /// Clamping turns NaN into 0.
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    /// Half-precision overflow gives the largest finite value.
    pub const SATURATE_16: u32 = 1 << 23;
    pub const INDEXING: u32 = 1 << 27;
    /// What compilers ask for by default, and what the operations are written for.
    pub const USUAL: u32 = DENORMALS_32 | DENORMALS_16_64 | DX10_CLAMP | IEEE;
}

pub struct Wave {
    /// Grows with the code that the wave reaches, and always has a spare row at its end.
    pub vector: Vec<Row>,
    /// Any `u8` is in range, even as the start of the widest operand.
    pub scalar: [u32; 256 + 16],
    /// The lanes that exist. A wave of 32 has rows of 64 too, whose top half is never active.
    pub lanes: u64,
    pub scc: bool,
    pub mode: u32,
    pub pc: u64,
    /// The value of [`HardwareRegister::Placement`](crate::instruction::HardwareRegister).
    pub placement: u32,
    /// Its share of scratch, by the size that the dispatch asked for.
    pub scratch: Range<u64>,
    /// The round of the GWS barrier at which it waits.
    pub gws_round: Option<u64>,
    /// What a vector register holds when it is first reached.
    filler: u32,
}

impl Wave {
    pub fn new() -> Self {
        Self {
            vector: vec![Row::ZERO; 2],
            scalar: [0; _],
            lanes: ALL_LANES,
            scc: false,
            mode: mode::USUAL,
            pc: 0,
            placement: 0,
            scratch: 0..0,
            gws_round: None,
            filler: 0,
        }
    }

    /// Leaves `word` in all vector registers, and in the general scalar ones from `first` on.
    pub fn spoil(&mut self, first: u8, word: u32) {
        self.scalar[first.into()..register::VCC.into()].fill(word);
        self.set_double(register::VCC, join(word, word));
        self.filler = word;
        self.vector.clear();
        self.reserve(1);
    }

    /// Makes the first `count` vector registers exist.
    #[inline]
    pub fn reserve(&mut self, count: u16) {
        if self.vector.len() <= count.into() {
            self.vector
                .resize(usize::from(count) + 1, Row([self.filler; _]));
        }
    }

    #[inline(always)]
    pub fn row(&self, row: u16) -> &Row {
        &self.vector[usize::from(row)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: u16) -> &mut Row {
        &mut self.vector[usize::from(row)]
    }

    #[inline(always)]
    pub fn pair(&self, row: u16) -> &Pair {
        let row = usize::from(row);
        self.vector[row..row + 2]
            .try_into()
            .expect("the range has two rows")
    }

    #[inline(always)]
    pub fn word(&self, register: u8) -> u32 {
        self.scalar[usize::from(register)]
    }

    #[inline(always)]
    pub fn set_word(&mut self, register: u8, value: u32) {
        self.scalar[usize::from(register)] = value;
    }

    #[inline(always)]
    pub fn double(&self, register: u8) -> u64 {
        join(self.word(register), self.scalar[usize::from(register) + 1])
    }

    #[inline(always)]
    pub fn set_double(&mut self, register: u8, value: u64) {
        self.scalar[usize::from(register)..][..2]
            .copy_from_slice(&[value as u32, (value >> 32) as u32]);
    }

    /// Writes the low `words` words of `value`.
    #[inline(always)]
    pub fn set(&mut self, register: u8, words: u8, value: u64) {
        match words {
            0 => {}
            1 => self.set_word(register, value as u32),
            _ => self.set_double(register, value),
        }
    }

    /// The number of lanes.
    #[inline(always)]
    pub fn size(&self) -> usize {
        if self.lanes == ALL_LANES { 64 } else { 32 }
    }

    /// Writes a lane mask, which in wave32 is one word.
    #[inline(always)]
    pub fn set_mask(&mut self, register: u8, mask: u64) {
        self.set(register, (self.size() / 32) as u8, mask);
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.double(register::EXEC) & self.lanes
    }

    /// The value of an operand that is the same in all lanes. A 32-bit user takes the low word.
    #[inline(always)]
    pub fn uniform(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Scalar(register) => self.double(register),
            Operand::Constant(value) => value,
            _ => self.flag(operand).into(),
        }
    }

    #[cold]
    fn flag(&self, operand: Operand) -> bool {
        match operand {
            Operand::Condition(condition) => self.holds(condition),
            _ => unreachable!("decoders put no {operand:?} where a scalar belongs"),
        }
    }

    #[inline(always)]
    pub fn holds(&self, condition: Condition) -> bool {
        match condition {
            Condition::Always => true,
            Condition::SccClear => !self.scc,
            Condition::SccSet => self.scc,
            Condition::VccZero => self.double(register::VCC) & self.lanes == 0,
            Condition::VccNonZero => self.double(register::VCC) & self.lanes != 0,
            Condition::ExecZero => self.exec() == 0,
            Condition::ExecNonZero => self.exec() != 0,
        }
    }
}
