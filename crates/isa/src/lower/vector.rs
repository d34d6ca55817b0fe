//! Vector arithmetic: steps for the sources, for the operation, and for its result.

use super::Lowering;
use crate::exec::{INDEX, INDEXED_OPERANDS};
use crate::instruction::{
    Destination, FIRST_ACCUMULATOR, Operand, Source, VectorInstruction, VectorOperands, register,
};
use crate::lanes::{GROUPS, of_group};
use crate::ops::vector::{Format, Kernel, Variant};
use crate::ops::{directed, modifiers};
use crate::simd::{Host, with_host};
use crate::step::{Places, Slots, for_each_wave};
use crate::wave::{Slot, Uniform, mode};

/// The words that the rows at [`Slot::SPLATS`] hold, the one that was used last at the end.
pub struct Splats(Vec<(Slot, Option<Uniform>)>);

impl Default for Splats {
    fn default() -> Self {
        let empty = |row| (Slot::SPLATS.plus(row), None);
        Self((0..Slot::SPLAT_COUNT).map(empty).collect())
    }
}

impl Splats {
    /// The row for `word`, and whether it holds that already.
    fn claim(&mut self, word: Uniform) -> (Slot, bool) {
        let found = self.0.iter().position(|&(_, held)| held == Some(word));
        let (slot, _) = self.0.remove(found.unwrap_or(0));
        self.0.push((slot, Some(word)));
        (slot, found.is_some())
    }

    /// To be called when a scalar register may have changed.
    pub fn forget_registers(&mut self) {
        for (_, word) in &mut self.0 {
            word.take_if(|word| word.as_constant().is_none());
        }
    }
}

/// A result that is not yet in its register.
struct Pending {
    destination: Destination,
    value: Slot,
    lanes: Uniform,
}

fn pair(first: Slot) -> Slots {
    [first, first.plus(1)]
}

impl Lowering {
    pub(super) fn vector(&mut self, mut op: VectorInstruction) {
        self.apply_mode(&mut op);
        self.in_one_go(op);
    }

    pub(super) fn vector_pair(&mut self, mut ops: [VectorInstruction; 2]) {
        ops.iter_mut().for_each(|op| self.apply_mode(op));
        let [first, second] = ops;
        if !reads(&second.operands, &first.operands.destination) {
            self.in_one_go(first);
            self.in_one_go(second);
            return;
        }
        let staged = second.operands.destination.modified;
        let results = [
            self.evaluate(first, Some(Slot::RESULTS)),
            self.evaluate(second, staged.then_some(Slot::RESULTS.plus(2))),
        ];
        for pending in results.into_iter().flatten() {
            self.commit(pending);
        }
    }

    fn in_one_go(&mut self, mut op: VectorInstruction) {
        let VectorOperands {
            destination,
            mask_destination,
            writes_exec,
            ..
        } = op.operands;
        // The steps for the result still need EXEC as it was.
        let mask_waits = destination.modified && mask_destination.is_some();
        if mask_waits {
            op.operands.mask_destination = Some(register::STAGED_MASK);
        }
        if let Some(pending) = self.evaluate(op, destination.modified.then_some(Slot::RESULTS)) {
            self.commit(pending);
        }
        if let Some(mask) = mask_destination {
            if mask_waits {
                self.copy_mask(register::STAGED_MASK, mask);
            }
            if writes_exec && mask != register::EXEC {
                self.copy_mask(mask, register::EXEC);
            }
            self.splats.forget_registers();
        }
    }

    fn copy_mask(&mut self, from: u8, to: u8) {
        let words = self.setting.mask_words;
        let mask = Uniform::registers(from, words);
        self.push(Box::new(for_each_wave(move |wave, _| {
            wave.set(to, words, mask.read(wave));
            Ok(())
        })));
    }

    /// Folds the unusual bits of the mode register into the operands.
    fn apply_mode(&mut self, op: &mut VectorInstruction) {
        let unusual = (self.setting.mode ^ mode::USUAL) & op.mode_bits;
        let VectorOperands {
            sources,
            destination,
            ..
        } = &mut op.operands;
        match op.variant {
            Some(Variant::Directed(directed)) => {
                destination.round = directed::direction(self.setting.mode, destination.format);
                if let Some(round) = destination.round {
                    op.kernel = directed(round).kernel;
                }
            }
            Some(Variant::Saturating(saturating)) if self.setting.mode & mode::SATURATE_16 != 0 => {
                op.kernel = saturating().kernel;
            }
            _ => {}
        }
        let flushes = |format: Format, side: u32| unusual & side & format.mode_bits() != 0;
        for source in sources.iter_mut() {
            source.flush = flushes(source.format, mode::KEEP_DENORMAL_INPUTS);
            source.modified |= source.flush;
        }
        destination.flush = flushes(destination.format, mode::KEEP_DENORMAL_RESULTS);
        destination.modified |= destination.flush;

        if unusual & mode::INDEXING != 0 {
            self.need_registers(FIRST_ACCUMULATOR + 1);
            let m0 = self.setting.indexing.into();
            let sources = sources[..3]
                .iter_mut()
                .map(|source| match &mut source.operand {
                    Operand::Vector(row) => Some(row),
                    _ => None,
                });
            for (position, row) in sources.chain([Some(&mut destination.row)]).enumerate() {
                if let Some(row) = row.filter(|row| {
                    **row < FIRST_ACCUMULATOR && INDEXED_OPERANDS.extract(m0) >> position & 1 != 0
                }) {
                    *row = (*row + INDEX.extract(m0) as u16) % FIRST_ACCUMULATOR;
                }
            }
        }
    }

