//! Pinned buffers through which pageable memory is copied.

use std::collections::VecDeque;
use std::sync::Arc;

use super::memory::{HUGE_PAGE_BYTES, Region};
use super::stream::Point;
use super::{Device, Result, Runtime};
use crate::lock::Mutex;
use crate::queue::WaitMode;

/// The size of each buffer, and so the most in a piece of a copy. The largest copy that is always
/// staged fills two, so the CPU and the GPU overlap and an upload waits for neither buffer.
pub const PIECE_BYTES: usize = 512 << 10;
/// Buffers are cut from allocations of this size, for which ROCr asks for a huge page. On small
/// pages the CPU takes longer to fill them.
const BLOCK_BYTES: usize = HUGE_PAGE_BYTES;
/// Beyond this many, a copy waits for its own buffers instead of leaving them behind.
const MOST_KEPT: usize = 16;

/// A device's buffers that no copy holds, oldest first. The GPU may still be reading some.
#[derive(Default)]
pub struct Staging(Mutex<VecDeque<Buffer>>);

pub struct Buffer {
    block: Arc<hsa_rs::Allocation>,
    offset: usize,
    /// The last work that uses the buffer.
    pub busy_until: Point,
}

impl Buffer {
    /// The buffers of a new block, which lives as long as any of them.
    fn allocate(runtime: &Runtime, device: &Device) -> Result<impl Iterator<Item = Self>> {
        let block = Arc::new(device.pools.host_coherent.allocate(BLOCK_BYTES)?);
        block.allow_access(&runtime.agents)?;
        let offsets = (0..BLOCK_BYTES).step_by(PIECE_BYTES);
        Ok(offsets.map(move |offset| Self {
            block: Arc::clone(&block),
            offset,
            busy_until: Point::Passed,
        }))
    }

    pub fn region(&self, len: usize) -> Region {
        Region {
            address: self.block.address() + self.offset,
            len: PIECE_BYTES,
            device: None,
        }
        .slice(0, len)
    }

    /// Waits until the GPU has finished with the buffer.
    pub fn wait(&mut self, mode: WaitMode) -> Result<()> {
        self.busy_until.wait(mode)?;
        self.busy_until = Point::Passed;
        Ok(())
    }

    fn is_free(&self) -> bool {
        self.busy_until.is_passed()
    }
}

/// The buffers that one copy takes turns with: the CPU works on one while the GPU has the other.
pub struct Turns {
    runtime: &'static Runtime,
    device: &'static Device,
    buffers: [Option<Buffer>; 2],
}

impl Turns {
    pub fn new(runtime: &'static Runtime, device: &'static Device) -> Self {
        Self {
            runtime,
            device,
            buffers: [None, None],
        }
    }

    /// The buffer for the piece with this number. A copy never waits for another's buffer, since
    /// that one's stream may be waiting for this thread.
    pub fn buffer(&mut self, piece: usize) -> Result<&mut Buffer> {
        let place = &mut self.buffers[piece % 2];
        if let Some(buffer) = place {
            return Ok(buffer);
        }
        // The one that was used last is the likeliest to be in the CPU's caches.
        let spare = {
            let mut kept = self.device.staging.0.lock();
            kept.iter()
                .rposition(Buffer::is_free)
                .and_then(|index| kept.remove(index))
        };
        Ok(place.insert(match spare {
            Some(buffer) => buffer,
            None => {
                let mut new = Buffer::allocate(self.runtime, self.device)?;
                let first = new.next().expect("a block holds a buffer");
                self.device.staging.0.lock().extend(new);
                first
            }
        }))
    }
}

impl Drop for Turns {
    fn drop(&mut self) {
        let kept = &self.device.staging.0;
        for mut buffer in self.buffers.iter_mut().filter_map(Option::take) {
            let is_surplus = kept.lock().len() >= MOST_KEPT;
            if !(is_surplus && buffer.wait(self.device.wait_mode()).is_ok()) {
                kept.lock().push_back(buffer);
            }
        }
    }
}
