//! Waiting for a word of memory, and writing one, in stream order.

use std::ffi::{c_uint, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::entry::entry;
use super::{list, pointer};
use crate::abi::hipStreamBatchMemOpType::{self, *};
use crate::abi::{self, hipError_t, hipStream_t, hipStreamBatchMemOpParams};
use crate::runtime::{Action, Command, Condition, Result, ValueOperation, bail, error};

/// In the order of their flags.
const CONDITIONS: [Condition; 4] = [
    Condition::AtLeast,
    Condition::Equal,
    Condition::And,
    Condition::Nor,
];

fn wait_action(flags: c_uint, mask: u64) -> Result<Action> {
    let condition = CONDITIONS.get(flags as usize).copied();
    let condition =
        condition.ok_or_else(|| error!(hipErrorInvalidValue, "{flags} is not a condition"))?;
    Ok(Action::Wait { condition, mask })
}

const LARGEST_BATCH: c_uint = 256;

/// # Safety
/// `operations` must be null or have `count` elements.
pub(super) unsafe fn batch(
    operations: *const hipStreamBatchMemOpParams,
    count: c_uint,
    flags: c_uint,
) -> Result<Arc<[ValueOperation]>> {
    if !(1..=LARGEST_BATCH).contains(&count) || flags != 0 {
        bail!(
            hipErrorInvalidValue,
            "a batch has 1 to {LARGEST_BATCH} operations and no flags"
        );
    }
    // SAFETY: the caller's promise.
    unsafe { unchecked_batch(operations, count) }
}

/// # Safety
/// As for [`batch`].
pub(super) unsafe fn unchecked_batch(
    operations: *const hipStreamBatchMemOpParams,
    count: c_uint,
) -> Result<Arc<[ValueOperation]>> {
    let convert = |stated: &hipStreamBatchMemOpParams| {
        let number = abi::raw(stated.operation);
        let (len, action) = match hipStreamBatchMemOpType::from_repr(number) {
            Some(hipStreamMemOpWaitValue32) => (4, wait_action(stated.flags, u64::MAX)?),
            Some(hipStreamMemOpWaitValue64) => (8, wait_action(stated.flags, u64::MAX)?),
            Some(hipStreamMemOpWriteValue32) => (4, Action::Write),
            Some(hipStreamMemOpWriteValue64) => (8, Action::Write),
            _ => bail!(
                hipErrorInvalidValue,
                "operation {number} is neither a wait nor a write"
            ),
        };
        let value = if len == 4 {
            (stated.value64 as u32).into()
        } else {
            stated.value64
        };
        ValueOperation::new(stated.address.addr(), len, value, action)
    };
    // SAFETY: the caller's promise.
    unsafe { list(operations, count as usize) }?
        .iter()
        .map(convert)
        .collect()
}

/// The inverse of [`batch`], for one operation.
pub(super) fn restate(operation: &ValueOperation) -> hipStreamBatchMemOpParams {
    let kind = match (operation.is_wait(), operation.is_64_bit()) {
        (true, false) => hipStreamMemOpWaitValue32,
        (true, true) => hipStreamMemOpWaitValue64,
        (false, false) => hipStreamMemOpWriteValue32,
        (false, true) => hipStreamMemOpWriteValue64,
    };
    let is_own = |wanted: &Condition| matches!(operation.action, Action::Wait { condition, .. } if condition == *wanted);
    hipStreamBatchMemOpParams {
        operation: MaybeUninit::new(kind),
        address: pointer(operation.address),
        value64: operation.value,
        flags: CONDITIONS.iter().position(is_own).unwrap_or(0) as c_uint,
        alias: std::ptr::null_mut(),
        pad: 0,
    }
}

/// A write, or with flags and a mask a wait.
fn submit<T: Into<u64>>(
    name: &'static str,
    stream: hipStream_t,
    word: *mut c_void,
    value: T,
    wait: Option<(c_uint, T)>,
) -> hipError_t {
    let (value, wait) = (value.into(), wait.map(|(flags, mask)| (flags, mask.into())));
    entry(name, (stream, word, value, wait), |call| {
        let action = wait.map_or(Ok(Action::Write), |(flags, mask)| wait_action(flags, mask))?;
        let operation = ValueOperation::new(word.addr(), size_of::<T>(), value, action)?;
        call.stream(stream)?
            .submit(Command::Values([operation].into()))
    })
}

/// Holds a stream's later work back until `*word & mask` meets the condition in `flags`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamWaitValue32(
    stream: hipStream_t,
    word: *mut c_void,
    value: u32,
    flags: c_uint,
    mask: u32,
) -> hipError_t {
    submit(
        "hipStreamWaitValue32",
        stream,
        word,
        value,
        Some((flags, mask)),
    )
}

/// `hipStreamWaitValue32` for 64 bits.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamWaitValue64(
    stream: hipStream_t,
    word: *mut c_void,
    value: u64,
    flags: c_uint,
    mask: u64,
) -> hipError_t {
    submit(
        "hipStreamWaitValue64",
        stream,
        word,
        value,
        Some((flags, mask)),
    )
}

/// Writes `value` once the stream's earlier work is finished and visible. No flag has a meaning.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamWriteValue32(
    stream: hipStream_t,
    word: *mut c_void,
    value: u32,
    _flags: c_uint,
) -> hipError_t {
    submit("hipStreamWriteValue32", stream, word, value, None)
}

/// `hipStreamWriteValue32` for 64 bits.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamWriteValue64(
    stream: hipStream_t,
    word: *mut c_void,
    value: u64,
    _flags: c_uint,
) -> hipError_t {
    submit("hipStreamWriteValue64", stream, word, value, None)
}

/// Several waits and writes, one after another.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipStreamBatchMemOp(
    stream: hipStream_t,
    count: c_uint,
    operations: *mut hipStreamBatchMemOpParams,
    flags: c_uint,
) -> hipError_t {
    entry(
        "hipStreamBatchMemOp",
        (stream, count, operations, flags),
        |call| {
            let stream = call.stream(stream)?;
            if count == 0 && flags == 0 && !operations.is_null() && abi::rules().takes_empty_batch {
                return Ok(());
            }
            // SAFETY: the call's contract.
            stream.submit(Command::Values(unsafe { batch(operations, count, flags) }?))
        },
    )
}
