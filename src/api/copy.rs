//! One-dimensional copies.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::entry::{Call, entry};
use super::{NULL_STREAM, PER_THREAD_STREAM, per_thread};
use crate::abi::hipMemcpyKind::{self, *};
use crate::abi::{self, hipDeviceptr_t, hipError_t, hipStream_t};
use crate::foreign;
use crate::runtime::copy::{self, CopyJob, Return, plain};
use crate::runtime::graph::CopyForm;
use crate::runtime::{Result, Stream, bail, capture};

/// What `kind` says of the target and the source. It is a `hipMemcpyKind`, or any other number.
pub(super) fn said_to_be_on_device(kind: usize) -> Result<[bool; 2]> {
    Ok(match hipMemcpyKind::from_repr(kind) {
        None if abi::rules().checks_copy_kind => {
            bail!(hipErrorInvalidMemcpyDirection, "{kind} is not a direction")
        }
        None | Some(hipMemcpyHostToHost | hipMemcpyDefault) => [false, false],
        Some(hipMemcpyHostToDevice) => [true, false],
        Some(hipMemcpyDeviceToHost) => [false, true],
        Some(hipMemcpyDeviceToDevice | hipMemcpyDeviceToDeviceNoCU) => [true, true],
    })
}

/// Looks up and checks both ends of a copy. `None` if there is nothing to copy.
#[inline]
pub(super) fn linear(
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: usize,
) -> Result<Option<CopyJob>> {
    if size == 0 {
        return Ok(None);
    }
    let mut job = CopyJob::linear(to.addr(), from.addr(), size)?;
    job.prefers_engine = kind == hipMemcpyDeviceToDeviceNoCU as usize;
    let (CopyJob { to, from, .. }, [to_device, from_device]) = (job, said_to_be_on_device(kind)?);
    if to.is_pageable() && from.is_pageable() && hipMemcpyKind::from_repr(kind).is_none() {
        bail!(hipErrorInvalidValue, "{kind} is not a direction");
    }
    // Programs get away with a wrong direction. But where nothing supports it, the "device"
    // pointer is stale or made up, and the CPU must not follow it.
    for (end, other, is_said_to_be_device) in [(to, from, to_device), (from, to, from_device)] {
        let is_suspect = is_said_to_be_device && end.is_pageable();
        if is_suspect && (other.is_pageable() || !foreign::is_readable(end.range(job.extent))) {
            bail!(
                hipErrorInvalidValue,
                "{:#x} is in no HIP allocation",
                end.address
            );
        }
    }
    Ok(Some(job))
}

/// A node is held to its direction where one end is pageable, though a stream is not.
#[cold]
pub(super) fn check_node_direction(job: &CopyJob, kind: usize) -> Result<()> {
    let (to, from) = (job.to.is_pageable(), job.from.is_pageable());
    let [to_device, from_device] = said_to_be_on_device(kind)?;
    let is_unknown = hipMemcpyKind::from_repr(kind).is_none();
    let denies_device =
        kind == hipMemcpyHostToHost as usize && (job.to.is_on_device() || job.from.is_on_device());
    if to != from && (is_unknown || denies_device || (to_device && to) || (from_device && from)) {
        bail!(
            hipErrorInvalidValue,
            "the direction does not fit the pageable end"
        );
    }
    Ok(())
}

/// # Safety
/// An end that is not HIP's memory must be `size` bytes of the program's.
#[inline(never)]
pub(super) unsafe fn submit(
    call: Call<'_>,
    stream: &Arc<Stream>,
    ends: (*mut c_void, *const c_void, usize),
    kind: usize,
    when: Return,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { submit_as(call, stream, ends, kind, when, (CopyForm::Linear, kind)) }
}

/// As [`submit`], with the form and the direction that a captured node is to tell of its call.
///
/// # Safety
/// As for [`submit`].
pub(super) unsafe fn submit_as(
    call: Call<'_>,
    stream: &Arc<Stream>,
    (to, from, size): (*mut c_void, *const c_void, usize),
    kind: usize,
    when: Return,
    node: (CopyForm, usize),
) -> Result<()> {
    let Some(job) = linear(to, from, size, kind)? else {
        return Ok(());
    };
    if capture::admit_work(stream)? {
        if abi::rules().captures.checks_directions {
            check_node_direction(&job, kind)?;
        }
        if capture::add_copy(stream, job, node)? {
            return Ok(());
        }
    }
    // SAFETY: the caller's promise.
    unsafe { copy::copy_uncaptured(call.runtime, stream, job, when) }
}

