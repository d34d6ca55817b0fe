//! The compute engine: takes AQL packets in order, and finishes each before the next.
//!
//! [`StrictAql`] is built on it, and takes every liberty that hardware may.

mod strict;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use rosehip_isa::{Access, Dispatch, DispatchError, Fault, Gws, Launch, Scratch};

pub use self::strict::StrictAql;
use super::error::{Code, Error};
use super::packet::{Command, Packet, SLOT_BYTES, Slot};
use super::signal::Signal;
use super::transfer::Transfer;
use super::{Activity, BATCH, Compute, Context, Ring, blit, pm4, watch};
use crate::check::{Carry, Inspection};
use crate::compute::{Job, Turn, resident_workgroups};
use crate::memory::{Probes, Shared, View};
use crate::os;
use crate::strict::Outsider;

/// A dispatch that ends within this is not worth waking another thread for.
const FIRST_TURN: Duration = Duration::from_micros(50);
/// How long a dispatch runs between two polls of the other queues.
const TURN: Duration = Duration::from_micros(200);

const PROFILING: u32 = 1 << 3;
const USE_SCRATCH_ONCE: u32 = 1 << 4;

/// `amd_queue_t` from its read index on.
#[repr(C)]
struct Fields {
    read_index: AtomicU64,
    /// How far into `amd_queue_t` these fields are.
    base_offset: AtomicU32,
    /// `COMPUTE_TMPRING_SIZE`: how many waves have scratch, and how much.
    scratch_ring: AtomicU32,
    scratch_descriptor: [AtomicU32; 4],
    scratch_backing: [AtomicU64; 2],
    /// As if the waves had 64 lanes.
    scratch_per_lane: AtomicU32,
    properties: AtomicU32,
    reserved: AtomicU64,
    inactive_signal: AtomicU64,
}

// SAFETY: every field is an atomic integer.
unsafe impl Shared for Fields {}

impl Fields {
    fn has(&self, property: u32) -> bool {
        // Acquire pairs with the runtime's release store, once it has taken scratch back.
        self.properties.load(Ordering::Acquire) & property != 0
    }

    fn inactive_signal(&self) -> Option<Signal> {
        Signal::new(self.inactive_signal.load(Ordering::Relaxed))
    }
}

/// The work of a packet that takes more than one step.
enum Work {
    Transfer(Transfer),
    Kernel { job: Arc<Job>, shared: bool },
}

/// The packet at the read index, once it has begun.
struct Current {
    packet: Packet,
    /// When it began, if it is being timed.
    start: Option<u64>,
    work: Option<Work>,
}

impl Current {
    /// Takes a turn at its kernel, if it has one. The caller must hold no [`View`].
    fn take_turn(&mut self, compute: &mut Compute) -> Activity {
        let Some(Work::Kernel { job, shared }) = &mut self.work else {
            return Activity::Idle;
        };
        let turn = job.take_turn(if *shared { TURN } else { FIRST_TURN }, &mut compute.spare);
        if !*shared && !job.is_over() {
            compute.pool.share(job);
            *shared = true;
        }
        match turn {
            Turn::Nothing => Activity::Idle,
            Turn::Slept => Activity::Dozing,
            Turn::Worked => Activity::Busy,
        }
    }

    /// Does a piece of its transfer, if it has one, and returns whether its work is done.
    fn advance(&mut self, context: &Context, view: &View<'_>) -> Result<bool, Error> {
        Ok(match &mut self.work {
            None => true,
            Some(Work::Transfer(transfer)) => {
                let (mover, mut carry) = (Outsider::Gpu(context.gpu.index), Carry::default());
                let is_done = transfer.advance(context, view, mover, &mut carry)?;
                carry.finish();
                is_done
            }
            Some(Work::Kernel { job, .. }) => {
                let kernel = self.packet.launch().kernel_object;
                let outcome = job.outcome();
                if let Some(inspection) = job.inspection.as_ref().filter(|_| outcome.is_some()) {
                    inspection.finish();
                }
                (outcome.transpose())
                    .map_err(|stop| Error::from_stop(view, kernel, &stop))?
                    .is_some()
            }
        })
    }

