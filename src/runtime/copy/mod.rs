//! A program's copies and fills, between any kinds of memory, as commands in a stream.

mod arrival;
mod geometry;
mod indirect;
mod job;
pub mod plain;
mod route;
mod stores;

use std::sync::Arc;

pub use geometry::{Extent, Pitches};
pub use job::{CopyJob, End, FillJob};
pub(super) use stores::StoreChoice;

use super::check::{self, Lane};
use super::memory::{self, Region};
use super::{Command, Device, Result, Runtime, Stream, activity, capture};
use crate::queue::Mark;

/// Whether a call returns before its work is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Return {
    /// As soon as pageable memory is no longer needed.
    Early,
    /// As the calls without a stream do: early only if the host cannot see the difference.
    WhenVisible,
}

/// Does `job` in the order of `stream`. If the only device with an end is another, the copy takes
/// its turn on that one's null stream too, which is where AMD's library puts it.
///
/// # Safety
/// A pageable end must be memory that this thread may read (`from`) or write (`to`).
pub unsafe fn copy(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    job: CopyJob,
    when: Return,
) -> Result<()> {
    if capture::admit_work(stream)? {
        return stream.submit(Command::Copy(job));
    }
    // SAFETY: the caller's promise.
    unsafe { copy_uncaptured(runtime, stream, job, when) }
}

/// As [`copy`], once [`capture::admit_work`] has said that the stream is not capturing.
///
/// # Safety
/// As for [`copy`].
pub unsafe fn copy_uncaptured(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    job: CopyJob,
    when: Return,
) -> Result<()> {
    let only_owner = match job.two_devices() {
        Some(_) => None,
        None => job.to.device().or(job.from.device()),
    };
    // SAFETY: the caller's promise.
    in_turn_with(stream, only_owner.as_slice(), || unsafe {
        run(runtime, stream, job, when)
    })
}

/// As [`copy_uncaptured`], in the order of `stream` alone.
///
/// # Safety
/// As for [`copy`].
pub(super) unsafe fn run(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    job: CopyJob,
    when: Return,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let steps = || unsafe { in_steps(runtime, stream, job, when) };
    check::copy(stream, &job, || {
        activity::as_one(stream, Command::Copy(job), steps)
    })
}

/// # Safety
/// As for [`copy`].
unsafe fn in_steps(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    job: CopyJob,
    when: Return,
) -> Result<()> {
    let CopyJob { to, from, .. } = job;
    if !to.is_on_device() && !from.is_on_device() {
        stream.synchronize()?;
        // SAFETY: both ends are pinned host memory, or else the caller vouches for them.
        unsafe { job.do_on_cpu() };
        return Ok(());
    }
    if job.is_direct {
        stream.submit(Command::Copy(job))?;
    } else {
        // SAFETY: the caller's promise.
        unsafe { indirect::copy(runtime, stream, job) }?;
    }
    let is_hidden = to.place == from.place && !to.is_synchronous && !from.is_synchronous;
    if when == Return::Early || to.is_pageable() || is_hidden {
        return Ok(());
    }
    stream.synchronize()
}

/// Has the work that `body` gives `stream` take a turn on the null stream of each of `devices`
/// that is not the stream's own.
#[inline]
pub fn in_turn_with(
    stream: &Arc<Stream>,
    devices: &[&'static Device],
    body: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let others = devices.iter().filter(|&&other| other != stream.device());
    let mut others = others.map(|other| other.null_stream());
    others.clone().try_for_each(|other| follow(stream, other))?;
    body()?;
    others.try_for_each(|other| follow(other, stream))
}

#[cold]
fn follow(later: &Arc<Stream>, earlier: &Arc<Stream>) -> Result<()> {
    Lane::order(later, earlier);
    let work = earlier.lock_for_work()?.point(Mark::PLAIN)?;
    later.lock_for_work()?.wait_for(work)
}

/// Reads `from`, which is on a device, in the order of `stream`.
pub(super) fn download(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    bytes: &mut [u8],
    from: Region,
) -> Result<()> {
    let extent = Extent::row(bytes.len());
    let to = End::pageable(bytes.as_mut_ptr().expose_provenance(), extent.dense());
    let from = End::mapped(from.slice(0, bytes.len()), extent.dense());
    // SAFETY: the pageable end is `bytes`.
    unsafe { indirect::copy(runtime, stream, CopyJob::between(to, from, extent)) }
}

/// Does `job` in the order of `stream`.
#[inline(never)]
pub fn fill(stream: &Arc<Stream>, job: FillJob, when: Return) -> Result<()> {
    let submit = || stream.submit(Command::Fill(job));
    if when == Return::Early {
        return submit();
    }
    in_turn_with(stream, job.to.device().as_slice(), submit)?;
    // Programs rely on AMD's library waiting unless the fill starts a device allocation.
    let address = job.to.address;
    let is_hidden = job.to.is_on_device() && !job.to.is_synchronous;
    if is_hidden && memory::find(address).is_some_and(|block| block.base == address) {
        return Ok(());
    }
    stream.synchronize()
}
