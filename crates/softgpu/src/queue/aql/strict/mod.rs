//! The compute engine of strict mode.
//!
//! Packets are looked at as soon as they are valid, and begin in order after random delays. Those
//! without the barrier bit are in flight together, and take turns in a random order.

mod hidden_queue;
mod kernargs;
mod overlap;
mod packet_rules;
mod ring;

use std::collections::VecDeque;

use fastrand::Rng;

use self::kernargs::Kernargs;
use self::overlap::Overlaps;
use self::packet_rules::{check_packet, describe, reads_its_packet};
use self::ring::Slots;
use super::{Aql, Current, Fields, PROFILING, Work};
use crate::memory::{ADDRESSES, Probes, View};
use crate::queue::error::Error;
use crate::queue::packet::{Barrier, Command, Packet, Scope};
use crate::queue::signal::Signal;
use crate::queue::{Activity, BATCH, Compute, Context, blit};
use crate::strict::{Delays, Rule, Strict};

/// The most packets of one queue that are in flight together.
const MOST_IN_FLIGHT: usize = 8;
/// The most ended dispatches whose arguments are watched until the next signal.
const MOST_UNSIGNALLED: usize = 1 << 14;

/// A packet that has not completed.
struct Entry {
    packet: Packet,
    kernargs: Option<Kernargs>,
    /// How many signals the queue had given by the time that it is known to follow.
    since: u64,
}

/// A packet that has begun.
struct Flight {
    index: u64,
    entry: Entry,
    current: Current,
}

/// One AQL queue. The `read` of its engine is the index of the next packet to begin.
pub struct StrictAql {
    engine: Aql,
    strict: &'static Strict,
    random: Rng,
    delays: Delays,
    slots: Slots,
    waiting: VecDeque<Entry>,
    in_flight: Vec<Flight>,
    /// The arguments of the dispatches that have ended since the last signal.
    unsignalled: VecDeque<Kernargs>,
    overlaps: Overlaps,
    /// Completion signals given so far, and as of the last barrier packet.
    signals: u64,
    signals_at_barrier: u64,
    /// Whether profiling was on at the first packet. Firmware may miss a later change.
    is_profiled: Option<bool>,
    /// That of its `amd_queue_t`, from its first poll on.
    address: Option<u64>,
}

/// The signals that a packet awaits at 0, all of them.
fn dependencies(packet: &Packet) -> impl Iterator<Item = Signal> + use<> {
    let signals = match packet.command() {
        Command::Barrier(Barrier::All(signals)) => signals,
        _ => [None; 5],
    };
    signals.into_iter().flatten()
}

impl StrictAql {
    pub fn new(strict: &'static Strict, engine: Aql) -> Self {
        let mut random = strict.random();
        Self {
            slots: Slots::new(engine.ring, engine.read, &mut random),
            engine,
            strict,
            delays: Delays::new(random.fork()),
            random,
            waiting: VecDeque::new(),
            in_flight: Vec::new(),
            unsignalled: VecDeque::new(),
            overlaps: Overlaps::default(),
            signals: 0,
            signals_at_barrier: 0,
            is_profiled: None,
            address: None,
        }
    }

    pub fn engine(&mut self) -> &mut Aql {
        &mut self.engine
    }

    /// Does some of the queue's work. `rung` is the doorbell's value: the last packet's index.
    pub fn poll(
        &mut self,
        context: &Context,
        compute: &mut Compute,
        rung: Option<u64>,
    ) -> Activity {
        if self.engine.has_failed() {
            return Activity::Idle;
        }
        if let Some(value) = rung {
            self.strict.enforce(self.slots.ring_doorbell(value));
        }
        self.random.shuffle(&mut self.in_flight);
        // The first that has anything to do gets the turn.
        let mut turns = self
            .in_flight
            .iter_mut()
            .map(|flight| flight.current.take_turn(compute));
        let ran = turns
            .find(|&turn| turn != Activity::Idle)
            .unwrap_or(Activity::Idle);
        let probes = Probes::default();
        let view = context.view(&probes);
        match self.run(context, &view) {
            Ok(activity) => activity.max(ran),
            Err(error) => self.engine.stop(context, &view, error),
        }
    }

