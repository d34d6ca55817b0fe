//! Copies that no GPU can do by itself: those of pageable memory, and those between devices that
//! cannot be peers. Each becomes direct copies of its pieces.

use std::borrow::Cow;
use std::sync::Arc;

use super::job::Place;
use super::route::LARGEST_KERNEL_COPY;
use super::{CopyJob, End, Extent, arrival, plain};
use crate::lock::Mutex;
use crate::queue::Mark;
use crate::runtime::memory;
use crate::runtime::staging::{Buffer, PIECE_BYTES, Turns};
use crate::runtime::stream::Point;
use crate::runtime::{Command, Device, Result, Runtime, Stream};

/// Above this, pinning pageable memory costs the CPU less than copying it.
const LARGEST_STAGED_COPY: usize = 1 << 20;
/// Nothing overlaps the GPU's first piece of a download or the CPU's last, so they are short. One
/// and its target also fit the cache of a core.
const DOWNLOAD_PIECE_BYTES: usize = PIECE_BYTES / 2;
/// How much of a copy is pinned at a time, while the piece before it is on its way.
const PINNED_PIECE_BYTES: usize = 32 << 20;
/// Pinning takes the gaps between rows too, which may make it this many times as much.
const MOST_PINNED_PER_BYTE: usize = 4;

/// Does a copy that is not direct, and of which an end at least is on a device. On return, a
/// pageable end has been read or written.
///
/// # Safety
/// A pageable end must be memory that this thread may read (`from`) or write (`to`).
pub(super) unsafe fn copy(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    job: CopyJob,
) -> Result<()> {
    let job = job.joined();
    if job.two_devices().is_some() {
        return between_devices(runtime, stream, job);
    }
    // SAFETY: the caller's promise.
    unsafe {
        if job.extent.bytes() > LARGEST_STAGED_COPY {
            in_place(runtime, stream, job)
        } else {
            staged(runtime, stream, job)
        }
    }
}

fn send(stream: &Arc<Stream>, to: End, from: End, extent: Extent) -> Result<()> {
    let job = CopyJob::between(to, from, extent);
    if extent.is_one_row()
        && job.array_device().is_none()
        && let Some(sent) =
            plain::copy_regions(stream, to.region(extent.width), from.region(extent.width))
    {
        return sent;
    }
    stream.submit(Command::Copy(job))
}

/// A piece in a staging buffer, with no gaps.
fn inside(buffer: &Buffer, extent: Extent) -> End {
    End::mapped(buffer.region(extent.bytes()), extent.dense())
}

/// # Safety
/// As for [`copy`].
unsafe fn staged(runtime: &'static Runtime, stream: &Arc<Stream>, job: CopyJob) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        if job.from.is_pageable() {
            upload(runtime, stream, job)
        } else {
            download(runtime, stream, job)
        }
    }
}

/// # Safety
/// As for [`copy`].
unsafe fn upload(runtime: &'static Runtime, stream: &Arc<Stream>, job: CopyJob) -> Result<()> {
    let (device, len) = (stream.device(), job.extent.bytes());
    let is_plain_row = job.extent.is_one_row() && job.array_device().is_none();
    if is_plain_row && len <= LARGEST_KERNEL_COPY && job.to.device() == Some(device) {
        // SAFETY: the caller's promise.
        let bytes = unsafe { std::slice::from_raw_parts(job.from.address as *const u8, len) };
        let (to, bytes) = (job.to.region(len), Cow::Borrowed(bytes));
        return stream.submit(Command::Write { to, bytes });
    }
    let mut turns = Turns::new(runtime, device);
    for (number, piece) in job.pieces(PIECE_BYTES).enumerate() {
        let buffer = turns.buffer(number)?;
        let staged = inside(buffer, piece.extent);
        buffer.wait(device.wait_mode())?;
        // SAFETY: the buffer is ours and idle, and the caller vouches for the source.
        device
            .store_choice
            .fill(piece.extent.bytes(), |part| unsafe {
                CopyJob::between(staged, piece.from, piece.extent).stream_on_cpu(part)
            });
        send(stream, piece.to, staged, piece.extent)?;
        buffer.busy_until = stream.point()?;
    }
    Ok(())
}

