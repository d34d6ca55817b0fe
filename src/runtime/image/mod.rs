//! Arrays, and the texture and surface objects through which kernels read them and plain memory.

mod array;
mod format;
mod mipmap;
mod object;
pub mod reference;
mod slot;
mod transfer;

pub use array::Array;
pub use format::{Format, Number, Reading};
pub use hsa_rs::{Addressing, Sampler};
pub use mipmap::Mipmap;
pub use object::{Source, Surface, Texture};
pub(super) use transfer::with_dispatch;

use super::{Device, Error, Result, error};
use crate::abi::hipError_t;

/// Fails on a GPU with no image hardware.
pub fn limits(device: &Device) -> Result<&hsa_rs::ImageLimits> {
    let properties = &device.properties;
    properties.images.as_ref().ok_or_else(|| {
        error!(
            hipErrorNotSupported,
            "{} has no arrays, textures or surfaces", properties.target
        )
    })
}

/// ROCr has refused the size, pitch or format of an image.
fn refused(cause: hsa_rs::Error) -> Error {
    Error::from(cause).with_code(hipError_t::hipErrorInvalidValue)
}

/// Destroys all of `device`'s. No GPU is using them.
pub(super) fn reset(device: &Device) {
    reference::reset(device);
    object::reset(device);
    mipmap::reset(device);
    array::reset(device);
}
