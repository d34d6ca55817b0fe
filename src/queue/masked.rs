//! The queues of streams with a mask of compute units.
//!
//! No queue can be [closed](HardwareQueue), so these pass from stream to stream. There are never
//! more than the most such streams that were alive at once, and [`MOST_DRAINING`].

use crossbeam::queue::SegQueue;
use hsa_rs::Priority;

use super::gpu::{Slots, new_slots};
use super::hardware::HardwareQueue;
use super::{Error, Gpu, Mark, Result, wait};

/// The driver runs out before.
const MOST_QUEUES: usize = 256;

/// With this many queues still at work for destroyed streams, a new stream waits for one of them.
const MOST_DRAINING: usize = 4;

pub(super) struct MaskedQueues {
    pub all: Slots,
    /// Those that no stream has. Taken from only under the lock for the choice of a queue.
    vacated: SegQueue<&'static HardwareQueue>,
}

impl MaskedQueues {
    pub fn new() -> Self {
        Self {
            all: new_slots(MOST_QUEUES),
            vacated: SegQueue::new(),
        }
    }

    fn take_idle(&self) -> Option<&'static HardwareQueue> {
        (0..self.vacated.len())
            .filter_map(|_| self.vacated.pop())
            .find(|queue| {
                queue.lock().retire();
                let is_idle = queue.is_idle();
                if !is_idle {
                    self.vacated.push(queue);
                }
                is_idle
            })
    }
}

/// A queue that one stream has to itself, until this is dropped.
pub(super) struct MaskedQueue(&'static HardwareQueue);

impl MaskedQueue {
    pub fn queue(&self) -> &'static HardwareQueue {
        self.0
    }
}

impl Drop for MaskedQueue {
    fn drop(&mut self) {
        let queue = self.0;
        // The marker tells the next user when the mask may change.
        if queue.is_idle() || queue.completion_of(queue.submitted(), Mark::PLAIN).is_ok() {
            queue.gpu.masked.vacated.push(queue);
        }
    }
}

impl Gpu {
    /// An idle queue that runs kernels only on the compute units that have a bit in `mask`.
    pub(super) fn masked_queue(&'static self, mask: &[u32]) -> Result<MaskedQueue> {
        let mut taken = None;
        wait::nap_until(|| {
            taken = self.take_masked_queue();
            taken.is_some()
        })?;
        let queue = MaskedQueue(taken.expect("the wait has ended")?);
        queue.0.hsa.set_unit_mask(mask)?;
        Ok(queue)
    }

    /// `None` means that the caller has to wait for the work of a destroyed stream.
    fn take_masked_queue(&'static self) -> Option<Result<&'static HardwareQueue>> {
        let _opening = self.opening.lock();
        if let Some(idle) = self.masked.take_idle() {
            return Some(Ok(idle));
        }
        let draining = self.masked.vacated.len();
        if draining >= MOST_DRAINING {
            return None;
        }
        let opened = self.open_into(&self.masked.all, Priority::Normal);
        match opened.and_then(|queue| queue.ok_or(Error::TooManyQueues)) {
            Err(_) if draining > 0 => None,
            opened => Some(opened),
        }
    }
}
