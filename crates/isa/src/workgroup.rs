//! A workgroup in flight.

use std::sync::LazyLock;
use std::time::Instant;

use crate::check::{Monitor, Shadow};
use crate::code_cache::{CodeView, RecentPages};
use crate::exec::{Buffers, Error, Executor, Next, WaveError};
use crate::instruction::register;
use crate::lanes::{Row, join};
use crate::lower::Setting;
use crate::memory::SLACK;
use crate::wave::Wave;
use crate::{Cause, CodeCache, Dispatch, GpuMemory, Inspector, Observer, Simd, Stop};

/// What a running kernel needs from the GPU around it.
pub trait Device: GpuMemory {
    /// The constant-rate counter that `s_memrealtime` reads, or on gfx11 a message.
    fn realtime(&self) -> u64;

    /// The shader clock that `s_memtime` reads. By default it runs at 1 GHz.
    fn cycles(&self) -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_nanos() as u64
    }

    /// `s_sendmsg sendmsg(MSG_INTERRUPT)`. Device code that signals the host passes the low bits
    /// of the signal's event id, having stored the whole id in the signal's mailbox.
    fn interrupt(&self, payload: u32);

    /// The barriers of the kernel's queue, if that is cooperative.
    fn gws(&self) -> Option<&crate::Gws> {
        None
    }

    /// Who is told of each access to GPU memory. It is asked for once in each slice.
    fn observer(&self) -> Option<&dyn Observer> {
        None
    }

    /// Who is told of the kernel's defects. All slices of a workgroup must have one, or none.
    fn inspector(&self) -> Option<&dyn Inspector> {
        None
    }
}

/// How a slice of a workgroup ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Every wave has ended.
    Done,
    /// The budget ran out. A loop that spins without `s_sleep` ends its slices this way.
    Preempted,
    /// Every wave that could run executed `s_sleep`: the workgroup waits for someone else.
    Sleeping,
}

/// Instructions that a wave runs before the next has its turn, so that one which spins cannot
/// starve the one that it waits for.
const TURN: u32 = 2048;
/// Neighbouring waves that are at the same place run as a gang of up to so many, a step at a time.
/// That shares out the cost of a step's call, and keeps their accesses to memory together.
const GANG: usize = 8;
/// LDS is handed out in blocks of this many bytes.
const LDS_GRANULE: u32 = 512;

/// Which workgroup of its dispatch one is, and how large.
#[derive(Clone, Copy, Default)]
pub(crate) struct Layout {
    pub id: [u32; 3],
    pub size: [u32; 3],
    pub waves: usize,
    pub lds_bytes: u32,
}

/// The registers and LDS of one workgroup. Reuse it, since making one allocates.
pub struct Workgroup {
    simd: Simd,
    layout: Layout,
    /// Registers for the largest workgroup so far.
    waves: Vec<Wave>,
    /// For each wave of this workgroup, how its last turn ended.
    states: Vec<Next>,
    /// Whose turn is next.
    turn: usize,
    lds: Vec<u64>,
    work_items: WorkItems,
    buffers: Box<Buffers>,
    pages: Box<RecentPages>,
    /// From the first checked slice on.
    shadow: Option<Box<Shadow>>,
}

impl Default for Workgroup {
    fn default() -> Self {
        Self::new()
    }
}

impl Workgroup {
    /// A workgroup that uses the host's fastest SIMD instructions.
    pub fn new() -> Self {
        Self::with_simd(Simd::best())
    }

    pub fn with_simd(simd: Simd) -> Self {
        let (waves, states, lds, work_items, buffers, pages) = Default::default();
        Self {
            simd,
            layout: Layout::default(),
            waves,
            states,
            turn: 0,
            lds,
            work_items,
            buffers,
            pages,
            shadow: None,
        }
    }

    /// Becomes workgroup `index` of `dispatch`, counted with x fastest.
    ///
    /// Its waves use the scratch of waves `scratch_slot * waves_per_workgroup` onwards, so
    /// workgroups that are in flight on one queue at the same time need different slots.
    /// As on hardware, LDS and other registers hold what the last workgroup left, or else the
    /// launch's [`garbage`](crate::Launch::garbage).
    pub fn start(&mut self, dispatch: &Dispatch, index: u64, scratch_slot: u32) {
        let (id, size) = dispatch.locate(index);
        let lanes = dispatch.wave_size();
        let ids = self.work_items.ids(size, lanes);
        let (items, count) = (size.iter().product::<u32>(), ids.len());
        self.layout = Layout {
            id,
            size,
            waves: count,
            lds_bytes: dispatch.launch.group_segment_size,
        };
        self.turn = 0;
        if let Some(shadow) = &mut self.shadow {
            shadow.reset(self.layout);
        }
        self.waves
            .resize_with(count.max(self.waves.len()), Wave::new);
        self.states.clear();
        self.states.resize(count, Next::Continue);
        let lds_bytes = dispatch
            .launch
            .group_segment_size
            .next_multiple_of(LDS_GRANULE);
        self.lds.resize((lds_bytes as usize + SLACK) / 8, 0);
        if let Some(word) = dispatch.launch.garbage {
            self.lds.fill(join(word, word));
        }
        let wanted = dispatch.work_item_id_mask();
        for (index, (wave, ids)) in (0..).zip(self.waves.iter_mut().zip(ids)) {
            (wave.number, wave.gws_round) = (index as u8, None);
            // The next twin need not copy the registers of earlier kernels.
            if wave.twin.take().is_some() {
                wave.release_registers();
            }
            dispatch.start_wave(wave, id, index, count as u32, scratch_slot);
            let idle = ((index + 1) * lanes).saturating_sub(items);
            wave.set_double(register::EXEC, wave.lanes >> idle);
            wave.row_mut(0)
                .compute(self.simd, move |lane, _| ids[lane] & wanted);
        }
    }

