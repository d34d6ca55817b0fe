//! All that belongs to one thread.

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::ManuallyDrop;

use super::cache::Cache;
use super::capture::CaptureMode;
use super::configurations::Configurations;
use super::graph::ExecutableGraph;
use super::last_codes::LastCodes;
use super::memory::Recent;
use super::threadless::Ever;
use super::{Device, Event, Kernel, Result, Stream, bail};
use crate::lifecycle::ThreadEnd;

/// Whether some thread has ever had a current device other than the first.
static OTHER_DEVICE: Ever = Ever::new();

/// Cells only, so that a call may be made from inside another.
pub struct Thread {
    pub(super) device: Cell<usize>,
    /// Whether the program has chosen `device`.
    has_chosen_device: Cell<bool>,
    /// For each pushed context, its device and the one that was current before.
    contexts: RefCell<Vec<(usize, usize)>>,
    pub codes: LastCodes,
    pub launch_configurations: Configurations,
    /// What `hipSetupArgument` has given for each of those.
    staged_arguments: RefCell<Vec<Vec<u8>>>,
    /// The handle of `hipStreamPerThread` for each device on which it has been used, by that
    /// device's index and count of resets.
    pub(super) own_streams: RefCell<Vec<((usize, u64), u64)>>,
    /// Which captures forbid this thread the calls that are unsafe during one.
    pub capture_mode: Cell<CaptureMode>,
    /// By which a capture knows the thread that began it.
    pub(super) capture_identity: OnceCell<u64>,
    /// The id of the stream whose callbacks this thread is running.
    pub(super) serving: Cell<Option<u64>>,
    /// Whether its commands are steps of something that a tracer sees as one.
    pub(super) is_untraced: Cell<bool>,
    pub(super) allocations: Recent,
    pub(super) streams: Cache<Stream, 16>,
    pub(super) events: Cache<Event, 16>,
    pub(super) kernels: Cache<Kernel, 128, (u64, usize)>,
    pub(super) graphs: Cache<ExecutableGraph, 8>,
}

thread_local! {
    /// It has no destructor, because programs call HIP from `atexit` and from the destructors of
    /// their own thread-locals.
    ///
    /// Each use asks the dynamic loader where it is. Its distance from the thread pointer differs
    /// between threads under `LD_AUDIT`, and the initial-exec model could make `dlopen` fail.
    static THREAD: ManuallyDrop<Thread> = const { ManuallyDrop::new(Thread::new()) };
}

impl Thread {
    const fn new() -> Self {
        Self {
            device: Cell::new(0),
            has_chosen_device: Cell::new(false),
            contexts: RefCell::new(Vec::new()),
            codes: LastCodes::new(),
            launch_configurations: Configurations::new(),
            staged_arguments: RefCell::new(Vec::new()),
            own_streams: RefCell::new(Vec::new()),
            capture_mode: Cell::new(CaptureMode::Global),
            capture_identity: OnceCell::new(),
            serving: Cell::new(None),
            is_untraced: Cell::new(false),
            allocations: Recent::new(),
            streams: Cache::new(),
            events: Cache::new(),
            kernels: Cache::new(),
            graphs: Cache::new(),
        }
    }

    #[inline(always)]
    pub fn with<R>(body: impl FnOnce(&Self) -> R) -> R {
        THREAD.with(|thread| body(thread))
    }

    /// Whether each thread's current device is the first.
    #[inline(always)]
    pub fn all_have_first_device() -> bool {
        !OTHER_DEVICE.has_been()
    }

    /// Has `use_them` take the arguments of the launch that was configured last.
    pub fn with_staged_arguments<R>(&self, use_them: impl FnOnce(&mut Vec<u8>) -> R) -> Result<R> {
        clean_up_at_exit();
        let mut staged = self.staged_arguments.borrow_mut();
        staged.resize_with(self.launch_configurations.len(), Vec::new);
        let Some(last) = staged.last_mut() else {
            bail!(
                hipErrorMissingConfiguration,
                "no launch has been configured"
            );
        };
        Ok(use_them(last))
    }

    #[inline(always)]
    pub fn device_index(&self) -> usize {
        self.device.get()
    }

    /// Whether the program has made the device with this index current.
    #[inline(always)]
    pub fn has_chosen(&self, index: usize) -> bool {
        self.has_chosen_device.get() && self.device.get() == index
    }

    fn make_current(&self, index: usize) {
        if index != 0 {
            OTHER_DEVICE.note();
        }
        self.device.set(index);
    }

    pub fn set_device(&self, device: &Device) {
        self.make_current(device.index());
        self.has_chosen_device.set(true);
    }

    /// Sets the device, unless the program has chosen one.
    pub fn set_default_device(&self, device: &Device) {
        if !self.has_chosen_device.get() {
            self.make_current(device.index());
        }
    }

    pub fn push_context(&self, device: &Device) {
        clean_up_at_exit();
        self.contexts
            .borrow_mut()
            .push((device.index(), self.device.get()));
        self.set_device(device);
    }

    /// The index of the device that was pushed last.
    pub fn top_context(&self) -> Option<usize> {
        self.contexts.borrow().last().map(|&(pushed, _)| pushed)
    }

    /// Undoes the last push, and gives the index of its device.
    pub fn pop_context(&self) -> Option<usize> {
        let (pushed, before) = self.contexts.borrow_mut().pop()?;
        self.make_current(before);
        Some(pushed)
    }
}

/// Empties the thread's state when it ends, and leaves it usable.
fn clean_up() {
    Thread::with(|thread| {
        // In a forked child, the locks below may be held by threads that are gone.
        if crate::queue::health::check().is_err() {
            return;
        }
        for (_, handle) in thread.own_streams.take() {
            let _ = Stream::destroy(handle);
        }
        thread.launch_configurations.clear();
        thread.staged_arguments.take();
        thread.contexts.take();
        thread.streams.clear();
        thread.events.clear();
        thread.kernels.clear();
        thread.graphs.clear();
    });
}

/// To be called before this thread's state gets anything to hold.
pub(super) fn clean_up_at_exit() {
    static END: ThreadEnd = ThreadEnd::new(clean_up);
    END.arm();
}
