//! Memory for the arguments of a hardware queue's launches.
//!
//! The ring is cut into chunks. The first launch in each chunk carries a signal, which vouches
//! that all readers of the chunk before it have finished. It also acquires at system scope, since
//! the GPU may still have the chunk's old contents in its L2 cache.

use std::ops::Range;

use hsa_rs::{Allocation, Signal, SignalHandle};

use super::Gpu;

const CHUNKS: usize = 8;
const CHUNK_BYTES: usize = 128 << 10;

/// How far ahead memory is fetched, in the shortest blocks.
const PREFETCHED_BLOCKS: usize = 4;

/// The largest block of arguments, and the largest alignment of one, that a launch may ask for.
pub const MAX_KERNARG_BYTES: usize = CHUNK_BYTES / 2;

pub struct KernargRing {
    memory: Allocation,
    /// Blocks start on a multiple of this.
    line: usize,
    /// The unused addresses of the current chunk.
    free: Range<usize>,
    chunk: usize,
    /// For each chunk, a signal that is 0 when the GPU no longer reads it.
    vacated: Vec<Signal>,
}

/// The memory for one launch.
pub struct Block<'a> {
    pub bytes: &'a mut [u8],
    /// For the first block of a chunk, the signal that its launch must carry.
    pub signal: Option<SignalHandle>,
}

impl KernargRing {
    pub fn new(gpu: &Gpu) -> hsa_rs::Result<Self> {
        let memory = gpu.allocate_kernargs(CHUNKS * CHUNK_BYTES)?;
        Ok(Self {
            free: memory.address()..memory.address() + CHUNK_BYTES,
            memory,
            line: gpu.kernarg_line(),
            chunk: 0,
            vacated: (0..CHUNKS)
                .map(|_| Signal::polled(0))
                .collect::<hsa_rs::Result<_>>()?,
        })
    }

    /// Where a block would go in the current chunk, if it fits.
    #[inline]
    fn place(&self, len: usize, align: usize) -> Option<usize> {
        let mask = self.line.max(align) - 1;
        let start = (self.free.start + mask) & !mask;
        (start + len <= self.free.end).then_some(start)
    }

    #[inline]
    pub fn has_room(&self, len: usize, align: usize) -> bool {
        self.place(len, align).is_some() || self.vacated[(self.chunk + 1) % CHUNKS].load() == 0
    }

    /// Takes a block, for which [`has_room`](Self::has_room) has just answered yes.
    #[inline]
    pub fn take(&mut self, len: usize, align: usize) -> Block<'_> {
        let (start, signal) = match self.place(len, align) {
            Some(start) => (start, None),
            None => {
                let signal = self.enter_next_chunk();
                (
                    self.place(len, align).expect("a block fits an empty chunk"),
                    Some(signal),
                )
            }
        };
        self.free.start = start + len;
        let ahead = start + PREFETCHED_BLOCKS * self.line;
        hsa_rs::prefetch_for_store(ahead);
        hsa_rs::prefetch_for_store(ahead + 64);
        // SAFETY: the range is inside our allocation, and the GPU has finished with it.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, len) };
        Block { bytes, signal }
    }

    #[cold]
    fn enter_next_chunk(&mut self) -> SignalHandle {
        let left = &self.vacated[self.chunk];
        left.rearm(1);
        self.chunk = (self.chunk + 1) % CHUNKS;
        let start = self.memory.address() + self.chunk * CHUNK_BYTES;
        self.free = start..start + CHUNK_BYTES;
        left.handle()
    }
}
