//! One hardware queue, which several streams may share, and what is known of its progress.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crossbeam::utils::CachePadded;
use hsa_rs::{Priority, Queue};

use super::abandonable::call_abandonably;
use super::arguments::QueueArguments;
use super::kernarg_ring::KernargRing;
use super::packet::Packet;
use super::packet_ring::PacketRing;
use super::progress::Progress;
use super::writer::{State, Writer};
use super::{Completion, Gpu, Mark, Result, health};
use crate::brief_lock::BriefLock;
use crate::lock::rank;

/// Queues live until the process ends. ROCr 6.4 and 7.2 keep the address of one that has been destroyed,
/// and follow it when an allocation next fails.
pub struct HardwareQueue {
    pub(super) gpu: &'static Gpu,
    pub(super) hsa: &'static Queue,
    pub(super) arguments: QueueArguments,
    /// Bytes behind each launch's arguments, with which those are flushed.
    pub(super) flush_bytes: usize,
    /// The index after the last packet. Written under the lock, and read without it.
    submitted: AtomicU64,
    /// The index after the last marker, likewise.
    marked: AtomicU64,
    /// All packets below this index have finished and released their writes to the system.
    finished: AtomicU64,
    /// The kernel descriptor in each slot of the ring, or 0, for the report of a fault.
    kernels: Box<[AtomicU64]>,
    pub(super) state: CachePadded<BriefLock<State, rank::Queue>>,
}

impl HardwareQueue {
    pub(super) fn open(gpu: &'static Gpu, priority: Priority) -> Result<&'static Self> {
        let settings = gpu.settings();
        let (slots, on_error) = (settings.ring_slots, settings.on_queue_error);
        let create = move || Queue::new(gpu.agent(), slots, priority, on_error);
        Self::open_with(gpu, move || Ok(create()?))
    }

    /// `create` gives a queue that has had no packet yet. All else that can fail comes first, so that
    /// no queue is destroyed, and a shortage is [found](super::room) before ROCr meets it.
    pub(super) fn open_with(
        gpu: &'static Gpu,
        create: impl FnOnce() -> Result<Queue> + Send + 'static,
    ) -> Result<&'static Self> {
        let settings = gpu.settings();
        let kernargs = KernargRing::new(gpu)?;
        let mut progress = Progress::new(settings.ring_slots)?;
        gpu.check_device_room()?;
        let _turn = gpu.creation_turn()?;
        health::check()?;
        // On an idle GPU nothing has been seen to keep ROCr waiting here.
        let hsa = match gpu.is_idle() {
            true => create(),
            false => call_abandonably(create)?,
        }?;
        // Only the cooperative queue has another size, and that one is counted, not destroyed.
        if hsa.slots() != settings.ring_slots {
            progress = Progress::new(hsa.slots())?;
        }
        let hsa: &'static Queue = Box::leak(Box::new(hsa));
        let [shared_base, private_base] = hsa.apertures();
        let state = State::new(
            PacketRing::new(hsa, settings.ring_in_device_memory),
            kernargs,
            progress,
        );
        Ok(Box::leak(Box::new(Self {
            gpu,
            hsa,
            arguments: QueueArguments {
                private_base,
                shared_base,
                queue: hsa.address() as u64,
            },
            flush_bytes: settings.kernarg_memory.flush_bytes(),
            submitted: AtomicU64::new(0),
            marked: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            kernels: (0..hsa.slots()).map(|_| AtomicU64::new(0)).collect(),
            state: CachePadded::new(BriefLock::new(state)),
        })))
    }

    #[inline]
    pub(super) fn lock(&'static self) -> Writer {
        Writer::new(self)
    }

    #[inline]
    pub(super) fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Relaxed)
    }

    /// Notes that `packets` are about to go out, from `index` on.
    #[inline]
    pub(super) fn note_submitted(&self, index: u64, packets: &[Packet]) {
        /// Two cache lines. The processor does not see the pattern when queues take turns.
        const SLOTS_AHEAD: usize = 16;
        let mask = self.kernels.len() - 1;
        let ahead = (index as usize + SLOTS_AHEAD) & mask;
        hsa_rs::prefetch_for_store(self.kernels.as_ptr().wrapping_add(ahead).addr());
        for (index, packet) in (index as usize..).zip(packets) {
            self.kernels[index & mask].store(packet.kernel_descriptor(), Ordering::Relaxed);
        }
        self.submitted
            .store(index + packets.len() as u64, Ordering::Relaxed);
    }

    /// Notes that the last packet is a marker.
    #[inline]
    pub(super) fn note_marked(&self) {
        self.marked.store(self.submitted(), Ordering::Relaxed);
    }

    /// Only a marker can tell that a queue is idle.
    #[inline]
    pub(super) fn may_be_found_idle(&self) -> bool {
        self.marked.load(Ordering::Relaxed) == self.submitted()
    }

    /// The host has seen all packets below this index finish and release their writes.
    #[inline]
    pub(super) fn finished(&self) -> u64 {
        // Pairs with `note_finished`.
        self.finished.load(Ordering::Acquire)
    }

    #[inline]
    pub(super) fn has_finished(&self, end: u64) -> bool {
        end <= self.finished()
    }

    pub(super) fn note_finished(&self, end: u64) {
        self.finished.fetch_max(end, Ordering::Release);
    }

    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.has_finished(self.submitted())
    }

    /// Whether the GPU has surely not taken all packets yet. The read index of an idle queue may
    /// lag by a few.
    pub(super) fn has_backlog(&self) -> bool {
        self.submitted().saturating_sub(self.hsa.read_index()) > 8
    }

    /// As [`Writer::completion_of`].
    pub(super) fn completion_of(&'static self, end: u64, mark: Mark) -> Result<Arc<Completion>> {
        self.lock().completion_of(end, mark)
    }

    /// The descriptors of the kernels not known to have finished, the likeliest to be running first.
    pub(super) fn kernels_in_flight(&self, trusts_markers: bool) -> Vec<u64> {
        let (mut end, slots) = (self.submitted(), self.kernels.len() as u64);
        let mut start = self.finished().max(end.saturating_sub(slots));
        // The thread that holds the lock may never let go of it, so it gets a second.
        if trusts_markers && let Some(state) = self.state.try_lock_for(Duration::from_secs(1)) {
            let running = state.between_markers();
            (start, end) = (start.max(running.start), end.min(running.end));
        }
        let read = self.hsa.read_index();
        let mut indices: Vec<u64> = (start..end).collect();
        indices.sort_by_key(|index| index.abs_diff(read));
        let kernel = |index: u64| self.kernels[(index % slots) as usize].load(Ordering::Relaxed);
        indices
            .into_iter()
            .map(kernel)
            .filter(|&descriptor| descriptor != 0)
            .collect()
    }
}
