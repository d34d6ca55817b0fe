//! A default pool's latest allocations, which can be freed and made again without its heap and
//! without the pointer map.
//!
//! Temporary buffers are mostly given to kernels, and nobody asks the runtime about them. So an
//! allocation enters the map only when a lookup misses or newer ones push it out. If it is freed
//! before that, it waits here for its stream to want as many bytes again, and goes back to the heap
//! as soon as the pool does anything else.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::free::Freed;
use super::{MemoryPool, State, footprint};
use crate::runtime::{Runtime, Stream};

const PLACES: usize = 8;

/// Whether any pool has ever kept an allocation out of the map.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Oldest first. To the heap, all are taken.
#[derive(Default)]
pub(super) struct Latest(Vec<Allocation>);

struct Allocation {
    start: usize,
    len: usize,
    freed: Freed,
}

impl State {
    /// Gives the heap those of the latest allocations that have been freed.
    pub(super) fn return_freed(&mut self) {
        for it in self.latest.0.extract_if(.., |it| it.freed.is_set()) {
            let range = footprint(it.start, it.len);
            self.store.heap.give(range, Some(it.freed.into()));
        }
    }
}

impl MemoryPool {
    /// Keeps a new allocation out of the map for now.
    pub(super) fn add_latest(self: &Arc<Self>, start: usize, len: usize) {
        let latest = &mut self.state().latest.0;
        if latest.len() == PLACES {
            let oldest = latest.remove(0);
            self.enter(oldest.start, oldest.len);
        }
        let freed = Freed::default();
        latest.push(Allocation { start, len, freed });
        self.has_latest.store(true, Ordering::Relaxed);
        IS_IN_USE.store(true, Ordering::Relaxed);
    }

    fn enter_latest(self: &Arc<Self>, state: &mut State) {
        state.return_freed();
        for Allocation { start, len, .. } in state.latest.0.drain(..) {
            self.enter(start, len);
        }
        // Pairs with `with_latest`, whose caller goes on to look in the map.
        self.has_latest.store(false, Ordering::Release);
    }
}

/// `hipMallocAsync`, if `stream` has just freed as many bytes.
#[inline(always)]
pub fn allocate_again(stream: &Stream, len: usize) -> Option<usize> {
    let pool = stream.device().pool_list.default_if_current()?;
    let state = &mut *pool.state.lock();
    let fits = |it: &&mut Allocation| it.len == len && it.freed.is_on(stream);
    let allocation = state.latest.0.iter_mut().find(fits)?;
    allocation.freed.unset();
    let start = allocation.start;
    state.count_use(len);
    Some(start)
}

/// `hipFreeAsync`, if `address` is one of the latest allocations.
#[inline(always)]
pub fn free_latest(stream: &Arc<Stream>, address: usize) -> Option<()> {
    let pools = &stream.device().pool_list;
    let has_latest = |pool: &&Arc<MemoryPool>| pool.has_latest.load(Ordering::Relaxed);
    let pool = pools.default_if_made().filter(has_latest)?;
    let mut locked = stream.lock_for_work().ok()?;
    let state = &mut *pool.state.lock();
    let is_it = |it: &&mut Allocation| it.start == address && !it.freed.is_set();
    let allocation = state.latest.0.iter_mut().find(is_it)?;
    allocation.freed.set(stream, &mut locked).ok()?;
    state.attributes.used.now -= allocation.len;
    pools.note_free();
    Some(())
}

fn with_latest() -> impl Iterator<Item = &'static Arc<MemoryPool>> {
    let devices = Runtime::if_started().into_iter().flat_map(|it| &it.devices);
    let pools = devices.filter_map(|device| device.pool_list.default_if_made());
    pools.filter(|pool| pool.has_latest.load(Ordering::Acquire))
}

/// Brings the map up to date. Gives whether it may have been behind, since another thread may have
/// just done so. A program that orders a call after an allocation orders the flags' stores too.
#[inline]
pub fn complete_map() -> bool {
    let is_in_use = IS_IN_USE.load(Ordering::Relaxed);
    if is_in_use {
        with_latest().for_each(|pool| pool.enter_latest(&mut pool.state.lock()));
    }
    is_in_use
}

/// As [`complete_map`], for the report of a fault. It passes over a pool that stays locked.
pub fn try_to_complete_map() {
    for pool in with_latest() {
        if let Some(mut state) = pool.state.try_lock_for(Duration::from_millis(100)) {
            pool.enter_latest(&mut state);
        }
    }
}
