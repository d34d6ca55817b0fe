//! The records that a tracer expects of one stream. They finish in the order in which they came.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use hsa_rs::Stopwatch;
use smallvec::SmallVec;

use super::delivery;
use crate::brief_lock::{BriefGuard, BriefLock};
use crate::lock::rank;
use crate::queue::{Dispatch, Sequence, TickScale};
use crate::runtime::stream::Point;
use crate::runtime::{Device, Result, Stream};
use crate::trace::{self, Activity, Correlation, Work};

/// So many records share the cost of taking the lock and of converting the device's clock.
const BATCH: usize = 128;

/// The GPU has written each signal, so none is in the cache.
const LOOK_AHEAD: usize = 16;

/// A stream keeps its signals over short pauses.
const LEASE: u8 = 20;

/// What a tracer has asked for.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub correlation: Correlation,
    pub work: Work,
}

enum Timer {
    /// The work is one packet, which carries this.
    Packet(Stopwatch),
    /// The timed markers before and behind the work.
    Markers(Box<[Point; 2]>),
}

enum Times {
    DeviceTicks([u64; 2]),
    Nanoseconds([u64; 2]),
}

type Batch = SmallVec<[(Wanted, Times); BATCH]>;

/// Its lock is its own, since the stream's may be held for as long as a queue is full.
pub struct Ledger {
    device: &'static Device,
    stream_id: u64,
    /// How many records have come since the last delivery. Written under the lock.
    undelivered: AtomicU32,
    state: BriefLock<State, rank::Index>,
}

#[derive(Default)]
struct State {
    expected: VecDeque<(Wanted, Timer)>,
    spare: Vec<Stopwatch>,
    /// How many more times [`delivery`] may find it empty. At 0 it is not on that one's list, which
    /// keeps it alive.
    lease: u8,
}

impl Ledger {
    pub fn new(stream: &Stream) -> Arc<Self> {
        Arc::new(Self {
            device: stream.device(),
            stream_id: if stream.is_null() { 0 } else { stream.id() },
            undelivered: AtomicU32::new(0),
            state: BriefLock::default(),
        })
    }

    /// Adds `dispatch`, which is all of the work, to the `sequence` of the locked stream.
    #[inline(always)]
    pub fn time_dispatch(
        self: &Arc<Self>,
        wanted: Wanted,
        sequence: &mut Sequence,
        dispatch: &Dispatch<'_>,
    ) -> Result<()> {
        let mut state = self.lock_to_add()?;
        let stopwatch = state.spare.pop().map_or_else(Stopwatch::new, Ok)?;
        let signal = stopwatch.handle();
        state.expected.push_back((wanted, Timer::Packet(stopwatch)));
        drop(state);
        if let Err(error) = sequence.dispatch_signalled(dispatch, signal) {
            self.state.lock().expected.pop_back();
            return Err(error.into());
        }
        Ok(())
    }

    /// Expects work that lies between two timed markers. The caller holds the stream's lock.
    pub fn time_between(self: &Arc<Self>, wanted: Wanted, markers: [Point; 2]) -> Result<()> {
        let timer = Timer::Markers(Box::new(markers));
        self.lock_to_add()?.expected.push_back((wanted, timer));
        Ok(())
    }

    #[inline(always)]
    fn lock_to_add(self: &Arc<Self>) -> Result<BriefGuard<'_, State, rank::Index>> {
        let mut state = self.state.lock();
        if state.lease == 0 {
            delivery::list(self)?;
        }
        state.lease = LEASE;
        let count = self.undelivered.load(Ordering::Relaxed).saturating_add(1);
        self.undelivered.store(count, Ordering::Relaxed);
        Ok(state)
    }

    /// Whether enough has come for a delivery to be worth its cost.
    #[inline]
    pub fn is_due(&self) -> bool {
        self.undelivered.load(Ordering::Relaxed) >= BATCH as u32
    }

    /// If nothing has been expected for a while, has `unlist` take this from the list, and lets
    /// go of its signals.
    pub(super) fn close_if_idle(&self, unlist: impl FnOnce()) {
        let mut state = self.state.lock();
        state.lease -= u8::from(state.expected.is_empty());
        if state.lease == 0 {
            unlist();
            *state = State::default();
        }
    }

    /// Gives the tracer the records of all work that has finished.
    pub(super) fn report_finished(&self) {
        let mut batch = Batch::new();
        loop {
            self.take_finished(&mut batch);
            self.report(&batch);
            if batch.len() < BATCH {
                return;
            }
            batch.clear();
        }
    }

    fn take_finished(&self, batch: &mut Batch) {
        let State {
            expected, spare, ..
        } = &mut *self.state.lock();
        self.undelivered.store(0, Ordering::Relaxed);
        while batch.len() < BATCH
            && let Some((wanted, timer)) = expected.front_mut()
        {
            let times = match timer {
                Timer::Packet(stopwatch) => match stopwatch.take_ticks() {
                    Some(ticks) => Some(Times::DeviceTicks(ticks)),
                    None => return,
                },
                Timer::Markers(markers) if !markers[1].is_passed() => return,
                Timer::Markers(markers) => times_of(markers),
            };
            if let Some(times) = times {
                batch.push((*wanted, times));
            }
            if let Some((_, Timer::Packet(stopwatch))) = expected.pop_front() {
                spare.push(stopwatch);
            }
            if let Some((_, Timer::Packet(later))) = expected.get(LOOK_AHEAD) {
                later.prefetch();
            }
        }
    }

    fn report(&self, batch: &Batch) {
        let Some(scale) = self.scale_for(batch) else {
            return;
        };
        for (wanted, times) in batch {
            let [begin_ns, end_ns] = match *times {
                Times::DeviceTicks(ticks) => ticks.map(|tick| scale.nanoseconds(tick)),
                Times::Nanoseconds(times) => times,
            };
            trace::report(&Activity {
                correlation: wanted.correlation,
                work: wanted.work,
                device: self.device.index(),
                node: self.device.properties.driver_node,
                queue: self.stream_id,
                begin_ns,
                end_ns: end_ns.max(begin_ns + 1),
            });
        }
    }

    fn scale_for(&self, batch: &Batch) -> Option<TickScale> {
        let mut ticks = batch.iter().filter_map(|(_, times)| match times {
            Times::DeviceTicks(ticks) => Some(ticks),
            Times::Nanoseconds(_) => None,
        });
        let Some(first) = ticks.next() else {
            return Some(TickScale::default());
        };
        let last = ticks.next_back().unwrap_or(first);
        TickScale::of(&self.device.gpu, [first[0], last[1]]).ok()
    }
}

fn times_of([begin, end]: &[Point; 2]) -> Option<Times> {
    let time = |marker: &Point| marker.completion()?.end_nanoseconds().ok();
    Some(Times::Nanoseconds([time(begin)?, time(end)?]))
}