/// # Safety
/// As for [`submit`].
#[inline(never)]
unsafe fn copy(
    name: &'static str,
    (to, from, size): (*mut c_void, *const c_void, usize),
    kind: usize,
    stream: hipStream_t,
    when: Return,
) -> hipError_t {
    entry(name, (to, from, size, kind, stream), |call| {
        if size == 0 && when == Return::Early {
            said_to_be_on_device(kind)?;
        }
        let stream = call.stream_for(stream, when)?;
        // Between two allocations, these directions are all the same.
        if kind <= hipMemcpyDefault as usize
            && size > 0
            && when == Return::Early
            && let Some(sent) = plain::copy(call.thread, &stream, (to.addr(), from.addr(), size))
        {
            return sent;
        }
        // SAFETY: the caller's promise.
        unsafe { submit(call, &stream, (to, from, size), kind, when) }
    })
}

/// Copies in the order of the null stream, and waits unless both ends are on one device.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy(
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy",
            (to, from, size),
            abi::raw(kind),
            NULL_STREAM,
            Return::WhenVisible,
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy_spt(
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy_spt",
            (to, from, size),
            abi::raw(kind),
            PER_THREAD_STREAM,
            Return::WhenVisible,
        )
    }
}

/// As `hipMemcpy`, in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyWithStream(
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    let kind = abi::raw(kind);
    entry(
        "hipMemcpyWithStream",
        (to, from, size, kind, stream),
        |call| {
            let stream = match abi::rules().captures.guards_copy_with_stream {
                true => call.stream_to_wait_for(stream)?,
                false => call.stream(stream)?,
            };
            // SAFETY: the call's contract.
            unsafe { submit(call, &stream, (to, from, size), kind, Return::WhenVisible) }
        },
    )
}

/// Copies in the order of `stream`. Pageable memory has been read or written on return.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyAsync(
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyAsync",
            (to, from, size),
            abi::raw(kind),
            stream,
            Return::Early,
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyAsync_spt(
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe { hipMemcpyAsync(to, from, size, kind, per_thread(stream)) }
}

/// `hipMemcpy` from host to device.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyHtoD(
    to: hipDeviceptr_t,
    from: *const c_void,
    size: usize,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyHtoD",
            (to, from, size),
            hipMemcpyHostToDevice as usize,
            NULL_STREAM,
            Return::WhenVisible,
        )
    }
}

/// `hipMemcpyAsync` from host to device.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyHtoDAsync(
    to: hipDeviceptr_t,
    from: *const c_void,
    size: usize,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyHtoDAsync",
            (to, from, size),
            hipMemcpyHostToDevice as usize,
            stream,
            Return::Early,
        )
    }
}

/// `hipMemcpy` from device to host.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyDtoH(
    to: *mut c_void,
    from: hipDeviceptr_t,
    size: usize,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyDtoH",
            (to, from, size),
            hipMemcpyDeviceToHost as usize,
            NULL_STREAM,
            Return::WhenVisible,
        )
    }
}

/// `hipMemcpyAsync` from device to host.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyDtoHAsync(
    to: *mut c_void,
    from: hipDeviceptr_t,
    size: usize,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyDtoHAsync",
            (to, from, size),
            hipMemcpyDeviceToHost as usize,
            stream,
            Return::Early,
        )
    }
}

/// `hipMemcpy` from device to device.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyDtoD(
    to: hipDeviceptr_t,
    from: hipDeviceptr_t,
    size: usize,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyDtoD",
            (to, from, size),
            hipMemcpyDeviceToDevice as usize,
            NULL_STREAM,
            Return::WhenVisible,
        )
    }
}

/// `hipMemcpyAsync` from device to device.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyDtoDAsync(
    to: hipDeviceptr_t,
    from: hipDeviceptr_t,
    size: usize,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyDtoDAsync",
            (to, from, size),
            hipMemcpyDeviceToDevice as usize,
            stream,
            Return::Early,
        )
    }
}
