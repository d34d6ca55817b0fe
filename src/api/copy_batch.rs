//! Batches of copies. All are checked before the first is sent.

use std::ffi::{c_uint, c_ulonglong, c_void};

use super::copy_description::{Description, Linear, Operand, in_bytes};
use super::entry::{Call, entry};
use super::{check_flags, list, required};
use crate::abi::*;
use crate::foreign;
use crate::runtime::copy::{self, CopyJob, Return};
use crate::runtime::{Result, bail, capture};

/// One copy of a batch.
struct Member {
    job: CopyJob,
    /// When its source may be read: a `hipMemcpySrcAccessOrder`.
    order: c_uint,
}

impl Member {
    /// No direction says that an end is the program's own memory, so one that is not HIP's may be
    /// a stale device pointer.
    fn new(job: CopyJob, order: c_uint) -> Result<Self> {
        for end in [job.to, job.from] {
            if end.is_pageable() && !foreign::is_readable(end.range(job.extent)) {
                bail!(hipErrorInvalidValue, "{:#x} is not mapped", end.address);
            }
        }
        Ok(Self { job, order })
    }

    /// Pageable memory is read during the call, and all other in the order of the stream. Gives
    /// whether the call has to wait for the stream before and after the copy, to keep `order`.
    fn waits(&self) -> (bool, bool) {
        let is_pageable = self.job.from.is_pageable();
        (
            is_pageable && self.order == hipMemcpySrcAccessOrderStream,
            !is_pageable && self.order == hipMemcpySrcAccessOrderDuringApiCall,
        )
    }
}

/// Sends the `count` copies that `member` gives, of which empty ones are `None`. `failed` gets the
/// index of one that is at fault, or else the largest number.
///
/// # Safety
/// An end that is not HIP's memory must be the program's.
unsafe fn send(
    call: Call<'_>,
    stream: hipStream_t,
    count: usize,
    failed: Option<&mut usize>,
    member: impl Fn(usize) -> Result<Option<Member>>,
) -> Result<()> {
    let failed = required(failed)?;
    let stream = call.stream_or(stream, || hipError_t::hipErrorInvalidHandle)?;
    if count == 0 {
        bail!(hipErrorInvalidValue, "the batch is empty");
    }
    *failed = usize::MAX;
    let mut members = Vec::new();
    for index in 0..count {
        members.extend(member(index).inspect_err(|_| *failed = index)?);
    }
    let waits_after = members.iter().any(|member| member.waits().1);
    if waits_after {
        capture::refuse_in_capture(&stream)?;
    }
    // A graph reads all memory in its order.
    if members.iter().any(|member| member.waits().0) && !capture::admit_work(&stream)? {
        stream.synchronize()?;
    }
    for member in members {
        // SAFETY: the caller's promise.
        unsafe { copy::copy(call.runtime, &stream, member.job, Return::Early) }?;
    }
    if waits_after {
        stream.synchronize()
    } else {
        Ok(())
    }
}

/// Each of `attributes` must be valid, and hold from its index in `starts` up to the next.
fn check_attributes(
    attributes: &[hipMemcpyAttributes],
    starts: &[usize],
    count: usize,
) -> Result<()> {
    let are_in_order = starts.first().is_none_or(|&first| first == 0)
        && starts.is_sorted_by(|a, b| a < b)
        && starts.last().is_none_or(|&last| last < count);
    if !are_in_order {
        bail!(
            hipErrorInvalidValue,
            "the indices of the attributes must rise from 0 to below {count}"
        );
    }
    let orders = hipMemcpySrcAccessOrderStream..=hipMemcpySrcAccessOrderAny;
    let is_valid = |one: &hipMemcpyAttributes| {
        orders.contains(&one.srcAccessOrder)
            && one.flags & !hipMemcpyFlagPreferOverlapWithCompute == 0
    };
    if !attributes.iter().all(is_valid) {
        bail!(
            hipErrorInvalidValue,
            "an attribute has an unknown order or flag"
        );
    }
    Ok(())
}

