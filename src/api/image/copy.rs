//! The copies that name arrays. Their offsets and widths are in bytes.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::array::by_handle;
use crate::abi::hipMemcpyKind::*;
use crate::abi::{self, *};
use crate::api::copy_description::{Description, Linear, Operand};
use crate::api::copy_shaped::{copy, copy_plane_async};
use crate::api::entry::entry;
use crate::api::{NULL_STREAM, PER_THREAD_STREAM, per_thread};
use crate::runtime::copy::{self as jobs, Return};
use crate::runtime::image::Array;
use crate::runtime::{Result, bail};

fn in_array(array: hipArray_t, x: usize, y: usize) -> Operand {
    Operand::Array(array.addr(), hipPos { x, y, z: 0 })
}

fn pitched(memory: *const c_void, pitch: usize) -> Operand {
    Operand::Linear(Linear::new(memory, pitch, 0))
}

fn in_memory(memory: *const c_void) -> Operand {
    pitched(memory, 0)
}

/// The target and the source.
fn plane(ends: [Operand; 2], (width, height): (usize, usize), kind: usize) -> Result<Description> {
    let extent = hipExtent {
        width,
        height,
        depth: 1,
    };
    Description::with_kind(ends, extent, kind)
}

fn row(ends: [Operand; 2], size: usize, kind: hipMemcpyKind) -> Result<Description> {
    if size == 0 && !abi::rules().images.takes_empty_row {
        bail!(hipErrorInvalidValue, "the copy has no bytes");
    }
    plane(ends, (size, 1), kind as usize)
}

/// As [`plane`], with the checks and codes of the calls that have "2D" in their names.
fn checked_plane(
    ends: [Operand; 2],
    size: (usize, usize),
    kind: MaybeUninit<hipMemcpyKind>,
) -> Result<Description> {
    let description = plane(ends, size, abi::raw(kind))?;
    for end in ends {
        match end {
            Operand::Array(array, _) => drop(by_handle(array as hipArray_t)?),
            Operand::Linear(Linear { base: 0, .. }) => {
                bail!(hipErrorInvalidValue, "the memory is null")
            }
            Operand::Linear(Linear { pitch: 0, .. }) => {
                bail!(hipErrorInvalidPitchValue, "the pitch is 0")
            }
            Operand::Linear(Linear { pitch, .. }) if pitch < size.0 => bail!(
                { abi::rules().images.short_pitch },
                "a pitch of {pitch} is less than the width of {}",
                size.0
            ),
            Operand::Linear(_) => {}
        }
    }
    Ok(description)
}

/// Copies `size` bytes that run on from row to row: the rest of one, whole ones, the start of one.
///
/// # Safety
/// `memory` must be HIP's or the program's.
unsafe fn copy_run(
    name: &'static str,
    stream: hipStream_t,
    (array, x, y): (hipArray_t, usize, usize),
    (memory, size): (*const c_void, usize),
    kind: MaybeUninit<hipMemcpyKind>,
    order: fn(Operand, Operand) -> [Operand; 2],
) -> hipError_t {
    entry(name, (array, x, y, memory, size, abi::raw(kind)), |call| {
        let stream = call.stream_for(stream, Return::WhenVisible)?;
        let found = Array::get(array.addr())?;
        let width = found.sides[0] * found.format.bytes();
        if memory.is_null() || x >= width {
            bail!(
                hipErrorInvalidValue,
                "the memory is null, or byte {x} is outside a row of {width}"
            );
        }
        let head = if x == 0 { 0 } else { size.min(width - x) };
        let (rows, tail) = ((size - head) / width, (size - head) % width);
        let below = y.saturating_add(usize::from(x != 0));
        let parts = [
            (0, (x, y), (head, 1)),
            (head, (0, below), (width, rows)),
            (size - tail, (0, below.saturating_add(rows)), (tail, 1)),
        ];
        let job = |(offset, (x, y), size)| {
            let ends = order(
                in_array(array, x, y),
                in_memory(memory.wrapping_byte_add(offset)),
            );
            plane(ends, size, abi::raw(kind))?.job()
        };
        let all = parts.into_iter().map(job).collect::<Result<Vec<_>>>()?;
        // SAFETY: the caller's promise.
        all.into_iter().flatten().try_for_each(|job| unsafe {
            jobs::copy(call.runtime, &stream, job, Return::WhenVisible)
        })
    })
}

