//! Streams, and the registry that turns a program's stream handle into one.

mod backlog;
mod clock;
mod null_order;
mod point;
mod worker;

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crossbeam::atomic::AtomicCell;
use hsa_rs::Priority;
use smallvec::{SmallVec, smallvec};

pub(super) use backlog::{Locked, Tail};
pub(super) use clock::Clock;
pub(super) use null_order::NullOrder;
pub(super) use point::Point;

use super::activity::Ledger;
use super::cache::Cached;
use super::check::{self, Awaited, Name};
use super::handle::{Kind, Object, Table};
use super::memory::budget::make_room_for_scratch;
use super::settings::Serialize;
use super::{Command, Device, Error, Kernel, Launch, Result, Runtime, Thread, activity, capture};
use crate::abi::hipError_t;
use crate::brief_lock::{self, BriefLock};
use crate::lock::rank;
use crate::queue::{Arguments, Dispatch, Mark, Sequence, Shape, WaitMode};
use crate::trace;
use backlog::State;

/// How a stream is made.
#[derive(Debug, Clone)]
pub struct StreamOptions {
    /// Whether it takes turns with the null stream.
    pub blocking: bool,
    pub priority: Priority,
    /// The processors that its kernels may use, a bit for each; `None` for all.
    pub processors: Option<Vec<u32>>,
}

impl Default for StreamOptions {
    fn default() -> Self {
        Self {
            blocking: true,
            priority: Priority::Normal,
            processors: None,
        }
    }
}

/// What a launch reads comes first, in one pair of cache lines, since each of many streams is cold
/// when its turn comes. No other stream's threads write to those lines.
#[repr(C, align(128))]
pub struct Stream {
    device: &'static Device,
    /// How many of the null stream's commands this stream has been ordered after.
    null_commands_seen: AtomicU64,
    role: Role,
    /// Whether the last holder of the lock found that all work had finished.
    is_known_idle: AtomicBool,
    /// Changed only under the lock of the captures.
    pub(super) in_capture: AtomicBool,
    /// How threads wait for it, if not as for its device.
    pub wait_mode: AtomicCell<Option<WaitMode>>,
    state: BriefLock<State, rank::Stream>,
    /// Never used again for another stream.
    id: u64,
    options: StreamOptions,
    ledger: OnceLock<Arc<Ledger>>,
    /// Its index among the streams ahead of the null stream, if it is one. Used under that list's lock.
    place_ahead: AtomicUsize,
}

/// A stream's part in the [order](NullOrder) around the null stream.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Null,
    Blocking,
    Apart,
}

/// What has to pass for a stream to be idle.
type Pending = SmallVec<[Point; 2]>;

/// A stream for the length of one call.
pub enum StreamRef<'a> {
    Null(&'static Arc<Stream>),
    Created(Cached<'a, Stream>),
}

impl Deref for StreamRef<'_> {
    type Target = Arc<Stream>;

    #[inline]
    fn deref(&self) -> &Arc<Stream> {
        match self {
            Self::Null(stream) => stream,
            Self::Created(stream) => stream,
        }
    }
}

impl Object for Stream {
    const KIND: Kind = Kind::Stream;
    const NAME: &str = "stream";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Stream> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorContextIsDestroyed
    }
}

impl Stream {
    /// The handles that are not in the table.
    pub const NULL: u64 = 0;
    pub const LEGACY: u64 = 1;
    pub const PER_THREAD: u64 = 2;

    fn new(device: &'static Device, options: StreamOptions, sequence: Sequence) -> Self {
        static IDS: AtomicU64 = AtomicU64::new(1);
        Self {
            device,
            id: IDS.fetch_add(1, Ordering::Relaxed),
            role: if options.blocking {
                Role::Blocking
            } else {
                Role::Apart
            },
            options,
            wait_mode: AtomicCell::new(None),
            in_capture: AtomicBool::new(false),
            null_commands_seen: AtomicU64::new(0),
            is_known_idle: AtomicBool::new(false),
            ledger: OnceLock::new(),
            place_ahead: AtomicUsize::new(0),
            state: BriefLock::new(State::new(sequence)),
        }
    }

