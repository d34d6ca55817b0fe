//! Records of finished commands, on their way to a tracer.

mod delivery;
mod ledger;

use std::sync::Arc;

pub(super) use delivery::{deliver, deliver_before_failure, deliver_if_due};
pub(super) use ledger::Ledger;
use ledger::Wanted;

use super::{Command, Kernel, Result, Stream, Thread};
use crate::queue::{Dispatch, Mark};
use crate::trace::{self, Direction, Work};

/// How a tracer sees `command`, if at all.
#[inline]
fn work_of(command: &Command<'_>) -> Option<Work> {
    Some(match command {
        Command::Launch(launch) => Work::Kernel(launch.kernel.lasting_name()),
        Command::Copy(job) => {
            let direction = match (job.from.is_on_device(), job.to.is_on_device()) {
                (false, false) => Direction::HostToHost,
                (false, true) => Direction::HostToDevice,
                (true, false) => Direction::DeviceToHost,
                (true, true) => Direction::DeviceToDevice,
            };
            Work::Copy {
                direction,
                bytes: job.extent.bytes(),
            }
        }
        Command::Write { bytes, .. } => Work::Copy {
            direction: Direction::HostToDevice,
            bytes: bytes.len(),
        },
        Command::Fill(job) => Work::Fill {
            bytes: job.extent.bytes(),
        },
        Command::Record { .. } => Work::Marker,
        _ => return None,
    })
}

/// Asks the tracer whether it wants a record of `command`.
#[inline]
pub(super) fn wanted(command: &Command<'_>) -> Option<Wanted> {
    if Thread::with(|thread| thread.is_untraced.get()) {
        return None;
    }
    let work = work_of(command)?;
    let correlation = trace::wants(work.operation())?;
    Some(Wanted { correlation, work })
}

/// Sends the program's launch of `kernel` with a record, and without the cost of a [`Command`].
/// Gives `None` if one is needed after all.
#[inline(never)]
pub(super) fn launch(
    stream: &Arc<Stream>,
    kernel: &Kernel,
    dispatch: &Dispatch<'_>,
) -> Option<Result<()>> {
    let work = Work::Kernel(kernel.lasting_name());
    let mut locked = match stream.lock_for_work() {
        Ok(locked) => locked,
        Err(error) => return Some(Err(error)),
    };
    let (sequence, ledger) = (locked.sequence_unless_held()?, stream.ledger());
    let sent = match trace::wants(work.operation()) {
        Some(correlation) => ledger.time_dispatch(Wanted { correlation, work }, sequence, dispatch),
        None => sequence.dispatch(dispatch).map_err(Into::into),
    };
    drop(locked);
    deliver_if_due(ledger);
    Some(sent)
}

/// Runs `body`, whose commands are the runtime's own business and get no record.
pub(super) fn untraced<R>(body: impl FnOnce() -> R) -> R {
    Thread::with(|thread| {
        let outer = thread.is_untraced.replace(true);
        let result = body();
        thread.is_untraced.set(outer);
        result
    })
}

/// Runs `body`, which does `command` in several steps, and gives it one record.
#[inline]
pub(super) fn as_one(
    stream: &Arc<Stream>,
    command: Command<'static>,
    body: impl FnOnce() -> Result<()>,
) -> Result<()> {
    if !trace::is_active() {
        return body();
    }
    let Some(wanted) = wanted(&command) else {
        return untraced(body);
    };
    let begin = stream.lock_for_work()?.point(Mark::TIMED)?;
    untraced(body)?;
    let mut locked = stream.lock_for_work()?;
    let end = locked.point(Mark::TIMED)?;
    stream.ledger().time_between(wanted, [begin, end])
}
