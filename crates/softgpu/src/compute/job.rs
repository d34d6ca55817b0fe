//! One dispatch in flight: which of its workgroups runs next.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rosehip_isa::{
    Access, CodeCache, Device, Dispatch, GpuMemory, Gws, Inspector, Observer, Progress,
    RecentRegions, Region, Stop, Workgroup,
};

use crate::check::{Inspection, Lens};
use crate::machine::{Gpu, Machine};
use crate::memory::Probes;
use crate::model::CLOCK_MHZ;
use crate::os::{self, Unpoisoned};
use crate::strict::{Recorder, Trace};

/// Instructions in one slice of a workgroup. Other queues may have to wait for as long.
const SLICE: u32 = 20_000;
/// Slices in which no workgroup ends before more are started, in case they all wait for those.
const PATIENCE: u32 = 32;
/// How many more: one, and one for each so many in flight.
const GROWTH: u64 = 4;
/// A workgroup that sleeps is surely waiting, so its slice counts as this many.
const SLEEP_WEIGHT: u32 = 8;
/// A thread claims up to so many neighbouring workgroups at once, so that threads share neither the
/// lock nor the cache lines of short ones. That is at most one in `CLAIM_SHARE` of those left.
const LONGEST_CLAIM: u64 = 64;
const CLAIM_SHARE: u64 = 256;
/// Workgroups that each thread keeps for reuse.
const SPARE: usize = 4;

/// Why a job ended early.
pub type Failure = Box<Stop>;

/// What a turn achieved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// No workgroup was free to run.
    Nothing,
    /// Every workgroup that ran is waiting for something else.
    Slept,
    Worked,
}

/// A thread's spare workgroups, which are costly to make.
#[derive(Default)]
pub struct Workgroups(Vec<Workgroup>);

/// A workgroup that has started, and its share of scratch.
struct Resident {
    workgroup: Workgroup,
    slot: u32,
}

enum Next {
    Start { claim: Range<u64>, slot: u32 },
    Resume(Resident),
}

#[derive(Default)]
struct State {
    /// Workgroups from this one on have never been claimed.
    unclaimed: u64,
    /// The start and the end of each claim's rest that was given back.
    returned: BTreeMap<u64, u64>,
    started: u64,
    ended: u64,
    /// Those that no thread is running, longest parked first.
    parked: VecDeque<Resident>,
    free_slots: Vec<u32>,
    /// Grows with each slice until a workgroup ends or patience runs out.
    stall: u32,
    /// Workgroups to start although others are parked.
    extra: u64,
    cancelled: bool,
    failure: Option<Failure>,
}

/// A dispatch whose workgroups any thread may run.
pub struct Job {
    machine: &'static Machine,
    gpu: &'static Gpu,
    code: &'static CodeCache,
    dispatch: Dispatch,
    workgroups: u64,
    max_resident: u64,
    /// The barriers of its queue, if that is cooperative.
    gws: Option<Arc<Gws>>,
    probes: Probes,
    /// What the kernel has touched, in strict mode.
    pub trace: Option<Trace>,
    /// Under `rosehip check`.
    pub inspection: Option<Inspection>,
    state: Mutex<State>,
}

impl Job {
    /// A job that has at most `wave_slots` waves in flight, but always one workgroup.
    pub fn new(
        machine: &'static Machine,
        gpu: &'static Gpu,
        code: &'static CodeCache,
        dispatch: Dispatch,
        wave_slots: u32,
        trace: Option<Trace>,
    ) -> Self {
        Self {
            machine,
            gpu,
            code,
            workgroups: dispatch.workgroup_count(),
            max_resident: (wave_slots / dispatch.waves_per_workgroup()).max(1).into(),
            dispatch,
            gws: None,
            probes: Probes::default(),
            trace,
            inspection: None,
            state: Mutex::default(),
        }
    }

    /// Makes it a job of a cooperative queue, whose workgroups are expected to wait for each other.
    /// Strict mode lets only `resident` of them run at once.
    pub fn cooperate(&mut self, gws: &Arc<Gws>, resident: u64) {
        if self.machine.strict.is_some() {
            self.max_resident = self.max_resident.min(resident.max(1));
            gws.check_next_kernel(self.max_resident);
        }
        self.gws = Some(Arc::clone(gws));
    }

    /// How the job ended, if it has.
    pub fn outcome(&self) -> Option<Result<(), Failure>> {
        let state = self.state.lock().unpoisoned();
        match &state.failure {
            Some(failure) => Some(Err(failure.clone())),
            None => (state.ended == self.workgroups).then_some(Ok(())),
        }
    }

    /// Whether there will never be anything more to run.
    pub fn is_over(&self) -> bool {
        self.is_over_in(&self.state.lock().unpoisoned())
    }

    /// Starts no more slices.
    pub fn cancel(&self) {
        self.state.lock().unpoisoned().cancelled = true;
    }

    fn is_over_in(&self, state: &State) -> bool {
        state.ended == self.workgroups
            || state.cancelled
            || state.failure.is_some()
            || self.gpu.is_halted()
    }

