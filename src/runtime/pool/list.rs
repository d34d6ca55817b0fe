//! A device's pools, and giving their idle memory back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::{Attributes, Free, MemoryPool, PoolOptions};
use crate::abi::hipError_t;
use crate::lock::{Mutex, RwLock, rank};
use crate::queue::wait;
use crate::runtime::memory::{Origin, map};
use crate::runtime::{Device, Result, bail};

/// Work that has finished is seen to have within this time of asking.
const TIME_TO_LEARN: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct PoolList {
    /// Destroyed pools stay for as long as they have memory.
    all: Mutex<Vec<Arc<MemoryPool>>, rank::PoolList>,
    default: OnceLock<Result<Arc<MemoryPool>>>,
    /// What `hipMallocAsync` uses, if not the default.
    chosen: RwLock<Option<Arc<MemoryPool>>>,
    /// Whether that is `Some`. It changes under its lock.
    has_chosen: AtomicBool,
    for_graphs: OnceLock<Arc<MemoryPool>>,
    /// Whether a pool may have something to forget or to give back.
    is_unsettled: AtomicBool,
}

impl PoolList {
    pub fn default_pool(&self, device: &'static Device) -> Result<Arc<MemoryPool>> {
        let create = || MemoryPool::create(device, PoolOptions::default());
        self.default.get_or_init(create).clone()
    }

    #[inline(always)]
    pub fn default_if_made(&self) -> Option<&Arc<MemoryPool>> {
        self.default.get()?.as_ref().ok()
    }

    #[inline(always)]
    pub fn default_if_current(&self) -> Option<&Arc<MemoryPool>> {
        let has_chosen = self.has_chosen.load(Ordering::Relaxed);
        self.default_if_made().filter(|_| !has_chosen)
    }

    pub(super) fn is_default(&self, pool: &Arc<MemoryPool>) -> bool {
        self.default_if_made()
            .is_some_and(|it| Arc::ptr_eq(it, pool))
    }

    fn choose(&self, choice: impl FnOnce(Option<Arc<MemoryPool>>) -> Option<Arc<MemoryPool>>) {
        let mut chosen = self.chosen.write();
        *chosen = choice(chosen.take()).filter(|pool| !self.is_default(pool));
        self.has_chosen.store(chosen.is_some(), Ordering::Relaxed);
    }

    pub fn current(&self, device: &'static Device) -> Result<Arc<MemoryPool>> {
        // A pool may be destroyed while it is being chosen.
        let chosen = self.chosen.read().clone();
        let chosen = chosen.filter(|pool| !pool.is_destroyed.load(Ordering::Relaxed));
        chosen.map_or_else(|| self.default_pool(device), Ok)
    }

    pub fn set_current(&self, device: &Device, pool: Arc<MemoryPool>) -> Result<()> {
        if pool.device != device {
            let owner = pool.device.index();
            bail!(hipErrorInvalidDevice, "the pool is device {owner}'s");
        }
        self.choose(|_| Some(pool));
        Ok(())
    }

    /// The pool from which graphs take their memory. It keeps that until it is trimmed.
    pub fn for_graphs(&self, device: &'static Device) -> &Arc<MemoryPool> {
        self.for_graphs.get_or_init(|| {
            let pool = MemoryPool::new(device, PoolOptions::default(), false);
            pool.with_attributes(|attributes| attributes.release_threshold = u64::MAX);
            self.add(&pool);
            pool
        })
    }

    pub(super) fn add(&self, pool: &Arc<MemoryPool>) {
        self.all.lock().push(Arc::clone(pool));
    }

    /// Lets go of a destroyed pool, as far as its memory is idle.
    pub(super) fn retire(&self, pool: &Arc<MemoryPool>) {
        self.choose(|chosen| chosen.filter(|chosen| !Arc::ptr_eq(chosen, pool)));
        if pool.settle() {
            self.note_free();
        }
        self.drop_empty();
    }

    fn drop_empty(&self) {
        self.all.lock().retain(|pool| {
            !pool.is_destroyed.load(Ordering::Relaxed) || pool.state().store.reserved() > 0
        });
    }

    #[inline]
    pub(super) fn note_free(&self) {
        self.is_unsettled.store(true, Ordering::Relaxed);
    }

    /// For when the host has waited for a stream, an event or the device.
    #[inline]
    pub fn settle(&self) {
        if self.is_unsettled.load(Ordering::Relaxed) {
            self.settle_all();
        }
    }

    #[cold]
    fn settle_all(&self) {
        self.is_unsettled.store(false, Ordering::Relaxed);
        for pool in self.pools() {
            if pool.settle() {
                self.note_free();
            }
        }
        self.drop_empty();
    }

    fn pools(&self) -> Vec<Arc<MemoryPool>> {
        self.all.lock().clone()
    }

    /// Gives all idle memory back, and says whether there was any.
    fn trim_all(&self) -> bool {
        let trim = |pool: &Arc<MemoryPool>| {
            let mut state = pool.state();
            let before = state.store.reserved();
            state.shrink(|_, _| true);
            state.store.reserved() < before
        };
        self.pools().into_iter().filter(trim).count() > 0
    }

    /// Runs `attempt` again and again as the pools give memory back, until it finds enough or no
    /// more is to come. That waits for the frees that are `awaited`, unless the host holds them
    /// back.
    pub fn make_room<T>(
        &self,
        is_awaited: impl Fn(&Free) -> bool,
        mut attempt: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let mut frees = Vec::new();
        for pool in self.pools() {
            frees.extend(pool.state().store.heap.hazards().cloned());
        }
        let is_sent = |free: &Free| {
            free.points()
                .is_ok_and(|points| !points.iter().any(|point| point.is_held()))
        };
        frees.retain(is_sent);
        let since = Instant::now();
        loop {
            frees.retain(|free| !free.has_passed());
            let has_trimmed = self.trim_all();
            let result = attempt();
            if !matches!(&result, Err(error) if error.code == hipError_t::hipErrorOutOfMemory) {
                return result;
            }
            let is_in_vain = || since.elapsed() > TIME_TO_LEARN && !frees.iter().any(&is_awaited);
            if !has_trimmed && (frees.is_empty() || is_in_vain()) {
                return result;
            }
            wait::nap_until(|| has_trimmed || is_in_vain() || frees.iter().any(Free::has_passed))?;
        }
    }

    /// Frees all that `device`'s pools have handed out, and destroys all but the default. No work
    /// is in flight.
    pub fn reset(&self, device: &Device) {
        super::complete_map();
        for block in map::select(|block| block.origin == Origin::Pooled && block.device == device) {
            // Another thread may have freed it meanwhile.
            let _ = super::free(&block, block.base, None);
        }
        for pool in self.pools() {
            if self.is_default(&pool) {
                let mut state = pool.state();
                let used = state.attributes.used.now;
                state.attributes = Attributes::default();
                state.attributes.used.set(used);
                state.access.clear();
            } else {
                let _ = MemoryPool::destroy(pool.handle());
            }
        }
        self.choose(|_| None);
        self.trim_all();
        self.settle_all();
    }
}
