//! The one description that each form of a shaped copy becomes, for a stream or for a graph node.

use std::ffi::c_void;

use super::copy::said_to_be_on_device;
use crate::abi::hipMemcpyKind::{self, *};
use crate::abi::{self, HIP_MEMCPY3D, HIP_MEMCPY3D_END, hipExtent, hipMemcpy3DParms};
use crate::abi::{hipPitchedPtr, hipPos};
use crate::runtime::copy::{CopyJob, End, Extent, Pitches};
use crate::runtime::image::Array;
use crate::runtime::{Result, bail, error};

/// The `memPitch` of every device, which only the calls that take a `hipPitchedPtr` enforce.
const PITCH_LIMIT: usize = i32::MAX as usize;

/// One end of a copy, as the program gave it.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Linear(Linear),
    /// A handle, and a position whose `x` is in bytes.
    Array(usize, hipPos),
}

#[derive(Clone, Copy)]
pub(super) struct Linear {
    pub base: usize,
    pub position: hipPos,
    /// 0 stands for the width of the copy.
    pub pitch: usize,
    /// Of a slice; 0 stands for the height of the copy.
    pub rows: usize,
    /// Whether the program says that this is HIP's memory.
    pub is_allocated: bool,
}

impl Linear {
    pub fn new(base: *const c_void, pitch: usize, rows: usize) -> Self {
        Self {
            base: base.addr(),
            position: hipPos::default(),
            pitch,
            rows,
            is_allocated: false,
        }
    }

    /// At `position`, where a pitch of 0 leaves no gap between slices either.
    fn placed(base: *const c_void, pitch: usize, rows: usize, position: hipPos) -> Self {
        Self {
            position,
            ..Self::new(base, pitch, if pitch == 0 { 0 } else { rows })
        }
    }

    /// The address of the first byte of `extent`, and its pitches.
    pub fn locate(&self, extent: Extent) -> Result<(usize, Pitches)> {
        let or = |given, otherwise| if given == 0 { otherwise } else { given };
        let (row, rows) = (or(self.pitch, extent.width), or(self.rows, extent.height));
        if self.base == 0 || row < extent.width || rows < extent.height {
            bail!(
                hipErrorInvalidValue,
                "{extent:?} does not fit {rows} rows of {row} bytes at {:#x}",
                self.base
            );
        }
        let hipPos { x, y, z } = self.position;
        let located = row.checked_mul(rows).and_then(|slice| {
            let pitches = Pitches { row, slice };
            let offset = pitches.checked_offset([x, y, z])?;
            Some((self.base.checked_add(offset)?, pitches))
        });
        located.ok_or_else(|| error!(hipErrorInvalidValue, "a position or a pitch overflows"))
    }
}

impl Operand {
    /// At a `position` in texels of `texel` bytes.
    pub fn at_texel(array: *mut c_void, position: hipPos, texel: usize) -> Self {
        let x = position.x.saturating_mul(texel);
        Self::Array(array.addr(), hipPos { x, ..position })
    }

    fn find(&self, extent: Extent) -> Result<End> {
        let linear = match *self {
            Self::Linear(linear) => linear,
            Self::Array(array, hipPos { x, y, z }) => {
                return End::find_in_array(array, [x, y, z], extent);
            }
        };
        let (address, pitches) = linear.locate(extent)?;
        if address != linear.base {
            End::check_same_allocation(linear.base, address)?;
        }
        let end = End::find(address, pitches, extent)?;
        if linear.is_allocated && end.is_pageable() {
            bail!(hipErrorInvalidValue, "{address:#x} is in no HIP allocation");
        }
        Ok(end)
    }
}

/// For the forms that count in texels if an end is among `arrays`, and else in bytes: the size of
/// that unit, and `extent` in bytes.
pub(super) fn in_bytes(
    arrays: [Option<*mut c_void>; 2],
    extent: hipExtent,
) -> Result<(usize, hipExtent)> {
    let unit = match arrays.into_iter().flatten().next() {
        Some(array) => Array::get(array.addr())?.format.bytes(),
        None => 1,
    };
    let width = extent.width.saturating_mul(unit);
    Ok((unit, hipExtent { width, ..extent }))
}

/// `None` if it is empty.
pub(super) fn extent_of(extent: hipExtent) -> Option<Extent> {
    let hipExtent {
        width,
        height,
        depth,
    } = extent;
    (width != 0 && height != 0 && depth != 0).then_some(Extent {
        width,
        height,
        depth,
    })
}

