//! Runs blocks on a wave, and carries out the instructions that have no steps of their own.

mod address_space;
mod buffer;
mod checked;
mod cross_lane;
mod direct;
mod gws;
mod image;
mod matrix;
mod memory;
mod payload;
mod scalar;
mod single_access;
mod twin_path;

use std::ops::Range;

use crate::check::Monitor;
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
        monitor: Option<Monitor<'a>>,
    ) -> Self {
        let mut space = AddressSpace::new(device, lds);
        space.watch(device.observer(), monitor);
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
        if self.space.monitor.is_some() {
            return self.run_checked(waves, block);
        }
        for wave in waves.iter_mut() {
            wave.reserve(block.vector_registers);
        }
        self.take_steps(waves, block, 0..block.steps.len())
    }

    #[inline(always)]
    fn take_steps(
        &mut self,
        waves: &mut [Wave],
        block: &Block,
        steps: Range<usize>,
    ) -> Result<(), WaveError> {
        for (position, step) in (steps.start..).zip(&block.steps[steps]) {
            if let Err(index) = step(waves, self) {
                waves[index].pc = block.address_of(waves[index].pc, position);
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

impl Control {
    /// Where `wave` goes on, if the next instruction is at `next`.
    #[inline(always)]
    fn destination(&self, wave: &Wave, next: u64) -> u64 {
        match *self {
            Self::Branch { condition, target } if wave.holds(condition) => target,
            Self::Call { target, .. } => wave.uniform(target) & !3,
            _ => next,
        }
    }
}

#[inline]
fn control(wave: &mut Wave, op: &Control, next: u64) -> Result<Next, Error> {
    let pc = op.destination(wave, next);
    let then = match *op {
        Control::Call {
            link: Some(link), ..
        } => {
            wave.set_double(link, next);
            Next::Continue
        }
        Control::Branch { .. } | Control::Call { .. } => Next::Continue,
        Control::Barrier => Next::Barrier,
        Control::Sleep => Next::Sleep,
        Control::End => Next::End,
        Control::Trap(id) => return Err(Error::Trap(id)),
    };
    wave.pc = pc;
    Ok(then)
}
