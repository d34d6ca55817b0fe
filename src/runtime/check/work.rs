//! Commands, as the checker hears of them.

use std::cell::Cell;
use std::ffi::c_void;

use rosehip_check_interface::{Rows, Work, WorkKind};

use super::{Lane, Moment, Name, forget, host_frees, is_on, tell};
use crate::runtime::copy::{CopyJob, End, Extent};
use crate::runtime::memory::{self, Origin};
use crate::runtime::{Command, HostCall, Kernel, Launch, Result, Stream, Thread};

thread_local! {
    /// Whether this thread's commands are the steps of a copy that the checker has heard of.
    static IS_IN_COPY: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread's commands are the runtime's own, or were held back and are known already.
fn is_own_work() -> bool {
    IS_IN_COPY.get() || Thread::with(|it| it.is_untraced.get() || it.serving.get().is_some())
}

/// Has `push` give `stream` the command, or what stands for it under a checker.
#[inline(always)]
pub fn submit(
    stream: &Stream,
    command: &Command<'_>,
    mut push: impl FnMut(&Command<'_>) -> Result<()>,
) -> Result<()> {
    if !is_on() || is_own_work() {
        return push(command);
    }
    let commands = Lane::enter(stream, |lane| lane.add(command));
    commands.iter().try_for_each(push)
}

/// Runs `steps`, which do `job` and have finished with a pageable end when they return.
#[inline(always)]
pub fn copy(stream: &Stream, job: &CopyJob, steps: impl FnOnce() -> Result<()>) -> Result<()> {
    #[cold]
    #[inline(never)]
    fn checked(stream: &Stream, job: &CopyJob, steps: impl FnOnce() -> Result<()>) -> Result<()> {
        let end = Lane::enter(stream, |lane| {
            lane.add_copy(job, |end| !end.is_pageable());
            job.to.is_pageable().then(|| Moment::behind([lane.name]))
        });
        IS_IN_COPY.set(true);
        let result = steps();
        IS_IN_COPY.set(false);
        result.map(|()| end.map_or((), Moment::pass))
    }
    match is_on() && !is_own_work() {
        true => checked(stream, job, steps),
        false => steps(),
    }
}

impl Lane<'_> {
    /// Adds `command`, and gives what is to be sent in its place.
    pub fn add(self, command: &Command<'_>) -> Vec<Command<'static>> {
        let mut commands = vec![command.to_kept()];
        match &mut commands[0] {
            Command::Launch(Launch {
                kernel,
                label,
                cooperative,
                ..
            }) => {
                // The grids of one launch on several devices wait for each other.
                if cooperative.as_ref().is_some_and(|place| place.count > 1) {
                    wait_for_outside(self.name);
                }
                *label =
                    self.announce(WorkKind::Launch, kernel.demangled_name(), &[], Some(kernel));
            }
            // The launch of a graph waits for what it writes to pageable memory, and no more.
            Command::Copy(job) => {
                self.add_copy(job, |end| {
                    !end.is_pageable() || std::ptr::eq(end, &job.from)
                });
            }
            Command::Fill(job) => {
                let rows = rows_of(&job.to, job.extent, true);
                self.announce(WorkKind::Fill, "a fill", &[rows], None);
            }
            Command::Value(operation) if operation.is_wait() => wait_for_outside(self.name),
            Command::Values(all) if all.iter().any(|it| it.is_wait()) => {
                wait_for_outside(self.name)
            }
            Command::Record { event, .. } => {
                forget(Name::Event(event));
                Name::Event(event).follow(self.name);
            }
            Command::Wait { event, .. } if event.foreign_record().is_some() => {
                wait_for_outside(self.name);
            }
            Command::Wait { event, .. } => self.name.follow(Name::Event(event)),
            Command::Host(HostCall::Function { .. } | HostCall::Callback { .. }) => {
                commands.insert(0, passing(Moment::behind([self.name])));
                commands.push(returning(self.announce(
                    WorkKind::HostFunction,
                    "",
                    &[],
                    None,
                )));
            }
            _ => {}
        }
        commands
    }

    /// With the ends that it `outlasts` its call on.
    fn add_copy(self, job: &CopyJob, outlasts: impl Fn(&End) -> bool) {
        let side = |end: &End| if end.is_on_device() { "device" } else { "host" };
        let name = format!("a copy from {} to {}", side(&job.from), side(&job.to));
        let ends = [(&job.from, false), (&job.to, true)].into_iter();
        let rows: Vec<Rows> = ends
            .filter(|(end, _)| end.in_array().is_none() && outlasts(end))
            .map(|(end, is_written)| Rows {
                host_start: freeable_start(end).unwrap_or(0) as u64,
                ..rows_of(end, job.extent, is_written)
            })
            .collect();
        self.announce(WorkKind::Copy, &name, &rows, None);
    }

    fn announce(self, kind: WorkKind, name: &str, rows: &[Rows], kernel: Option<&Kernel>) -> u64 {
        let stream = match (self.name, self.stream.is_null()) {
            (Name::Stream(_), true) => "the null stream",
            (Name::Stream(_), false) => &format!("stream {}", self.stream.id()),
            _ => "a graph",
        };
        let work = Work {
            kind,
            name: name.into(),
            stream: stream.into(),
            rows: rows.into(),
            code: kernel.map_or(&[][..], Kernel::code_object).into(),
            sibling: self.sibling,
        };
        let mut label = 0;
        tell(|table| label = (table.submitted)(self.name.timeline(), &work));
        label
    }
}

pub(super) fn wait_for_outside(name: Name<'_>) {
    let work = Work {
        kind: WorkKind::OutsideWait,
        name: "".into(),
        stream: "".into(),
        rows: [].as_slice().into(),
        code: "".into(),
        sibling: 0,
    };
    tell(|table| _ = (table.submitted)(name.timeline(), &work));
}

fn rows_of(end: &End, extent: Extent, is_written: bool) -> Rows {
    Rows {
        start: end.gpu_address as u64,
        host_start: 0,
        width: extent.width as u64,
        height: extent.height as u64,
        depth: extent.depth as u64,
        row_pitch: end.pitches.row as u64,
        slice_pitch: end.pitches.slice as u64,
        is_written,
    }
}

/// The address of an end in a host buffer, whose freeing is watched from now on.
fn freeable_start(end: &End) -> Option<usize> {
    match memory::find(end.address).map(|block| block.origin) {
        Some(Origin::Pinned) => {}
        Some(Origin::Registered) => host_frees::watch(),
        None if end.is_pageable() => host_frees::watch(),
        _ => return None,
    }
    Some(end.address)
}

/// A function of the program that runs at `moment` may tell any thread so.
fn passing(moment: Moment) -> Command<'static> {
    unsafe extern "C" fn pass(moment: *mut c_void) {
        // SAFETY: it is the box below, and the command is sent once.
        unsafe { Box::from_raw(moment.cast::<Moment>()) }.pass();
    }
    Command::Host(HostCall::Function {
        function: Some(pass),
        data: Box::into_raw(Box::new(moment)).expose_provenance(),
    })
}

/// Follows the function with this `label`, which may have waited for other work.
fn returning(label: u64) -> Command<'static> {
    extern "C" fn tell_of_return(label: *mut c_void) {
        tell(|table| (table.returned)(label.addr() as u64));
    }
    Command::Host(HostCall::Function {
        function: Some(tell_of_return),
        data: label as usize,
    })
}
