//! AMD GPU code objects and the containers that carry them.
//!
//! An *image* is what a program hands to the HIP runtime: an offload bundle, a compressed offload
//! bundle, or a bare ELF code object. [`image_at`] finds where one ends, [`select`] takes out the
//! code object for a device, and [`Metadata`] describes that code object's kernels.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod bundle;
mod compressed;
mod elf;
mod error;
mod host;
mod image;
mod kernel;
mod metadata;
mod msgpack;
mod processor;
mod reader;
mod retarget;
mod target;

pub use compressed::MAX_UNPACKED_LEN;
pub use error::{Error, Result};
pub use host::host_images;
pub use image::{image_at, select, targets};
pub use kernel::{Arg, Axis, Kernel, KernelKind, ValueKind};
pub use metadata::Metadata;
pub use retarget::retarget;
pub use target::TargetId;
