//! One hardware queue, which several streams may share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam::utils::CachePadded;
use hsa_rs::{Priority, Queue, SignalHandle};
use parking_lot::{Mutex, MutexGuard};

use super::arguments::{Dispatch, QueueArguments};
use super::completion::{self, Completion, Source, Wake};
use super::kernarg_ring::KernargRing;
use super::packet::{DispatchFields, Fences, Packet, Scope};
use super::packet_ring::PacketRing;
use super::{Gpu, Result, wait};

/// Queues live until the process ends.
pub struct HardwareQueue {
    gpu: &'static Gpu,
    queue: &'static Queue,
    arguments: QueueArguments,
    /// The index after the last packet. Written under the lock, and read without it.
    submitted: AtomicU64,
    /// All packets below this index have finished and released their writes to the system.
    finished: AtomicU64,
    /// The kernel descriptor in each slot of the ring, or 0, for the report of a fault.
    kernels: Box<[AtomicU64]>,
    state: CachePadded<Mutex<State>>,
}

struct State {
    packets: PacketRing,
    kernargs: KernargRing,
    /// Markers not yet known to have finished, oldest first.
    markers: VecDeque<Arc<Completion>>,
    /// What barriers wait for, each with the index after its barrier, oldest first.
    awaited: VecDeque<(u64, Arc<Completion>)>,
    awaited_since_marker: usize,
    /// Finished polled markers that nobody else holds.
    spare: Vec<Arc<Completion>>,
    /// Whether a barrier has waited for a copy engine or a peer since the last launch.
    acquire_owed: bool,
    /// The count of completions seen, as of the last launch.
    seen_count: u64,
}

/// The right to write to a queue.
pub(super) struct Writer {
    queue: &'static HardwareQueue,
    state: MutexGuard<'static, State>,
}

