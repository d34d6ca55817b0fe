//! Decodes and executes AMD GPU machine code.
//!
//! The user supplies a [`Device`] (an address table, a clock and an interrupt line) and keeps one
//! [`CodeCache`] for it. Each AQL dispatch becomes a [`Dispatch`]. Any thread may then
//! [`start`](Workgroup::start) a [`Workgroup`] and [`run`](Workgroup::run) it in slices.
//!
//! Inside, `decode` turns each architecture's encodings into the neutral form of `instruction`,
//! `ops` says what each operation means, and `lower` binds that to registers, as a list of steps
//! that each do one small thing without deciding anything. `exec` runs the steps on a wave, and has
//! the general form of the instructions that are too rare or too varied for steps of their own.
//! `check` looks for defects in the kernel meanwhile, if the device asks for that.

#![deny(unsafe_code)]

#[forbid(unsafe_code)]
mod check;
mod code_cache;
#[forbid(unsafe_code)]
mod decode;
mod dispatch;
#[forbid(unsafe_code)]
mod exec;
mod gws;
mod image;
mod instruction;
mod lanes;
#[forbid(unsafe_code)]
mod lower;
#[allow(unsafe_code)]
mod memory;
mod observer;
#[forbid(unsafe_code)]
mod ops;
#[allow(unsafe_code)]
mod simd;
mod step;
mod stop;
mod wave;
mod workgroup;

pub use check::{
    Accessed, Checks, Defect, Effect, Inspector, LaneAccess, Run, Site, Space, lines_of, runs_of,
};
pub use code_cache::CodeCache;
pub use decode::{Disassembly, disassemble};
pub use dispatch::{Apertures, Dispatch, DispatchError, Launch, Scratch};
pub use gws::{Gws, GwsError};
pub use memory::{Access, Fault, GpuMemory, RecentRegions, Region};
pub use observer::{CacheControl, Observer, Touch};
pub use simd::Simd;
pub use stop::{Cause, Stop};
pub use workgroup::{Device, Progress, Workgroup};

/// An instruction set that can be executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    Gfx90a,
    Gfx1100,
    Gfx942,
}

impl Arch {
    /// The architecture with this name, such as `gfx90a`.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "gfx90a" => Some(Self::Gfx90a),
            "gfx942" => Some(Self::Gfx942),
            "gfx1100" => Some(Self::Gfx1100),
            _ => None,
        }
    }

    pub(crate) fn is_gfx9(self) -> bool {
        matches!(self, Self::Gfx90a | Self::Gfx942)
    }
}
