//! Runs blocks on a wave, and carries out the instructions that have no steps of their own.

mod address_space;
mod buffer;
mod cross_lane;
mod direct;
mod gws;
mod image;
mod matrix;
mod memory;
mod payload;
mod scalar;
mod single_access;

use crate::instruction::{Control, GwsInstruction};
use crate::lanes::{Pair, Row};
use crate::lower::Block;
use crate::memory::{Fault, Payload};
use crate::step::Failed;
use crate::wave::Wave;
use crate::{Device, Simd};
pub use address_space::AddressSpace;
pub use direct::DirectAccess;
pub use matrix::Product;
pub use scalar::{INDEX, INDEXED_OPERANDS};

/// Why an instruction did not complete.
#[derive(Clone, Copy, Debug)]
pub enum Error {
    Fault(Fault),
    MisalignedAtomic(u64),
    Trap(u8),
    Gws(crate::GwsError),
    Unsupported,
}

/// An error, and the position of its wave among those that ran together.
pub type WaveError = (usize, Error);

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// An instruction that ends a block.
#[derive(Clone, Copy)]
pub enum End {
    Control(Control),
    Gws(GwsInstruction),
    Unsupported,
}

/// What a wave does after a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Continue,
    Sleep,
    Barrier,
    End,
}

/// Room for the values that an instruction holds while it runs.
#[derive(Default)]
pub struct Buffers {
    distances: Row,
    addresses: Pair,
    payloads: [Payload; 2],
    singles: matrix::Singles,
}

/// All that a wave's instructions use, apart from the wave.
pub struct Executor<'a> {
    pub simd: Simd,
    pub device: &'a dyn Device,
    pub space: AddressSpace<'a>,
    buffers: &'a mut Buffers,
    /// Why the last step that failed did.
    error: Error,
}

impl<'a> Executor<'a> {
    pub fn new(
        simd: Simd,
        device: &'a dyn Device,
        lds: &'a mut [u64],
        buffers: &'a mut Buffers,
    ) -> Self {
        let mut space = AddressSpace::new(device, lds);
        space.observer = device.observer();
        Self {
            simd,
            device,
            space,
            buffers,
            error: Error::Unsupported,
        }
    }

    #[cold]
    pub fn fail(&mut self, error: Error) -> Failed {
        self.error = error;
        Failed
    }

    /// Runs a block's steps on waves that are at its start, each step on all of them in turn.
    /// After an error, that wave's `pc` is that of the instruction.
    #[inline]
    pub fn run_steps(&mut self, waves: &mut [Wave], block: &Block) -> Result<(), WaveError> {
        for wave in waves.iter_mut() {
            wave.reserve(block.vector_registers);
        }
        for (position, step) in block.steps.iter().enumerate() {
            if let Err(index) = step(waves, self) {
                let pc = &mut waves[index].pc;
                *pc = pc.wrapping_add(block.origins[position].into());
                return Err((index, self.error));
            }
        }
        Ok(())
    }

    /// Takes a wave that has run a block's steps to the next block.
    #[inline]
    pub fn leave(&mut self, wave: &mut Wave, block: &Block) -> Result<Next, Error> {
        let start = wave.pc;
        let at = |bytes: u16| start.wrapping_add(bytes.into());
        wave.pc = at(block.body_bytes);
        match &block.end {
            None => Ok(Next::Continue),
            Some(End::Control(op)) => control(wave, op, at(block.bytes)),
            Some(End::Gws(op)) => self.gws(wave, op, at(block.bytes)),
            Some(End::Unsupported) => Err(Error::Unsupported),
        }
    }
}

#[inline]
fn control(wave: &mut Wave, op: &Control, next: u64) -> Result<Next, Error> {
    let (pc, then) = match *op {
        Control::Branch { condition, target } => (
            if wave.holds(condition) { target } else { next },
            Next::Continue,
        ),
        Control::Call { target, link } => {
            let target = wave.uniform(target) & !3;
            if let Some(link) = link {
                wave.set_double(link, next);
            }
            (target, Next::Continue)
        }
        Control::Barrier => (next, Next::Barrier),
        Control::Sleep => (next, Next::Sleep),
        Control::End => (next, Next::End),
        Control::Trap(id) => return Err(Error::Trap(id)),
    };
    wave.pc = pc;
    Ok(then)
}