    /// Adds the steps that compute the result, into `stage` or else into its register.
    fn evaluate(&mut self, op: VectorInstruction, stage: Option<Slot>) -> Option<Pending> {
        let VectorOperands {
            sources,
            destination,
            mask_destination,
            ..
        } = op.operands;
        let mut places = Places {
            mask_destination: mask_destination.unwrap_or(register::NULL),
            ..self.places(
                stage.unwrap_or(Slot::register(destination.row)),
                self.exec(),
            )
        };
        let first = &sources[0];
        if op.kernel.is_move() && !first.modified && !is_in_rows(first.operand) {
            let word = self.uniform(first.operand, 0);
            self.fill(places.destination, word, places.lanes);
        } else {
            let mut permutation = op.permutation;
            for (position, source) in sources.iter().enumerate() {
                let stage = Slot::SOURCES.plus(2 * position as u16);
                let mut value = match source.format {
                    Format::None => continue,
                    Format::Mask => {
                        places.mask_source = self.uniform(source.operand, position);
                        continue;
                    }
                    _ => self.rows_of(source, position),
                };
                if let Some(permutation) = permutation.take() {
                    places.lanes = self.permute(*permutation, value, source.format.words(), stage);
                    value = pair(stage);
                }
                for modifier in modifiers::of_source(source) {
                    self.modify(modifier, value, self.places(stage, self.exec()));
                    value = pair(stage);
                }
                places.sources[position] = value;
            }
            self.push(op.kernel.step(self.setting.simd, places));
        }
        stage.map(|value| Pending {
            destination,
            value,
            lanes: places.lanes,
        })
    }

    fn commit(&mut self, pending: Pending) {
        let (register, value) = (Slot::register(pending.destination.row), pending.value);
        let modifiers = modifiers::of_result(&pending.destination, self.setting.mode);
        let last = modifiers.len() - 1;
        for (index, modifier) in modifiers.into_iter().enumerate() {
            let mut places =
                self.places(if index == last { register } else { value }, pending.lanes);
            places.sources[1] = pair(register);
            self.modify(modifier, pair(value), places);
        }
    }

    fn places(&self, destination: Slot, lanes: Uniform) -> Places {
        Places {
            sources: [[Slot::ZEROS; 2]; 4],
            mask_source: Uniform::constant(0),
            destination,
            mask_destination: register::NULL,
            mask_words: self.setting.mask_words,
            lanes,
        }
    }

    fn modify(&mut self, modifier: Box<dyn Kernel>, value: Slots, mut places: Places) {
        places.sources[0] = value;
        self.push(modifier.step(self.setting.simd, places));
    }

    /// The rows with the bits of source number `position`.
    fn rows_of(&mut self, source: &Source, position: usize) -> Slots {
        match source.operand {
            Operand::Vector(row) => pair(Slot::register(row)),
            Operand::LaneIndex => [Slot::LANE_INDEX, Slot::ZEROS],
            operand => {
                let value = self.uniform(operand, position);
                let mut rows = [Slot::ZEROS; 2];
                for (index, row) in rows[..source.format.words().into()].iter_mut().enumerate() {
                    *row = self.splat(value.word(index));
                }
                rows
            }
        }
    }

    /// A row that has `word` in all lanes.
    fn splat(&mut self, word: Uniform) -> Slot {
        if let Some(slot) = word
            .as_constant()
            .and_then(|word| Slot::constant(word as u32))
        {
            return slot;
        }
        let (slot, ready) = self.splats.claim(word);
        if !ready {
            let wide = self.setting.mask_words == 2;
            self.push(with_host!(self.setting.simd, |host| host.step(
                #[inline(always)]
                move |wave, _| {
                    let group = host.store(host.splat(word.read(wave) as u32));
                    let (low, high) = wave[slot].groups_mut().split_at_mut(2);
                    (low[0], low[1]) = (group, group);
                    if wide {
                        (high[0], high[1]) = (group, group);
                    }
                    Ok(())
                }
            )));
        }
        slot
    }

    /// Writes `word` to some lanes of a row.
    fn fill(&mut self, slot: Slot, word: Uniform, lanes: Uniform) {
        self.push(with_host!(self.setting.simd, |host| host.step(
            #[inline(always)]
            move |wave, _| {
                let (words, lanes) = (host.splat(word.read(wave) as u32), lanes.read(wave));
                let groups = wave[slot].groups_mut();
                for (index, group) in groups.iter_mut().enumerate().take(GROUPS) {
                    host.write(group, of_group(lanes, index), words);
                }
                Ok(())
            }
        )));
    }
}

fn is_in_rows(operand: Operand) -> bool {
    matches!(operand, Operand::Vector(_) | Operand::LaneIndex)
}

/// Whether any source shares a register with `written`.
fn reads(operands: &VectorOperands, written: &Destination) -> bool {
    let end = |first: u16, format: Format| first + u16::from(format.words());
    operands.sources.iter().any(|source| match source.operand {
        Operand::Vector(row) => {
            row.max(written.row) < end(row, source.format).min(end(written.row, written.format))
        }
        _ => false,
    })
}
