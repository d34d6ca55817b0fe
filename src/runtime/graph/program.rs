//! A plan compiled into a list of commands for one stream.
//!
//! Nodes go in order of their distance from the roots. Launches at one distance do not depend on
//! each other, so all but the first go without the barrier bit and may overlap. That keeps a graph
//! on one hardware queue, where an edge costs no packet and no signal.

use std::sync::Arc;

use super::memory::{Books, MemoryNode};
use super::{Body, Plan};
use crate::queue::{GridPlace, Recording};
use crate::runtime::{Command, Device, Result, bail};

/// Consecutive launches, as ready packets.
pub struct Batch {
    device: &'static Device,
    recording: Arc<Recording>,
    /// The same work, for a tracer. It also keeps the kernels loaded.
    commands: Vec<Command<'static>>,
}

impl Batch {
    pub fn device(&self) -> &'static Device {
        self.device
    }

    pub fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    pub fn commands(&self) -> &[Command<'static>] {
        &self.commands
    }
}

/// When a node runs. A wait for a value may need another branch to get ahead, so it goes behind all
/// that does not depend on it, and starts a new phase.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    phase: usize,
    distance: usize,
}

struct Step<'a> {
    turn: Turn,
    command: &'a Command<'static>,
    is_cooperative: bool,
}

impl Step<'_> {
    /// For a command that is not recorded.
    fn to_command(&self) -> Result<Command<'static>> {
        let mut command = self.command.clone();
        if self.is_cooperative
            && let Command::Launch(launch) = &mut command
        {
            launch.make_cooperative(GridPlace::default())?;
        }
        Ok(command)
    }
}

#[derive(Default)]
struct Schedule<'a> {
    commands: Vec<Step<'a>>,
    /// Each behind those that it depends on.
    memory: Vec<MemoryNode>,
}

/// All that a launch does.
pub(super) struct Program {
    pub commands: Vec<Command<'static>>,
    /// How many of the commands it takes to write all pageable memory.
    pub awaited: usize,
    pub books: Books,
    /// The most that a work-item of its kernels needs.
    pub scratch_bytes: u32,
}

/// Gives each enabled command a turn from `start` on, and returns the first turn behind them all.
fn schedule<'a>(plan: &'a Plan, start: Turn, all: &mut Schedule<'a>) -> Result<Turn> {
    let Some(order) = plan.order() else {
        bail!(hipErrorInvalidValue, "the graph has a cycle");
    };
    let mut ends = vec![start; order.len()];
    for index in order {
        let node = &plan.nodes[index];
        let turn = node
            .dependencies
            .iter()
            .map(|&from| ends[from])
            .max()
            .unwrap_or(start);
        let step = |turn, command| Step {
            turn,
            command,
            is_cooperative: node.is_cooperative(),
        };
        ends[index] = match &node.spec.body {
            Body::Child(child) => schedule(child, turn, all)?,
            Body::Command(command @ Command::Values(list))
                if list.iter().any(|one| one.is_wait()) =>
            {
                all.commands.push(step(
                    Turn {
                        distance: usize::MAX,
                        ..turn
                    },
                    command,
                ));
                Turn {
                    phase: turn.phase + 1,
                    distance: 0,
                }
            }
            Body::Command(command) if node.enabled != 0 => {
                all.commands.push(step(turn, command));
                Turn {
                    distance: turn.distance + 1,
                    ..turn
                }
            }
            Body::Memory(node) => {
                all.memory.push(node.clone());
                turn
            }
            _ => turn,
        };
    }
    Ok(ends.into_iter().max().unwrap_or(start))
}

/// Compiles `plan` for the device of its first launch or fill, or else for `fallback`.
/// `user` stands for the executable graph.
pub(super) fn compile(plan: &Plan, fallback: &'static Device, user: &Arc<()>) -> Result<Program> {
    let mut all = Schedule::default();
    schedule(plan, Turn::default(), &mut all)?;
    let (books, mut all) = (Books::new(all.memory, user)?, all.commands);
    all.sort_by_key(|step| step.turn);
    let device = all
        .iter()
        .find_map(|step| step.command.home())
        .unwrap_or(fallback);

    let mut program = Vec::new();
    let mut rest = all.as_slice();
    while let Some(first) = rest.first() {
        let batch = record(device, rest)?;
        rest = &rest[batch.as_ref().map_or(1, |batch| batch.commands.len())..];
        program.push(match batch {
            Some(batch) => Command::Replay(Arc::new(batch)),
            None => first.to_command()?,
        });
    }
    let scratch = all.iter().map(|step| step.command.scratch_bytes());
    let writes_pageable =
        |command: &Command<'_>| matches!(command, Command::Copy(job) if job.to.is_pageable());
    Ok(Program {
        awaited: program
            .iter()
            .rposition(writes_pageable)
            .map_or(0, |last| last + 1),
        commands: program,
        books,
        scratch_bytes: scratch.max().unwrap_or(0),
    })
}

/// Records as many commands from the start of `schedule` as are plain launches on `device`.
fn record(device: &'static Device, schedule: &[Step<'_>]) -> Result<Option<Batch>> {
    let (mut recording, mut commands, mut last) = (Recording::new(&device.gpu), Vec::new(), None);
    for &Step {
        turn,
        command,
        is_cooperative,
    } in schedule
    {
        let is_ready_made =
            !matches!(command, Command::Launch(launch) if !launch.kernel.layout.can_be_recorded());
        if !is_ready_made || is_cooperative || command.needs_host(device) {
            break;
        }
        let overlaps = last.replace(turn) == Some(turn);
        match command.with_dispatch(device, |dispatch| Ok(recording.push(dispatch, overlaps)?)) {
            Some(recorded) => recorded?,
            None => break,
        }
        commands.push(command.clone());
    }
    Ok((!commands.is_empty()).then(|| Batch {
        device,
        recording: recording.finish(),
        commands,
    }))
}
