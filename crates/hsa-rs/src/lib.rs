//! Bindings to AMD's HSA runtime (ROCr), loaded at run time, and thin owning wrappers over them.
//!
//! [`Runtime::start`] is the way in. ROCr is never shut down or unloaded afterwards, since other
//! threads and late static destructors may still be using it.

mod agent;
mod companion;
mod copy;
mod dmabuf;
mod error;
mod executable;
mod image;
mod ipc;
mod leak_checker;
mod library;
mod locate;
mod memory;
mod pointer;
mod prefetch;
mod queue;
mod runtime;
mod signal;
mod stopwatch;
mod svm;
mod sys;
mod virtual_memory;

pub use agent::{Agent, AgentInfo, agent_info};
pub use companion::{open_companion, rocm_library_folders};
pub use copy::{CopyEnd, Rectangle, Surface, copy_async};
pub use dmabuf::{MappedDmabuf, export_dmabuf};
pub use error::{Error, Result, Status};
pub use executable::{Executable, Symbol};
pub use image::{
    Addressing, ChannelOrder, ChannelType, Geometry, Image, ImageFormat, ImageLimits, ImageWords,
    Sampler, SamplerWords,
};
pub use ipc::{Attached, IpcHandle, export_ipc};
pub use library::Library;
pub use locate::{ROCM_VARIABLE, ROCR_FOLDER_VARIABLE, ROCR_SONAME, USUAL_ROCM, rocr_in};
pub use memory::{Allocation, Grain, Link, Pinned, Pool, PoolAccess};
pub use pointer::{PointerInfo, PointerKind, pointer_info};
pub use prefetch::prefetch_for_store;
pub use queue::{Priority, Queue};
pub use runtime::{MemoryFault, Runtime, SystemEvent};
pub use signal::{Signal, SignalHandle};
pub use stopwatch::Stopwatch;
pub use svm::{Advice, Coherence, SharedRange};
pub use virtual_memory::{Mapping, Permission, Physical, Reservation};
