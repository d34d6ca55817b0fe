//! What a worker thread does with the commands that a stream has held back.

use std::sync::Arc;

use super::Stream;
use super::backlog::{State, Step, send_wait};
use crate::brief_lock::BriefGuard;
use crate::lock::rank;
use crate::queue::health::{self, Failure, FailureKind};
use crate::queue::{Mark, WaitMode};
use crate::runtime::error::patiently;
use crate::runtime::services::Printing;
use crate::runtime::{Command, LaunchArguments, Result, Thread, host};

/// Goes through a stream's backlog. The calls that made it have returned, so a failure that
/// does not pass can only become the lasting error.
pub(super) fn drain(stream: &Arc<Stream>) {
    Thread::with(|thread| {
        thread.set_device(stream.device);
        thread.serving.set(Some(stream.id));
        let mut state = stream.state.lock();
        while let Some(step) = state.backlog.as_mut().and_then(|steps| steps.pop_front()) {
            if let Err(error) = take_step(stream, &mut state, step) {
                let message = format!(
                    "work that was held back failed: {}",
                    error.cause().unwrap_or_default()
                );
                health::fail(Failure {
                    kind: FailureKind::Stopped,
                    message,
                });
            }
            // Who has waited for the last step must not find the stream still held.
            if state.backlog.as_ref().is_some_and(|rest| !rest.is_empty()) {
                BriefGuard::unlocked(&mut state, || ());
            }
        }
        state.backlog = None;
        stream
            .device
            .held_streams
            .with(|held| held.retain(|other| !Arc::ptr_eq(other, stream)));
        thread.serving.set(None);
    });
}

fn take_step(
    stream: &Stream,
    state: &mut BriefGuard<'_, State, rank::Stream>,
    step: Step,
) -> Result<()> {
    let sequence = &mut state.sequence;
    match step {
        Step::Send(command) => {
            health::check()?;
            patiently(|| command.encode(stream.device, sequence))
        }
        Step::Print(mut launch) => {
            health::check()?;
            let printing = patiently(|| Printing::start(stream.device))?;
            launch.arguments =
                LaunchArguments::Printing(launch.packed_arguments(), printing.address());
            let command = Command::Launch(launch);
            patiently(|| command.encode(stream.device, sequence))?;
            let end = sequence.completion(Mark::WAKING)?;
            BriefGuard::unlocked(state, || {
                end.map_or(Ok(()), |end| end.sleep())?;
                printing.finish();
                Ok(())
            })
        }
        Step::Fulfil(promise, mark) => {
            health::check()?;
            promise.fulfil(patiently(|| sequence.completion(mark))?);
            Ok(())
        }
        Step::WaitFor(point) => {
            BriefGuard::unlocked(state, || point.wait_until_sent(WaitMode::Sleep))?;
            patiently(|| send_wait(&mut state.sequence, &point))
        }
        Step::WaitForProcess(record) => {
            BriefGuard::unlocked(state, || record.wait(WaitMode::SpinThenSleep))
        }
        Step::RunOnHost(command) => {
            let before =
                patiently(|| health::check().and_then(|()| sequence.completion(Mark::WAKING)));
            BriefGuard::unlocked(state, || {
                let before = before.and_then(|work| Ok(work.map_or(Ok(()), |work| work.sleep())?));
                let result = host::run(stream.device, command, before);
                stream.device.gpu.note_outside_write();
                result
            })
        }
    }
}