/// Copies `count` ranges, as a whole in the order of `stream`. Hints of location are not needed.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyBatchAsync(
    targets: *const *mut c_void,
    sources: *const *const c_void,
    sizes: *const usize,
    count: usize,
    attributes: *const hipMemcpyAttributes,
    attribute_starts: *const usize,
    attribute_count: usize,
    failed: Option<&mut usize>,
    stream: hipStream_t,
) -> hipError_t {
    entry(
        "hipMemcpyBatchAsync",
        (count, attribute_count, stream),
        |call| {
            // SAFETY: the call's contract.
            let (targets, sources, sizes, attributes, starts) = unsafe {
                (
                    list(targets, count)?,
                    list(sources, count)?,
                    list(sizes, count)?,
                    list(attributes, attribute_count)?,
                    list(attribute_starts, attribute_count)?,
                )
            };
            check_attributes(attributes, starts, count)?;
            let member = |index: usize| {
                if sizes[index] == 0 {
                    bail!(hipErrorInvalidValue, "copy {index} is empty");
                }
                let mut job =
                    CopyJob::linear(targets[index].addr(), sources[index].addr(), sizes[index])?;
                let own = attributes[..starts.partition_point(|&start| start <= index)].last();
                job.prefers_engine = own.is_some_and(|own| own.flags != 0);
                let order = own.map_or(hipMemcpySrcAccessOrderAny, |own| own.srcAccessOrder);
                Member::new(job, order).map(Some)
            };
            // SAFETY: the call's contract.
            unsafe { send(call, stream, count, failed, member) }
        },
    )
}

fn array_of(operand: &hipMemcpy3DOperand) -> Option<hipMemcpy3DArrayOperand> {
    if operand.r#type != hipMemcpyOperandTypeArray {
        return None;
    }
    // SAFETY: the type says which member it is.
    Some(unsafe { operand.op.array })
}

/// Its positions and the length of its rows count `unit` bytes. A row must have room for `width`
/// bytes even if the copy is empty.
fn operand(operand: &hipMemcpy3DOperand, unit: usize, width: usize) -> Result<Operand> {
    if let Some(end) = array_of(operand) {
        return Ok(Operand::at_texel(end.array, end.offset, unit));
    }
    if operand.r#type != hipMemcpyOperandTypePointer {
        bail!(
            hipErrorInvalidValue,
            "{} is not a type of operand",
            operand.r#type
        );
    }
    // SAFETY: the type says which member it is.
    let memory = unsafe { operand.op.ptr };
    if memory.ptr.is_null() {
        bail!(hipErrorInvalidValue, "a pointer of the copy is null");
    }
    let pitch = memory.rowLength.saturating_mul(unit);
    if (1..width).contains(&pitch) {
        bail!(
            hipErrorInvalidValue,
            "{width} bytes do not fit a row of {pitch}"
        );
    }
    Ok(Operand::Linear(Linear::new(
        memory.ptr,
        pitch,
        memory.layerHeight,
    )))
}

/// Copies `count` volumes, as a whole in the order of `stream`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy3DBatchAsync(
    count: usize,
    operations: *const hipMemcpy3DBatchOp,
    failed: Option<&mut usize>,
    flags: c_ulonglong,
    stream: hipStream_t,
) -> hipError_t {
    entry("hipMemcpy3DBatchAsync", (count, flags, stream), |call| {
        // SAFETY: the call's contract.
        let operations = unsafe { list(operations, count) }?;
        check_flags(flags, 0)?;
        let member = |index: usize| {
            let one = &operations[index];
            let arrays = [&one.dst, &one.src].map(|end| array_of(end).map(|end| end.array));
            let (unit, extent) = in_bytes(arrays, one.extent)?;
            let description = Description {
                to: operand(&one.dst, unit, extent.width)?,
                from: operand(&one.src, unit, extent.width)?,
                extent,
                prefers_engine: one.flags & hipMemcpyFlagPreferOverlapWithCompute != 0,
            };
            let order = one.srcAccessOrder;
            description
                .job()?
                .map(|job| Member::new(job, order))
                .transpose()
        };
        // SAFETY: the call's contract.
        unsafe { send(call, stream, count, failed, member) }
    })
}