/// `hipMemcpy2D` into an array.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DToArray(
    array: hipArray_t,
    x: usize,
    y: usize,
    from: *const c_void,
    pitch: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    let ends = [in_array(array, x, y), pitched(from, pitch)];
    let plane = checked_plane(ends, (width, height), kind);
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy2DToArray",
            NULL_STREAM,
            Return::WhenVisible,
            plane,
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DToArray_spt(
    array: hipArray_t,
    x: usize,
    y: usize,
    from: *const c_void,
    pitch: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    let ends = [in_array(array, x, y), pitched(from, pitch)];
    let plane = checked_plane(ends, (width, height), kind);
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy2DToArray_spt",
            PER_THREAD_STREAM,
            Return::WhenVisible,
            plane,
        )
    }
}

/// `hipMemcpy2DToArray` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DToArrayAsync(
    array: hipArray_t,
    x: usize,
    y: usize,
    from: *const c_void,
    pitch: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    let ends = [in_array(array, x, y), pitched(from, pitch)];
    let plane = checked_plane(ends, (width, height), kind);
    // SAFETY: the call's contract.
    unsafe { copy_plane_async("hipMemcpy2DToArrayAsync", stream, plane) }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DToArrayAsync_spt(
    array: hipArray_t,
    x: usize,
    y: usize,
    from: *const c_void,
    pitch: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        hipMemcpy2DToArrayAsync(
            array,
            x,
            y,
            from,
            pitch,
            width,
            height,
            kind,
            per_thread(stream),
        )
    }
}

/// `hipMemcpy2D` out of an array.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DFromArray(
    to: *mut c_void,
    pitch: usize,
    array: hipArray_t,
    x: usize,
    y: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    let ends = [pitched(to, pitch), in_array(array, x, y)];
    let plane = checked_plane(ends, (width, height), kind);
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy2DFromArray",
            NULL_STREAM,
            Return::WhenVisible,
            plane,
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DFromArray_spt(
    to: *mut c_void,
    pitch: usize,
    array: hipArray_t,
    x: usize,
    y: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    let ends = [pitched(to, pitch), in_array(array, x, y)];
    let plane = checked_plane(ends, (width, height), kind);
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy2DFromArray_spt",
            PER_THREAD_STREAM,
            Return::WhenVisible,
            plane,
        )
    }
}

/// `hipMemcpy2DFromArray` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DFromArrayAsync(
    to: *mut c_void,
    pitch: usize,
    array: hipArray_t,
    x: usize,
    y: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    let ends = [pitched(to, pitch), in_array(array, x, y)];
    let plane = checked_plane(ends, (width, height), kind);
    // SAFETY: the call's contract.
    unsafe { copy_plane_async("hipMemcpy2DFromArrayAsync", stream, plane) }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DFromArrayAsync_spt(
    to: *mut c_void,
    pitch: usize,
    array: hipArray_t,
    x: usize,
    y: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        hipMemcpy2DFromArrayAsync(
            to,
            pitch,
            array,
            x,
            y,
            width,
            height,
            kind,
            per_thread(stream),
        )
    }
}

/// `hipMemcpy2D` between arrays whose texels have the same size.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DArrayToArray(
    to: hipArray_t,
    to_x: usize,
    to_y: usize,
    from: hipArray_t,
    from_x: usize,
    from_y: usize,
    width: usize,
    height: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    let ends = [in_array(to, to_x, to_y), in_array(from, from_x, from_y)];
    let plane = checked_plane(ends, (width, height), kind);
    // SAFETY: the call's contract.
    unsafe {
        copy(
            "hipMemcpy2DArrayToArray",
            NULL_STREAM,
            Return::WhenVisible,
            plane,
        )
    }
}

/// Copies into an array from byte `x` of row `y` on, running on into the next rows.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyToArray(
    array: hipArray_t,
    x: usize,
    y: usize,
    from: *const c_void,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy_run(
            "hipMemcpyToArray",
            NULL_STREAM,
            (array, x, y),
            (from, size),
            kind,
            |array, memory| [array, memory],
        )
    }
}

