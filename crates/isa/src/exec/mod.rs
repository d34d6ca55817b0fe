//! Carries out decoded instructions on a wave.

mod address_space;
mod cross_lane;
mod gws;
mod image;
mod memory;
mod payload;
mod scalar;
mod vector;

use crate::code_cache::Block;
use crate::instruction::{Control, Operation};
use crate::lanes::Pair;
use crate::memory::{Fault, Payload};
use crate::ops::vector::Output;
use crate::wave::Wave;
use crate::{Device, Simd};
pub use address_space::AddressSpace;

/// Why an instruction did not complete.
#[derive(Clone, Copy, Debug)]
pub enum Error {
    Fault(Fault),
    MisalignedAtomic(u64),
    Trap(u8),
    Gws(crate::GwsError),
    Unsupported,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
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
    sources: [Pair; 4],
    outputs: [Output; 2],
    addresses: Pair,
    payloads: [Payload; 2],
}

/// All that a wave's instructions use, apart from the wave.
pub struct Executor<'a> {
    pub simd: Simd,
    pub device: &'a dyn Device,
    pub space: AddressSpace<'a>,
    pub buffers: &'a mut Buffers,
}

impl Executor<'_> {
    /// Runs straight-line code. After an error, the wave's `pc` is that of the instruction.
    #[inline]
    pub fn run(&mut self, wave: &mut Wave, block: &Block) -> Result<Next, Error> {
        wave.reserve(block.vector_registers);
        for instruction in &block.instructions {
            let next = wave.pc.wrapping_add(instruction.len.into());
            match &instruction.operation {
                Operation::Nothing => {}
                Operation::Scalar(op) => scalar::compute(wave, op),
                Operation::State(op) => self.state(wave, op)?,
                Operation::Control(op) => return control(wave, op, next),
                Operation::Gws(op) => return self.gws(wave, op, next),
                Operation::ScalarMemory(op) => self.scalar_load(wave, op)?,
                Operation::Vector(op) => self.vector(wave, op)?,
                Operation::VectorPair(ops) => self.vector_pair(wave, ops)?,
                Operation::CrossLane(op) => self.cross_lane(wave, op),
                Operation::Matrix(op) => self.matrix(wave, op),
                Operation::Tile(op) => self.tile(wave, op),
                Operation::Memory(op) => self.memory(wave, std::slice::from_ref(op))?,
                Operation::MemoryPair(ops) => self.memory(wave, &**ops)?,
                Operation::Image(op) => self.image(wave, op)?,
                Operation::FormattedBuffer(op) => self.formatted_buffer(wave, op)?,
                Operation::Unsupported => return Err(Error::Unsupported),
            }
            wave.pc = next;
        }
        Ok(Next::Continue)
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