/// # Safety
/// As for [`copy`].
unsafe fn download(runtime: &'static Runtime, stream: &Arc<Stream>, job: CopyJob) -> Result<()> {
    let device = stream.device();
    let mut turns = Turns::new(runtime, device);
    let mut previous = None;
    let pieces = job.pieces(DOWNLOAD_PIECE_BYTES).enumerate();
    for next in pieces.map(Some).chain([None]) {
        if let Some((number, piece)) = next {
            let buffer = turns.buffer(number)?;
            let staged = inside(buffer, piece.extent);
            // SAFETY: a buffer is free when a copy gets it, and its last piece has been awaited.
            unsafe { arrival::expect(buffer, piece.extent.bytes()) };
            send(stream, staged, piece.from, piece.extent)?;
            buffer.busy_until = stream.point()?;
        }
        if let Some((number, piece)) = std::mem::replace(&mut previous, next) {
            let buffer = turns.buffer(number)?;
            let staged = inside(buffer, piece.extent);
            arrival::wait(buffer, piece.extent.bytes(), device)?;
            // SAFETY: the buffer is ours and idle, and the caller vouches for the target.
            unsafe { CopyJob::between(piece.to, staged, piece.extent).do_on_cpu() };
        }
    }
    Ok(())
}

/// The stream's order keeps the pieces apart in the one buffer.
fn between_devices(runtime: &'static Runtime, stream: &Arc<Stream>, job: CopyJob) -> Result<()> {
    let mut turns = Turns::new(runtime, stream.device());
    let buffer = turns.buffer(0)?;
    let submitted = job.pieces(PIECE_BYTES).try_for_each(|piece| {
        let staged = inside(buffer, piece.extent);
        send(stream, staged, piece.from, piece.extent)?;
        send(stream, piece.to, staged, piece.extent)
    });
    buffer.busy_until = stream.point()?;
    submitted
}

/// Pins each piece of the pageable end for the length of its copy. A piece that cannot be pinned,
/// such as one of read-only memory, is staged.
///
/// # Safety
/// As for [`copy`].
unsafe fn in_place(runtime: &'static Runtime, stream: &Arc<Stream>, job: CopyJob) -> Result<()> {
    let mode = stream.device().wait_mode();
    // Behind held work, a failed wait would leave a copy that starts after its pin has gone.
    let before = stream.lock_for_work()?.point(Mark::PLAIN)?;
    if before.is_held() {
        before.wait(mode)?;
    }
    let mut previous: Option<(Pin, Point)> = None;
    let mut replace = |next| {
        let earlier = std::mem::replace(&mut previous, next);
        earlier.map_or(Ok(()), |(_pin, end)| end.wait(mode))
    };
    let result = job.pieces(PINNED_PIECE_BYTES).try_for_each(|piece| {
        let Some((pin, direct)) = Pin::for_copy(piece) else {
            // SAFETY: the caller's promise.
            return unsafe { staged(runtime, stream, piece) };
        };
        stream.submit(Command::Copy(direct))?;
        replace(Some((pin, stream.point()?)))
    });
    replace(None).and(result)
}

/// Pageable memory that is pinned for one copy.
struct Pin {
    address: usize,
    pinned: Option<hsa_rs::Pinned>,
}

/// Where the pins start. ROCr unpins by address alone, so it cannot tell two at one apart.
static PINS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

impl Pin {
    /// Pins the pageable end of `job`, and gives the direct copy that it then is.
    fn for_copy(mut job: CopyJob) -> Option<(Self, CopyJob)> {
        let device = job.to.device().or(job.from.device())?;
        let host = if job.from.is_pageable() {
            &mut job.from
        } else {
            &mut job.to
        };
        let len = host.range(job.extent).len();
        if len / MOST_PINNED_PER_BYTE > job.extent.bytes() {
            return None;
        }
        let pin = Self::new(device, host.address, len)?;
        (host.gpu_address, host.place) = (pin.pinned.as_ref()?.device_address(), Place::Pinned);
        Some((pin, CopyJob::between(job.to, job.from, job.extent)))
    }

    fn new(device: &Device, address: usize, len: usize) -> Option<Self> {
        if memory::find(address).is_some() {
            return None;
        }
        {
            let mut pins = PINS.lock();
            if pins.contains(&address) {
                return None;
            }
            pins.push(address);
        }
        let pool = device.pools.host_coherent;
        let pinned = pool.pin(address, len, &[device.gpu.agent()]).ok();
        Some(Self { address, pinned })
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        self.pinned = None;
        PINS.lock().retain(|&address| address != self.address);
    }
}