    fn is_transfer(&self) -> bool {
        matches!(self.work, Some(Work::Transfer(_)))
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        if let Some(Work::Kernel { job, .. }) = &self.work {
            job.cancel();
        }
    }
}

/// One AQL queue. Its positions count packets.
pub struct Aql {
    ring: Ring,
    read: u64,
    limit: u64,
    current: Option<Current>,
    /// What the runtime was last told and has not answered. It never answers an error.
    raised: Option<Code>,
    /// Its barriers, if it is cooperative.
    pub gws: Option<Arc<Gws>>,
}

impl Aql {
    pub fn new(ring: Ring, read: u64) -> Self {
        Self {
            ring,
            read,
            limit: read,
            current: None,
            raised: None,
            gws: None,
        }
    }

    /// Does some of the queue's work.
    pub fn poll(&mut self, context: &Context, compute: &mut Compute, rung: bool) -> Activity {
        if self.has_failed() || (!rung && self.read >= self.limit) {
            return Activity::Idle;
        }
        let ran = (self.current.as_mut()).map_or(Activity::Idle, |it| it.take_turn(compute));
        let probes = Probes::default();
        let view = context.view(&probes);
        match self.run(context, &view, rung) {
            Ok(activity) => activity.max(ran),
            Err(error) => self.stop(context, &view, error),
        }
    }

    fn has_failed(&self) -> bool {
        self.raised.and_then(Code::exception).is_some()
    }

    /// Stops what `error` stops.
    fn stop(&mut self, context: &Context, view: &View<'_>, error: Error) -> Activity {
        let result = match error {
            Error::Fault(fault) => Err(fault),
            Error::Queue(code, text) => {
                os::report(format_args!("{text}"));
                self.raise(context, view, code)
            }
            Error::Strict(finding) => {
                if let Some(strict) = &context.machine.strict {
                    strict.enforce(Err(finding));
                }
                Ok(())
            }
        };
        result.map_or_else(|fault| context.fault(view, fault), |()| Activity::Idle)
    }

    fn fields<'a>(&self, view: &'a View<'_>) -> Result<&'a Fields, Fault> {
        view.object(self.ring.read_pointer, Access::Write)
    }

    /// The address of `amd_queue_t`.
    fn queue_address(&self, fields: &Fields) -> u64 {
        let offset = fields.base_offset.load(Ordering::Relaxed);
        self.ring.read_pointer.wrapping_sub(offset.into())
    }

    fn slot_address(&self) -> u64 {
        self.ring.at(self.read.wrapping_mul(SLOT_BYTES))
    }

    fn run(&mut self, context: &Context, view: &View<'_>, rung: bool) -> Result<Activity, Error> {
        if rung {
            // A poll can miss one producer's value under another's lower one, so a ring of the
            // doorbell only says that the write index is worth reading.
            self.limit = view.load64(self.ring.write_pointer)?;
        }
        let fields = self.fields(view)?;
        let mut activity = Activity::Idle;
        for _ in 0..BATCH {
            if self.read >= self.limit || !self.runtime_has_answered(view, fields)? {
                return Ok(activity);
            }
            let slot = view.object::<Slot>(self.slot_address(), Access::Write)?;
            if self.current.is_none()
                && let Some(packet) = Packet::read(slot)
            {
                self.current = self.begin(context, view, fields, packet)?;
                if let Some(current) = &self.current {
                    activity = activity.max(match current.work {
                        Some(_) => Activity::Busy,
                        None => Activity::Streaming,
                    });
                }
            }
            let Some(mut current) = self.current.take() else {
                return Ok(activity);
            };
            if current.is_transfer() {
                activity = Activity::Busy;
            }
            if !current.advance(context, view)? {
                self.current = Some(current);
                return Ok(activity);
            }
            self.retire(context, view, fields, slot, &current)?;
            if current.work.is_some() || current.packet.completion().is_some() {
                activity = Activity::Busy;
            }
        }
        Ok(Activity::Busy)
    }

