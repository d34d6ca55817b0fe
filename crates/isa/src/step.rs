//! What instructions are lowered to.

use crate::exec::Executor;
use crate::wave::{Slot, Uniform, Wave};

/// A part of an instruction, with its registers bound and compiled for the host's SIMD instructions.
/// It acts on each wave of a gang in turn, and if it fails gives the position of that wave.
pub type Step = Box<dyn GangFn>;

pub trait GangFn:
    Fn(&mut [Wave], &mut Executor) -> Result<(), usize> + Send + Sync + 'static
{
}
impl<F: Fn(&mut [Wave], &mut Executor) -> Result<(), usize> + Send + Sync + 'static> GangFn for F {}

/// The [`Executor`] has the reason.
pub struct Failed;

#[inline(always)]
pub fn for_each_wave(
    body: impl Fn(&mut Wave, &mut Executor) -> Result<(), Failed> + Send + Sync + 'static,
) -> impl GangFn {
    #[inline(always)]
    move |waves: &mut [Wave], executor: &mut Executor| {
        for (index, wave) in waves.iter_mut().enumerate() {
            body(wave, executor).map_err(|Failed| index)?;
        }
        Ok(())
    }
}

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