/// The reverse of `hipMemcpyToArray`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyFromArray(
    to: *mut c_void,
    array: hipArray_t,
    x: usize,
    y: usize,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy_run(
            "hipMemcpyFromArray",
            NULL_STREAM,
            (array, x, y),
            (to, size),
            kind,
            |array, memory| [memory, array],
        )
    }
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyFromArray_spt(
    to: *mut c_void,
    array: hipArray_t,
    x: usize,
    y: usize,
    size: usize,
    kind: MaybeUninit<hipMemcpyKind>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        copy_run(
            "hipMemcpyFromArray_spt",
            PER_THREAD_STREAM,
            (array, x, y),
            (to, size),
            kind,
            |array, memory| [memory, array],
        )
    }
}

/// Copies from the host into the first row of an array.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyHtoA(
    array: hipArray_t,
    x: usize,
    from: *const c_void,
    size: usize,
) -> hipError_t {
    let ends = [in_array(array, x, 0), in_memory(from)];
    let row = row(ends, size, hipMemcpyHostToDevice);
    // SAFETY: the call's contract.
    unsafe { copy("hipMemcpyHtoA", NULL_STREAM, Return::WhenVisible, row) }
}

/// `hipMemcpyHtoA` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyHtoAAsync(
    array: hipArray_t,
    x: usize,
    from: *const c_void,
    size: usize,
    stream: hipStream_t,
) -> hipError_t {
    let ends = [in_array(array, x, 0), in_memory(from)];
    let row = row(ends, size, hipMemcpyHostToDevice);
    // SAFETY: the call's contract.
    unsafe { copy("hipMemcpyHtoAAsync", stream, Return::Early, row) }
}

/// Copies from the first row of an array to the host.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyAtoH(
    to: *mut c_void,
    array: hipArray_t,
    x: usize,
    size: usize,
) -> hipError_t {
    let ends = [in_memory(to), in_array(array, x, 0)];
    let row = row(ends, size, hipMemcpyDeviceToHost);
    // SAFETY: the call's contract.
    unsafe { copy("hipMemcpyAtoH", NULL_STREAM, Return::WhenVisible, row) }
}

/// `hipMemcpyAtoH` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyAtoHAsync(
    to: *mut c_void,
    array: hipArray_t,
    x: usize,
    size: usize,
    stream: hipStream_t,
) -> hipError_t {
    let ends = [in_memory(to), in_array(array, x, 0)];
    let row = row(ends, size, hipMemcpyDeviceToHost);
    // SAFETY: the call's contract.
    unsafe { copy("hipMemcpyAtoHAsync", stream, Return::Early, row) }
}

/// Copies from a device into the first row of an array.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyDtoA(
    array: hipArray_t,
    x: usize,
    from: hipDeviceptr_t,
    size: usize,
) -> hipError_t {
    let ends = [in_array(array, x, 0), in_memory(from)];
    let row = row(ends, size, hipMemcpyDeviceToDevice);
    // SAFETY: the call's contract.
    unsafe { copy("hipMemcpyDtoA", NULL_STREAM, Return::WhenVisible, row) }
}

/// Copies from the first row of an array to a device.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyAtoD(
    to: hipDeviceptr_t,
    array: hipArray_t,
    x: usize,
    size: usize,
) -> hipError_t {
    let ends = [in_memory(to), in_array(array, x, 0)];
    let row = row(ends, size, hipMemcpyDeviceToDevice);
    // SAFETY: the call's contract.
    unsafe { copy("hipMemcpyAtoD", NULL_STREAM, Return::WhenVisible, row) }
}

/// Copies between the first rows of arrays whose texels have the same size.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyAtoA(
    to: hipArray_t,
    to_x: usize,
    from: hipArray_t,
    from_x: usize,
    size: usize,
) -> hipError_t {
    let ends = [in_array(to, to_x, 0), in_array(from, from_x, 0)];
    let row = row(ends, size, hipMemcpyDeviceToDevice);
    // SAFETY: the call's contract.
    unsafe { copy("hipMemcpyAtoA", NULL_STREAM, Return::WhenVisible, row) }
}
