//! The types of run-time compilation and linking, and how the ABIs differ in them.

use std::ffi::{CStr, c_int};

use strum::FromRepr;

/// Opaque.
pub struct ihipLinkState_t;

pub type hipLinkState_t = *mut ihipLinkState_t;

/// What an input of a link is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, FromRepr)]
#[repr(C)]
pub enum hipJitInputType {
    hipJitInputCubin = 0,
    hipJitInputPtx,
    hipJitInputFatBinary,
    hipJitInputObject,
    hipJitInputLibrary,
    hipJitInputNvvm,
    hipJitInputLLVMBitcode = 100,
    hipJitInputLLVMBundledBitcode,
    hipJitInputLLVMArchivesOfBundledBitcode,
    hipJitInputSpirv,
}

pub const hipJitOptionInfoLogBuffer: c_int = 3;
pub const hipJitOptionInfoLogBufferSizeBytes: c_int = 4;
pub const hipJitOptionErrorLogBuffer: c_int = 5;
pub const hipJitOptionErrorLogBufferSizeBytes: c_int = 6;
pub const hipJitOptionOptimizationLevel: c_int = 7;
pub const hipJitOptionNumOptions: c_int = 29;
pub const hipJitOptionIRtoISAOptExt: c_int = 10000;
pub const hipJitOptionIRtoISAOptCountExt: c_int = 10001;

/// Whether `hipLinkCreate` refuses the options that come from CUDA.
pub fn link_refuses_cuda_options() -> bool {
    super::number() >= 7
}

/// The names of comgr, this ABI's own first. Python wheels ship it without its number.
pub fn comgr_names() -> &'static [&'static str] {
    match super::number() {
        5 => &["libamd_comgr.so.2", "libamd_comgr.so.3", "libamd_comgr.so"],
        _ => &["libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so"],
    }
}

/// The option for the language of a source that is compiled at run time.
pub fn default_dialect() -> &'static CStr {
    match super::number() {
        5 | 6 => c"-std=c++14",
        _ => c"-std=c++17",
    }
}
