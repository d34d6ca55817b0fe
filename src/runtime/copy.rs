//! A program's copies and fills, between any kinds of memory, as commands in a stream.

use std::borrow::Cow;
use std::sync::Arc;

use super::memory::{self, Region};
use super::staging::{PIECE_BYTES, Turns};
use super::transfer::LARGEST_KERNEL_COPY;
use super::{Command, Pattern, Result, Runtime, Stream, activity, bail, capture};

/// Whether a call returns before its work is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Return {
    /// As soon as pageable memory is no longer needed.
    Early,
    /// As the calls without a stream do: early only if the host cannot see the difference.
    WhenVisible,
}

/// One end of a copy.
#[derive(Clone, Copy)]
pub struct End {
    address: usize,
    len: usize,
    /// `None` for pageable memory.
    region: Option<Region>,
}

impl End {
    /// Looks up `len` bytes at `address`, which must not run past the end of an allocation.
    pub fn find(address: usize, len: usize) -> Result<Self> {
        if address == 0 || address.checked_add(len).is_none() || len > isize::MAX as usize {
            bail!(
                hipErrorInvalidValue,
                "{len} bytes at {address:#x} are not memory"
            );
        }
        let region = memory::find(address)
            .map(|block| block.region(address, len))
            .transpose()?;
        Ok(Self {
            address,
            len,
            region,
        })
    }

    pub fn is_pageable(&self) -> bool {
        self.region.is_none()
    }

    pub fn is_on_device(&self) -> bool {
        self.region.is_some_and(|region| region.device.is_some())
    }

    pub fn range(&self) -> std::ops::Range<usize> {
        self.address..self.address + self.len
    }

    /// The regions of both ends, if one GPU can reach both.
    pub(super) fn regions_for_one_gpu(to: Self, from: Self) -> Option<(Region, Region)> {
        let (to, from) = to.region.zip(from.region)?;
        to.device
            .zip(from.device)
            .is_none_or(|(a, b)| a == b)
            .then_some((to, from))
    }
}

/// A copy of one piece.
fn command(to: Region, from: Region) -> Command<'static> {
    let end = |region: Region| End {
        address: region.address,
        len: region.len,
        region: Some(region),
    };
    Command::Copy {
        to: end(to),
        from: end(from),
    }
}

/// Copies `from` to `to`, which are of one size, in the order of `stream`.
///
/// # Safety
/// A pageable end must be memory that this thread may read (`from`) or write (`to`).
pub unsafe fn copy(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    to: End,
    from: End,
    when: Return,
) -> Result<()> {
    let command = Command::Copy { to, from };
    if capture::admit_work(stream)? {
        return stream.submit(command);
    }
    // SAFETY: the caller's promise.
    activity::as_one(stream, command, || unsafe {
        copy_in_steps(runtime, stream, to, from, when)
    })
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_in_steps(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    to: End,
    from: End,
    when: Return,
) -> Result<()> {
    let (target, source, len) = (to.address as *mut u8, from.address as *const u8, to.len);
    match (to.region, from.region) {
        _ if !to.is_on_device() && !from.is_on_device() => {
            stream.synchronize()?;
            // SAFETY: both ends are pinned host memory, or else the caller vouches for them.
            unsafe { target.copy_from(source, len) };
            return Ok(());
        }
        (Some(to), Some(from)) => match to.device.zip(from.device) {
            Some((a, b)) if a == b => return stream.submit(command(to, from)),
            Some(_) => between_devices(runtime, stream, to, from)?,
            None => stream.submit(command(to, from))?,
        },
        // SAFETY: the caller's promise.
        (Some(to), None) => upload(runtime, stream, to, unsafe {
            std::slice::from_raw_parts(source, len)
        })?,
        (None, Some(from)) => {
            // SAFETY: the caller's promise.
            let to = unsafe { std::slice::from_raw_parts_mut(target, len) };
            return download(runtime, stream, to, from);
        }
        (None, None) => unreachable!("pageable memory is not on a device"),
    }
    if when == Return::WhenVisible {
        stream.synchronize()
    } else {
        Ok(())
    }
}

/// The number, offset and size of each piece of a staged copy.
fn pieces(len: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    let piece = move |(number, offset)| (number, offset, PIECE_BYTES.min(len - offset));
    (0..len).step_by(PIECE_BYTES).enumerate().map(piece)
}

fn upload(runtime: &'static Runtime, stream: &Arc<Stream>, to: Region, bytes: &[u8]) -> Result<()> {
    let device = stream.device();
    if bytes.len() <= LARGEST_KERNEL_COPY && to.device == Some(device) {
        return stream.submit(Command::Write {
            to,
            bytes: Cow::Borrowed(bytes),
        });
    }
    let mut turns = Turns::new(runtime, device);
    for (number, offset, len) in pieces(bytes.len()) {
        let buffer = turns.buffer(number)?;
        buffer
            .bytes(device, len)?
            .copy_from_slice(&bytes[offset..][..len]);
        stream.submit(command(to.slice(offset, len), buffer.region(len)))?;
        buffer.busy_until = stream.point()?;
    }
    Ok(())
}

pub(super) fn download(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    bytes: &mut [u8],
    from: Region,
) -> Result<()> {
    let device = stream.device();
    let mut turns = Turns::new(runtime, device);
    let mut previous = None;
    for piece in pieces(bytes.len()).map(Some).chain([None]) {
        if let Some((number, offset, len)) = piece {
            let buffer = turns.buffer(number)?;
            stream.submit(command(buffer.region(len), from.slice(offset, len)))?;
            buffer.busy_until = stream.point()?;
        }
        if let Some((number, offset, len)) = std::mem::replace(&mut previous, piece) {
            bytes[offset..][..len].copy_from_slice(turns.buffer(number)?.bytes(device, len)?);
        }
    }
    Ok(())
}

/// Two devices need not be able to reach each other, so this goes through the host. The stream's
/// order keeps the pieces apart in the one buffer.
fn between_devices(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    to: Region,
    from: Region,
) -> Result<()> {
    let mut turns = Turns::new(runtime, stream.device());
    let buffer = turns.buffer(0)?;
    let submitted = pieces(to.len).try_for_each(|(_, offset, len)| {
        stream.submit(command(buffer.region(len), from.slice(offset, len)))?;
        stream.submit(command(to.slice(offset, len), buffer.region(len)))
    });
    buffer.busy_until = stream.point()?;
    submitted
}

/// The command that repeats `pattern` `count` times from `address`.
pub fn fill_command(address: usize, pattern: Pattern, count: usize) -> Result<Command<'static>> {
    let to = memory::require(address)?.region(address, count.saturating_mul(pattern.size()))?;
    Ok(Command::Fill { to, pattern })
}

/// Repeats `pattern` `count` times from `address`, in the order of `stream`.
pub fn fill(
    stream: &Arc<Stream>,
    address: usize,
    pattern: Pattern,
    count: usize,
    when: Return,
) -> Result<()> {
    stream.submit(fill_command(address, pattern, count)?)?;
    // Programs rely on AMD's library waiting unless the fill starts a device allocation.
    let starts_device_block = |block: memory::Block| block.is_on_device() && block.base == address;
    if when == Return::Early || memory::find(address).is_some_and(starts_device_block) {
        return Ok(());
    }
    stream.synchronize()
}