pub(super) struct Description {
    pub to: Operand,
    pub from: Operand,
    /// Its width is in bytes.
    pub extent: hipExtent,
    pub prefers_engine: bool,
}

impl Description {
    /// Looks up and checks both ends. `None` if there is nothing to copy.
    pub fn job(&self) -> Result<Option<CopyJob>> {
        let Some(extent) = extent_of(self.extent) else {
            return Ok(None);
        };
        let mut job = CopyJob::new(self.to.find(extent)?, self.from.find(extent)?, extent)?;
        job.prefers_engine = self.prefers_engine;
        Ok(Some(job))
    }

    /// `kind` is a `hipMemcpyKind`, or any other number.
    pub fn with_kind(ends: [Operand; 2], extent: hipExtent, kind: usize) -> Result<Self> {
        if hipMemcpyKind::from_repr(kind).is_none() && abi::rules().memory.checks_shape_direction {
            bail!(hipErrorInvalidMemcpyDirection, "{kind} is not a direction");
        }
        let [mut to, mut from] = ends;
        for (end, is_allocated) in [&mut to, &mut from]
            .into_iter()
            .zip(said_to_be_on_device(kind)?)
        {
            if let Operand::Linear(linear) = end {
                linear.is_allocated = is_allocated;
            }
        }
        Ok(Self {
            to,
            from,
            extent,
            prefers_engine: hipMemcpyKind::from_repr(kind) == Some(hipMemcpyDeviceToDeviceNoCU),
        })
    }

    pub fn of_runtime_form(all: &hipMemcpy3DParms) -> Result<Self> {
        let arrays = [all.dstArray, all.srcArray].map(|array| (!array.is_null()).then_some(array));
        let (unit, extent) = in_bytes(arrays, all.extent)?;
        let takes_zero_pitch = abi::rules().takes_zero_pitch || arrays != [None; 2];
        let end = |array: *mut c_void, memory: hipPitchedPtr, position| match (
            array.is_null(),
            memory.ptr.is_null(),
        ) {
            (false, true) => Ok(Operand::at_texel(array, position, unit)),
            (true, false) => {
                pitched(memory, position, extent, takes_zero_pitch).map(Operand::Linear)
            }
            _ => bail!(
                hipErrorInvalidValue,
                "each end of a copy needs either an array or a pointer"
            ),
        };
        let to = end(all.dstArray, all.dstPtr, all.dstPos)?;
        let from = end(all.srcArray, all.srcPtr, all.srcPos)?;
        Self::with_kind([to, from], extent, abi::raw(all.kind))
    }

    pub fn of_driver_form(all: &HIP_MEMCPY3D) -> Result<Self> {
        let types = &abi::rules().memory_types;
        let end = |end: HIP_MEMCPY3D_END| {
            let base = match end.memoryType {
                kind if kind == types.host => end.host,
                kind if kind == types.device || kind == types.unified => end.device,
                kind if kind == types.array => {
                    return Ok(Operand::Array(end.array.addr(), end.position));
                }
                other => bail!(hipErrorInvalidValue, "{other} is not a type of memory"),
            };
            Ok(Operand::Linear(Linear {
                is_allocated: end.memoryType == types.device,
                ..Linear::placed(base, end.pitch, end.height, end.position)
            }))
        };
        Ok(Self {
            to: end(all.dst)?,
            from: end(all.src)?,
            extent: all.extent,
            prefers_engine: false,
        })
    }
}

fn pitched(
    memory: hipPitchedPtr,
    position: hipPos,
    extent: hipExtent,
    takes_zero_pitch: bool,
) -> Result<Linear> {
    let hipPitchedPtr { pitch, xsize, .. } = memory;
    if pitch < xsize {
        bail!(
            hipErrorInvalidPitchValue,
            "a pitch of {pitch} is less than its rows of {xsize}"
        );
    }
    // A linear node of any size reads back as one row, which must be good to set again.
    if pitch >= PITCH_LIMIT && (extent.width, extent.height, extent.depth) != (pitch, 1, 1) {
        bail!(hipErrorInvalidValue, "a pitch of {pitch} is too large");
    }
    let is_implied = pitch == 0 && takes_zero_pitch;
    if !is_implied && position.x.saturating_add(extent.width) > pitch {
        bail!(
            hipErrorInvalidValue,
            "a row of the copy runs past its pitch of {pitch}"
        );
    }
    Ok(Linear::placed(memory.ptr, pitch, memory.ysize, position))
}
