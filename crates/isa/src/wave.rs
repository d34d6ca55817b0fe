//! The registers of one wave.

use std::ops::{Index, IndexMut, Range};

use crate::instruction::{Condition, Operand, register};
use crate::lanes::{ALL_LANES, LANE_INDEX, LANES, Pair, Row, join};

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

/// The constants that code uses most: -16 to 96, then masks and floats.
static CONSTANTS: [Row; 128] = {
    const FLOATS: [f32; 8] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0];
    const MASKS: [u32; 7] = [
        0xff,
        0xffff,
        0x0f0f_0f0f,
        0x7fff,
        0x7fff_ffff,
        1 << 31,
        0xffff_0000,
    ];
    let mut rows = [Row::ZERO; _];
    let mut index = 0;
    while index < rows.len() {
        let word = match index {
            ..113 => (index as u32).wrapping_sub(16),
            113..120 => MASKS[index - 113],
            _ => FLOATS[index - 120].to_bits(),
        };
        rows[index] = Row([word; _]);
        index += 1;
    }
    rows
};

/// A row of a wave: a vector register, or one of the rows before those that steps work in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(u16);

impl Slot {
    pub const ZEROS: Self = Self(0);
    pub const LANE_INDEX: Self = Self(1);
    /// A comparison's answers or the carries, before they become a mask.
    pub const FLAGS: Self = Self(2);
    /// Two rows for the values of all lanes, when only some are to be written.
    pub const UNMASKED: Self = Self(3);
    /// Two rows for each of two results that are not yet in their registers.
    pub const RESULTS: Self = Self(5);
    /// Two rows for each of four modified sources.
    pub const SOURCES: Self = Self(9);
    /// Rows with one value in all lanes.
    pub const SPLATS: Self = Self(17);
    pub const SPLAT_COUNT: u16 = 8;
    const REGISTERS: Self = Self::SPLATS.plus(Self::SPLAT_COUNT);

    /// Beyond any wave's rows. These stand for [`CONSTANTS`], and serve as sources only.
    const CONSTANTS: Self = Self(0x8000);

    /// The row that has `word` in all lanes for ever, if there is one.
    pub fn constant(word: u32) -> Option<Self> {
        let index = CONSTANTS.iter().position(|row| row[0] == word)?;
        Some(Self::CONSTANTS.plus(index as u16))
    }

    #[inline(always)]
    pub fn source(self, rows: &[Row]) -> &Row {
        rows.get(self.index())
            .unwrap_or(&CONSTANTS[self.index() % CONSTANTS.len()])
    }

    #[inline(always)]
    pub const fn register(row: u16) -> Self {
        Self::REGISTERS.plus(row)
    }

    #[inline(always)]
    pub const fn plus(self, rows: u16) -> Self {
        Self(self.0 + rows)
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A value that is the same in all lanes, in a form that is read without a branch.
///
/// Its words are loaded one by one, since a host stalls on a load that spans two recent stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uniform {
    registers: [u8; 2],
    constant: u64,
}

impl Uniform {
    pub const fn constant(constant: u64) -> Self {
        Self {
            registers: [register::ZERO; 2],
            constant,
        }
    }

    /// One register, or a pair of them.
    pub fn registers(first: u8, words: u8) -> Self {
        Self {
            registers: [first, if words > 1 { first + 1 } else { register::ZERO }],
            constant: 0,
        }
    }

    pub fn as_constant(self) -> Option<u64> {
        (self.registers == [register::ZERO; 2]).then_some(self.constant)
    }

    /// The low or the high word alone.
    pub fn word(self, index: usize) -> Self {
        Self {
            registers: [self.registers[index], register::ZERO],
            constant: u64::from((self.constant >> (32 * index)) as u32),
        }
    }

