//! Turns work into AQL packets and copy-engine jobs, in order and with the fences that GPUs need.
//!
//! Every packet has the barrier bit, but for independent launches of a graph. So a completion
//! signal vouches for all packets before it on its hardware queue. A *marker* (a signalled barrier
//! that releases) is added only when somebody asks. A launch carries a signal only to be its own
//! marker, to free a chunk of arguments, or to be timed.
//!
//! Of the [locks](crate::lock::rank) here, only the turn on the cooperative queue is held while
//! waiting for the GPU.

mod abandonable;
mod arguments;
mod changing_arguments;
mod completion;
mod cooperative;
mod creation;
mod engine_copies;
mod explicit;
mod gpu;
mod hardware;
pub mod health;
mod kernarg_memory;
mod kernarg_ring;
mod masked;
mod packet;
mod packet_ring;
mod progress;
mod recording;
mod rhythm;
mod room;
mod sequence;
mod tick_scale;
pub mod wait;
mod writer;

pub use arguments::{Arguments, Dispatch, KernelLayout, PackedArguments, ServiceArguments, Shape};
pub use changing_arguments::{ChangingArguments, UncheckedPointers};
pub use completion::Completion;
pub use cooperative::GridPlace;
pub use gpu::{Gpu, GpuSettings};
pub use kernarg_memory::{DeviceKernargs, KernargMemory};
pub use kernarg_ring::MAX_KERNARG_BYTES;
pub use recording::{Recorder, Recording};
pub use sequence::{Mark, Sequence};
pub use tick_scale::TickScale;
pub use wait::WaitMode;

/// Why work could not be submitted or waited for.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Hsa(#[from] hsa_rs::Error),
    #[error("there are too many streams with a mask of compute units")]
    TooManyQueues,
    #[error("another library in this process uses the GPU's cooperative queue")]
    CooperativeQueueTaken,
    #[error("{}", .0.message)]
    Failed(&'static health::Failure),
}

pub type Result<T> = std::result::Result<T, Error>;
