//! A plan compiled into a list of commands for one stream, in which a node can be changed in place.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::memory::Books;
use super::schedule::{Numbering, Schedule, Step, waits_for_value};
use super::shared_list::LOOK_AHEAD;
use super::{Body, Plan};
use crate::prefetch::prefetch;
use crate::queue::{GridPlace, Recorder, Recording};
use crate::runtime::{Command, Device, Kernel, Launch, Result};

/// How much memory the arguments that are out of date may always take.
const LEAST_SPARE_BYTES: usize = 16 << 10;

/// Consecutive launches, as ready packets.
#[derive(Clone)]
pub struct Batch {
    device: &'static Device,
    recording: Recording,
    /// They stay loaded while a stream holds the batch back. By address.
    kernels: FxHashMap<usize, Arc<Kernel>>,
}

impl Batch {
    pub fn device(&self) -> &'static Device {
        self.device
    }

    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    fn keep(&mut self, kernel: &Arc<Kernel>) {
        let known = self.kernels.entry(Arc::as_ptr(kernel).addr());
        known.or_insert_with(|| Arc::clone(kernel));
    }
}

/// Where a node is in a program: the index of its command and, if that is a batch, of its packet.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    command: u32,
    packet: u32,
    is_replaced: bool,
}

impl Place {
    const NOWHERE: Self = Self {
        command: u32::MAX,
        packet: 0,
        is_replaced: false,
    };
}

/// All that a launch does.
pub(super) struct Program {
    pub commands: Vec<Command<'static>>,
    /// How many of the commands it takes to write all pageable memory.
    pub awaited: usize,
    pub books: Books,
    /// No work-item of its kernels needs more.
    pub scratch_bytes: u32,
    device: &'static Device,
    recorder: Recorder,
    /// The handles of the nodes whose packets have been replaced.
    replaced: Vec<u64>,
    /// The count of the recorder's bytes beyond which it is renewed.
    most_recorded: usize,
    numbering: Numbering,
    /// By the number of each node.
    places: Vec<Place>,
}

impl Program {
    /// Compiles `plan` for the device of its first launch or fill, or else for `fallback`.
    /// `user` stands for the executable graph.
    pub fn compile(plan: &Plan, fallback: &'static Device, user: &Arc<()>) -> Result<Self> {
        let Schedule {
            steps,
            memory,
            numbering,
        } = Schedule::of(plan)?;
        let device = steps.iter().find_map(|step| step.command.home());
        let device = device.unwrap_or(fallback);
        let mut program = Self {
            commands: Vec::new(),
            awaited: 0,
            books: Books::new(memory, user)?,
            scratch_bytes: 0,
            device,
            recorder: Recorder::new(&device.gpu),
            replaced: Vec::new(),
            most_recorded: 0,
            places: vec![Place::NOWHERE; numbering.count],
            numbering,
        };
        let mut rest = steps.as_slice();
        while let Some(first) = rest.first() {
            let mut count = program.record(rest)?;
            if count == 0 {
                program.note(first, 0);
                (program.commands).push(alone(first.command, first.is_cooperative)?);
                count = 1;
            }
            rest = &rest[count..];
        }
        program.awaited = awaited(&program.commands);
        program.most_recorded = program.recorder.bytes() + LEAST_SPARE_BYTES;
        program.recorder.publish();
        Ok(program)
    }

    /// Notes that `step` is in the next command.
    #[inline(always)]
    fn note(&mut self, step: &Step<'_>, packet: usize) {
        self.scratch_bytes = self.scratch_bytes.max(step.command.scratch_bytes());
        self.places[step.number as usize] = Place {
            command: self.commands.len() as u32,
            packet: packet as u32,
            is_replaced: false,
        };
    }

