//! HIP's C types, and all that differs between ABI 5, 6 and 7.
//!
//! The runtime is compiled once. Each library is a link of it that binds `rosehip_abi` to one of
//! the three numbers below.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
// The names are HIP's.
#![allow(clippy::enum_variant_names, clippy::upper_case_acronyms)]

mod attribute;
/// cbindgen:ignore
pub mod calls;
mod compile;
mod copy;
/// cbindgen:ignore
pub mod dispatch;
mod error;
/// cbindgen:ignore
pub mod exports;
#[allow(dead_code, reason = "some values are only for the generated header")]
mod graph;
/// cbindgen:ignore
mod graph_rules;
mod image;
/// cbindgen:ignore
mod image_rules;
#[allow(dead_code, reason = "some values are only for the generated header")]
mod ipc;
#[allow(dead_code, reason = "some values are only for the generated header")]
mod launch;
/// cbindgen:ignore
mod launch_rules;
#[allow(dead_code, reason = "some values are only for the generated header")]
mod location;
#[allow(dead_code, reason = "some values are only for the generated header")]
mod memory;
/// cbindgen:ignore
mod memory_rules;
#[allow(dead_code, reason = "some values are only for the generated header")]
mod memory_type;
pub mod names;
mod pool;
#[allow(dead_code, reason = "some values are only for the generated header")]
mod proc_address;
mod properties;
mod release;
mod rules;
#[allow(dead_code, reason = "some values are only for the generated header")]
mod stream;
#[allow(dead_code, reason = "some values are only for the generated header")]
mod types;
#[allow(dead_code, reason = "some values are only for the generated header")]
mod virtual_memory;

use std::mem::MaybeUninit;

pub use attribute::hipDeviceAttribute_t;
pub use compile::*;
pub use copy::*;
pub use error::hipError_t;
pub use graph::*;
pub use graph_rules::EventGuard;
pub use image::*;
pub use ipc::*;
pub use launch::*;
pub use launch_rules::{ATTRIBUTED_COOPERATIVE, LaunchFault, LaunchRules};
pub use location::*;
pub use memory::*;
pub use pool::*;
pub use proc_address::*;
pub use properties::{hipDeviceProp_tR0000, hipDeviceProp_tR0600, hipUUID};
pub use release::Release;
pub use rules::rules;
pub use stream::*;
pub use types::*;
pub use virtual_memory::*;

/// cbindgen:ignore
#[unsafe(no_mangle)]
static rosehip_abi_5: u32 = 5;
/// cbindgen:ignore
#[unsafe(no_mangle)]
static rosehip_abi_6: u32 = 6;
/// cbindgen:ignore
#[unsafe(no_mangle)]
static rosehip_abi_7: u32 = 7;

// SAFETY: the link makes it another name for one of the constants above.
unsafe extern "C" {
    /// cbindgen:ignore
    safe static rosehip_abi: u32;
}

/// The number in this library's soname.
#[inline]
pub fn number() -> u32 {
    rosehip_abi
}

/// The value of an enumeration as C passed it, which may be any number. `MaybeUninit` keeps Rust
/// from assuming otherwise, and leaves the enumeration's own type in the generated header.
#[inline]
pub fn raw<T>(value: MaybeUninit<T>) -> usize {
    const { assert!(size_of::<T>() == size_of::<u32>()) };
    // SAFETY: the sizes are equal, and a C caller passes an initialised integer.
    unsafe { value.as_ptr().cast::<u32>().read() as usize }
}
