//! A place in a stream, whether or not the work before it has been sent to the GPU.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::queue::{Completion, WaitMode, health, wait};
use crate::runtime::{Result, Thread, bail};

#[derive(Clone, Default)]
pub enum Point {
    /// All work before it had finished when it was taken.
    #[default]
    Passed,
    Sent(Arc<Completion>),
    /// The work before it was held back on the host.
    Held(Arc<Promise>),
}

/// The completion that a held stream will give once it gets this far.
pub struct Promise {
    stream_id: u64,
    completion: OnceLock<Option<Arc<Completion>>>,
    lock: Mutex<()>,
    fulfilled: Condvar,
}

impl Promise {
    pub(super) fn new(stream_id: u64) -> Arc<Self> {
        Arc::new(Self {
            stream_id,
            completion: OnceLock::new(),
            lock: Mutex::new(()),
            fulfilled: Condvar::new(),
        })
    }

    pub(super) fn fulfil(&self, completion: Option<Arc<Completion>>) {
        let _ = self.completion.set(completion);
        let _lock = self.lock.lock();
        self.fulfilled.notify_all();
    }

    fn wait(&self, mode: WaitMode) -> Result<()> {
        const HEALTH_CHECK_INTERVAL: Duration = Duration::from_millis(50);
        let is_fulfilled = || self.completion.get().is_some();
        if !is_fulfilled() && Thread::with(|thread| thread.serving.get()) == Some(self.stream_id) {
            bail!(
                hipErrorIllegalState,
                "a callback cannot wait for its own stream"
            );
        }
        if !wait::poll(mode, is_fulfilled)? {
            let mut lock = self.lock.lock();
            while !is_fulfilled() {
                health::check()?;
                self.fulfilled.wait_for(&mut lock, HEALTH_CHECK_INTERVAL);
            }
        }
        Ok(())
    }
}

impl From<Option<Arc<Completion>>> for Point {
    fn from(completion: Option<Arc<Completion>>) -> Self {
        completion.map_or(Self::Passed, Self::Sent)
    }
}

impl Point {
    /// Whether the work before this is still held back.
    pub fn is_held(&self) -> bool {
        matches!(self, Self::Held(promise) if promise.completion.get().is_none())
    }

    /// What the GPU signals at this point, if the work before it has been sent and needs one.
    pub fn completion(&self) -> Option<&Arc<Completion>> {
        match self {
            Self::Passed => None,
            Self::Sent(completion) => Some(completion),
            Self::Held(promise) => promise.completion.get()?.as_ref(),
        }
    }

    pub fn is_passed(&self) -> bool {
        !self.is_held()
            && self
                .completion()
                .is_none_or(|completion| completion.is_done())
    }

    pub fn wait_until_sent(&self, mode: WaitMode) -> Result<()> {
        if let Self::Held(promise) = self {
            promise.wait(mode)
        } else {
            Ok(())
        }
    }

    pub fn wait(&self, mode: WaitMode) -> Result<()> {
        self.wait_until_sent(mode)?;
        Ok(self
            .completion()
            .map_or(Ok(()), |completion| completion.wait(mode))?)
    }
}
