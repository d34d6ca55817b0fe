//! AMD GPU code objects and the containers that carry them.
//!
//! An *image* is what a program hands to the HIP runtime: an offload bundle, a compressed offload
//! bundle, or a bare ELF code object. [`image_at`] finds where one ends, [`select`] takes out the
//! code object for a device, and [`Metadata`] describes that code object's kernels.
//! [`check_loadable`] tells whether ROCr can be trusted with it.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod bundle;
mod codec;
mod compressed;
mod demangle;
mod elf;
mod error;
mod host;
mod image;
mod kernel;
mod limits;
mod linking;
mod loadable;
mod metadata;
mod msgpack;
mod processor;
mod reader;
mod retarget;
mod target;

pub use demangle::{demangle, demangled};
pub use error::{Error, Result};
pub use host::{HostFile, Import, Linkage, host_images};
pub use image::{Part, for_each_part, image_at, select, targets};
pub use kernel::{Arg, Axis, Kernel, KernelKind, ValueKind};
pub use limits::{MAX_CODE_OBJECT_LEN, MAX_UNPACKED_LEN};
pub use linking::{archive_members, is_bundle, pointer_names, select_bitcode, select_spirv};
pub use loadable::check_loadable;
pub use metadata::Metadata;
pub use retarget::retarget;
pub use target::TargetId;
