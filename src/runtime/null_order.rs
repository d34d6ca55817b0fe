//! The null stream's commands wait for all earlier work on the device's blocking streams, and
//! theirs wait for its earlier work.
//!
//! Only streams that have had work since the null stream's last command are looked at, so idle
//! streams cost nothing. While just one side is in use, the rule costs a load for each command.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crossbeam::utils::CachePadded;
use parking_lot::{Mutex, MutexGuard};

use super::stream::{Pending, State};
use super::{Result, Stream};
use crate::queue::Completion;

/// The atomics only say when to take a lock. A command that the program has ordered before
/// another, by whatever means, has its relaxed stores ordered by the same means.
#[derive(Default)]
pub struct NullOrder {
    /// Raised under the null stream's lock.
    null_commands: CachePadded<AtomicU64>,
    /// Whether `ahead` may hold anything.
    has_work_ahead: AtomicBool,
    /// Emptied only under the null stream's lock.
    ahead: Mutex<Ahead>,
}

/// What the null stream's next command must wait for.
#[derive(Default)]
struct Ahead {
    streams: Vec<Arc<Stream>>,
    /// The last work of streams that have been destroyed.
    orphans: Vec<Arc<Completion>>,
}

type NullWork = (u64, Option<Arc<Completion>>);

impl NullOrder {
    #[inline]
    pub(super) fn lock_null<'a>(&self, null: &'a Stream) -> Result<MutexGuard<'a, State>> {
        let mut state = null.state.lock();
        if self.has_work_ahead.load(Ordering::Relaxed) {
            self.wait_for_work_ahead(&mut state)?;
        }
        let count = self.null_commands.load(Ordering::Relaxed);
        self.null_commands.store(count + 1, Ordering::Relaxed);
        Ok(state)
    }

    #[cold]
    fn wait_for_work_ahead(&self, null: &mut State) -> Result<()> {
        let mut pending = Pending::new();
        let collected = self.collect(&mut pending, true);
        pending
            .into_iter()
            .try_for_each(|completion| null.sequence.wait_for(completion))?;
        collected
    }

    /// Adds the unfinished work ahead to `pending`, and drops from the list what has finished or,
    /// with `take`, all. The caller holds the null stream's lock.
    fn collect(&self, pending: &mut Pending, take: bool) -> Result<()> {
        let mut ahead = {
            let mut shared = self.ahead.lock();
            self.has_work_ahead.store(false, Ordering::Relaxed);
            std::mem::take(&mut *shared)
        };
        ahead.orphans.retain(|orphan| {
            let is_running = !orphan.is_done();
            pending.extend(is_running.then(|| Arc::clone(orphan)));
            is_running && !take
        });
        let mut result = Ok(());
        ahead.streams.retain(|stream| {
            let mut state = stream.state.lock();
            match state.sequence.completion() {
                Ok(work) => {
                    state.listed = work.is_some() && !take;
                    pending.extend(work);
                }
                Err(error) => result = Err(error.into()),
            }
            state.listed
        });
        self.change_ahead(|shared| {
            ahead.streams.append(&mut shared.streams);
            ahead.orphans.append(&mut shared.orphans);
            *shared = ahead;
        });
        result
    }

    fn change_ahead(&self, change: impl FnOnce(&mut Ahead)) {
        let mut ahead = self.ahead.lock();
        change(&mut ahead);
        let is_empty = ahead.streams.is_empty() && ahead.orphans.is_empty();
        self.has_work_ahead.store(!is_empty, Ordering::Relaxed);
    }

    /// The unfinished work of the null stream and all blocking streams.
    pub(super) fn pending_on_all(&self, null: &Stream) -> Result<Pending> {
        let mut state = null.state.lock();
        let mut pending: Pending = state.sequence.completion()?.into_iter().collect();
        if self.has_work_ahead.load(Ordering::Relaxed) {
            self.collect(&mut pending, false)?;
        }
        Ok(pending)
    }

    #[inline]
    pub(super) fn lock_blocking<'a>(
        &self,
        stream: &'a Arc<Stream>,
    ) -> Result<MutexGuard<'a, State>> {
        let null_work = self.unseen_null_work(stream)?;
        let mut state = stream.state.lock();
        if let Some((count, work)) = null_work {
            work.map_or(Ok(()), |work| state.sequence.wait_for(work))?;
            stream
                .null_commands_seen
                .fetch_max(count, Ordering::Relaxed);
        }
        if !state.listed {
            state.listed = true;
            self.change_ahead(|ahead| ahead.streams.push(Arc::clone(stream)));
        }
        Ok(state)
    }

    /// If the null stream has had commands that `stream` is not yet ordered after: the count of
    /// all its commands, and their completion.
    #[inline]
    pub(super) fn unseen_null_work(&self, stream: &Stream) -> Result<Option<NullWork>> {
        let count = self.null_commands.load(Ordering::Relaxed);
        if count == stream.null_commands_seen.load(Ordering::Relaxed) {
            return Ok(None);
        }
        Ok(Some((count, stream.device().null_stream().completion()?)))
    }

    /// Lets go of a destroyed stream, and keeps only its last work.
    pub(super) fn forget(&self, stream: &Arc<Stream>) -> Result<()> {
        if !stream.state.lock().listed {
            return Ok(());
        }
        let _null = stream.device().null_stream().state.lock();
        let mut state = stream.state.lock();
        let work = state.sequence.completion()?;
        state.listed = false;
        self.change_ahead(|ahead| {
            ahead.streams.retain(|listed| !Arc::ptr_eq(listed, stream));
            ahead.orphans.retain(|orphan| !orphan.is_done());
            ahead.orphans.extend(work);
        });
        Ok(())
    }
}