    /// Makes a batch of as many of the first `steps` as are plain launches, and gives their count.
    fn record(&mut self, steps: &[Step<'_>]) -> Result<usize> {
        let device = self.device;
        let mut batch = Batch {
            device,
            recording: self.recorder.begin(),
            kernels: FxHashMap::default(),
        };
        // Only the first batch is likely to take all steps.
        if self.commands.is_empty() {
            batch.recording.reserve(steps.len());
        }
        let (mut count, mut last, mut last_kernel) = (0, None, None);
        for step in steps {
            if let Some(ahead) = steps.get(count + LOOK_AHEAD) {
                prefetch(ahead.command);
            }
            if step.is_cooperative || !may_be_recorded(step.command, device) {
                break;
            }
            let overlaps = last.replace(step.turn) == Some(step.turn);
            let recorded = step.command.with_dispatch(device, |dispatch| {
                Ok(self
                    .recorder
                    .push(&mut batch.recording, dispatch, overlaps)?)
            });
            match recorded {
                Some(result) => result?,
                None => break,
            }
            if let Command::Launch(Launch { kernel, .. }) = step.command
                && last_kernel.replace(Arc::as_ptr(kernel)) != Some(Arc::as_ptr(kernel))
            {
                batch.keep(kernel);
            }
            self.note(step, count);
            count += 1;
        }
        if count > 0 {
            self.commands.push(Command::Replay(Arc::new(batch)));
        }
        Ok(count)
    }

    /// The place of a node that is about to change.
    #[inline(always)]
    fn place_to_change(&mut self, plan: &Plan, index: usize) -> Place {
        let place = &mut self.places[self.numbering.number(plan, index)];
        if !place.is_replaced
            && let Some(Command::Replay(_)) = self.commands.get(place.command as usize)
        {
            place.is_replaced = true;
            self.replaced.push(plan.handles.at(index));
        }
        *place
    }

    /// Gives later launches `new` in place of `old`, the body of a node of `plan`, once it has been
    /// [published](Self::publish). With `false`, the program has to be compiled again instead.
    pub fn replace(&mut self, plan: &Plan, index: usize, old: &Body, new: &Body) -> bool {
        let (old, new) = match (old, new) {
            (Body::Command(old), Body::Command(new)) => (old, new),
            other => return matches!(other, (Body::Idle(_), Body::Idle(_))),
        };
        let place = self.place_to_change(plan, index);
        if place == Place::NOWHERE {
            return true;
        }
        if old.home() != new.home() {
            return false;
        }
        self.scratch_bytes = self.scratch_bytes.max(new.scratch_bytes());
        let (device, is_cooperative) = (self.device, plan.is_cooperative(index));
        let may_be_recorded = !is_cooperative && may_be_recorded(new, device);
        match &mut self.commands[place.command as usize] {
            Command::Replay(_) if !may_be_recorded => false,
            Command::Replay(batch) => {
                // A stream that holds the batch back keeps it as it was.
                let batch = Arc::make_mut(batch);
                if let Command::Launch(launch) = new {
                    batch.keep(&launch.kernel);
                }
                let (recording, packet) = (&mut batch.recording, place.packet as usize);
                let recorded = new.with_dispatch(device, |dispatch| {
                    Ok(self.recorder.replace(recording, packet, dispatch)?)
                });
                matches!(recorded, Some(Ok(())))
            }
            _ if may_be_recorded && new.with_dispatch(device, |_| Ok(())).is_some() => false,
            _ if writes_pageable(old) != writes_pageable(new) => false,
            _ if waits_for_value(old) != waits_for_value(new) => false,
            command => alone(new, is_cooperative).map(|new| *command = new).is_ok(),
        }
    }

    /// As [`replace`](Self::replace), for a node that has taken its new body already, and has kept
    /// its kernel.
    #[inline(always)]
    pub fn relaunch(&mut self, plan: &Plan, index: usize) -> bool {
        let body = &plan.specs[index].body;
        let place = self.place_to_change(plan, index);
        match (self.commands.get_mut(place.command as usize), body) {
            (Some(Command::Replay(batch)), Body::Command(Command::Launch(launch))) => {
                let (recording, packet) =
                    (&mut Arc::make_mut(batch).recording, place.packet as usize);
                let dispatch = launch.dispatch(self.device);
                self.recorder.replace(recording, packet, &dispatch).is_ok()
            }
            _ => self.replace(plan, index, body, body),
        }
    }

    /// Its packets, if sending them to a stream of `device` is all that a launch has to do.
    #[inline(always)]
    pub fn only_recording(&self, device: &Device) -> Option<&Recording> {
        match self.commands.as_slice() {
            [Command::Replay(batch)] if self.device == device && self.books.is_empty() => {
                Some(&batch.recording)
            }
            _ => None,
        }
    }

    /// Ends a series of changes, which `plan` has taken too. With `false`, the program has to be
    /// compiled again.
    #[inline(always)]
    pub fn publish(&mut self, plan: &mut Plan) -> bool {
        let is_whole = self.recorder.bytes() <= self.most_recorded || self.free_old_arguments(plan);
        self.recorder.publish();
        is_whole
    }

    /// Records the replaced nodes once more, in other memory. That is due only after at least twice as
    /// much has been recorded by changes, and never touches the other nodes.
    #[cold]
    fn free_old_arguments(&mut self, plan: &mut Plan) -> bool {
        let before = self.recorder.bytes();
        self.recorder.renew();
        let is_whole = (0..self.replaced.len()).all(|next| {
            let found = plan.find(self.replaced[next]);
            found.is_some_and(|(plan, index)| self.relaunch(plan, index))
        });
        let bytes = self.recorder.bytes();
        self.most_recorded = bytes + 2 * (bytes - before) + LEAST_SPARE_BYTES;
        is_whole
    }
}

/// A plan's commands without batches, for those who watch each, and how many of them it takes to
/// write all pageable memory.
#[cold]
pub(super) fn one_by_one(plan: &Plan) -> Result<(Vec<Command<'static>>, usize)> {
    let steps = Schedule::of(plan)?.steps.into_iter();
    let commands = steps.map(|step| alone(step.command, step.is_cooperative));
    let commands = commands.collect::<Result<Vec<_>>>()?;
    let awaited = awaited(&commands);
    Ok((commands, awaited))
}

/// A command as it is sent outside a batch.
pub(super) fn alone(command: &Command<'static>, is_cooperative: bool) -> Result<Command<'static>> {
    let mut command = command.clone();
    if is_cooperative && let Command::Launch(launch) = &mut command {
        launch.make_cooperative(GridPlace::default())?;
    }
    Ok(command)
}

#[inline(always)]
fn may_be_recorded(command: &Command<'_>, device: &Device) -> bool {
    !matches!(command, Command::Launch(launch) if !launch.kernel.layout.can_be_recorded())
        && !command.needs_host(device)
}

fn writes_pageable(command: &Command<'_>) -> bool {
    matches!(command, Command::Copy(job) if job.to.is_pageable())
}

pub(super) fn awaited(commands: &[Command<'_>]) -> usize {
    let last = commands.iter().rposition(writes_pageable);
    last.map_or(0, |last| last + 1)
}
