//! The short way for the commonest copies and fills: one row that the stream's own GPU can reach,
//! on a stream that nothing watches or holds back.
//!
//! These send what a [`CopyJob`](super::CopyJob) or a [`FillJob`](super::FillJob) would. They give
//! `None`, and have sent nothing, in every other case, faulty ones included.

use std::sync::Arc;

use super::route::{self, LARGEST_KERNEL_COPY};
use crate::runtime::memory::Region;
use crate::runtime::transfer::Transfer;
use crate::runtime::{Pattern, Result, Stream, Thread};

/// Copies `len` bytes, which are not 0, and does not wait.
#[inline(always)]
pub fn copy(
    thread: &Thread,
    stream: &Arc<Stream>,
    (to, from, len): (usize, usize, usize),
) -> Option<Result<()>> {
    let to = thread.allocations.region(to, len)?;
    copy_regions(stream, to, thread.allocations.region(from, len)?)
}

/// As [`copy`], between regions of one size.
#[inline(always)]
pub(super) fn copy_regions(stream: &Arc<Stream>, to: Region, from: Region) -> Option<Result<()>> {
    let (device, len) = (stream.device(), to.len);
    let suits_engine = match (to.device, from.device) {
        (Some(to), Some(from)) if to == device && from == device => false,
        (Some(owner), None) | (None, Some(owner)) if owner == device => len > LARGEST_KERNEL_COPY,
        _ => return None,
    };
    stream.send_directly(|sequence| match suits_engine {
        true => route::send_row(to, from, device, sequence),
        false => Transfer::copy_row(to, from).send(device, sequence),
    })
}

/// Repeats `pattern` `count` times, which are not 0, and does not wait.
#[inline(always)]
pub fn fill(
    thread: &Thread,
    stream: &Arc<Stream>,
    (to, pattern, count): (usize, Pattern, usize),
) -> Option<Result<()>> {
    let (device, len) = (stream.device(), count.checked_mul(pattern.size())?);
    let to = thread.allocations.region(to, len)?;
    if to.device.is_some_and(|owner| owner != device) {
        return None;
    }
    stream.send_directly(|sequence| Transfer::fill_row(to, pattern).send(device, sequence))
}