impl HardwareQueue {
    pub(super) fn open(gpu: &'static Gpu, priority: Priority) -> Result<&'static Self> {
        let settings = gpu.settings();
        let queue = Queue::new(
            gpu.agent(),
            settings.ring_slots,
            priority,
            settings.on_queue_error,
        )?;
        let kernargs = KernargRing::new(settings.kernarg_pool, gpu.agent(), settings.cache_line)?;
        let queue: &'static Queue = Box::leak(Box::new(queue));
        let [shared_base, private_base] = queue.apertures();
        let state = State {
            packets: PacketRing::new(queue, settings.ring_in_device_memory),
            kernargs,
            markers: VecDeque::new(),
            awaited: VecDeque::new(),
            awaited_since_marker: 0,
            spare: Vec::new(),
            acquire_owed: true,
            seen_count: 0,
        };
        Ok(Box::leak(Box::new(Self {
            gpu,
            queue,
            arguments: QueueArguments {
                private_base,
                shared_base,
                queue: queue.address() as u64,
                services: settings.services_address as u64,
            },
            submitted: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            kernels: (0..queue.slots()).map(|_| AtomicU64::new(0)).collect(),
            state: CachePadded::new(Mutex::new(state)),
        })))
    }

    #[inline]
    pub(super) fn lock(&'static self) -> Writer {
        Writer {
            queue: self,
            state: self.state.lock(),
        }
    }

    pub(super) fn address(&self) -> usize {
        self.queue.address()
    }

    #[inline]
    pub(super) fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Relaxed)
    }

    /// Whether the host has seen all packets below `end` finish.
    #[inline]
    pub(super) fn has_finished(&self, end: u64) -> bool {
        // Pairs with `note_finished`.
        end <= self.finished.load(Ordering::Acquire)
    }

    pub(super) fn note_finished(&self, end: u64) {
        self.finished.fetch_max(end, Ordering::Release);
    }

    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.has_finished(self.submitted())
    }

    /// A guess at how busy the queue is: the packets that the GPU has not taken yet.
    pub(super) fn backlog(&self) -> u64 {
        self.submitted().saturating_sub(self.queue.read_index())
    }

    /// A completion that covers all packets below `end`: a marker in flight, or else a new one.
    pub(super) fn completion_of(&'static self, end: u64) -> Result<Arc<Completion>> {
        let mut writer = self.lock();
        let markers = &writer.state.markers;
        let before = |marker: &Arc<Completion>| marker.position().is_some_and(|(_, at)| at < end);
        match markers.get(markers.partition_point(before)) {
            Some(marker) => Ok(Arc::clone(marker)),
            None => writer.mark(&[], Wake::Polled),
        }
    }

    /// Asks for an interrupt right behind the marker that ends at `end`, if that is the last packet.
    pub(super) fn interrupt_after(&'static self, end: u64) -> Result<Option<Arc<Completion>>> {
        let mut writer = self.lock();
        if writer.end() != end || !writer.state.packets.has_room(1) {
            return Ok(None);
        }
        // The marker before has released all there is.
        let fences = Fences {
            acquire: Scope::None,
            release: Scope::None,
        };
        writer
            .signalled_barrier(fences, &[], Wake::Interrupt)
            .map(Some)
    }

    /// The descriptors of the kernels not known to have finished, the likeliest to be running first.
    pub(super) fn kernels_in_flight(&self) -> Vec<u64> {
        let (end, slots) = (self.submitted(), self.kernels.len() as u64);
        let start = self
            .finished
            .load(Ordering::Relaxed)
            .max(end.saturating_sub(slots));
        let read = self.queue.read_index();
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

impl Writer {
    #[inline]
    pub fn queue(&self) -> &'static HardwareQueue {
        self.queue
    }

    /// The index after the last packet.
    #[inline]
    pub fn end(&self) -> u64 {
        self.state.packets.next_index()
    }

    #[inline]
    pub fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let (len, align) = dispatch.block();
        self.make_room(|state| state.packets.has_room(1) && state.kernargs.has_room(len, align))?;
        let state = &mut *self.state;
        let block = state.kernargs.take(len, align);
        dispatch.write_arguments(block.bytes, &self.queue.arguments);

        let seen_count = completion::seen_count();
        let stale = state.acquire_owed | (state.seen_count != seen_count) | block.signal.is_some();
        (state.acquire_owed, state.seen_count) = (false, seen_count);
        let acquire = if stale {
            Scope::System
        } else {
            self.queue.gpu.least_acquire()
        };

        let Dispatch { kernel, shape, .. } = dispatch;
        let fields = DispatchFields {
            group: shape.group,
            grid: shape.grid,
            private_bytes: dispatch.private_bytes(),
            group_bytes: kernel.group_bytes + shape.dynamic_lds,
            descriptor: kernel.descriptor,
            kernargs: block.bytes.as_ptr().addr(),
            signal: block.signal.unwrap_or_default(),
        };
        let fences = Fences {
            acquire,
            release: Scope::Agent,
        };
        self.push(Packet::dispatch(fences, &fields), kernel.descriptor);
        Ok(())
    }

    /// Holds later packets back until all of `after` are done.
    pub fn barrier(&mut self, after: &[Arc<Completion>]) -> Result<()> {
        /// Without markers we never learn that barriers have passed, and keep their signals.
        const MOST_AWAITED_BETWEEN_MARKERS: usize = 256;
        if self.state.awaited_since_marker >= MOST_AWAITED_BETWEEN_MARKERS {
            return self.mark(after, Wake::Polled).map(drop);
        }
        self.make_room(|state| state.packets.has_room(1))?;
        self.await_all(after);
        let fences = Fences {
            acquire: Scope::None,
            release: Scope::None,
        };
        let signals = after.iter().map(|completion| completion.handle());
        self.push(Packet::barrier(fences, signals, SignalHandle::default()), 0);
        Ok(())
    }

    /// As [`barrier`](Self::barrier), then releases to system scope and signals.
    pub fn mark(&mut self, after: &[Arc<Completion>], wake: Wake) -> Result<Arc<Completion>> {
        self.make_room(|state| state.packets.has_room(1))?;
        self.await_all(after);
        // Other queues of this GPU that wait for the marker rely on this acquire.
        let acquire = if self.state.acquire_owed {
            Scope::System
        } else {
            Scope::None
        };
        self.signalled_barrier(
            Fences {
                acquire,
                release: Scope::System,
            },
            after,
            wake,
        )
    }

    fn signalled_barrier(
        &mut self,
        fences: Fences,
        after: &[Arc<Completion>],
        wake: Wake,
    ) -> Result<Arc<Completion>> {
        let marker = self.new_marker(wake)?;
        let signals = after.iter().map(|completion| completion.handle());
        self.push(Packet::barrier(fences, signals, marker.handle()), 0);
        self.state.markers.push_back(Arc::clone(&marker));
        self.state.awaited_since_marker = 0;
        Ok(marker)
    }

    /// Keeps `after` alive until the next packet has finished.
    fn await_all(&mut self, after: &[Arc<Completion>]) {
        let end = self.end() + 1;
        for completion in after {
            self.state.acquire_owed |= !completion.is_marker_of(self.queue.gpu);
            self.state.awaited.push_back((end, Arc::clone(completion)));
        }
        self.state.awaited_since_marker += after.len();
    }

    fn new_marker(&mut self, wake: Wake) -> Result<Arc<Completion>> {
        self.retire();
        let source = Source::Queue {
            queue: self.queue,
            end: self.end() + 1,
        };
        if wake == Wake::Polled
            && let Some(mut marker) = self.state.spare.pop()
            && let Some(unshared) = Arc::get_mut(&mut marker)
        {
            unshared.reuse(source);
            return Ok(marker);
        }
        Completion::new(self.queue.gpu, wake, source)
    }

    /// Lets go of the markers that have finished, and of what the barriers before them awaited.
    pub fn retire(&mut self) {
        let state = &mut *self.state;
        while let Some(marker) = state.markers.pop_front_if(|marker| marker.is_done()) {
            if marker.wake() == Wake::Polled && Arc::strong_count(&marker) == 1 {
                state.spare.push(marker);
            }
        }
        while state
            .awaited
            .pop_front_if(|(end, _)| self.queue.has_finished(*end))
            .is_some()
        {}
    }

    #[inline]
    fn push(&mut self, packet: Packet, descriptor: u64) {
        let (index, kernels) = (self.end(), &self.queue.kernels);
        kernels[index as usize & (kernels.len() - 1)].store(descriptor, Ordering::Relaxed);
        self.queue.submitted.store(index + 1, Ordering::Relaxed);
        self.state.packets.push(packet);
    }

    #[inline]
    fn make_room(&mut self, has_room: impl Fn(&mut State) -> bool) -> Result<()> {
        if has_room(&mut self.state) {
            Ok(())
        } else {
            self.wait_for_room(&has_room)
        }
    }

    /// The GPU has a ring's worth of work, so there is no hurry, and other threads get the lock.
    #[cold]
    fn wait_for_room(&mut self, has_room: &dyn Fn(&mut State) -> bool) -> Result<()> {
        let lock = &self.queue.state;
        while !has_room(&mut self.state) {
            MutexGuard::unlocked(&mut self.state, || {
                wait::nap_until(|| has_room(&mut lock.lock()))
            })?;
        }
        Ok(())
    }
}
