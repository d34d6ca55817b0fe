//! Streams, and the registry that turns a program's stream handle into one.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crossbeam::utils::CachePadded;
use hsa_rs::Priority;
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::cache::Cached;
use super::handle::{Kind, Object, Table};
use super::{Command, Device, Error, Result, Runtime, Thread};
use crate::abi::hipError_t;
use crate::queue::{Completion, Sequence};

/// How a stream is made.
#[derive(Debug, Clone, Copy)]
pub struct StreamOptions {
    /// Whether it takes turns with the null stream.
    pub blocking: bool,
    pub priority: Priority,
}

impl Default for StreamOptions {
    fn default() -> Self {
        Self {
            blocking: true,
            priority: Priority::Normal,
        }
    }
}

pub struct Stream {
    device: &'static Device,
    options: StreamOptions,
    is_null: bool,
    /// How many of the null stream's commands this stream has been ordered after.
    pub(super) null_commands_seen: AtomicU64,
    pub(super) state: CachePadded<Mutex<State>>,
}

pub(super) struct State {
    pub sequence: Sequence,
    /// Whether the null stream knows that it has to wait for this one.
    pub listed: bool,
}

/// What has to finish for a stream to be idle.
pub(super) type Pending = SmallVec<[Arc<Completion>; 2]>;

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

    fn new(device: &'static Device, options: StreamOptions, is_null: bool) -> Arc<Self> {
        let state = State {
            sequence: Sequence::new(&device.gpu, options.priority),
            listed: false,
        };
        let state = CachePadded::new(Mutex::new(state));
        Arc::new(Self {
            device,
            options,
            is_null,
            null_commands_seen: AtomicU64::new(0),
            state,
        })
    }

    pub(super) fn null(device: &'static Device) -> Arc<Self> {
        Self::new(device, StreamOptions::default(), true)
    }

    /// Makes a stream and gives its handle. It gets a hardware queue when it has work.
    pub fn create(device: &'static Device, options: StreamOptions) -> Result<u64> {
        Self::table().insert(Self::new(device, options, false))
    }

    /// Returns at once; the stream's work goes on.
    pub fn destroy(handle: u64) -> Result<()> {
        let stream = Self::table().remove(handle)?;
        stream.device.null_order.forget(&stream)
    }

    /// The stream that `handle` means to `thread`.
    #[inline]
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
            .get((handle, 0), epoch, || Self::get(handle))
            .map(StreamRef::Created)
    }

    fn per_thread(device: &'static Device, thread: &Thread) -> Result<u64> {
        let mut streams = thread.own_streams.borrow_mut();
        if let Some(&(_, handle)) = streams.iter().find(|(index, _)| *index == device.index()) {
            return Ok(handle);
        }
        let handle = Self::create(device, StreamOptions::default())?;
        streams.push((device.index(), handle));
        Ok(handle)
    }

    #[inline]
    pub fn device(&self) -> &'static Device {
        self.device
    }

    pub fn options(&self) -> StreamOptions {
        self.options
    }

    /// Sends `command` to the GPU, on the caller's thread.
    #[inline(always)]
    pub fn submit(self: &Arc<Self>, command: Command<'_>) -> Result<()> {
        command.encode(self.device, &mut self.lock_for_work()?.sequence)
    }

    /// Locks the stream, with what its next command must implicitly wait for in place.
    #[inline]
    fn lock_for_work(self: &Arc<Self>) -> Result<MutexGuard<'_, State>> {
        if self.is_null {
            self.device.null_order.lock_null(self)
        } else if self.options.blocking {
            self.device.null_order.lock_blocking(self)
        } else {
            Ok(self.state.lock())
        }
    }

    /// One completion for the commands submitted to this very stream, unless all have finished.
    pub(super) fn completion(&self) -> Result<Option<Arc<Completion>>> {
        Ok(self.state.lock().sequence.completion()?)
    }

    fn pending(&self) -> Result<Pending> {
        if self.is_null {
            self.device.null_order.pending_on_all(self)
        } else {
            Ok(self.completion()?.into_iter().collect())
        }
    }

    /// Succeeds if all work has finished. For the null stream that includes blocking streams' work.
    pub fn query(&self) -> Result<()> {
        let is_idle = self
            .pending()?
            .iter()
            .all(|completion| completion.is_done());
        if is_idle {
            Ok(())
        } else {
            Err(Error::NOT_READY)
        }
    }

    /// Waits for all work that a command submitted now would wait for.
    pub fn synchronize(&self) -> Result<()> {
        let mut pending = self.pending()?;
        if self.options.blocking && !self.is_null {
            pending.extend(
                self.device
                    .null_order
                    .unseen_null_work(self)?
                    .and_then(|(_, work)| work),
            );
        }
        let mode = self.device.wait_mode();
        Ok(pending
            .iter()
            .try_for_each(|completion| completion.wait(mode))?)
    }
}
