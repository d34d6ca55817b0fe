//! Compares the registers of a wave and its twin, and gives the twin what the wave has loaded.

use super::differences::LaneDifferences;
use crate::Simd;
use crate::instruction::{
    Address, Field, MemoryInstruction, Operand, ScalarMemory, Source, VectorOperands, register,
};
use crate::lanes::{ALL_LANES, lanes_of};
use crate::wave::Wave;

/// A wave, and the twin that runs beside it.
pub struct Twins<'a> {
    pub simd: Simd,
    pub wave: &'a Wave,
    pub twin: &'a mut Wave,
}

impl Twins<'_> {
    /// The lanes, active in both, in which some `bits` of word number `word` of an operand differ.
    fn differing(&self, operand: Operand, word: u8, bits: u32) -> u64 {
        let lanes = match operand {
            Operand::Vector(first) => {
                let row = first + u16::from(word);
                let (ours, theirs) = (self.wave.row(row), self.twin.row(row));
                (self.simd).lanes_where(move |lane| (ours[lane] ^ theirs[lane]) & bits != 0)
            }
            _ if self.scalar_differs(operand, word, bits) => ALL_LANES,
            _ => 0,
        };
        lanes & self.wave.exec() & self.twin.exec()
    }

    fn scalar_differs(&self, operand: Operand, word: u8, bits: u32) -> bool {
        matches!(operand, Operand::Scalar(first)
            if (self.wave.word(first + word) ^ self.twin.word(first + word)) & bits != 0)
    }

    fn differing_words(&self, operand: Option<Operand>, words: u8) -> u64 {
        let each = |operand| (0..words).map(move |word| self.differing(operand, word, u32::MAX));
        (operand.into_iter().flat_map(each)).fold(0, |all, lanes| all | lanes)
    }

    /// The lanes whose address differs.
    pub fn differing_addresses(&self, address: Address) -> u64 {
        let vectors =
            |row: Option<u16>, words| self.differing_words(row.map(Operand::Vector), words);
        let scalars =
            |first: Option<u8>, words| self.differing_words(first.map(Operand::Scalar), words);
        match address {
            Address::Shared { vector, .. } => vectors(Some(vector), 1),
            Address::SharedByLane { .. } => scalars(Some(register::M0), 1),
            Address::Flat { vector, .. }
            | Address::Global {
                scalar: None,
                vector,
                ..
            } => vectors(Some(vector), 2),
            Address::Global { scalar, vector, .. } => vectors(Some(vector), 1) | scalars(scalar, 2),
            Address::Private { scalar, vector, .. } => vectors(vector, 1) | scalars(scalar, 1),
            Address::Buffer {
                descriptor,
                index,
                vector,
                scalar,
                ..
            } => {
                vectors(index, 1)
                    | vectors(vector, 1)
                    | scalars(Some(descriptor), 2)
                    | self.differing_words(Some(scalar), 1)
            }
        }
    }

    /// The lanes of a comparison that have a source whose top byte differs. Two values say little
    /// about an outcome such as that of `x == 42`, so it is taken to differ there.
    pub fn doubtful_lanes(&self, operands: &VectorOperands) -> u64 {
        let of_source = |source: &Source| {
            let width = source
                .field
                .width
                .min(if source.format.is_narrow() { 16 } else { 32 });
            let top = 0xff << (source.field.offset + width - 8);
            let last = source.format.words().checked_sub(1);
            last.map_or(0, |word| self.differing(source.operand, word, top))
        };
        of_source(&operands.sources[0]) | of_source(&operands.sources[1])
    }

    /// The same for a scalar comparison of so many `words`.
    pub fn is_doubtful(&self, sources: [Operand; 2], words: u8) -> bool {
        (sources.iter()).any(|&source| self.scalar_differs(source, words - 1, 0xff << 24))
    }

    /// Gives some `lanes` of the twin's mask the outcome that the wave does not have.
    pub fn contradict(&mut self, mask: u8, lanes: u64) {
        let value = self.twin.double(mask) & !lanes | !self.wave.double(mask) & lanes;
        self.twin.set(mask, (self.wave.size() / 32) as u8, value);
    }

    /// Finds the differences in the first operand that `op` sends to memory.
    pub fn compare_data(&self, op: &MemoryInstruction, sent: &mut LaneDifferences) {
        let bits = u32::MAX >> (32 - 8 * op.size.min(4)) << op.field.offset;
        for (word, &row) in (0..op.size.div_ceil(4)).zip(&op.data) {
            let lanes = self.differing(Operand::Vector(row), 0, bits);
            let Some(first) = lanes_of(lanes).next() else {
                continue;
            };
            let (ours, theirs, at) = (self.wave.row(row), self.twin.row(row), 4 * u32::from(word));
            let of_lane = move |lane: usize| (ours[lane] ^ theirs[lane]) & bits;
            let usual = of_lane(first);
            let unusual = lanes & self.simd.lanes_where(move |lane| of_lane(lane) != usual);
            sent.add_to_all(lanes & !unusual, at, (usual >> op.field.offset).into());
            for lane in lanes_of(unusual) {
                sent.add(lane, at, (of_lane(lane) >> op.field.offset).into());
            }
        }
    }

    /// Gives the twin what the wave has just got from `op`, but for the differences.
    pub fn share_loaded(&mut self, op: &MemoryInstruction, received: &LaneDifferences) {
        let Some(first) = op.destination else { return };
        let (exec, kept) = (
            self.wave.exec(),
            if op.preserve { !op.field.mask() } else { 0 },
        );
        let loaded = Field {
            offset: 0,
            width: 8 * op.size.min(4),
            signed: op.signed,
        };
        for word in 0..op.size.div_ceil(4) {
            let row = first + u16::from(word);
            let (mut new, old) = (*self.wave.row(row), self.twin.row_mut(row));
            if kept != 0 {
                new.update(|lane, new| new & !kept | old[lane] & kept);
            }
            let at = 4 * u32::from(word);
            let placed = |difference| op.field.place(loaded.extract(difference as u32));
            match received.common_to(exec, at, 4).map(placed) {
                Some(common) => new.compute(self.simd, move |_, new| new ^ common),
                None => lanes_of(received.lanes)
                    .for_each(|lane| new[lane] ^= placed(received.get(lane, at, 4))),
            }
            old.blend(self.simd, &new, exec);
        }
    }

    /// The same for a scalar load, which has a lane for each word.
    pub fn share_words(&mut self, op: &ScalarMemory, received: &LaneDifferences) {
        for word in 0..op.words {
            let (register, difference) = (op.destination + word, received.get(word.into(), 0, 4));
            (self.twin).set_word(register, self.wave.word(register) ^ difference as u32);
        }
    }
}
