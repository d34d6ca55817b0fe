//! Decodes and executes AMD GPU machine code.
//!
//! The user supplies a [`Device`] (an address table, a clock and an interrupt line) and keeps one
//! [`CodeCache`] for it. Each AQL dispatch becomes a [`Dispatch`]. Any thread may then
//! [`start`](Workgroup::start) a [`Workgroup`] and [`run`](Workgroup::run) it in slices.

mod dispatch;
#[allow(dead_code)]
mod memory;
mod stop;
mod workgroup;

pub use dispatch::{Apertures, Dispatch, DispatchError, Launch, Scratch};
pub use memory::{Access, Fault, GpuMemory, Region};
pub use stop::{Cause, Stop};
pub use workgroup::{Device, Progress, Workgroup};

/// An instruction set that can be executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    Gfx90a,
}

impl Arch {
    /// The architecture with this name, such as `gfx90a`.
    pub fn from_name(name: &str) -> Option<Self> {
        (name == "gfx90a").then_some(Self::Gfx90a)
    }
}

/// One GPU's decoded code, shared between threads.
pub struct CodeCache {}

impl CodeCache {
    pub fn new(_arch: Arch) -> Self {
        Self {}
    }

    /// Forgets all code, as an instruction cache invalidation does. Later slices decode afresh.
    pub fn invalidate(&self) {}
}
