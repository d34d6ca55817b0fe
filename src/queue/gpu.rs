//! One GPU's hardware queues and copy engines.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use crossbeam::queue::SegQueue;
use hsa_rs::{Agent, Allocation, Pool, Priority, Signal, SignalHandle, Status};

use super::completion::{self, Completion, Source, Wake};
use super::cooperative::CooperativeQueue;
use super::engine_copies::EngineCopies;
use super::hardware::HardwareQueue;
use super::health::{self, Failure, FailureKind};
use super::masked::MaskedQueues;
use super::packet::Scope;
use super::recording::ResidentBlocks;
use super::writer::Writer;
use super::{KernargMemory, Mark, Result, WaitMode};
use crate::lock::{Mutex, rank};
use crate::nap::outlast_shortage;
use crate::seldom::Seldom;

/// What the queues need to know of a GPU and of the user's settings.
pub struct GpuSettings {
    pub agent: Agent,
    /// 9 for gfx90a, 11 for gfx1100.
    pub generation: u32,
    pub cache_line: usize,
    pub kernarg_memory: KernargMemory,
    pub device_pool: Pool,
    pub ticks_per_second: u64,
    pub queues_per_priority: usize,
    /// A power of two.
    pub ring_slots: u32,
    pub ring_in_device_memory: bool,
    pub on_queue_error: fn(usize, Status),
}