    fn run(&mut self, context: &Context, view: &View<'_>) -> Result<Activity, Error> {
        let fields = self.engine.fields(view)?;
        if self.address.is_none() {
            self.address = Some(self.engine.queue_address(fields));
            self.strict.queues().extend(self.address);
        }
        self.sight(context, view)?;
        let mut activity = Activity::Idle;
        let mut position = 0;
        while let Some(flight) = self.in_flight.get_mut(position) {
            let is_done = flight.current.advance(context, view)?;
            if is_done || flight.current.is_transfer() {
                activity = Activity::Busy;
            }
            if is_done {
                let flight = self.in_flight.swap_remove(position);
                self.complete(context, view, fields, flight)?;
            } else {
                position += 1;
            }
        }
        for _ in 0..BATCH {
            let step = self.begin_next(context, view, fields)?;
            activity = activity.max(step);
            if step != Activity::Busy {
                break;
            }
        }
        Ok(activity)
    }

    /// Takes a first look at the packets that have become valid.
    fn sight(&mut self, context: &Context, view: &View<'_>) -> Result<(), Error> {
        while let Some(packet) = self.slots.sight(view)? {
            let mut kernargs = None;
            match packet.command() {
                Command::Pm4 { .. } => self.slots.relax(),
                Command::Dispatch => {
                    match blit::recognise(view, &context.gpu.model, &packet.launch()) {
                        Some(_) => self.slots.relax(),
                        None => kernargs = Kernargs::read(view, &packet.launch()),
                    }
                }
                _ => {}
            }
            self.waiting.push_back(Entry {
                packet,
                kernargs,
                since: self.signals,
            });
            // A signal that is not there faults when its packet gets to it.
            let value = |signal: Signal| signal.value(view).unwrap_or(1);
            let mut signals = self.strict.signals();
            for signal in dependencies(&packet) {
                signals.add_waiter(signal.handle(), value(signal))?;
            }
            if let Some(signal) = packet.completion() {
                signals.add_completer(signal.handle(), value(signal))?;
            }
        }
        Ok(())
    }

    /// Begins the next packet if it may, which counts as busy.
    fn begin_next(
        &mut self,
        context: &Context,
        view: &View<'_>,
        fields: &Fields,
    ) -> Result<Activity, Error> {
        let (index, gpu) = (self.engine.read, context.gpu.index);
        let Some(Entry {
            packet, kernargs, ..
        }) = self.waiting.front()
        else {
            return Ok(Activity::Idle);
        };
        let packet = *packet;
        // The queue's scratch serves one dispatch at a time.
        let runs_alone = packet.has_barrier_bit() || packet.uses_scratch();
        let room = if runs_alone { 1 } else { MOST_IN_FLIGHT };
        if self.in_flight.len() >= room || !self.engine.runtime_has_answered(view, fields)? {
            return Ok(Activity::Idle);
        }
        if !self.slots.may_run(index) {
            self.slots.await_doorbell(index)?;
            return Ok(Activity::Idle);
        }
        self.slots.check(view, index)?;
        check_packet(context, view, &packet)?;
        for signal in dependencies(&packet) {
            self.strict
                .signals()
                .observe(signal.handle(), signal.value(view)?)?;
        }
        if let Command::Barrier(barrier) = packet.command()
            && !barrier.is_open(view)?
        {
            return Ok(Activity::Idle);
        }
        if self.delays.holds() {
            return Ok(Activity::Dozing);
        }
        if packet.uses_scratch() {
            // A runtime that is asked for scratch looks at the packet at the read index.
            self.slots.hurry(index);
            self.slots.free(view, fields)?;
        }
        if packet.acquire() == Scope::System {
            self.strict.caches().acquire(gpu);
        }
        if let Command::Dispatch = packet.command() {
            if let Some(kernargs) = kernargs {
                kernargs.check(view)?;
                let queue = self.engine.queue_address(fields);
                hidden_queue::check(self.strict, view, kernargs, queue)?;
            }
            let range = kernargs.as_ref().map_or(0..0, Kernargs::range);
            let name = || describe(context, view, &packet);
            self.strict
                .caches()
                .before_kernel(view, gpu, &name, range)?;
        }
        let Some(current) = self.engine.begin(context, view, fields, packet)? else {
            return Ok(Activity::Idle);
        };
        if let Some(entry) = self.waiting.pop_front() {
            self.take_off(
                context,
                view,
                fields,
                Flight {
                    index,
                    entry,
                    current,
                },
            )?;
        }
        Ok(Activity::Busy)
    }

