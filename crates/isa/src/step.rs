//! What instructions are lowered to.

use crate::exec::Executor;
use crate::wave::{Slot, Uniform, Wave};

/// A part of an instruction, with its registers bound and compiled for the host's SIMD instructions.
pub type Step = Box<dyn Fn(&mut Wave, &mut Executor) -> Outcome + Send + Sync>;

pub type Outcome = Result<(), Failed>;

/// The [`Executor`] has the reason.
pub struct Failed;

/// The rows of a value's low and high words.
pub type Slots = [Slot; 2];

/// Where a vector operation finds its operands, and leaves its results.
#[derive(Clone, Copy)]
pub struct Places {
    pub sources: [Slots; 4],
    /// The source that is a lane mask, if there is one.
    pub mask_source: Uniform,
    pub destination: Slot,
    pub mask_destination: u8,
    /// The size of a lane mask.
    pub mask_words: u8,
    /// The lanes that write.
    pub lanes: Uniform,
}
