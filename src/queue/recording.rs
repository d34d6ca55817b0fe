//! Launches compiled once into ready packets and resident arguments, for graphs to replay.
//!
//! Arguments are never written twice: a launch that is replaced gets new ones beside the old. A queue
//! keeps their memory until its replays have finished, so that is reused only when nothing reads
//! it. Packets can change in place, since a replay copies them.

use std::ops::Range;
use std::sync::Arc;

use hsa_rs::{Allocation, SignalHandle};

use super::arguments::{Dispatch, QueueArguments};
use super::packet::{Fences, Packet, Scope};
use super::{Gpu, MAX_KERNARG_BYTES, Result, kernarg_memory};
use crate::lock::{Mutex, rank};

const SMALLEST_BLOCK: usize = 1 << 10;
const LARGEST_BLOCK: usize = 2 * MAX_KERNARG_BYTES;
const SIZES: usize = (LARGEST_BLOCK / SMALLEST_BLOCK).ilog2() as usize + 1;

/// A GPU's memory for resident arguments, in blocks whose sizes are powers of two.
#[derive(Default)]
pub(super) struct ResidentBlocks(Mutex<Blocks>);

#[derive(Default)]
struct Blocks {
    slabs: Vec<Allocation>,
    /// The addresses of the free blocks of each size.
    free: [Vec<usize>; SIZES],
}

impl ResidentBlocks {
    fn take(&self, gpu: &Gpu, len: usize) -> Result<usize> {
        let Blocks { slabs, free } = &mut *self.0.lock();
        let free = &mut free[size_class(len)];
        if free.is_empty() {
            let slab = gpu.allocate_kernargs(LARGEST_BLOCK)?;
            free.extend((slab.address()..slab.address() + LARGEST_BLOCK).step_by(len));
            slabs.push(slab);
        }
        Ok(free.pop().expect("a slab holds at least one block"))
    }

    fn give_back(&self, address: usize, len: usize) {
        self.0.lock().free[size_class(len)].push(address);
    }
}

fn size_class(len: usize) -> usize {
    (len / SMALLEST_BLOCK).ilog2() as usize
}

/// The blocks that one recorder has taken, each as its address and size.
pub(super) struct ResidentArguments {
    gpu: &'static Gpu,
    blocks: Mutex<Vec<(usize, usize)>, rank::Index>,
    /// Those from before its first [renewal](Recorder::renew), which packets may still lead to.
    first: Option<Arc<Self>>,
}

impl Drop for ResidentArguments {
    fn drop(&mut self) {
        for &(address, len) in self.blocks.get_mut().iter() {
            self.gpu.resident_blocks.give_back(address, len);
        }
    }
}

#[derive(Clone)]
pub struct Recording {
    pub(super) packets: Vec<Packet>,
    pub(super) arguments: Arc<ResidentArguments>,
}

impl Recording {
    pub fn reserve(&mut self, launches: usize) {
        self.packets.reserve_exact(launches);
    }
}

/// Writes the recordings that it has begun. It takes only kernels that
/// [can be recorded](super::KernelLayout::can_be_recorded).
pub struct Recorder {
    arguments: Arc<ResidentArguments>,
    /// What is left of the last block, but for its last byte, which is spare.
    room: Range<usize>,
    bytes: usize,
    /// Whether it has written to the last block since it was published.
    is_unpublished: bool,
}

impl Recorder {
    pub fn new(gpu: &'static Gpu) -> Self {
        let blocks = Mutex::default();
        Self {
            arguments: Arc::new(ResidentArguments {
                gpu,
                blocks,
                first: None,
            }),
            room: 0..0,
            bytes: 0,
            is_unpublished: false,
        }
    }

    pub fn begin(&self) -> Recording {
        Recording {
            packets: Vec::new(),
            arguments: Arc::clone(&self.arguments),
        }
    }

    /// Goes on in other memory, and lets go of what it has written since the last renewal. Every
    /// launch that has ever been replaced must be replaced again before the next replay.
    pub fn renew(&mut self) {
        self.publish();
        let old = &self.arguments;
        self.arguments = Arc::new(ResidentArguments {
            gpu: old.gpu,
            blocks: Mutex::default(),
            first: Some(Arc::clone(old.first.as_ref().unwrap_or(old))),
        });
        self.room = 0..0;
    }

    /// Of all arguments that it has written.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a launch. With `overlaps`, it need not wait for the launches since the last one without.
    #[inline]
    pub fn push(
        &mut self,
        recording: &mut Recording,
        dispatch: &Dispatch<'_>,
        overlaps: bool,
    ) -> Result<()> {
        let packet = self.record(dispatch)?;
        let overlaps = overlaps && !recording.packets.is_empty();
        recording.packets.push(if overlaps {
            packet.without_barrier_bit()
        } else {
            packet
        });
        Ok(())
    }

    /// Puts a launch in the place of another. Replays that have been sent stay as they were.
    #[inline]
    pub fn replace(
        &mut self,
        recording: &mut Recording,
        index: usize,
        dispatch: &Dispatch<'_>,
    ) -> Result<()> {
        let old = &mut recording.packets[index];
        *old = self.record(dispatch)?.with_header_of(old);
        if !Arc::ptr_eq(&recording.arguments, &self.arguments) {
            recording.arguments = Arc::clone(&self.arguments);
        }
        Ok(())
    }

    /// Must come between writing a launch and replaying it. The GPU may have cached what the memory
    /// held before.
    #[inline]
    pub fn publish(&mut self) {
        if !std::mem::take(&mut self.is_unpublished) {
            return;
        }
        let gpu = self.arguments.gpu;
        if gpu.settings().kernarg_memory.flush_bytes() > 0 {
            // SAFETY: the byte is in our last block, behind all arguments.
            kernarg_memory::flush(unsafe { &mut *(self.room.start as *mut u8) });
        }
        gpu.note_outside_write();
    }

    #[inline(always)]
    fn record(&mut self, dispatch: &Dispatch<'_>) -> Result<Packet> {
        let (gpu, (len, align)) = (self.arguments.gpu, dispatch.block());
        let align = gpu.kernarg_line().max(align);
        let mut start = self.room.start.next_multiple_of(align);
        if start + len > self.room.end {
            self.take_block(len + align)?;
            start = self.room.start.next_multiple_of(align);
        }
        assert!(start + len <= self.room.end, "a block holds any arguments");
        self.bytes += start + len - self.room.start;
        (self.room.start, self.is_unpublished) = (start + len, true);
        // SAFETY: the range is inside a block that is ours, and no packet leads to it yet.
        let block = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, len) };
        dispatch.write_arguments(block, &QueueArguments::default());
        let fences = Fences {
            acquire: gpu.least_acquire(),
            release: Scope::Agent,
        };
        Ok(dispatch.packet(fences, start, SignalHandle::default()))
    }

    #[cold]
    fn take_block(&mut self, least: usize) -> Result<()> {
        // The next block may be in host memory, where a flush would do nothing for this one.
        self.publish();
        let (gpu, mut blocks) = (self.arguments.gpu, self.arguments.blocks.lock());
        let (_, last) = blocks.last().copied().unwrap_or_default();
        let size = (4 * last).max(least).next_power_of_two();
        let size = size.clamp(SMALLEST_BLOCK, LARGEST_BLOCK);
        let address = gpu.resident_blocks.take(gpu, size)?;
        blocks.push((address, size));
        self.room = address..address + size - 1;
        Ok(())
    }
}