    #[inline(always)]
    pub fn read(&self, wave: &Wave) -> u64 {
        join(wave.word(self.registers[0]), wave.word(self.registers[1])) | self.constant
    }
}

#[derive(Clone)]
pub struct Wave {
    /// By [`Slot`]. Grows with the code that the wave reaches, and has a spare row at its end.
    pub rows: Vec<Row>,
    /// Any `u8` is in range, even as the start of the widest operand.
    pub scalar: [u32; 256 + 16],
    /// The lanes that exist. A wave of 32 has rows of 64 too, whose top half is never active.
    pub lanes: u64,
    /// Within a step, the lanes of [`Slot::UNMASKED`] that are yet to reach their register.
    pub deferred: u64,
    pub scc: bool,
    pub mode: u32,
    pub pc: u64,
    /// The value of [`HardwareRegister::Placement`](crate::instruction::HardwareRegister).
    pub placement: u32,
    /// Its share of scratch, by the size that the dispatch asked for.
    pub scratch: Range<u64>,
    /// The round of the GWS barrier at which it waits.
    pub gws_round: Option<u64>,
    /// Its position in its workgroup.
    pub number: u8,
    pub twin: Option<Box<Twin>>,
    /// What a vector register holds when it is first reached.
    filler: u32,
}

/// In a checked run, the same wave as if unwritten memory had held other values.
#[derive(Clone)]
pub struct Twin {
    pub wave: Wave,
    /// While the two have different active lanes: where that began, and one of those lanes.
    pub parting: Option<(u64, usize)>,
    /// Whether it has taken a branch of its own. Only then does its `pc` count.
    pub is_away: bool,
}

impl Twin {
    pub fn of(wave: &Wave) -> Box<Self> {
        Box::new(Self {
            wave: wave.clone(),
            parting: None,
            is_away: false,
        })
    }
}

impl Wave {
    pub fn new() -> Self {
        let mut rows = vec![Row::ZERO; Slot::register(2).index()];
        rows[Slot::LANE_INDEX.index()] = LANE_INDEX;
        Self {
            rows,
            scalar: [0; _],
            lanes: ALL_LANES,
            deferred: 0,
            scc: false,
            mode: mode::USUAL,
            pc: 0,
            placement: 0,
            scratch: 0..0,
            gws_round: None,
            number: 0,
            twin: None,
            filler: 0,
        }
    }

    /// Leaves `word` in all vector registers, and in the general scalar ones from `first` on.
    pub fn spoil(&mut self, first: u8, word: u32) {
        self.scalar[first.into()..register::VCC.into()].fill(word);
        self.set_double(register::VCC, join(word, word));
        self.filler = word;
        self.release_registers();
    }

    /// Gives up the vector registers, which come back as the code reaches them.
    pub fn release_registers(&mut self) {
        self.rows.truncate(Slot::REGISTERS.index());
        self.reserve(1);
    }

    /// Makes the first `count` vector registers exist.
    #[inline]
    pub fn reserve(&mut self, count: u16) {
        let spare = Slot::register(count).index();
        if self.rows.len() <= spare {
            self.rows.resize(spare + 1, Row([self.filler; _]));
        }
    }

    /// The vector registers from `first` on.
    #[inline(always)]
    pub fn rows_from(&self, first: u16) -> &[Row] {
        &self.rows[Slot::register(first).index()..]
    }

    #[inline(always)]
    pub fn rows_from_mut(&mut self, first: u16) -> &mut [Row] {
        &mut self.rows[Slot::register(first).index()..]
    }

    #[inline(always)]
    pub fn row(&self, row: u16) -> &Row {
        &self[Slot::register(row)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: u16) -> &mut Row {
        &mut self[Slot::register(row)]
    }

    #[inline(always)]
    pub fn pair(&self, row: u16) -> &Pair {
        self.rows_from(row)
            .first_chunk()
            .expect("there is a spare row")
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

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.double(register::EXEC) & self.lanes
    }

    /// Or lane 0, if none is active.
    #[inline(always)]
    pub fn first_active_lane(&self) -> usize {
        self.exec().trailing_zeros() as usize % LANES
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

impl Index<Slot> for Wave {
    type Output = Row;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &Row {
        &self.rows[slot.index()]
    }
}

impl IndexMut<Slot> for Wave {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut Row {
        &mut self.rows[slot.index()]
    }
}
