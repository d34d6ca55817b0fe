//! A stream under its lock: it sends each command to the GPU, or holds it back behind something
//! that the host must do first.
//!
//! A packet that waited for the host would stall every stream on its hardware queue. So nothing is
//! sent whose dependency has not been sent: a stream with a callback or a wait for a value keeps
//! its later commands in a backlog, and so does a stream that waits for a point in that backlog. A
//! [`worker`] thread goes through each backlog, and then the stream sends directly again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::point::{Point, Promise};
use super::{Clock, Stream, worker};
use crate::brief_lock::BriefGuard;
use crate::lock::rank;
use crate::queue::{Mark, Sequence};
use crate::runtime::ipc::ForeignRecord;
use crate::runtime::{Command, Event, Launch, Result, ValueOperation, activity, workers};
use crate::trace;

/// In the order that [`Stream`] asks for.
#[repr(C)]
pub(super) struct State {
    /// Whether the null stream knows that it has to wait for this one.
    pub listed: bool,
    /// `Some` for as long as a worker has the stream.
    #[expect(
        clippy::box_collection,
        reason = "it keeps the sequence in the first lines"
    )]
    pub backlog: Option<Box<VecDeque<Step>>>,
    pub sequence: Sequence,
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

pub(super) enum Step {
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
        let point = match (event.shared(), self.sequence_unless_held()) {
            (None, Some(sequence)) if event.mark().timed => {
                Point::Sent(sequence.new_marker(event.mark())?)
            }
            (None, _) => self.point(event.mark())?,
            (Some(shared), _) => shared.record(self.stream, |write| {
                self.push(&Command::Value(write))?;
                self.point(event.mark())
            })?,
        };
        event.set(self.stream, point, self.clock());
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
            workers::spawn(move || worker::drain(&stream))?;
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

pub(super) fn send_wait(sequence: &mut Sequence, point: &Point) -> Result<()> {
    Ok(point.completion().map_or(Ok(()), |completion| {
        sequence.wait_for(Arc::clone(completion))
    })?)
}
