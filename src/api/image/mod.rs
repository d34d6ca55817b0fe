//! Arrays, their copies, textures and surfaces.

#![allow(non_upper_case_globals, reason = "HIP's constants serve as patterns")]

mod array;
mod binding;
mod copy;
mod driver_texture;
/// cbindgen:ignore
mod format;
mod mipmap;
mod reference;
mod surface;
mod texture;

use super::entry::Call;
use crate::runtime::{Result, image};

/// Fails if the current device has no image hardware.
fn check_support(call: Call<'_>) -> Result<()> {
    image::limits(call.device()).map(drop)
}
