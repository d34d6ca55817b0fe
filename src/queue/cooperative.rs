//! A GPU's one queue for kernels that synchronise their grid.

use std::sync::{Arc, OnceLock};

use hsa_rs::Queue;
use zerocopy::{Immutable, IntoBytes};

use super::hardware::HardwareQueue;
use super::{Completion, Dispatch, Gpu, Mark, Result};
use crate::lock::{Mutex, rank};

/// A grid's place among those of a launch on several GPUs. The default is for a grid on its own.
#[derive(Debug, Clone, Copy, Default, IntoBytes, Immutable)]
#[repr(C)]
pub struct GridPlace {
    /// The address of the word at which the grids meet.
    pub meeting: u64,
    pub index: u32,
    pub count: u32,
    /// The work-items of the grids before this one, and of all.
    pub items_before: u64,
    pub items: u64,
}

/// What AMD's device library finds through a cooperative kernel's hidden argument.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct GridState {
    place: GridPlace,
    /// Where workgroups meet on a GPU that does without GWS.
    meeting: u64,
    workgroups: u64,
}

#[derive(Default)]
pub(super) struct CooperativeQueue {
    queue: OnceLock<&'static HardwareQueue>,
    /// Held to open the queue, and so that nothing gets between a set-up and its kernel while a
    /// thread waits for room.
    turn: Mutex<(), rank::QueueChoice>,
}

impl CooperativeQueue {
    pub fn if_open(&self) -> Option<&'static HardwareQueue> {
        self.queue.get().copied()
    }
}

impl Gpu {
    /// Opens the cooperative queue, so that a later launch cannot fail for want of it.
    pub fn open_cooperative_queue(&'static self) -> Result<()> {
        self.cooperative_queue().map(drop)
    }

    fn cooperative_queue(&'static self) -> Result<&'static HardwareQueue> {
        if let Some(queue) = self.cooperative.if_open() {
            return Ok(queue);
        }
        let _turn = self.cooperative.turn.lock();
        if let Some(queue) = self.cooperative.if_open() {
            return Ok(queue);
        }
        let settings = self.settings();
        let (slots, on_error) = (settings.ring_slots, settings.on_queue_error);
        let queue = HardwareQueue::open_with(self, move || {
            let hsa = Queue::cooperative(self.agent(), slots, on_error)?;
            match hsa.read_index() {
                0 => Ok(hsa),
                _ => Err(super::Error::CooperativeQueueTaken),
            }
        })?;
        Ok(self.cooperative.queue.get_or_init(|| queue))
    }

    /// Runs `set_up` and then `kernel` on the cooperative queue, once `after` is done. With no
    /// `place` the kernel gets 1 for the address of its state, as HIP 5.2's expect of a single grid.
    pub(super) fn run_cooperatively(
        &'static self,
        after: Option<Arc<Completion>>,
        set_up: Option<&Dispatch<'_>>,
        kernel: &Dispatch<'_>,
        place: Option<GridPlace>,
    ) -> Result<Arc<Completion>> {
        let queue = self.cooperative_queue()?;
        let _turn = self.cooperative.turn.lock();
        let mut writer = queue.lock();
        if let Some(after) = after.filter(|after| !after.is_on(queue)) {
            writer.barrier(&[after])?;
        }
        if let Some(set_up) = set_up {
            writer.dispatch(set_up)?;
        }
        let state = GridState {
            place: place.unwrap_or_default(),
            meeting: 0,
            workgroups: kernel.shape.block_count(),
        };
        writer.dispatch_with(kernel, None, size_of_val(&state), |arguments, behind| {
            behind.copy_from_slice(state.as_bytes());
            if let Some(offset) = kernel.kernel.grid_state {
                let address = place.map_or(1, |_| behind.as_ptr().addr());
                arguments[offset..][..8].copy_from_slice(address.as_bytes());
            }
        })?;
        writer.mark(&[], Mark::PLAIN)
    }
}