    /// Does the books for a packet that has just begun.
    fn take_off(
        &mut self,
        context: &Context,
        view: &View<'_>,
        fields: &Fields,
        mut flight: Flight,
    ) -> Result<(), Error> {
        let packet = flight.entry.packet;
        self.engine.read += 1;
        self.delays.draw(self.waiting.is_empty());
        if packet.has_barrier_bit() {
            self.overlaps.clear();
        }
        if let Command::Barrier(_) = packet.command() {
            self.signals_at_barrier = self.signals;
        }
        flight.entry.since = flight.entry.since.max(self.signals_at_barrier);
        let is_profiled = *self
            .is_profiled
            .get_or_insert_with(|| fields.has(PROFILING));
        if !is_profiled && !flight.current.is_transfer() {
            flight.current.start = None;
        }
        if flight.current.work.is_none() {
            return self.complete(context, view, fields, flight);
        }
        if self.slots.frees_early() && !reads_its_packet(view, &packet) {
            self.slots.release(flight.index);
        }
        self.in_flight.push(flight);
        self.slots.free(view, fields)
    }

    fn complete(
        &mut self,
        context: &Context,
        view: &View<'_>,
        fields: &Fields,
        flight: Flight,
    ) -> Result<(), Error> {
        let Flight {
            index,
            entry:
                Entry {
                    packet,
                    kernargs,
                    since,
                },
            current,
        } = flight;
        let gpu = context.gpu.index;
        if let Some(Work::Kernel { job, .. }) = &current.work
            && let Some(trace) = &job.trace
        {
            let (footprint, name) = (trace.take(), || describe(context, view, &packet));
            self.strict
                .caches()
                .after_kernel(view, gpu, &name, &footprint)?;
            if footprint.overruns_scratch {
                Rule::ScratchSize.broken(format!(
                    "{} needs more than the {} bytes of scratch for each work-item that its packet gives",
                    name(),
                    packet.launch().private_segment_size
                ))?;
            }
            self.overlaps.add(&name, footprint, since, self.signals)?;
        }
        if packet.release() == Scope::System {
            self.strict.caches().release(view, gpu)?;
        }
        self.unsignalled.extend(kernargs);
        let completion = packet.completion();
        let watched = if completion.is_some() {
            0
        } else {
            MOST_UNSIGNALLED
        };
        let due = self.unsignalled.len().saturating_sub(watched);
        self.unsignalled
            .drain(..due)
            .try_for_each(|kernargs| kernargs.check(view))?;

        self.slots.release(index);
        if completion.is_some() {
            self.slots.hurry(index + 1);
        }
        self.slots.free(view, fields)?;
        self.engine
            .give_scratch_back(context, view, fields, &packet)?;
        let Some(signal) = completion else {
            self.forget_signals(&packet);
            return Ok(());
        };
        // What is valid by now cannot have waited for this signal.
        self.sight(context, view)?;
        self.signals += 1;
        self.forget_signals(&packet);
        self.strict
            .signals()
            .complete(signal.handle(), signal.value(view)?)?;
        self.strict.caches().withhold_from_host(view, gpu);
        Ok(signal.complete(context, view, current.start)?)
    }

    fn forget_signals(&self, packet: &Packet) {
        let mut signals = self.strict.signals();
        dependencies(packet).for_each(|signal| signals.remove_waiter(signal.handle()));
        if let Some(signal) = packet.completion() {
            signals.remove_completer(signal.handle());
        }
    }
}

impl Drop for StrictAql {
    fn drop(&mut self) {
        if let Some(address) = self.address {
            self.strict.queues().remove(&address);
        }
        if !self.in_flight.is_empty() {
            // What the abandoned kernels wrote would look like the host's work.
            self.strict.caches().forget(&ADDRESSES);
        }
        let begun = self.in_flight.iter().map(|flight| &flight.entry);
        for entry in self.waiting.iter().chain(begun) {
            self.forget_signals(&entry.packet);
        }
    }
}
