//! The values of `hipMemoryType`, which ABI 6 numbered anew.

use std::ffi::c_uint;

pub const hipMemoryTypeUnregistered: c_uint = 0;
pub const hipMemoryTypeHost: c_uint = 1;
pub const hipMemoryTypeDevice: c_uint = 2;
pub const hipMemoryTypeManaged: c_uint = 3;
pub const hipMemoryTypeArray: c_uint = 10;
pub const hipMemoryTypeUnified: c_uint = 11;

pub const hipMemoryTypeHost_hip5: c_uint = 0;
pub const hipMemoryTypeDevice_hip5: c_uint = 1;
pub const hipMemoryTypeArray_hip5: c_uint = 2;
pub const hipMemoryTypeUnified_hip5: c_uint = 3;
pub const hipMemoryTypeManaged_hip5: c_uint = 4;
