//! The flags and results of the calls that look up other calls.

use std::ffi::c_ulonglong;

pub const hipEnableDefault: c_ulonglong = 0;
pub const hipEnableLegacyStream: c_ulonglong = 1;
pub const hipEnablePerThreadDefaultStream: c_ulonglong = 2;

/// What `hipGetProcAddress` found.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub enum hipDriverProcAddressQueryResult {
    HIP_GET_PROC_ADDRESS_SUCCESS = 0,
    HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND = 1,
}

/// What `hipGetDriverEntryPoint` found.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub enum hipDriverEntryPointQueryResult {
    hipDriverEntryPointSuccess = 0,
    hipDriverEntryPointSymbolNotFound = 1,
}
