//! The handles that pass between processes.

use std::ffi::{c_char, c_uint};

/// HIP 5.2 has it as 0.
pub const hipIpcMemLazyEnablePeerAccess: c_uint = 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct hipIpcMemHandle_t {
    pub reserved: [c_char; 64],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct hipIpcEventHandle_t {
    pub reserved: [c_char; 64],
}
