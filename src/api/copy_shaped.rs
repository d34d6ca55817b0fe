//! Copies of two and three dimensions.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::copy_description::{Description, Linear, Operand, extent_of};
use super::entry::entry;
use super::stream::as_bad_stream;
use super::{NULL_STREAM, PER_THREAD_STREAM, given, per_thread};
use crate::abi::{self, *};
use crate::runtime::copy::{self, Return};
use crate::runtime::{Result, bail};

/// # Safety
/// An end that is not HIP's memory must be the program's.
pub(super) unsafe fn copy(
    name: &'static str,
    stream: hipStream_t,
    when: Return,
    description: Result<Description>,
) -> hipError_t {
    let bad_stream = abi::rules().memory.shape_on_bad_stream;
    // SAFETY: the caller's promise.
    unsafe { copy_or_refuse(name, (stream, bad_stream), when, description) }
}

/// For the calls that have "2D" and "Async" in their names, and no structure.
///
/// # Safety
/// As for [`copy`].
pub(super) unsafe fn copy_plane_async(
    name: &'static str,
    stream: hipStream_t,
    description: Result<Description>,
) -> hipError_t {
    let bad_stream = abi::rules().memory.plane_on_bad_stream;
    // SAFETY: the caller's promise.
    unsafe { copy_or_refuse(name, (stream, bad_stream), Return::Early, description) }
}

/// Gives `bad_stream` if the stream is gone.
///
/// # Safety
/// As for [`copy`].
unsafe fn copy_or_refuse(
    name: &'static str,
    (stream, bad_stream): (hipStream_t, hipError_t),
    when: Return,
    description: Result<Description>,
) -> hipError_t {
    let extent = description.as_ref().ok().map(|all| all.extent);
    entry(name, (extent, stream), |call| {
        let stream = call
            .stream_for(stream, when)
            .map_err(|error| as_bad_stream(error, bad_stream))?;
        // SAFETY: the caller's promise.
        description?.job()?.map_or(Ok(()), |job| unsafe {
            copy::copy(call.runtime, &stream, job, when)
        })
    })
}

fn plane(
    (to, to_pitch): (*mut c_void, usize),
    (from, from_pitch): (*const c_void, usize),
    (width, height): (usize, usize),
    kind: MaybeUninit<hipMemcpyKind>,
) -> Result<Description> {
    let ends = [
        Linear::new(to, to_pitch, 0),
        Linear::new(from, from_pitch, 0),
    ];
    let extent = hipExtent {
        width,
        height,
        depth: 1,
    };
    let description = Description::with_kind(ends.map(Operand::Linear), extent, abi::raw(kind))?;
    let (checks_empty, pitch) = (
        abi::rules().memory.checks_empty_planes,
        to_pitch.min(from_pitch),
    );
    if checks_empty && (to.is_null() || from.is_null()) {
        bail!(hipErrorInvalidValue, "an end of the copy is null");
    }
    if (height != 0 && width > pitch) || (checks_empty && width.max(1) > pitch) {
        bail!(
            hipErrorInvalidPitchValue,
            "a pitch of {pitch} does not suit a width of {width}"
        );
    }
    Ok(description)
}

fn volume(parameters: Option<&hipMemcpy3DParms>) -> Result<Description> {
    let mut all = *given(parameters)?;
    if !abi::rules().memory.checks_pitched_width {
        (all.dstPtr.xsize, all.srcPtr.xsize) = (0, 0);
        if extent_of(all.extent).is_none() {
            (all.extent.width, all.dstPos.x, all.srcPos.x) = (0, 0, 0);
        }
    }
    Description::of_runtime_form(&all)
}

fn driver_plane(parameters: Option<&hip_Memcpy2D>) -> Result<Description> {
    Description::of_driver_form(&(*given(parameters)?).into())
}

/// # Safety
/// `parameters` must be null or point to this ABI's structure.
unsafe fn driver_volume(parameters: *const HIP_MEMCPY3D) -> Result<Description> {
    // SAFETY: the caller's promise.
    Description::of_driver_form(given(unsafe { HIP_MEMCPY3D::read(parameters) }.as_ref())?)
}

/// Copies `height` rows of `width` bytes, and waits as `hipMemcpy` does.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2D(
    to: *mut c_void,
    to_pitch: usize,
    from: *const c_void,
    from_pitch: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy2D",
            NULL_STREAM,
            Return::WhenVisible,
            plane((to, to_pitch), (from, from_pitch), (width, height), kind),
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2D_spt(
    to: *mut c_void,
    to_pitch: usize,
    from: *const c_void,
    from_pitch: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy2D_spt",
            PER_THREAD_STREAM,
            Return::WhenVisible,
            plane((to, to_pitch), (from, from_pitch), (width, height), kind),
        )
    }
}

/// `hipMemcpy2D` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DAsync(
    to: *mut c_void,
    to_pitch: usize,
    from: *const c_void,
    from_pitch: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy_plane_async(
            "hipMemcpy2DAsync",
            stream,
            plane((to, to_pitch), (from, from_pitch), (width, height), kind),
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DAsync_spt(
    to: *mut c_void,
    to_pitch: usize,
    from: *const c_void,
    from_pitch: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        hipMemcpy2DAsync(
            to,
            to_pitch,
            from,
            from_pitch,
            width,
            height,
            kind,
            per_thread(stream),
        )
    }
}

/// Copies slices of rows, and waits as `hipMemcpy` does.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy3D(parameters: Option<&hipMemcpy3DParms>) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy3D",
            NULL_STREAM,
            Return::WhenVisible,
            volume(parameters),
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy3D_spt(parameters: Option<&hipMemcpy3DParms>) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy3D_spt",
            PER_THREAD_STREAM,
            Return::WhenVisible,
            volume(parameters),
        )
    }
}

/// `hipMemcpy3D` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy3DAsync(
    parameters: Option<&hipMemcpy3DParms>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy3DAsync",
            stream,
            Return::Early,
            volume(parameters),
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy3DAsync_spt(
    parameters: Option<&hipMemcpy3DParms>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe { hipMemcpy3DAsync(parameters, per_thread(stream)) }
}

/// `hipMemcpy2D`, driver-style.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyParam2D(parameters: Option<&hip_Memcpy2D>) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyParam2D",
            NULL_STREAM,
            Return::WhenVisible,
            driver_plane(parameters),
        )
    }
}

/// `hipMemcpyParam2D` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyParam2DAsync(
    parameters: Option<&hip_Memcpy2D>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpyParam2DAsync",
            stream,
            Return::Early,
            driver_plane(parameters),
        )
    }
}

/// The same as `hipMemcpyParam2D`, which takes any pitch too.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDrvMemcpy2DUnaligned(parameters: Option<&hip_Memcpy2D>) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipDrvMemcpy2DUnaligned",
            NULL_STREAM,
            Return::WhenVisible,
            driver_plane(parameters),
        )
    }
}

/// `hipMemcpy3D`, driver-style. In ABI 5, the numbers of the structure have 32 bits.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDrvMemcpy3D(parameters: *const HIP_MEMCPY3D) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipDrvMemcpy3D",
            NULL_STREAM,
            Return::WhenVisible,
            driver_volume(parameters),
        )
    }
}

/// `hipDrvMemcpy3D` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDrvMemcpy3DAsync(
    parameters: *const HIP_MEMCPY3D,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipDrvMemcpy3DAsync",
            stream,
            Return::Early,
            driver_volume(parameters),
        )
    }
}