    fn on_shared_queues(device: &'static Device, options: StreamOptions) -> Self {
        let sequence = Sequence::new(&device.gpu, options.priority);
        Self::new(device, options, sequence)
    }

    pub(super) fn null(device: &'static Device) -> Arc<Self> {
        let state = State::new(Sequence::new(&device.gpu, Priority::Normal));
        Arc::new(Self {
            role: Role::Null,
            state: brief_lock::with_rank::<rank::NullStream, _, _>(state),
            ..Self::on_shared_queues(device, StreamOptions::default())
        })
    }

    /// A stream for the runtime's own short jobs, on queues that programs seldom fill.
    pub(super) fn internal(device: &'static Device) -> Arc<Self> {
        let options = StreamOptions {
            blocking: false,
            priority: Priority::High,
            processors: None,
        };
        Arc::new(Self::on_shared_queues(device, options))
    }

    /// Makes a stream and gives its handle. Unless it needs a hardware queue of its own, it gets
    /// one only when it has work.
    pub fn create(device: &'static Device, options: StreamOptions) -> Result<u64> {
        let stream = match &options.processors {
            None => Self::on_shared_queues(device, options),
            Some(mask) => {
                let units = device.properties.unit_mask(mask);
                Self::new(
                    device,
                    options,
                    Sequence::with_unit_mask(&device.gpu, &units)?,
                )
            }
        };
        Self::table().insert(Arc::new(stream))
    }

    /// Returns at once; the stream's work goes on.
    pub fn destroy(handle: u64) -> Result<()> {
        let stream = Self::table().remove(handle)?;
        capture::leave(&stream);
        check::forget(Name::Stream(&stream));
        // Its own hardware queue is free for another stream only when the last reference goes.
        if stream.options.processors.is_some() {
            Thread::with(|thread| thread.streams.clear());
        }
        stream.device.null_order.forget(&stream)
    }

