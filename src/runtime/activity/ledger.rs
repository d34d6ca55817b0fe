//! The records that a tracer expects of one stream. They finish in the order in which they came.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use hsa_rs::SignalHandle;
use smallvec::SmallVec;

use super::delivery;
use crate::brief_lock::BriefLock;
use crate::lock::rank;
use crate::queue::{Stopwatch, TickScale};
use crate::runtime::stream::Point;
use crate::runtime::{Device, Result, Stream};
use crate::trace::{self, Activity, Correlation, Work};

/// So many records share the cost of taking the lock and of converting the device's clock.
const BATCH: usize = 128;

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
    Markers([Point; 2]),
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
    /// Whether [`delivery`] knows of this ledger, and keeps it alive.
    is_listed: bool,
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

    /// Has `send` add work that is one packet, which is to carry the given signal. The caller holds
    /// the stream's lock.
    #[inline]
    pub fn time_packet(
        self: &Arc<Self>,
        wanted: Wanted,
        send: impl FnOnce(SignalHandle) -> Result<()>,
    ) -> Result<()> {
        let mut state = self.state.lock();
        let stopwatch = match state.spare.pop() {
            Some(spare) => spare,
            None => Stopwatch::new(&self.device.gpu)?,
        };
        let signal = stopwatch.handle();
        self.add(&mut state, wanted, Timer::Packet(stopwatch))?;
        drop(state);
        send(signal).inspect_err(|_| drop(self.state.lock().expected.pop_back()))
    }

    /// Expects work that lies between two timed markers. The caller holds the stream's lock.
    pub fn time_between(self: &Arc<Self>, wanted: Wanted, markers: [Point; 2]) -> Result<()> {
        self.add(&mut self.state.lock(), wanted, Timer::Markers(markers))
    }

    #[inline(always)]
    fn add(self: &Arc<Self>, state: &mut State, wanted: Wanted, timer: Timer) -> Result<()> {
        if !state.is_listed {
            delivery::list(self)?;
            state.is_listed = true;
        }
        state.expected.push_back((wanted, timer));
        let count = self.undelivered.load(Ordering::Relaxed).saturating_add(1);
        self.undelivered.store(count, Ordering::Relaxed);
        Ok(())
    }

    /// Whether enough has come for a delivery to be worth its cost.
    #[inline]
    pub fn is_due(&self) -> bool {
        self.undelivered.load(Ordering::Relaxed) >= BATCH as u32
    }

    /// If nothing is expected, has `unlist` take this from the list, and gives back its signals.
    pub(super) fn close_if_empty(&self, unlist: impl FnOnce()) {
        let mut state = self.state.lock();
        if state.expected.is_empty() {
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
                Timer::Markers([_, end]) if !end.is_passed() => return,
                Timer::Markers(markers) => times_of(markers),
            };
            if let Some(times) = times {
                batch.push((*wanted, times));
            }
            if let Some((_, Timer::Packet(stopwatch))) = expected.pop_front() {
                spare.push(stopwatch);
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