    /// Begins `packet`, which is the one at `read`, unless it has to wait.
    fn begin(
        &mut self,
        context: &Context,
        view: &View<'_>,
        fields: &Fields,
        packet: Packet,
    ) -> Result<Option<Current>, Error> {
        let unknown = |code| {
            Error::Queue(
                code,
                format!("unknown AQL packet {:#010x}", packet.first_word()),
            )
        };
        let mut work = None;
        match packet.command() {
            Command::Barrier(barrier) if barrier.is_open(view)? => {}
            Command::Barrier(_) => return Ok(None),
            Command::Pm4 { address, words } => pm4::run(context, view, address, words)?,
            Command::Dispatch => {
                let launch = checked_launch(context, &packet)?;
                if let Some(request) = scratch_request(context, view, fields, launch) {
                    self.raise(context, view, request)?;
                    return Ok(None);
                }
                if let Some(&watcher) = watch::WATCHER.get() {
                    let (queue, gpu) = (self.queue_address(fields), context.gpu.index);
                    watch::show(watcher, view, packet, queue, gpu, self.gws.is_some());
                }
                work = self.dispatch(context, view, fields, launch, packet.label())?;
            }
            Command::UnknownVendor => return Err(unknown(Code::BadVendorPacket)),
            Command::Unknown => return Err(unknown(Code::BadPacket)),
        }
        if context.machine.fails_at_packet(context.gpu, view) {
            return Ok(None);
        }
        packet.count();
        let timed = packet.completion().is_some() && fields.has(PROFILING);
        Ok(Some(Current {
            packet,
            start: timed.then(|| context.gpu.timestamp()),
            work,
        }))
    }

    fn dispatch(
        &self,
        context: &Context,
        view: &View<'_>,
        fields: &Fields,
        mut launch: Launch,
        label: u64,
    ) -> Result<Option<Work>, Error> {
        let gpu = context.gpu;
        if let Some(transfer) = blit::recognise(view, &gpu.model, &launch) {
            return Ok(Some(Work::Transfer(transfer)));
        }
        let Some(code) = &gpu.code else {
            return Ok(None);
        };
        if launch.kernel_object == 0 {
            return Err(Error::Queue(
                Code::BadKernel,
                "a dispatch names no kernel".into(),
            ));
        }
        if view.take_code_unmapped() {
            code.invalidate();
        }
        let load = |field: &AtomicU32| field.load(Ordering::Relaxed);
        let (scratch_waves, bytes_per_wave) = gpu.model.scratch_ring(load(&fields.scratch_ring));
        launch.scratch = Scratch {
            descriptor: fields.scratch_descriptor.each_ref().map(load),
            bytes_per_wave,
        };
        launch.packet_address = self.slot_address();
        launch.queue_address = self.queue_address(fields);
        launch.dispatch_id = self.read;
        let wave_slots = match launch.private_segment_size {
            0 => gpu.model.wave_slots(),
            _ => gpu.model.wave_slots().min(scratch_waves),
        };
        let trace = context.machine.strict.as_ref().map(|strict| {
            launch.garbage = Some(strict.garbage());
            let base = launch.scratch.base();
            let bytes = u64::from(bytes_per_wave) * u64::from(scratch_waves);
            strict.caches().trace(gpu.index, base..base + bytes)
        });
        let dispatch = Dispatch::for_arch(code.arch(), launch, view)?;
        let waves = dispatch.waves_per_workgroup();
        let mut job = Job::new(context.machine, gpu, code, dispatch, wave_slots, trace);
        job.inspection = Inspection::new(view, label, launch.kernel_object);
        if let Some(gws) = &self.gws {
            job.cooperate(gws, resident_workgroups(view, &gpu.model, &launch, waves)?);
        }
        Ok(Some(Work::Kernel {
            job: Arc::new(job),
            shared: false,
        }))
    }