    /// Keeps few workgroups in flight, which is fastest, but as many as hardware would if they
    /// seem to wait for one another.
    fn next(&self, state: &mut State) -> Option<Next> {
        if self.is_over_in(state) {
            return None;
        }
        let resident = state.started - state.ended;
        let is_any_left = state.unclaimed < self.workgroups || !state.returned.is_empty();
        let can_start = is_any_left && resident < self.max_resident;
        if state.stall >= PATIENCE {
            (state.stall, state.extra) = (0, 1 + resident / GROWTH);
        }
        if !can_start || (!state.parked.is_empty() && state.extra == 0 && self.gws.is_none()) {
            return state.parked.pop_front().map(Next::Resume);
        }
        (state.started, state.extra) = (state.started + 1, state.extra.saturating_sub(1));
        // The lowest go first, since workgroups may wait for those before them.
        let (start, end) = state.returned.pop_first().unwrap_or_else(|| {
            let start = state.unclaimed;
            state.unclaimed += ((self.workgroups - start) / CLAIM_SHARE).clamp(1, LONGEST_CLAIM);
            (start, state.unclaimed)
        });
        Some(Next::Start {
            claim: start..end,
            slot: state.free_slots.pop().unwrap_or(resident as u32),
        })
    }

    /// Runs workgroups for about `length`. The caller must hold no [`View`](crate::memory::View).
    pub fn take_turn(&self, length: Duration, spare: &mut Workgroups) -> Turn {
        let end = Instant::now() + length;
        let view = self.machine.memory.view(self.gpu.index, &self.probes);
        let lens = self.inspection.as_ref().map(|it| Lens::new(it, &view));
        let device = Surroundings {
            memory: RecentRegions::new(lens.as_ref().map_or(&view, |lens| lens)),
            lens: lens.as_ref(),
            job: self,
            recorder: self.trace.as_ref().map(Trace::recorder),
        };
        let mut turn = Turn::Nothing;
        let mut next = self.next(&mut self.state.lock().unpoisoned());
        while let Some(chosen) = next {
            let (mut resident, mut rest) = match chosen {
                Next::Resume(resident) => (resident, 0..0),
                Next::Start { claim, slot } => {
                    let mut workgroup = spare.0.pop().unwrap_or_default();
                    workgroup.start(&self.dispatch, claim.start, slot);
                    (Resident { workgroup, slot }, claim.start + 1..claim.end)
                }
            };
            // While each ends within a slice, the next of the claim takes its place.
            let mut replaced = 0;
            let (result, time_is_up) = loop {
                let result = resident.workgroup.run(&device, self.code, SLICE);
                let time_is_up = Instant::now() >= end;
                if result != Ok(Progress::Done) || time_is_up || rest.is_empty() {
                    break (result, time_is_up);
                }
                resident
                    .workgroup
                    .start(&self.dispatch, rest.start, resident.slot);
                (rest.start, replaced) = (rest.start + 1, replaced + 1);
            };
            // Before the workgroup counts as ended, which lets another thread take the trace.
            if let Some(recorder) = &device.recorder {
                recorder.hand_in();
            }
            if let Some(lens) = &lens {
                lens.hand_in();
            }
            let slept = result == Ok(Progress::Sleeping);
            turn = turn.max(if slept { Turn::Slept } else { Turn::Worked });

            let mut state = self.state.lock().unpoisoned();
            (state.started, state.ended) = (state.started + replaced, state.ended + replaced);
            if !rest.is_empty() {
                state.returned.insert(rest.start, rest.end);
            }
            match result {
                Ok(Progress::Done) => {
                    (state.ended, state.stall, state.extra) = (state.ended + 1, 0, 0);
                    state.free_slots.push(resident.slot);
                    if spare.0.len() < SPARE {
                        spare.0.push(resident.workgroup);
                    }
                }
                Ok(Progress::Preempted | Progress::Sleeping) => {
                    state.stall += if slept { SLEEP_WEIGHT } else { 1 };
                    state.parked.push_back(resident);
                }
                Err(stop) => drop(state.failure.get_or_insert_with(|| Box::new(stop))),
            }
            next = if time_is_up {
                None
            } else {
                self.next(&mut state)
            };
        }
        turn
    }
}

/// The GPU around a running workgroup.
struct Surroundings<'a> {
    /// Kept from one workgroup to the next.
    memory: RecentRegions<'a>,
    job: &'a Job,
    recorder: Option<Recorder<'a>>,
    lens: Option<&'a Lens<'a>>,
}

impl GpuMemory for Surroundings<'_> {
    fn region(&self, address: u64, access: Access) -> Option<Region<'_>> {
        self.memory.region(address, access)
    }
}

impl Device for Surroundings<'_> {
    fn realtime(&self) -> u64 {
        self.job.gpu.timestamp()
    }

    fn cycles(&self) -> u64 {
        (u128::from(os::now()) * u128::from(CLOCK_MHZ) / 1000) as u64
    }

    fn interrupt(&self, payload: u32) {
        self.job.machine.events.interrupt_from_kernel(payload);
    }

    fn gws(&self) -> Option<&Gws> {
        self.job.gws.as_deref()
    }

    fn observer(&self) -> Option<&dyn Observer> {
        self.recorder.as_ref().map(|recorder| recorder as _)
    }

    fn inspector(&self) -> Option<&dyn Inspector> {
        self.lens.map(|lens| lens as _)
    }
}