    /// The stream that `handle` means to `thread`.
    #[inline(always)]
    pub fn resolve<'a>(
        runtime: &'static Runtime,
        thread: &'a Thread,
        handle: u64,
    ) -> Result<StreamRef<'a>> {
        let handle = match handle {
            Self::NULL | Self::LEGACY => {
                return Ok(StreamRef::Null(
                    runtime.current_device(thread).null_stream(),
                ));
            }
            Self::PER_THREAD => Self::per_thread(runtime.current_device(thread), thread)?,
            created => created,
        };
        let epoch = Self::table().removals();
        thread
            .streams
            .get(handle, epoch, || Self::get(handle))
            .map(StreamRef::Created)
    }

    /// Has `use_it` take what [`resolve`](Self::resolve) would give, if the thread has used that lately
    /// and nothing watches it.
    #[inline(always)]
    pub fn with_unwatched<R>(
        runtime: &'static Runtime,
        thread: &Thread,
        handle: u64,
        use_it: impl FnOnce(&Arc<Self>) -> Option<R>,
    ) -> Option<R> {
        if Self::are_all_watched() {
            return None;
        }
        let handle = match handle {
            Self::NULL | Self::LEGACY => {
                let null = runtime.current_device(thread).null_stream();
                return if null.device.watches_streams {
                    None
                } else {
                    use_it(null)
                };
            }
            Self::PER_THREAD => Self::per_thread(runtime.current_device(thread), thread).ok()?,
            created => created,
        };
        let stream = thread
            .streams
            .recall_in_turn(handle, Self::table().removals())?;
        if stream.device.watches_streams {
            None
        } else {
            use_it(&stream)
        }
    }

    /// A reset of the device destroys these streams too, so each is known by the count of resets.
    #[inline(never)]
    fn per_thread(device: &'static Device, thread: &Thread) -> Result<u64> {
        let key = (device.index(), device.resets.load(Ordering::Relaxed));
        let mut streams = thread.own_streams.borrow_mut();
        if let Some(&(_, handle)) = streams.iter().find(|(known, _)| *known == key) {
            return Ok(handle);
        }
        let handle = Self::create(device, StreamOptions::default())?;
        streams.retain(|((index, _), _)| *index != device.index());
        streams.push((key, handle));
        Ok(handle)
    }

    #[inline]
    pub fn device(&self) -> &'static Device {
        self.device
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn options(&self) -> &StreamOptions {
        &self.options
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.role == Role::Null
    }

    /// The records that a tracer expects of it.
    #[inline]
    pub(super) fn ledger(&self) -> &Arc<Ledger> {
        self.ledger.get_or_init(|| Ledger::new(self))
    }

    /// Sends `command` to the GPU on the caller's thread, unless the stream is held back or
    /// capturing.
    #[inline(always)]
    pub fn submit(self: &Arc<Self>, command: Command<'_>) -> Result<()> {
        make_room_for_scratch(self.device, command.scratch_bytes());
        if self.is_watched() {
            return self.submit_watched(&command);
        }
        self.lock_for_work()?.push(&command)
    }

    /// As [`submit`](Self::submit), for a launch that is not cooperative.
    #[inline(always)]
    pub fn launch(
        self: &Arc<Self>,
        function: u64,
        kernel: &Arc<Kernel>,
        shape: Shape,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let dispatch = self.dispatch_of(kernel, shape, arguments);
        if !kernel.layout.prints_to_buffer && kernel.device() == self.device {
            make_room_for_scratch(
                self.device,
                kernel.layout.scratch_bytes(dispatch.stack_limit),
            );
            if let Some(sent) = self.send_directly(|sequence| Ok(sequence.dispatch(&dispatch)?)) {
                return sent;
            }
            if self.is_only_traced()
                && let Some(sent) = activity::launch(self, kernel, &dispatch)
            {
                return sent;
            }
        }
        self.submit_launch(function, kernel, &dispatch)
    }

    /// As [`launch`](Self::launch) of one of its device's kernels, for a stream that is not watched.
    /// Gives `None` if that has not gone out, for whatever reason.
    #[inline(always)]
    pub fn launch_unwatched(
        self: &Arc<Self>,
        kernel: &Kernel,
        shape: Shape,
        arguments: Arguments<'_>,
    ) -> Option<()> {
        if kernel.layout.prints_to_buffer {
            return None;
        }
        let dispatch = self.dispatch_of(kernel, shape, arguments);
        make_room_for_scratch(
            self.device,
            kernel.layout.scratch_bytes(dispatch.stack_limit),
        );
        let mut locked = self.lock_for_work().ok()?;
        locked.sequence_unless_held()?.dispatch(&dispatch).ok()
    }

    #[inline(always)]
    fn dispatch_of<'a>(
        &self,
        kernel: &'a Kernel,
        shape: Shape,
        arguments: Arguments<'a>,
    ) -> Dispatch<'a> {
        Dispatch {
            kernel: &kernel.layout,
            shape,
            stack_limit: self.device.stack_limit(),
            label: 0,
            arguments,
        }
    }

    #[inline(never)]
    fn submit_launch(
        self: &Arc<Self>,
        function: u64,
        kernel: &Arc<Kernel>,
        dispatch: &Dispatch<'_>,
    ) -> Result<()> {
        let launch = Launch::new(function, kernel, dispatch.shape, dispatch.arguments);
        self.submit(Command::Launch(launch))
    }

    /// Whether a capture, a tracer, a checker or a debugging setting may want to see its commands.
    #[inline(always)]
    pub(super) fn is_watched(&self) -> bool {
        Self::are_all_watched() | self.device.watches_streams
    }

    #[inline(always)]
    fn are_all_watched() -> bool {
        capture::is_any_open() | trace::is_active()
    }

    #[inline(always)]
    fn is_only_traced(&self) -> bool {
        trace::is_active() && !capture::is_any_open() && !self.device.watches_streams
    }

    /// Has `add` give the locked stream work that it can hold back by itself. Only a watched stream
    /// needs the `command` for that.
    #[inline(always)]
    pub(super) fn add_or_submit(
        self: &Arc<Self>,
        add: impl FnOnce(&mut Locked<'_>) -> Result<()>,
        command: impl FnOnce() -> Command<'static>,
    ) -> Result<()> {
        if !self.is_watched() {
            return add(&mut self.lock_for_work()?);
        }
        self.submit(command())
    }

    /// Has `send` add work that needs no [`Command`]. Gives `None` instead if one is needed after
    /// all, to be watched or to be held back.
    #[inline(always)]
    pub(super) fn send_directly(
        self: &Arc<Self>,
        send: impl FnOnce(&mut Sequence) -> Result<()>,
    ) -> Option<Result<()>> {
        if self.is_watched() {
            return None;
        }
        match self.lock_for_work() {
            Ok(mut locked) => locked.sequence_unless_held().map(send),
            Err(error) => Some(Err(error)),
        }
    }

    #[inline(never)]
    fn submit_watched(self: &Arc<Self>, command: &Command<'_>) -> Result<()> {
        if capture::intercept(self, command)? {
            return Ok(());
        }
        let serialize = self.device.serializes.of(command);
        self.serialized(serialize, || self.push_watched(command))?;
        if let (Command::Launch(_), Some(ledger)) = (command, self.ledger.get()) {
            activity::deliver_if_due(ledger);
        }
        Ok(())
    }

    /// As [`submit`](Self::submit) outside a capture, for work that cannot end before more is sent.
    pub(super) fn submit_unserialized(self: &Arc<Self>, command: &Command<'_>) -> Result<()> {
        make_room_for_scratch(self.device, command.scratch_bytes());
        self.push_watched(command)
    }

    fn push_watched(self: &Arc<Self>, command: &Command<'_>) -> Result<()> {
        check::submit(self, command, |command| {
            self.lock_for_work()?.push_traced(command)
        })
    }

    /// Runs `submit`, with the waits that the debugging settings ask for.
    pub(super) fn serialized(
        self: &Arc<Self>,
        serialize: Serialize,
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if serialize.before {
            self.synchronize()?;
        }
        submit()?;
        if serialize.after {
            self.synchronize()
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn lock(self: &Arc<Self>) -> Locked<'_> {
        Locked::new(self)
    }

    /// Locks the stream, with what its next command must implicitly wait for in place.
    #[inline(always)]
    pub(super) fn lock_for_work(self: &Arc<Self>) -> Result<Locked<'_>> {
        match self.role {
            Role::Null => self.device.null_order.lock_null(self),
            Role::Blocking => self.device.null_order.lock_blocking(self),
            Role::Apart => Ok(self.lock()),
        }
    }

    /// The place behind the commands submitted to this very stream.
    pub(super) fn point(self: &Arc<Self>) -> Result<Point> {
        self.lock().point(Mark::PLAIN)
    }

    /// The stream-ordered frees that its next command is behind.
    pub(super) fn clock(self: &Arc<Self>) -> Clock {
        self.lock().clock()
    }

    fn pending(self: &Arc<Self>) -> Result<Pending> {
        if self.is_null() {
            self.device.null_order.pending_on_all(self)
        } else {
            let mut locked = self.lock();
            let pending: Pending = smallvec![locked.point(Mark::PLAIN)?];
            locked.note_if_idle(&pending);
            Ok(pending)
        }
    }

    /// Whether a [`query`](Self::query) would succeed with no look at the GPU.
    #[inline(always)]
    pub fn is_known_idle(&self) -> bool {
        let is_alone = !self.is_null() || self.device.null_order.has_none_ahead();
        is_alone && self.is_known_idle.load(Ordering::Acquire)
    }

    /// Succeeds if all work has finished. For the null stream that includes blocking streams' work.
    pub fn query(self: &Arc<Self>) -> Result<()> {
        if self.is_known_idle() {
            return Ok(());
        }
        check::waiting(Awaited::WorkOf(self), || {
            if self.pending()?.iter().all(Point::is_passed) {
                Ok(())
            } else {
                Err(Error::NOT_READY)
            }
        })
    }

    /// Waits for all work that a command submitted now would wait for.
    pub fn synchronize(self: &Arc<Self>) -> Result<()> {
        check::waiting(Awaited::Stream(self), || self.wait_for_work())
    }

    fn wait_for_work(self: &Arc<Self>) -> Result<()> {
        let mut pending = self.pending()?;
        if self.role == Role::Blocking {
            pending.extend(
                self.device
                    .null_order
                    .unseen_null_work(self)?
                    .map(|(_, work)| work),
            );
        }
        let mode = self
            .wait_mode
            .load()
            .unwrap_or_else(|| self.device.wait_mode());
        pending.iter().try_for_each(|point| point.wait(mode))?;
        activity::deliver();
        Ok(())
    }
}