    fn retire(
        &mut self,
        context: &Context,
        view: &View<'_>,
        fields: &Fields,
        slot: &Slot,
        current: &Current,
    ) -> Result<(), Fault> {
        let packet = &current.packet;
        Packet::erase(slot);
        self.read += 1;
        // Release pairs with the producer's acquire load, before it writes the slot again.
        fields.read_index.store(self.read, Ordering::Release);
        self.give_scratch_back(context, view, fields, packet)?;
        packet.completion().map_or(Ok(()), |signal| {
            signal.complete(context, view, current.start)
        })
    }

    /// After `packet`, returns scratch that the runtime lent for one dispatch.
    fn give_scratch_back(
        &mut self,
        context: &Context,
        view: &View<'_>,
        fields: &Fields,
        packet: &Packet,
    ) -> Result<(), Fault> {
        if packet.uses_scratch() && fields.has(USE_SCRATCH_ONCE) {
            self.raise(context, view, Code::ReclaimScratch)?;
        }
        Ok(())
    }

    /// Stops the queue, and wakes the runtime's handler with `code`.
    fn raise(&mut self, context: &Context, view: &View<'_>, code: Code) -> Result<(), Fault> {
        self.raised = Some(code);
        if code.send_exception(context, view, self.ring.save_area)? {
            return Ok(());
        }
        let signal = self.fields(view)?.inactive_signal();
        signal.map_or(Ok(()), |signal| signal.store(context, view, code as i64))
    }

    fn runtime_has_answered(&mut self, view: &View<'_>, fields: &Fields) -> Result<bool, Fault> {
        if let (Some(code), Some(signal)) = (self.raised, fields.inactive_signal()) {
            let reclaiming = || code == Code::ReclaimScratch && fields.has(USE_SCRATCH_ONCE);
            if signal.value(view)? == 0 && !reclaiming() {
                self.raised = None;
            }
        }
        Ok(self.raised.is_none())
    }
}

/// What to ask the runtime for, if the queue has too little scratch for `launch`.
fn scratch_request(
    context: &Context,
    view: &View<'_>,
    fields: &Fields,
    launch: Launch,
) -> Option<Code> {
    let (needed, present) = (
        launch.private_segment_size,
        fields.scratch_per_lane.load(Ordering::Relaxed),
    );
    if needed <= present {
        return None;
    }
    // A descriptor that cannot be read is reported when the dispatch begins.
    let code = context.gpu.code.as_ref();
    let dispatch = code.and_then(|code| Dispatch::for_arch(code.arch(), launch, view).ok());
    match dispatch.map(|dispatch| dispatch.wave_size()) {
        Some(32) => (needed.div_ceil(2) > present).then_some(Code::NeedScratchForWave32),
        _ => Some(Code::NeedScratch),
    }
}

/// The fields of a dispatch, checked as firmware does whether or not the kernel will run.
fn checked_launch(context: &Context, packet: &Packet) -> Result<Launch, Error> {
    let launch = packet.launch();
    if packet.dimensions() == 0 {
        return Err(Error::Queue(
            Code::BadDimensions,
            "a dispatch has no dimensions".into(),
        ));
    }
    let items: u64 = launch.workgroup_size.map(u64::from).iter().product();
    if !(1..=1024).contains(&items) {
        return Err(DispatchError::WorkgroupSize(launch.workgroup_size).into());
    }
    let (lds, most) = (launch.group_segment_size, context.gpu.model.lds_kib * 1024);
    if lds > most {
        let text = format!("a workgroup asks for {lds} bytes of LDS, and this GPU has {most}");
        return Err(Error::Queue(Code::BadGroupSegment, text));
    }
    Ok(launch)
}

#[cfg(test)]
mod tests;
