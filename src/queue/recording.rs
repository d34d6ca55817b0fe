//! Launches compiled once into ready packets and resident arguments, for graphs to replay.
//!
//! A recording never changes. A queue that replays it keeps it until that replay has finished, so
//! its argument memory is reused only when nothing reads it.

use hsa_rs::{Allocation, SignalHandle};
use parking_lot::Mutex;

use super::arguments::{Dispatch, QueueArguments};
use super::packet::{Fences, Packet, Scope};
use super::{Gpu, MAX_KERNARG_BYTES, Result};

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
            let slab = gpu
                .settings()
                .kernarg_pool
                .allocate_executable(LARGEST_BLOCK)?;
            slab.allow_access(&[gpu.agent()])?;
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

pub struct Recording {
    gpu: &'static Gpu,
    pub(super) packets: Vec<Packet>,
    /// The address and size of each block of arguments.
    blocks: Vec<(usize, usize)>,
    /// How much of the last block is in use.
    used: usize,
}

impl Recording {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self {
            gpu,
            packets: Vec::new(),
            blocks: Vec::new(),
            used: 0,
        }
    }

    /// Adds a launch whose kernel [can be recorded](super::KernelLayout::can_be_recorded). With
    /// `overlaps`, it need not wait for the launches since the last one without.
    pub fn push(&mut self, dispatch: &Dispatch<'_>, overlaps: bool) -> Result<()> {
        let (len, align) = dispatch.block();
        let start = self.reserve(len, self.gpu.kernarg_line().max(align))?;
        // SAFETY: the range is inside a block that is ours, and that no GPU reads yet.
        let block = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, len) };
        dispatch.write_arguments(block, &QueueArguments::default());
        let fences = Fences {
            acquire: self.gpu.least_acquire(),
            release: Scope::Agent,
        };
        let packet = dispatch.packet(fences, start, SignalHandle::default());
        let overlaps = overlaps && !self.packets.is_empty();
        self.packets.push(if overlaps {
            packet.without_barrier_bit()
        } else {
            packet
        });
        Ok(())
    }

    /// Ends the recording. The GPU may have cached what its memory held before.
    pub fn finish(self) -> std::sync::Arc<Self> {
        self.gpu.note_outside_write();
        std::sync::Arc::new(self)
    }

    fn reserve(&mut self, len: usize, align: usize) -> Result<usize> {
        loop {
            let (address, size) = self.blocks.last().copied().unwrap_or_default();
            let start = (address + self.used).next_multiple_of(align);
            if start + len <= address + size {
                self.used = start + len - address;
                return Ok(start);
            }
            let size = (4 * size).max(len + align).next_power_of_two();
            let size = size.clamp(SMALLEST_BLOCK, LARGEST_BLOCK);
            self.blocks
                .push((self.gpu.resident_blocks.take(self.gpu, size)?, size));
            self.used = 0;
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        for &(address, len) in &self.blocks {
            self.gpu.resident_blocks.give_back(address, len);
        }
    }
}
