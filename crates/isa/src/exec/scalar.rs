//! Scalar loads, and instructions on a wave's state.

use std::sync::atomic::{Ordering, fence};

use super::buffer::BufferDescriptor;
use super::{Error, Executor};
use crate::instruction::{Field, HardwareRegister, Operand, ScalarMemory, State, register};
use crate::wave::{Wave, mode};

/// The parts of M0 that control the indexing of vector registers.
pub const INDEX: Field = Field::new(0, 8);
pub const INDEXED_OPERANDS: Field = Field::new(12, 4);

fn insert(word: u32, field: Field, value: u32) -> u32 {
    word & !field.mask() | field.place(value)
}

impl Executor<'_> {
    #[inline]
    pub fn state(&mut self, wave: &mut Wave, op: &State) -> Result<(), Error> {
        let m0 = wave.word(register::M0);
        match *op {
            State::Wait => fence(Ordering::AcqRel),
            State::Fence(control) => {
                fence(Ordering::SeqCst);
                if let Some(observer) = self.space.observer {
                    observer.fenced(control);
                }
            }
            State::GetRegister {
                destination,
                register,
                field,
            } => {
                let top = |base| (wave.double(base) >> 48) as u32;
                let value = match register {
                    HardwareRegister::Mode => wave.mode,
                    HardwareRegister::Placement => wave.placement,
                    HardwareRegister::Cycles => self.device.cycles() as u32 & 0xf_ffff,
                    HardwareRegister::MemoryBases => {
                        top(register::PRIVATE_BASE) | top(register::SHARED_BASE) << 16
                    }
                };
                wave.set_word(destination, field.extract(value));
            }
            State::SetMode { value, field } => {
                wave.mode = insert(wave.mode, field, wave.uniform(value) as u32)
            }
            State::Indexing {
                index,
                operands,
                enable,
            } => {
                let m0 = index.map_or(m0, |index| insert(m0, INDEX, wave.uniform(index) as u32));
                wave.set_word(
                    register::M0,
                    operands.map_or(m0, |operands| insert(m0, INDEXED_OPERANDS, operands.into())),
                );
                if let Some(enable) = enable {
                    wave.mode =
                        wave.mode & !mode::INDEXING | if enable { mode::INDEXING } else { 0 };
                }
            }
            State::MoveRelative {
                destination,
                source,
                words,
                index_source,
            } => {
                // Out of range, a read gets register 0 and a write is lost.
                let moved = |first: u8| {
                    u8::try_from(m0)
                        .ok()?
                        .checked_add(first)
                        .filter(|&n| n < 128)
                };
                let (source, destination) = match source {
                    Operand::Scalar(first) if index_source => (
                        Operand::Scalar(moved(first).unwrap_or(0)),
                        Some(destination),
                    ),
                    _ if index_source => return Err(Error::Unsupported),
                    _ => (source, moved(destination)),
                };
                if let Some(destination) = destination {
                    wave.set(destination, words, wave.uniform(source));
                }
            }
            State::ReadClock {
                destination,
                words,
                realtime,
            } => {
                wave.set(
                    destination,
                    words,
                    if realtime {
                        self.device.realtime()
                    } else {
                        self.device.cycles()
                    },
                );
            }
            State::Interrupt => self.device.interrupt(m0 & 0xff_ffff),
        }
        Ok(())
    }

    #[inline(never)]
    pub fn scalar_load(&mut self, wave: &mut Wave, op: &ScalarMemory) -> Result<(), Error> {
        let (address, words) = locate(wave, op);
        let registers = &mut wave.scalar[op.destination.into()..][..op.words.into()];
        let (inside, outside) = registers.split_at_mut(words);
        if !outside.is_empty() {
            outside.fill(0);
        }
        Ok(self.space.read_words(address, inside)?)
    }
}

/// The address of an access, and how many of its words lie inside its buffer.
pub(super) fn locate(wave: &Wave, op: &ScalarMemory) -> (u64, usize) {
    let offset =
        u64::from(wave.uniform(op.register_offset) as u32).wrapping_add_signed(op.offset.into());
    let (base, words) = if op.buffer {
        let buffer = BufferDescriptor::read(wave, op.base);
        let size = u64::from(buffer.records) * u64::from(buffer.stride.max(1));
        (
            buffer.base,
            (size.saturating_sub(offset & !3) / 4).min(op.words.into()),
        )
    } else {
        (wave.double(op.base), op.words.into())
    };
    (base.wrapping_add(offset) & !3, words as usize)
}
