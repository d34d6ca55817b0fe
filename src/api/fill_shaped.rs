//! Fills of two and three dimensions.

use std::ffi::{c_int, c_uchar, c_uint, c_ushort, c_void};

use super::copy_description::{Linear, extent_of};
use super::entry::entry;
use super::{NULL_STREAM, PER_THREAD_STREAM, per_thread};
use crate::abi::{hipDeviceptr_t, hipError_t, hipExtent, hipPitchedPtr, hipStream_t};
use crate::runtime::copy::{self, FillJob, Return};
use crate::runtime::{Pattern, Result, bail};

/// A fill as the program gave it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fill {
    to: *mut c_void,
    pitch: usize,
    /// Of a slice.
    rows: usize,
    /// The bytes that the program says each row has, or 0.
    row_bytes: usize,
    pattern: Pattern,
    /// Its width counts patterns.
    extent: hipExtent,
}

impl Fill {
    pub fn plane(
        to: *mut c_void,
        pitch: usize,
        pattern: Pattern,
        width: usize,
        height: usize,
    ) -> Self {
        let extent = hipExtent {
            width,
            height,
            depth: 1,
        };
        Self {
            to,
            pitch,
            rows: height,
            row_bytes: 0,
            pattern,
            extent,
        }
    }

    /// As [`plane`](Self::plane). HIP's header has `width` count values, but AMD's tests give bytes,
    /// so it is taken for those where so many values would not fit the pitch.
    fn plane_of_values(
        to: *mut c_void,
        pitch: usize,
        pattern: Pattern,
        width: usize,
        height: usize,
    ) -> Self {
        let unit = pattern.size();
        let is_bytes = width > pitch / unit && width.is_multiple_of(unit);
        let width = if is_bytes { width / unit } else { width };
        Self::plane(to, pitch, pattern, width, height)
    }

    fn volume(to: hipPitchedPtr, value: c_int, extent: hipExtent) -> Self {
        Self {
            to: to.ptr,
            pitch: to.pitch,
            rows: if extent.depth > 1 {
                to.ysize
            } else {
                extent.height
            },
            // Rows with no gap between them are filled as one, whatever their size is said to be.
            row_bytes: if extent.width == to.pitch {
                0
            } else {
                to.xsize
            },
            pattern: Pattern::Byte(value as u8),
            extent,
        }
    }

    /// `None` if there is nothing to fill.
    pub fn job(&self) -> Result<Option<FillJob>> {
        let Some(mut extent) = extent_of(self.extent) else {
            return Ok(None);
        };
        if self.pitch < self.row_bytes.max(1) {
            bail!(hipErrorInvalidValue, "the pitch is 0, or less than a row");
        }
        extent.width = extent.width.saturating_mul(self.pattern.size());
        let (address, pitches) = Linear::new(self.to, self.pitch, self.rows).locate(extent)?;
        FillJob::new(address, pitches, extent, self.pattern).map(Some)
    }
}

fn fill(name: &'static str, stream: hipStream_t, when: Return, fill: Fill) -> hipError_t {
    entry(name, (fill, stream), |call| {
        let stream = call.stream_for(stream, when)?;
        fill.job()?
            .map_or(Ok(()), |job| copy::fill(&stream, job, when))
    })
}

