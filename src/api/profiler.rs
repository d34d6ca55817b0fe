//! The calls with which CUDA programs mark what to profile. AMD's library refuses both.

use super::entry::entry;
use crate::abi::hipError_t;
use crate::runtime::bail;

fn refuse(name: &'static str) -> hipError_t {
    entry(name, (), |_| {
        bail!(hipErrorNotSupported, "HIP cannot start or stop a profiler")
    })
}

/// Gives `hipErrorNotSupported`. A tracer still sees the call.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipProfilerStart() -> hipError_t {
    refuse("hipProfilerStart")
}

/// As `hipProfilerStart`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipProfilerStop() -> hipError_t {
    refuse("hipProfilerStop")
}
