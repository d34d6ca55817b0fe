//! The instructions of a block at which a checked run has more to do than to take the steps.

use std::ops::Range;

use crate::instruction::{
    HardwareRegister, MemoryInstruction, Operand, Operation, ScalarMemory, State, VectorOperands,
};
use crate::ops::vector::Format;

pub struct Landmark {
    /// The positions of the instruction's steps.
    pub steps: Range<usize>,
    pub kind: LandmarkKind,
}

pub enum LandmarkKind {
    Memory(Box<[MemoryInstruction]>),
    ScalarLoad(ScalarMemory),
    Comparison(Box<VectorOperands>),
    ScalarComparison {
        sources: [Operand; 2],
        words: u8,
    },
    /// It cannot be done twice, and is too rare to be followed.
    Unrepeatable,
}

impl LandmarkKind {
    pub fn of(operation: &Operation) -> Option<Self> {
        Some(match operation {
            Operation::Memory(op) => Self::Memory(Box::new([*op])),
            Operation::MemoryPair(ops) => Self::Memory(ops.clone()),
            Operation::ScalarMemory(op) => Self::ScalarLoad(*op),
            Operation::Vector(op)
                if op.operands.destination.format == Format::None && op.permutation.is_none() =>
            {
                Self::Comparison(Box::new(op.operands))
            }
            Operation::Scalar(op) => Self::ScalarComparison {
                sources: op.sources,
                words: op.compares?.words(),
            },
            Operation::LoadToLds(..)
            | Operation::ScalarUpdate(_)
            | Operation::Counter(_)
            | Operation::Image(_)
            | Operation::FormattedBuffer(_)
            | Operation::State(
                State::ReadClock { .. }
                | State::Interrupt
                | State::GetRegister {
                    register: HardwareRegister::Cycles,
                    ..
                },
            ) => Self::Unrepeatable,
            _ => return None,
        })
    }

    /// Whether it matters only to a wave that has a twin.
    pub fn is_comparison(&self) -> bool {
        matches!(self, Self::Comparison(_) | Self::ScalarComparison { .. })
    }
}
