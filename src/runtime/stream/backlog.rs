//! A stream under its lock: it sends each command to the GPU, or holds it back behind something
//! that the host must do first.
//!
//! A packet that waited for the host would stall every stream on its hardware queue. So nothing is
//! sent whose dependency has not been sent: a stream with a callback or a wait for a value keeps
//! its later commands in a backlog, and so does a stream that waits for a point in that backlog. A
//! worker thread goes through each backlog, and then the stream sends directly again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::point::{Point, Promise};
use super::{Clock, Stream};
use crate::brief_lock::BriefGuard;
use crate::lock::rank;
use crate::queue::health::{self, Failure, FailureKind};
use crate::queue::{Mark, Sequence, WaitMode};
use crate::runtime::error::patiently;
use crate::runtime::ipc::ForeignRecord;
use crate::runtime::services::Printing;
use crate::runtime::{
    Command, Event, Launch, LaunchArguments, Result, Thread, ValueOperation, activity, host,
    workers,
};
use crate::trace;

pub(super) struct State {
    sequence: Sequence,
    /// `Some` for as long as a worker has the stream.
    backlog: Option<VecDeque<Step>>,
    /// Whether the null stream knows that it has to wait for this one.
    pub listed: bool,
    clock: Clock,
    /// How many stream-ordered frees it has had, and how many of those `clock` knows of.
    frees: u64,
    clocked_frees: u64,
}

impl State {
    pub fn new(sequence: Sequence) -> Self {
        Self {
            sequence,
            backlog: None,
            listed: false,
            clock: Clock::default(),
            frees: 0,
            clocked_frees: 0,
        }
    }
}

