//! Records of finished commands, on their way to a tracer.

use std::sync::Arc;

use parking_lot::{Mutex, ReentrantMutex};

use super::stream::Point;
use super::{Command, Device, Result, Stream, Thread, workers};
use crate::queue::{Mark, wait};
use crate::trace::{self, Activity, Correlation, Direction, Work};

struct Expected {
    correlation: Correlation,
    command: Command<'static>,
    device: &'static Device,
    stream_id: u64,
    /// The timed markers before and behind the command.
    points: [Point; 2],
}

/// `Some` for as long as a worker is delivering.
static EXPECTED: Mutex<Option<Vec<Expected>>> = Mutex::new(None);
/// Held from when records leave the list until the tracer has them.
static DELIVERING: ReentrantMutex<()> = ReentrantMutex::new(());

/// How a tracer sees `command`, if at all.
fn work_of<'a>(command: &'a Command<'_>) -> Option<Work<'a>> {
    Some(match command {
        Command::Launch(launch) => Work::Kernel(launch.kernel.name()),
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
pub(super) fn wanted(command: &Command<'_>) -> Option<Correlation> {
    let is_part_of_other = Thread::with(|thread| thread.is_untraced.get());
    trace::wants(work_of(command).filter(|_| !is_part_of_other)?.operation())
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
    let Some(correlation) = wanted(&command) else {
        return untraced(body);
    };
    let begin = stream.lock_for_work()?.point(Mark::TIMED)?;
    untraced(body)?;
    let end = stream.lock_for_work()?.point(Mark::TIMED)?;
    expect(correlation, command, stream, [begin, end])
}

pub(super) fn expect(
    correlation: Correlation,
    command: Command<'static>,
    stream: &Arc<Stream>,
    points: [Point; 2],
) -> Result<()> {
    let mut expected = EXPECTED.lock();
    if expected.is_none() {
        workers::spawn(deliver_until_none_is_left)?;
    }
    let (device, stream_id) = (
        stream.device(),
        if stream.is_null() { 0 } else { stream.id() },
    );
    expected.get_or_insert_default().push(Expected {
        correlation,
        command,
        device,
        stream_id,
        points,
    });
    Ok(())
}

fn deliver_until_none_is_left() {
    let _ = wait::nap_until(|| {
        deliver_finished();
        EXPECTED
            .lock()
            .take_if(|expected| expected.is_empty())
            .is_some()
    });
}

/// Tracers expect the records of finished work by the time that a wait for it returns.
#[inline]
pub(super) fn deliver() {
    if trace::is_active() {
        deliver_finished();
    }
}

#[cold]
fn deliver_finished() {
    let _delivering = DELIVERING.lock();
    let has_finished = |expected: &mut Expected| expected.points[1].is_passed();
    let finished: Vec<Expected> = EXPECTED
        .lock()
        .iter_mut()
        .flat_map(|list| list.extract_if(.., has_finished))
        .collect();
    for Expected {
        correlation,
        command,
        device,
        stream_id,
        points,
    } in finished
    {
        let times = points.map(|point| point.completion()?.end_nanoseconds().ok());
        if let (Some(work), [Some(begin_ns), Some(end_ns)]) = (work_of(&command), times) {
            trace::report(&Activity {
                correlation,
                work,
                device: device.index(),
                node: device.properties.driver_node,
                queue: stream_id,
                begin_ns,
                end_ns: end_ns.max(begin_ns + 1),
            });
        }
    }
}
