//! The null stream's commands wait for all earlier work on the device's blocking streams, and
//! theirs wait for its earlier work.
//!
//! Only streams that have had work since the null stream's last command are looked at, so idle
//! streams cost nothing. While just one side is in use, the rule costs a load for each command.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam::utils::CachePadded;
use smallvec::smallvec;

use super::{Locked, Pending, Point, Stream};
use crate::queue::Mark;
use crate::runtime::Result;
use crate::seldom::{Contents, Seldom};

/// The atomics only say when to take a lock. A command that the program has ordered before
/// another, by whatever means, has its relaxed stores ordered by the same means.
#[derive(Default)]
pub struct NullOrder {
    /// Raised under the null stream's lock.
    null_commands: CachePadded<AtomicU64>,
    /// Emptied only under the null stream's lock.
    ahead: Seldom<Ahead>,
}

/// What the null stream's next command must wait for.
#[derive(Default)]
struct Ahead {
    streams: Vec<Arc<Stream>>,
    /// The last work of streams that have been destroyed.
    orphans: Vec<Point>,
}

impl Ahead {
    fn add(&mut self, stream: Arc<Stream>) {
        stream
            .place_ahead
            .store(self.streams.len(), Ordering::Relaxed);
        self.streams.push(stream);
    }

    /// `stream` is in the list. Its unfinished `work` stays.
    fn remove(&mut self, stream: &Stream, work: Point) {
        let place = stream.place_ahead.load(Ordering::Relaxed);
        let removed = self.streams.swap_remove(place);
        debug_assert!(std::ptr::eq(&*removed, stream));
        if let Some(moved) = self.streams.get(place) {
            moved.place_ahead.store(place, Ordering::Relaxed);
        }
        if work.is_passed() {
            return;
        }
        // Going through all costs little if as many again must come before the next time.
        if self.orphans.len() == self.orphans.capacity() {
            self.orphans.retain(|orphan| !orphan.is_passed());
            self.orphans.reserve(self.orphans.len());
        }
        self.orphans.push(work);
    }
}

impl Contents for Ahead {
    fn is_empty(&self) -> bool {
        self.streams.is_empty() && self.orphans.is_empty()
    }
}

impl NullOrder {
    #[inline(always)]
    pub(super) fn lock_null<'a>(&self, null: &'a Arc<Stream>) -> Result<Locked<'a>> {
        let mut null = null.lock();
        if !self.ahead.is_empty() {
            self.wait_for_work_ahead(&mut null)?;
        }
        let count = self.null_commands.load(Ordering::Relaxed);
        self.null_commands.store(count + 1, Ordering::Relaxed);
        Ok(null)
    }

    #[cold]
    fn wait_for_work_ahead(&self, null: &mut Locked<'_>) -> Result<()> {
        let mut pending = Pending::new();
        let collected = self.collect(&mut pending, true);
        let waited = (pending.iter()).try_for_each(|point| null.wait_for(point.clone()));
        // The streams have left the list, and a call that is repeated must still wait for them.
        if waited.is_err() {
            self.ahead.with(|ahead| ahead.orphans.extend(pending));
        }
        waited.and(collected)
    }

    /// Adds the unfinished work ahead to `pending`, and drops from the list what has finished or,
    /// with `take`, all. The caller holds the null stream's lock.
    fn collect(&self, pending: &mut Pending, take: bool) -> Result<()> {
        let mut ahead = self.ahead.with(std::mem::take);
        let mut stays = |work: &Point| {
            let is_running = !work.is_passed();
            pending.extend(is_running.then(|| work.clone()));
            is_running && !take
        };
        ahead.orphans.retain(&mut stays);
        let mut result = Ok(());
        ahead.streams.retain(|stream| {
            let mut stream = stream.lock();
            match stream.point(Mark::PLAIN) {
                Ok(work) => stream.state.listed = stays(&work),
                Err(error) => result = Err(error),
            }
            stream.state.listed
        });
        self.ahead.with(|shared| {
            ahead.streams.append(&mut shared.streams);
            for (place, stream) in ahead.streams.iter().enumerate() {
                stream.place_ahead.store(place, Ordering::Relaxed);
            }
            ahead.orphans.append(&mut shared.orphans);
            *shared = ahead;
        });
        result
    }

    /// The unfinished work of the null stream and all blocking streams.
    pub(super) fn pending_on_all(&self, null: &Arc<Stream>) -> Result<Pending> {
        let mut null = null.lock();
        let mut pending = smallvec![null.point(Mark::PLAIN)?];
        if !self.ahead.is_empty() {
            self.collect(&mut pending, false)?;
        }
        null.note_if_idle(&pending);
        Ok(pending)
    }

    /// Whether no blocking stream has had work since the null stream last looked.
    #[inline(always)]
    pub(super) fn has_none_ahead(&self) -> bool {
        self.ahead.is_empty()
    }

    #[inline(always)]
    pub(super) fn lock_blocking<'a>(&self, stream: &'a Arc<Stream>) -> Result<Locked<'a>> {
        if self.is_caught_up(stream) {
            let locked = stream.lock();
            if locked.state.listed {
                return Ok(locked);
            }
        }
        self.catch_up(stream)
    }

    #[inline(always)]
    fn is_caught_up(&self, stream: &Stream) -> bool {
        self.null_commands.load(Ordering::Relaxed)
            == stream.null_commands_seen.load(Ordering::Relaxed)
    }

    #[inline(never)]
    fn catch_up<'a>(&self, stream: &'a Arc<Stream>) -> Result<Locked<'a>> {
        let null_work = self.unseen_null_work(stream)?;
        let mut locked = stream.lock();
        if let Some((count, work)) = null_work {
            locked.wait_for(work)?;
            stream
                .null_commands_seen
                .fetch_max(count, Ordering::Relaxed);
        }
        if !locked.state.listed {
            locked.state.listed = true;
            self.ahead.with(|ahead| ahead.add(Arc::clone(stream)));
        }
        Ok(locked)
    }

    /// If the null stream has had commands that `stream` is not yet ordered after: the count of
    /// all its commands, and the place behind them.
    #[inline]
    pub(super) fn unseen_null_work(&self, stream: &Stream) -> Result<Option<(u64, Point)>> {
        if self.is_caught_up(stream) {
            return Ok(None);
        }
        let count = self.null_commands.load(Ordering::Relaxed);
        Ok(Some((count, stream.device.null_stream().point()?)))
    }

    /// Lets go of a destroyed stream, and keeps only its last work.
    pub(super) fn forget(&self, stream: &Arc<Stream>) -> Result<()> {
        if !stream.lock().state.listed {
            return Ok(());
        }
        let _null = stream.device.null_stream().lock();
        let mut locked = stream.lock();
        // The null stream may have taken it off the list meanwhile.
        if !locked.state.listed {
            return Ok(());
        }
        let work = locked.point(Mark::PLAIN)?;
        locked.state.listed = false;
        self.ahead.with(|ahead| ahead.remove(stream, work));
        Ok(())
    }
}