enum Step {
    Send(Command<'static>),
    /// A launch whose buffered `printf` has to be read before the stream goes on.
    Print(Launch<'static>),
    RunOnHost(Command<'static>),
    WaitFor(Point),
    WaitForProcess(ForeignRecord),
    Fulfil(Arc<Promise>, Mark),
}

pub struct Locked<'a> {
    stream: &'a Arc<Stream>,
    pub(super) state: BriefGuard<'a, State, rank::Stream>,
}

/// The end of a stream's work so far. Unlike a [`Point`], it sends no packet until it is needed.
pub enum Tail {
    Sent(Sequence),
    At(Point),
}

impl Tail {
    pub fn point(&mut self) -> Result<Point> {
        match self {
            Self::Sent(sequence) => {
                let point = Point::from(sequence.completion(Mark::PLAIN)?);
                *self = Self::At(point.clone());
                Ok(point)
            }
            Self::At(point) => Ok(point.clone()),
        }
    }
}

impl<'a> Locked<'a> {
    #[inline(always)]
    pub(super) fn new(stream: &'a Arc<Stream>) -> Self {
        let state = stream.state.lock();
        stream.is_known_idle.store(false, Ordering::Relaxed);
        Self { stream, state }
    }

    /// Lets queries do without the lock until it is next taken, if nothing is `pending`.
    pub(super) fn note_if_idle(self, pending: &[Point]) {
        // A checker must hear of each query that succeeds.
        let is_idle = pending.iter().all(|point| matches!(point, Point::Passed))
            && !crate::runtime::check::is_on();
        // Pairs with `Stream::query`, whose caller may go on to read what the work wrote.
        self.stream.is_known_idle.store(is_idle, Ordering::Release);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, command: &Command<'_>) -> Result<()> {
        let device = self.stream.device;
        match command {
            Command::Record { event, .. } => self.record(event),
            Command::Wait { event, .. } => self.wait_for_event(event),
            Command::Values(operations) => self.push_values(operations),
            _ if command.needs_host(device) || self.state.backlog.is_some() => {
                self.hold_back(command)
            }
            _ => command.encode(device, &mut self.state.sequence),
        }
    }

    #[inline(always)]
    pub(in crate::runtime) fn sequence_unless_held(&mut self) -> Option<&mut Sequence> {
        let state = &mut *self.state;
        state.backlog.is_none().then_some(&mut state.sequence)
    }

    #[inline(never)]
    pub(in crate::runtime) fn record(&mut self, event: &Event) -> Result<()> {
        let point = match event.shared() {
            None => self.point(event.mark()),
            Some(shared) => shared.record(self.stream, |write| {
                self.push(&Command::Value(write))?;
                self.point(event.mark())
            }),
        };
        event.set(self.stream, point?, self.clock());
        Ok(())
    }

    #[inline(never)]
    pub(in crate::runtime) fn wait_for_event(&mut self, event: &Event) -> Result<()> {
        match event.foreign_record() {
            None => {
                let (point, clock) = event.point_and_clock();
                self.wait_for(point)?;
                self.state.clock.merge(&clock);
                Ok(())
            }
            Some(record) if record.poll()? => Ok(()),
            Some(record) => self.append(Step::WaitForProcess(record)),
        }
    }

    #[inline(never)]
    fn push_values(&mut self, operations: &[ValueOperation]) -> Result<()> {
        operations
            .iter()
            .try_for_each(|&one| self.push(&Command::Value(one)))
    }

    /// As [`push`](Self::push), with timestamps if a tracer wants a record of the command.
    pub fn push_traced(&mut self, command: &Command<'_>) -> Result<()> {
        let wanted = trace::is_active().then(|| activity::wanted(command));
        let Some(wanted) = wanted.flatten() else {
            return self.push(command);
        };
        let (device, ledger) = (self.stream.device, self.stream.ledger());
        if !command.needs_host(device)
            && !matches!(command, Command::Launch(launch) if launch.cooperative.is_some())
            && let Some(sequence) = self.sequence_unless_held()
            && let Some(sent) = command.with_dispatch(device, |dispatch| {
                ledger.time_dispatch(wanted, sequence, dispatch)
            })
        {
            return sent;
        }
        let begin = self.point(Mark::TIMED)?;
        self.push(command)?;
        let end = self.point(Mark::TIMED)?;
        ledger.time_between(wanted, [begin, end])
    }

    /// As [`push_traced`](Self::push_traced), before a marker that tells the report of a fault
    /// whether the command has ended.
    #[cold]
    pub fn push_marked(&mut self, command: &Command<'_>) -> Result<()> {
        self.push_traced(command)?;
        self.point(Mark::PLAIN).map(drop)
    }

    #[cold]
    fn hold_back(&mut self, command: &Command<'_>) -> Result<()> {
        let command = command.to_kept();
        if !command.needs_host(self.stream.device) {
            return self.append(Step::Send(command));
        }
        let command = match command {
            Command::Launch(launch) if launch.kernel.device() == self.stream.device => {
                return self.append(Step::Print(launch));
            }
            other => other,
        };
        // The marker goes out now: later, another stream's work could get in front of it.
        if self.state.backlog.is_none() {
            self.state.sequence.completion(Mark::WAKING)?;
        }
        self.append(Step::RunOnHost(command))
    }

    fn append(&mut self, step: Step) -> Result<()> {
        if self.state.backlog.is_none() {
            let stream = Arc::clone(self.stream);
            workers::spawn(move || drain(&stream))?;
            self.stream
                .device
                .held_streams
                .with(|held| held.push(Arc::clone(self.stream)));
        }
        self.state.backlog.get_or_insert_default().push_back(step);
        Ok(())
    }

    /// Holds later commands back until `point` has passed.
    pub fn wait_for(&mut self, point: Point) -> Result<()> {
        if matches!(point, Point::Passed) {
            Ok(())
        } else if point.is_held() || self.state.backlog.is_some() {
            self.append(Step::WaitFor(point))
        } else {
            send_wait(&mut self.state.sequence, &point)
        }
    }

    /// The place behind all commands so far.
    pub fn point(&mut self, mark: Mark) -> Result<Point> {
        let Some(backlog) = &mut self.state.backlog else {
            return Ok(self.state.sequence.completion(mark)?.into());
        };
        if let Some(Step::Fulfil(promise, known)) = backlog.back()
            && known.releases
            && !mark.timed
        {
            return Ok(Point::Held(Arc::clone(promise)));
        }
        let promise = Promise::new(self.stream.id);
        backlog.push_back(Step::Fulfil(Arc::clone(&promise), mark));
        Ok(Point::Held(promise))
    }

    /// The stream-ordered frees that its next command is behind.
    #[inline(always)]
    pub fn clock(&mut self) -> Clock {
        let state = &mut *self.state;
        if state.clocked_frees != state.frees {
            state.clock.set_own(self.stream, state.frees);
            state.clocked_frees = state.frees;
        }
        state.clock.clone()
    }

    /// Counts a stream-ordered free, and gives its number.
    #[inline(always)]
    pub fn count_free(&mut self) -> u64 {
        self.state.frees += 1;
        self.state.frees
    }

    /// Whether all commands so far are known to have finished.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.state.backlog.is_none() && self.state.sequence.is_idle()
    }

    pub fn tail(&mut self) -> Result<Tail> {
        Ok(match self.state.backlog {
            Some(_) => Tail::At(self.point(Mark::PLAIN)?),
            None => Tail::Sent(self.state.sequence.clone()),
        })
    }
}

fn send_wait(sequence: &mut Sequence, point: &Point) -> Result<()> {
    Ok(point.completion().map_or(Ok(()), |completion| {
        sequence.wait_for(Arc::clone(completion))
    })?)
}

/// Goes through a stream's backlog. The calls that made it have returned, so a failure that
/// does not pass can only become the lasting error.
fn drain(stream: &Arc<Stream>) {
    Thread::with(|thread| {
        thread.set_device(stream.device);
        thread.serving.set(Some(stream.id));
        let mut state = stream.state.lock();
        while let Some(step) = state.backlog.as_mut().and_then(VecDeque::pop_front) {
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
