//! What one dispatch does to memory, gathered from all the threads that run it.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rosehip_isa::{CacheControl, Observer, Touch};

use super::Outsider;
use super::byte_set::ByteSet;
use crate::os::Unpoisoned;

/// The bytes that kernels touched, and the fences that they executed.
#[derive(Clone, Default)]
pub struct Footprint {
    loads: ByteSet,
    coherent_loads: ByteSet,
    stores: ByteSet,
    atomics: ByteSet,
    /// Whether there was any fence, by which kernels that run side by side can order themselves.
    pub has_fence: bool,
    pub(super) writes_back: bool,
    pub(super) invalidates: bool,
    /// The first load from a stale cache line, and who had written there.
    pub(super) stale_load: Option<(u64, Outsider)>,
    /// Whether a wave stored to scratch outside its own share.
    pub overruns_scratch: bool,
}

impl Footprint {
    pub fn add(&mut self, other: Self) {
        self.loads.add(other.loads);
        self.coherent_loads.add(other.coherent_loads);
        self.stores.add(other.stores);
        self.atomics.add(other.atomics);
        self.has_fence |= other.has_fence;
        self.writes_back |= other.writes_back;
        self.invalidates |= other.invalidates;
        self.overruns_scratch |= other.overruns_scratch;
        self.stale_load = self.stale_load.or(other.stale_load);
    }

    /// An address whose value, for one of the two, depends on which runs first. Atomic operations
    /// may meet each other, and coherent loads may meet anything.
    pub fn race_with(&self, other: &Self) -> Option<u64> {
        let one_way = |writer: &Self, other: &Self| {
            let pairs = [
                (&writer.stores, &other.stores),
                (&writer.stores, &other.loads),
                (&writer.stores, &other.atomics),
                (&writer.atomics, &other.loads),
            ];
            pairs
                .into_iter()
                .find_map(|(ours, theirs)| ours.common(theirs).first())
        };
        one_way(self, other).or_else(|| one_way(other, self))
    }

    pub(super) fn written(&self) -> ByteSet {
        let mut written = self.stores.clone();
        written.add(self.atomics.clone());
        written
    }

    pub(super) fn loaded(&self) -> ByteSet {
        let mut loaded = self.loads.clone();
        loaded.add(self.coherent_loads.clone());
        loaded
    }
}

/// Bytes whose copy in a GPU's cache is out of date, by who wrote them.
pub(super) type Stale = Vec<(Outsider, ByteSet)>;

/// The record of a dispatch in flight.
pub struct Trace {
    /// The queue's scratch, which is only checked for overruns.
    scratch: Range<u64>,
    /// What was stale when it began and it has not written since; `None` if nothing was.
    stale: Option<Mutex<Stale>>,
    /// With a token that counts it among the running kernels, until it is taken.
    gathered: Mutex<(Footprint, Option<Arc<()>>)>,
}

impl Trace {
    pub(super) fn new(scratch: Range<u64>, stale: &Stale, running: Arc<()>) -> Self {
        let is_any_stale = stale.iter().any(|(_, bytes)| !bytes.is_empty());
        Self {
            scratch,
            stale: is_any_stale.then(|| Mutex::new(stale.clone())),
            gathered: Mutex::new((Footprint::default(), Some(running))),
        }
    }

    /// For one thread.
    pub fn recorder(&self) -> Recorder<'_> {
        Recorder {
            trace: self,
            wave_scratch: RefCell::default(),
            footprint: RefCell::default(),
        }
    }

    /// All that was handed in, once the dispatch has ended.
    pub fn take(&self) -> Footprint {
        std::mem::take(&mut *self.gathered.lock().unpoisoned()).0
    }
}

/// One thread's part of a [`Trace`].
pub struct Recorder<'a> {
    trace: &'a Trace,
    wave_scratch: RefCell<Range<u64>>,
    footprint: RefCell<Footprint>,
}

impl Recorder<'_> {
    pub fn hand_in(&self) {
        self.trace
            .gathered
            .lock()
            .unpoisoned()
            .0
            .add(self.footprint.take());
    }
}

impl Observer for Recorder<'_> {
    fn wave_resumed(&self, scratch: Range<u64>) {
        self.wave_scratch.replace(scratch);
    }

    fn touched(&self, bytes: Range<u64>, touch: Touch) {
        let footprint = &mut *self.footprint.borrow_mut();
        if self.trace.scratch.contains(&bytes.start) {
            let own = self.wave_scratch.borrow();
            let is_outside = bytes.start < own.start || own.end < bytes.end;
            footprint.overruns_scratch |= is_outside && touch == Touch::Store;
            return;
        }
        match touch {
            Touch::Load => footprint.loads.insert(&bytes),
            Touch::CoherentLoad => footprint.coherent_loads.insert(&bytes),
            Touch::Store => footprint.stores.insert(&bytes),
            Touch::Atomic => footprint.atomics.insert(&bytes),
        }
        let Some(stale) = &self.trace.stale else {
            return;
        };
        for (writer, stale) in stale.lock().unpoisoned().iter_mut() {
            if touch == Touch::Store {
                stale.remove(&bytes);
            } else if stale.overlaps(&bytes) {
                footprint.stale_load.get_or_insert((bytes.start, *writer));
            }
        }
    }

    fn fenced(&self, control: CacheControl) {
        let footprint = &mut *self.footprint.borrow_mut();
        footprint.has_fence = true;
        footprint.writes_back |= control == CacheControl::WriteBackL2;
        if control == CacheControl::InvalidateL2 {
            footprint.invalidates = true;
            if let Some(stale) = &self.trace.stale {
                stale.lock().unpoisoned().clear();
            }
        }
    }
}