/// The queues opened so far, and then the room for more.
pub(super) type Slots = Box<[OnceLock<&'static HardwareQueue>]>;

pub(super) fn new_slots(count: usize) -> Slots {
    (0..count).map(|_| OnceLock::new()).collect()
}

/// When each shared queue was last found to have new packets, counted in choices of a queue.
#[derive(Default)]
pub(super) struct Recency {
    choices: u64,
    /// By the queue's address: its packet count, and the choice at which that was new.
    changes: BTreeMap<usize, (u64, u64)>,
}

impl Recency {
    fn last_change(&mut self, queue: &HardwareQueue) -> u64 {
        let (submitted, change) = self.changes.entry(queue.hsa.address()).or_default();
        if *submitted != queue.submitted() {
            (*submitted, *change) = (queue.submitted(), self.choices);
        }
        *change
    }
}

pub struct Gpu {
    settings: GpuSettings,
    least_acquire: Scope,
    /// For each priority.
    queues: [Slots; 3],
    pub(super) masked: MaskedQueues,
    pub(super) cooperative: CooperativeQueue,
    /// Held while a queue is chosen or opened.
    pub(super) opening: Mutex<Recency, rank::QueueChoice>,
    pub(super) is_creating_queue: AtomicBool,
    pub(super) resident_blocks: ResidentBlocks,
    copies: Seldom<EngineCopies>,
    /// For each direction of a copy, whether there has been room for its engine.
    pub(super) checked_engines: [[AtomicBool; 2]; 2],
    /// For each kind of [`Wake`].
    spare_signals: [SegQueue<Signal>; 2],
}

impl Gpu {
    pub fn new(settings: GpuSettings) -> Self {
        Self {
            // On gfx12, and so on whatever comes next, kernels read stale data with less.
            least_acquire: if (9..=11).contains(&settings.generation) {
                Scope::Agent
            } else {
                Scope::System
            },
            queues: std::array::from_fn(|_| new_slots(settings.queues_per_priority)),
            masked: MaskedQueues::new(),
            cooperative: CooperativeQueue::default(),
            opening: Mutex::default(),
            is_creating_queue: AtomicBool::new(false),
            resident_blocks: ResidentBlocks::default(),
            copies: Seldom::default(),
            checked_engines: Default::default(),
            spare_signals: Default::default(),
            settings,
        }
    }

    pub(super) fn settings(&self) -> &GpuSettings {
        &self.settings
    }

    pub fn queues_per_priority(&self) -> usize {
        self.settings.queues_per_priority
    }

    pub fn agent(&self) -> Agent {
        self.settings.agent
    }

    pub(super) fn ticks_per_second(&self) -> u64 {
        self.settings.ticks_per_second
    }

    /// Of `ticks` of the system's clock.
    pub(super) fn nanoseconds(&self, ticks: u64) -> u64 {
        (u128::from(ticks) * 1_000_000_000 / u128::from(self.ticks_per_second())) as u64
    }

    #[inline]
    pub(super) fn least_acquire(&self) -> Scope {
        self.least_acquire
    }

    /// What blocks of arguments start on a multiple of, so that no kernel caches the next one's
    /// bytes early.
    pub(super) fn kernarg_line(&self) -> usize {
        self.settings.cache_line.next_power_of_two().max(128)
    }

    pub(super) fn allocate_kernargs(&self, len: usize) -> hsa_rs::Result<Allocation> {
        self.settings.kernarg_memory.allocate(self.agent(), len)
    }

    /// Tells the queues that something other than a kernel has written memory that a GPU may cache.
    pub fn note_outside_write(&self) {
        completion::note_outside_write();
    }

    fn open_queues(&self) -> impl Iterator<Item = &'static HardwareQueue> {
        self.queues
            .iter()
            .chain([&self.masked.all])
            .flat_map(opened)
            .chain(self.cooperative.if_open())
    }

    /// Locks a queue for a stream that has no work in flight. Streams on one queue never overlap,
    /// so this is an idle queue, else a new one, else the one likeliest to have finished.
    pub(super) fn choose_queue(&'static self, priority: Priority) -> Result<Writer> {
        let slots = &self.queues[priority as usize];
        let mut recency = self.opening.lock();
        for queue in opened(slots).filter(|queue| queue.may_be_found_idle()) {
            let mut writer = queue.lock();
            writer.retire();
            if queue.is_idle() {
                return Ok(writer);
            }
        }
        recency.choices += 1;
        let least_busy =
            opened(slots).min_by_key(|&queue| (queue.has_backlog(), recency.last_change(queue)));
        let queue = match (self.open_into(slots, priority), least_busy) {
            (Ok(Some(queue)), _) | (_, Some(queue)) => queue,
            (opened, None) => opened?.expect("there is at least one slot"),
        };
        Ok(queue.lock())
    }

    /// Opens a queue, if `slots` has room. The caller holds `opening`.
    pub(super) fn open_into(
        &'static self,
        slots: &Slots,
        priority: Priority,
    ) -> Result<Option<&'static HardwareQueue>> {
        let Some(slot) = slots.iter().find(|slot| slot.get().is_none()) else {
            return Ok(None);
        };
        let queue = HardwareQueue::open(self, priority)?;
        Ok(Some(*slot.get_or_init(|| queue)))
    }

    /// Has `start` give one of this GPU's engines a copy that waits for `after`.
    #[inline(always)]
    pub(super) fn copy(
        &'static self,
        after: Option<Arc<Completion>>,
        wake: Wake,
        start: impl FnOnce(&[SignalHandle], &Signal) -> hsa_rs::Result<()>,
    ) -> Result<Arc<Completion>> {
        let spare = self.copies.with(|copies| copies.take_spare(wake));
        let done = spare.map_or_else(|| Completion::new(self, wake, Source::Engine), Ok)?;
        let dependency = after.as_ref().map(|completion| completion.handle());
        start(dependency.as_slice(), done.signal())?;
        self.copies
            .with(|copies| copies.add(Arc::clone(&done), after));
        Ok(done)
    }

    /// What has to be done for all submitted work to have finished.
    pub fn pending(&self) -> Result<smallvec::SmallVec<[Arc<Completion>; 4]>> {
        let mut pending = smallvec::SmallVec::new();
        for queue in self.open_queues().filter(|queue| !queue.is_idle()) {
            pending.push(queue.completion_of(queue.submitted(), Mark::PLAIN)?);
        }
        self.copies
            .with_any(|copies| pending.extend(copies.in_flight().cloned()));
        Ok(pending)
    }

    /// Whether all work that has been submitted is known to have finished.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.copies.is_empty() && self.open_queues().all(HardwareQueue::is_idle)
    }

    /// Waits for all work that has been submitted.
    pub fn synchronize(&self, mode: WaitMode) -> Result<()> {
        // All markers go out first, so that none lands behind work submitted during the wait.
        self.pending()?
            .iter()
            .try_for_each(|completion| completion.wait(mode))
    }

    /// Whether a queue has been opened, which only work does.
    pub fn has_had_work(&self) -> bool {
        self.open_queues().next().is_some()
    }

    /// Whether the `hsa_queue_t` at `address` is one of this GPU's.
    pub fn has_queue(&self, address: usize) -> bool {
        self.open_queues()
            .any(|queue| queue.hsa.address() == address)
    }

    /// The descriptors of the kernels that may be running: on the queue at `address`, or on all.
    /// With `trusts_markers`, those that a marker shows to have ended or not begun are left out.
    pub fn kernels_in_flight(&self, address: Option<usize>, trusts_markers: bool) -> Vec<Vec<u64>> {
        let chosen =
            |queue: &&HardwareQueue| address.is_none_or(|only| queue.hsa.address() == only);
        self.open_queues()
            .filter(chosen)
            .map(|queue| queue.kernels_in_flight(trusts_markers))
            .collect()
    }

    /// A signal whose value is 1.
    pub(super) fn take_signal(&self, wake: Wake) -> Result<Signal> {
        let Some(signal) = self.spare_signals[wake as usize].pop() else {
            return new_signal(wake);
        };
        signal.rearm(1);
        Ok(signal)
    }

    pub(super) fn give_back_signal(&self, wake: Wake, signal: Signal) {
        self.spare_signals[wake as usize].push(signal);
    }
}

/// Without a signal nothing tells when work that has gone out ends, and its memory is free again.
/// So a failure lasts.
#[cold]
fn new_signal(wake: Wake) -> Result<Signal> {
    let create = || match wake {
        Wake::Polled => Signal::polled(1),
        Wake::Interrupt => Signal::with_interrupt(1),
    };
    outlast_shortage(hsa_rs::Error::is_exhaustion, create).or_else(|cause| {
        health::fail(Failure {
            kind: FailureKind::OutOfResources,
            message: format!("there is no signal to follow the GPU's work with: {cause}"),
        });
        health::check().and(Err(cause.into()))
    })
}

fn opened(slots: &Slots) -> impl Iterator<Item = &'static HardwareQueue> {
    slots.iter().map_while(|slot| slot.get().copied())
}