    /// Runs about `budget` instructions, shared between the waves.
    ///
    /// The next slice may run on another thread. After an error, only `start` makes sense.
    pub fn run(
        &mut self,
        device: &dyn Device,
        code: &CodeCache,
        budget: u32,
    ) -> Result<Progress, Stop> {
        let monitor = device.inspector().map(|inspector| {
            let shadow = self.shadow.get_or_insert_with(|| Shadow::new(self.layout));
            Monitor::new(inspector, shadow)
        });
        let mut executor =
            Executor::new(self.simd, device, &mut self.lds, &mut self.buffers, monitor);
        let mut view = CodeView::new(code, &mut self.pages);
        let mut budget = budget.max(1);
        // An observer follows one wave at a time.
        let gang_size = executor.space.observer.map_or(GANG, |_| 1);
        loop {
            let Some(first) = (self.turn..self.states.len())
                .chain(0..self.turn)
                .find(|&index| self.states[index] == Next::Continue)
            else {
                let sleeping = self.states.contains(&Next::Sleep);
                if !wake(
                    &mut self.states,
                    if sleeping { Next::Sleep } else { Next::Barrier },
                ) {
                    return Ok(Progress::Done);
                }
                if sleeping {
                    return Ok(Progress::Sleeping);
                }
                if let Some(monitor) = &mut executor.space.monitor {
                    monitor.pass_barrier();
                }
                // After a barrier the gangs form from the first wave on.
                self.turn = 0;
                continue;
            };
            if budget == 0 {
                // A wave that spins may be waiting for one that sleeps.
                wake(&mut self.states, Next::Sleep);
                return Ok(Progress::Preempted);
            }
            let ready = self.states[first..]
                .iter()
                .zip(&self.waves[first..])
                .take(gang_size)
                .take_while(|&(&state, wave)| {
                    state == Next::Continue && in_step(wave, &self.waves[first], self.simd)
                });
            let gang = first..first + ready.count();
            self.turn = gang.end;
            let (waves, states) = (&mut self.waves[gang.clone()], &mut self.states[gang]);
            if let Err((index, error)) =
                take_turn(&mut executor, &mut view, waves, states, &mut budget)
            {
                let pc = waves[index].pc;
                let cause = match error {
                    Error::Fault(fault) => Cause::Fault(fault),
                    Error::MisalignedAtomic(address) => Cause::MisalignedAtomic { address },
                    Error::Trap(id) => Cause::Trap(id),
                    Error::Gws(error) => Cause::Gws(error),
                    Error::Unsupported => code.unsupported(device, pc),
                };
                return Err(Stop {
                    cause,
                    pc,
                    workgroup: self.layout.id,
                    wave: (first + index) as u32,
                });
            }
            if let Some(monitor) = &mut executor.space.monitor {
                let sleepers = (first..)
                    .zip(&*states)
                    .filter(|(_, it)| **it == Next::Sleep);
                sleepers.for_each(|(wave, _)| monitor.note_sleep(wave));
            }
        }
    }
}

/// Whether two waves are about to run the same block.
#[inline(always)]
fn in_step(a: &Wave, b: &Wave, simd: Simd) -> bool {
    a.pc == b.pc && Setting::of(a, simd) == Setting::of(b, simd)
}

/// Runs a gang of waves until they part, or until one cannot go on.
fn take_turn(
    executor: &mut Executor,
    code: &mut CodeView,
    waves: &mut [Wave],
    states: &mut [Next],
    budget: &mut u32,
) -> Result<(), WaveError> {
    if let Some(observer) = executor.space.observer {
        observer.wave_resumed(waves[0].scratch.clone());
    }
    let (simd, count) = (executor.simd, waves.len() as u32);
    let until = budget.saturating_sub(TURN * count);
    loop {
        if executor.space.monitor.is_some() {
            executor.gather_twins(waves, code);
        }
        let block = code
            .block(executor.device, waves[0].pc, Setting::of(&waves[0], simd))
            .map_err(|fault| (0, fault.into()))?;
        *budget = budget.saturating_sub(block.instructions * count);
        executor.run_steps(waves, block)?;
        let mut together = *budget > until;
        for index in 0..waves.len() {
            states[index] = executor
                .leave(&mut waves[index], block)
                .map_err(|error| (index, error))?;
            together &= states[index] == Next::Continue && in_step(&waves[index], &waves[0], simd);
        }
        if !together {
            return Ok(());
        }
    }
}

/// Lets the waves that are `waiting` continue, and tells whether there were any.
fn wake(states: &mut [Next], waiting: Next) -> bool {
    let mut any = false;
    for state in states.iter_mut().filter(|state| **state == waiting) {
        (*state, any) = (Next::Continue, true);
    }
    any
}

/// The work-item ids of the last workgroup's size, which the next one nearly always shares.
#[derive(Default)]
struct WorkItems {
    shape: ([u32; 3], u32),
    ids: Vec<Row>,
}

impl WorkItems {
    /// A row for each wave, with x, y and z in ten bits each.
    fn ids(&mut self, size: [u32; 3], lanes: u32) -> &[Row] {
        if self.shape != (size, lanes) {
            let [width, height, depth] = size;
            let id = |item: u32| {
                (item % width) | (item / width % height) << 10 | (item / width / height) << 20
            };
            let row = |first: u32| Row(std::array::from_fn(|lane| id(first + lane as u32)));
            (self.shape, self.ids) = (
                (size, lanes),
                (0..width * height * depth)
                    .step_by(lanes as usize)
                    .map(row)
                    .collect(),
            );
        }
        &self.ids
    }
}
