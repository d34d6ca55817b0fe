//! Copies that name their devices. The pointers say where the memory is, so the devices matter
//! only for the order.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use super::copy::linear;
use super::copy_description::Description;
use super::entry::{Call, entry};
use super::{NULL_STREAM, given};
use crate::abi::hipMemcpyKind::hipMemcpyDeviceToDevice;
use crate::abi::{self, hipError_t, hipMemcpy3DParms, hipMemcpy3DPeerParms, hipStream_t};
use crate::runtime::Result;
use crate::runtime::copy::{self, CopyJob, Return};

/// With no `stream`, the copy takes a turn on the null streams of the current device and of both
/// `devices`.
///
/// # Safety
/// An end that is not HIP's memory must be the program's.
unsafe fn copy(
    call: Call<'_>,
    devices: [c_int; 2],
    stream: Option<hipStream_t>,
    job: impl FnOnce() -> Result<Option<CopyJob>>,
) -> Result<()> {
    let devices = [
        call.runtime.device(devices[0])?,
        call.runtime.device(devices[1])?,
    ];
    let when = match stream {
        None if abi::rules().waits_for_peer_copy => Return::WhenVisible,
        _ => Return::Early,
    };
    let (stream, devices) = match stream {
        Some(stream) => (call.stream(stream)?, &[][..]),
        None if !abi::rules().captures.guards_peer_copy => {
            (call.stream(NULL_STREAM)?, &devices[..])
        }
        None => (
            call.stream_for(NULL_STREAM, Return::WhenVisible)?,
            &devices[..],
        ),
    };
    let Some(job) = job()? else {
        return Ok(());
    };
    // SAFETY: the caller's promise.
    copy::in_turn_with(&stream, devices, || unsafe {
        copy::copy(call.runtime, &stream, job, when)
    })
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_row(
    name: &'static str,
    (to, from, size): (*mut c_void, *const c_void, usize),
    devices: [c_int; 2],
    stream: Option<hipStream_t>,
) -> hipError_t {
    let job = || linear(to, from, size, hipMemcpyDeviceToDevice as usize);
    // SAFETY: the caller's promise.
    entry(name, (to, from, size, devices, stream), |call| unsafe {
        copy(call, devices, stream, job)
    })
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_volume(
    name: &'static str,
    parameters: Option<&hipMemcpy3DPeerParms>,
    stream: Option<hipStream_t>,
) -> hipError_t {
    entry(name, stream, |call| {
        let all = given(parameters)?;
        let plain = hipMemcpy3DParms {
            srcArray: all.srcArray,
            srcPos: all.srcPos,
            srcPtr: all.srcPtr,
            dstArray: all.dstArray,
            dstPos: all.dstPos,
            dstPtr: all.dstPtr,
            extent: all.extent,
            kind: MaybeUninit::new(hipMemcpyDeviceToDevice),
        };
        let job = || Description::of_runtime_form(&plain)?.job();
        // SAFETY: the caller's promise.
        unsafe { copy(call, [all.dstDevice, all.srcDevice], stream, job) }
    })
}

/// Copies between devices, in the order of their null streams and of the current device's.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyPeer(
    to: *mut c_void,
    to_device: c_int,
    from: *const c_void,
    from_device: c_int,
    size: usize,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy_row(
            "hipMemcpyPeer",
            (to, from, size),
            [to_device, from_device],
            None,
        )
    }
}

/// Copies between devices, in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyPeerAsync(
    to: *mut c_void,
    to_device: c_int,
    from: *const c_void,
    from_device: c_int,
    size: usize,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy_row(
            "hipMemcpyPeerAsync",
            (to, from, size),
            [to_device, from_device],
            Some(stream),
        )
    }
}

/// `hipMemcpyPeer` of slices of rows.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy3DPeer(parameters: Option<&hipMemcpy3DPeerParms>) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe { copy_volume("hipMemcpy3DPeer", parameters, None) }
}

/// `hipMemcpyPeerAsync` of slices of rows.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy3DPeerAsync(
    parameters: Option<&hipMemcpy3DPeerParms>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe { copy_volume("hipMemcpy3DPeerAsync", parameters, Some(stream)) }
}
