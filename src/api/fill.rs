//! One-dimensional fills.

use std::ffi::{c_int, c_uchar, c_ushort, c_void};

use super::entry::entry;
use super::{NULL_STREAM, PER_THREAD_STREAM, per_thread};
use crate::abi::{hipDeviceptr_t, hipError_t, hipStream_t};
use crate::runtime::Pattern;
use crate::runtime::copy::{self, FillJob, Return, plain};

fn fill(
    name: &'static str,
    to: *mut c_void,
    pattern: Pattern,
    count: usize,
    stream: hipStream_t,
    when: Return,
) -> hipError_t {
    entry(name, (to, pattern, count, stream), |call| {
        let stream = call.stream_for(stream, when)?;
        if count == 0 {
            return Ok(());
        }
        if when == Return::Early
            && let Some(sent) = plain::fill(call.thread, &stream, (to.addr(), pattern, count))
        {
            return sent;
        }
        copy::fill(&stream, FillJob::linear(to.addr(), pattern, count)?, when)
    })
}

/// Sets bytes in the order of the null stream, and waits unless `to` starts a device allocation.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemset(to: *mut c_void, value: c_int, size: usize) -> hipError_t {
    fill(
        "hipMemset",
        to,
        Pattern::Byte(value as u8),
        size,
        NULL_STREAM,
        Return::WhenVisible,
    )
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemset_spt(to: *mut c_void, value: c_int, size: usize) -> hipError_t {
    fill(
        "hipMemset_spt",
        to,
        Pattern::Byte(value as u8),
        size,
        PER_THREAD_STREAM,
        Return::WhenVisible,
    )
}

/// Sets bytes in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetAsync(
    to: *mut c_void,
    value: c_int,
    size: usize,
    stream: hipStream_t,
) -> hipError_t {
    fill(
        "hipMemsetAsync",
        to,
        Pattern::Byte(value as u8),
        size,
        stream,
        Return::Early,
    )
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetAsync_spt(
    to: *mut c_void,
    value: c_int,
    size: usize,
    stream: hipStream_t,
) -> hipError_t {
    hipMemsetAsync(to, value, size, per_thread(stream))
}

/// `hipMemset` of 8-bit values.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD8(to: hipDeviceptr_t, value: c_uchar, count: usize) -> hipError_t {
    fill(
        "hipMemsetD8",
        to,
        Pattern::Byte(value),
        count,
        NULL_STREAM,
        Return::WhenVisible,
    )
}

/// `hipMemsetAsync` of 8-bit values.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD8Async(
    to: hipDeviceptr_t,
    value: c_uchar,
    count: usize,
    stream: hipStream_t,
) -> hipError_t {
    fill(
        "hipMemsetD8Async",
        to,
        Pattern::Byte(value),
        count,
        stream,
        Return::Early,
    )
}

/// `hipMemset` of 16-bit values.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD16(to: hipDeviceptr_t, value: c_ushort, count: usize) -> hipError_t {
    fill(
        "hipMemsetD16",
        to,
        Pattern::Half(value),
        count,
        NULL_STREAM,
        Return::WhenVisible,
    )
}

/// `hipMemsetAsync` of 16-bit values.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD16Async(
    to: hipDeviceptr_t,
    value: c_ushort,
    count: usize,
    stream: hipStream_t,
) -> hipError_t {
    fill(
        "hipMemsetD16Async",
        to,
        Pattern::Half(value),
        count,
        stream,
        Return::Early,
    )
}

/// `hipMemset` of 32-bit values.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD32(to: hipDeviceptr_t, value: c_int, count: usize) -> hipError_t {
    fill(
        "hipMemsetD32",
        to,
        Pattern::Word(value as u32),
        count,
        NULL_STREAM,
        Return::WhenVisible,
    )
}

/// `hipMemsetAsync` of 32-bit values.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD32Async(
    to: hipDeviceptr_t,
    value: c_int,
    count: usize,
    stream: hipStream_t,
) -> hipError_t {
    fill(
        "hipMemsetD32Async",
        to,
        Pattern::Word(value as u32),
        count,
        stream,
        Return::Early,
    )
}