/// Sets `height` rows of `width` bytes, and waits as `hipMemset` does.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemset2D(
    to: *mut c_void,
    pitch: usize,
    value: c_int,
    width: usize,
    height: usize,
) -> hipError_t {
    let all = Fill::plane(to, pitch, Pattern::Byte(value as u8), width, height);
    fill("hipMemset2D", NULL_STREAM, Return::WhenVisible, all)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemset2D_spt(
    to: *mut c_void,
    pitch: usize,
    value: c_int,
    width: usize,
    height: usize,
) -> hipError_t {
    let all = Fill::plane(to, pitch, Pattern::Byte(value as u8), width, height);
    fill(
        "hipMemset2D_spt",
        PER_THREAD_STREAM,
        Return::WhenVisible,
        all,
    )
}

/// `hipMemset2D` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemset2DAsync(
    to: *mut c_void,
    pitch: usize,
    value: c_int,
    width: usize,
    height: usize,
    stream: hipStream_t,
) -> hipError_t {
    let all = Fill::plane(to, pitch, Pattern::Byte(value as u8), width, height);
    fill("hipMemset2DAsync", stream, Return::Early, all)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemset2DAsync_spt(
    to: *mut c_void,
    pitch: usize,
    value: c_int,
    width: usize,
    height: usize,
    stream: hipStream_t,
) -> hipError_t {
    hipMemset2DAsync(to, pitch, value, width, height, per_thread(stream))
}

/// Sets the bytes of slices of rows, and waits as `hipMemset` does.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemset3D(to: hipPitchedPtr, value: c_int, extent: hipExtent) -> hipError_t {
    let all = Fill::volume(to, value, extent);
    fill("hipMemset3D", NULL_STREAM, Return::WhenVisible, all)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemset3D_spt(
    to: hipPitchedPtr,
    value: c_int,
    extent: hipExtent,
) -> hipError_t {
    let all = Fill::volume(to, value, extent);
    fill(
        "hipMemset3D_spt",
        PER_THREAD_STREAM,
        Return::WhenVisible,
        all,
    )
}

/// `hipMemset3D` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemset3DAsync(
    to: hipPitchedPtr,
    value: c_int,
    extent: hipExtent,
    stream: hipStream_t,
) -> hipError_t {
    let all = Fill::volume(to, value, extent);
    fill("hipMemset3DAsync", stream, Return::Early, all)
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemset3DAsync_spt(
    to: hipPitchedPtr,
    value: c_int,
    extent: hipExtent,
    stream: hipStream_t,
) -> hipError_t {
    hipMemset3DAsync(to, value, extent, per_thread(stream))
}

/// `hipMemset2D` of 8-bit values, which `width` counts.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD2D8(
    to: hipDeviceptr_t,
    pitch: usize,
    value: c_uchar,
    width: usize,
    height: usize,
) -> hipError_t {
    let all = Fill::plane(to, pitch, Pattern::Byte(value), width, height);
    fill("hipMemsetD2D8", NULL_STREAM, Return::WhenVisible, all)
}

/// `hipMemsetD2D8` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD2D8Async(
    to: hipDeviceptr_t,
    pitch: usize,
    value: c_uchar,
    width: usize,
    height: usize,
    stream: hipStream_t,
) -> hipError_t {
    let all = Fill::plane(to, pitch, Pattern::Byte(value), width, height);
    fill("hipMemsetD2D8Async", stream, Return::Early, all)
}

/// `hipMemset2D` of 16-bit values, which `width` counts.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD2D16(
    to: hipDeviceptr_t,
    pitch: usize,
    value: c_ushort,
    width: usize,
    height: usize,
) -> hipError_t {
    let all = Fill::plane_of_values(to, pitch, Pattern::Half(value), width, height);
    fill("hipMemsetD2D16", NULL_STREAM, Return::WhenVisible, all)
}

/// `hipMemsetD2D16` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD2D16Async(
    to: hipDeviceptr_t,
    pitch: usize,
    value: c_ushort,
    width: usize,
    height: usize,
    stream: hipStream_t,
) -> hipError_t {
    let all = Fill::plane_of_values(to, pitch, Pattern::Half(value), width, height);
    fill("hipMemsetD2D16Async", stream, Return::Early, all)
}

/// `hipMemset2D` of 32-bit values, which `width` counts.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD2D32(
    to: hipDeviceptr_t,
    pitch: usize,
    value: c_uint,
    width: usize,
    height: usize,
) -> hipError_t {
    let all = Fill::plane_of_values(to, pitch, Pattern::Word(value), width, height);
    fill("hipMemsetD2D32", NULL_STREAM, Return::WhenVisible, all)
}

/// `hipMemsetD2D32` in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD2D32Async(
    to: hipDeviceptr_t,
    pitch: usize,
    value: c_uint,
    width: usize,
    height: usize,
    stream: hipStream_t,
) -> hipError_t {
    let all = Fill::plane_of_values(to, pitch, Pattern::Word(value), width, height);
    fill("hipMemsetD2D32Async", stream, Return::Early, all)
}
