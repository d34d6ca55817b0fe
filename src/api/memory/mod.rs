//! Allocating, pinning and freeing, questions about pointers, and access between devices.

mod allocation;
mod host;
mod managed;
mod peer;
mod query;

use std::ffi::c_void;
use std::ptr;

use super::{pointer, required};
use crate::runtime::Result;

/// Stores null, then what `allocate` gives unless `size` is 0.
fn allocate_into(
    result: Option<&mut *mut c_void>,
    size: usize,
    allocate: impl FnOnce() -> Result<usize>,
) -> Result<()> {
    let result = required(result)?;
    *result = ptr::null_mut();
    if size > 0 {
        *result = pointer(allocate()?);
    }
    Ok(())
}
