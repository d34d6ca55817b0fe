//! Stream-ordered pools: allocations and frees that take their place in a stream, and wait for nothing.

mod checked;
mod free;
mod heap;
mod latest;
mod list;
pub mod sharing;
mod store;

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use hsa_rs::Permission;

pub(super) use free::Free;
pub(super) use heap::Heap;
pub use latest::{allocate_again, complete_map, free_latest, try_to_complete_map};
pub use list::PoolList;

use super::handle::{Kind, Object, Table};
use super::memory::{self, Backing, Block, Origin, map};
use super::stream::Clock;
use super::{Device, Result, Runtime, Stream, bail, check, error, graph};
use crate::abi::hipError_t;
use crate::lock::{Mutex, MutexGuard, rank};
use latest::Latest;
use store::Store;

/// What every allocation starts on a multiple of.
pub(super) const ALIGNMENT: usize = 256;

#[derive(Debug, Clone, Copy, Default)]
pub struct PoolOptions {
    pub is_exportable: bool,
    /// The most that may be in use.
    pub limit: Option<usize>,
}

/// When memory that one stream has freed may go to another.
#[derive(Debug, Clone, Copy)]
pub enum Reuse {
    /// Once that has waited for an event behind the free.
    AfterEvent,
    /// Once the free has been reached.
    WhenPassed,
    /// At once if the pool cannot grow, with a wait that the pool adds.
    WithAddedWait,
}

/// A number of bytes, and the most that it has been.
#[derive(Debug, Clone, Copy, Default)]
pub struct Gauge {
    pub now: usize,
    pub high: usize,
}

impl Gauge {
    pub(super) fn set(&mut self, now: usize) {
        (self.now, self.high) = (now, self.high.max(now));
    }
}

/// What a program can read of a pool, and in part set.
pub struct Attributes {
    /// By [`Reuse`].
    pub reuse: [bool; 3],
    /// Idle memory beyond this many reserved bytes goes back when the host synchronises.
    pub release_threshold: u64,
    pub used: Gauge,
    pub reserved: Gauge,
}

impl Default for Attributes {
    fn default() -> Self {
        Self {
            reuse: [true; 3],
            release_threshold: 0,
            used: Gauge::default(),
            reserved: Gauge::default(),
        }
    }
}

pub struct MemoryPool {
    handle: OnceLock<u64>,
    device: &'static Device,
    options: PoolOptions,
    is_destroyed: AtomicBool,
    link: OnceLock<sharing::Link>,
    /// Whether `state` may have [`Latest`] allocations. It changes under the lock.
    has_latest: AtomicBool,
    state: Mutex<State, rank::Pool>,
}

struct State {
    store: Store,
    latest: Latest,
    attributes: Attributes,
    /// The most that has been in use since the pool was last empty.
    peak: usize,
    /// What the program has granted to other devices.
    access: Vec<(&'static Device, Permission)>,
}

impl Object for MemoryPool {
    const KIND: Kind = Kind::MemoryPool;
    const NAME: &str = "memory pool";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<MemoryPool> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorInvalidValue
    }
}

impl Backing for MemoryPool {
    fn open_to(&self, device: &'static Device) -> Result<bool> {
        self.state().store.open_to(device).map(|()| true)
    }

    fn start_in_rocr(&self, address: usize) -> Option<usize> {
        self.state().store.block_around(address)
    }
}

/// The addresses that `len` bytes at `start` take.
pub(super) fn footprint(start: usize, len: usize) -> Range<usize> {
    start..start + check::padded(len).next_multiple_of(ALIGNMENT)
}

impl State {
    fn allows(&self, reuse: Reuse) -> bool {
        self.attributes.reuse[reuse as usize]
    }

    /// Takes `range` for an allocation of `len` bytes.
    fn hand_out(&mut self, range: Range<usize>, len: usize) -> usize {
        let start = range.start;
        self.store.heap.take(range);
        self.attributes.reserved.set(self.store.reserved());
        self.count_use(len);
        start
    }

    #[inline(always)]
    fn count_use(&mut self, len: usize) {
        let used = &mut self.attributes.used;
        used.set(used.now + len);
        self.peak = self.peak.max(used.now);
    }

    /// As [`Store::shrink`].
    fn shrink(&mut self, goes: impl Fn(usize, usize) -> bool) {
        self.store.shrink(goes);
        self.peak = self.peak.min(self.store.reserved());
    }
}

impl MemoryPool {
    /// A pool with no handle.
    fn new(device: &'static Device, options: PoolOptions, is_virtual: bool) -> Arc<Self> {
        // A checker's red zones must not count against the limit, which `admit` still keeps.
        let most_reserved = options.limit.filter(|_| !check::is_on());
        let store = Store::new(device, is_virtual, most_reserved.unwrap_or(usize::MAX));
        Arc::new(Self {
            handle: OnceLock::new(),
            device,
            options,
            is_destroyed: AtomicBool::new(false),
            link: OnceLock::new(),
            has_latest: AtomicBool::new(false),
            state: Mutex::new(State {
                store,
                latest: Latest::default(),
                attributes: Attributes::default(),
                peak: 0,
                access: Vec::new(),
            }),
        })
    }

    pub fn create(device: &'static Device, options: PoolOptions) -> Result<Arc<Self>> {
        let wants_virtual = options.is_exportable || Runtime::get()?.settings.virtual_pools;
        let pool = Self::new(
            device,
            options,
            wants_virtual && device.properties.virtual_memory,
        );
        let handle = Self::table().insert(Arc::clone(&pool))?;
        pool.handle.get_or_init(|| handle);
        device.pool_list.add(&pool);
        Ok(pool)
    }

    /// Returns at once. The memory goes as its allocations are freed and their users finish.
    pub fn destroy(handle: u64) -> Result<()> {
        let pool = Self::get(handle)?;
        if pool.device.pool_list.is_default(&pool) {
            bail!(hipErrorInvalidValue, "a default pool cannot be destroyed");
        }
        Self::table().remove(handle)?;
        pool.is_destroyed.store(true, Ordering::Relaxed);
        check::empty_quarantine();
        pool.device.pool_list.retire(&pool);
        Ok(())
    }

    /// Locks the pool, with all that has been freed in its heap.
    fn state(&self) -> MutexGuard<'_, State, rank::Pool> {
        let mut state = self.state.lock();
        state.return_freed();
        state
    }

    pub fn handle(&self) -> u64 {
        self.handle.get().copied().unwrap_or_default()
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// The other devices that have been granted access.
    pub fn guests(&self) -> Vec<(&'static Device, Permission)> {
        self.state().access.clone()
    }

    pub fn with_attributes<R>(&self, use_them: impl FnOnce(&mut Attributes) -> R) -> R {
        let state = &mut *self.state();
        state.attributes.reserved.now = state.store.reserved();
        let threshold = state.attributes.release_threshold;
        let result = use_them(&mut state.attributes);
        if state.attributes.release_threshold < threshold {
            self.device.pool_list.note_free();
        }
        result
    }

    pub fn access(&self, device: &Device) -> Permission {
        let state = self.state();
        let granted = state.access.iter().find(|(user, _)| *user == device);
        match granted {
            _ if device == self.device => Permission::ReadWrite,
            Some(&(_, permission)) => permission,
            None => Permission::None,
        }
    }

    pub(super) fn check_reach(&self, grants: &[(&'static Device, Permission)]) -> Result<()> {
        let owner = self.device;
        let is_out_of_reach = |user: &Device| user != owner && !user.can_reach(owner);
        if let Some((user, _)) = grants.iter().find(|(user, _)| is_out_of_reach(user)) {
            let (user, owner) = (user.index(), owner.index());
            bail!(
                hipErrorInvalidDevice,
                "device {user} cannot reach the memory of device {owner}"
            );
        }
        Ok(())
    }

    /// Applies to the allocations that the pool has, and to later ones.
    pub fn set_access(&self, grants: &[(&'static Device, Permission)]) -> Result<()> {
        self.check_reach(grants)?;
        for &(user, permission) in grants {
            let mut state = self.state();
            state.store.open_to(user)?;
            state.access.retain(|(other, _)| *other != user);
            state.access.push((user, permission));
            drop(state);
            if self.is_imported() {
                self.open_imports_to(user)?;
            }
        }
        Ok(())
    }

    /// Gives idle memory back, as far as `keep` bytes stay.
    pub fn trim(&self, keep: usize) {
        check::empty_quarantine();
        self.state().shrink(|_, left| left >= keep);
    }

    /// Memory that work behind this place in `stream` may use.
    pub fn allocate(self: &Arc<Self>, stream: &Arc<Stream>, len: usize) -> Result<usize> {
        if self.is_imported() {
            bail!(
                hipErrorInvalidValue,
                "only its exporter can allocate from a pool"
            );
        }
        let start = self.take(Some(stream), len)?;
        if self.device.pool_list.is_default(self) && !stream.is_watched() {
            self.add_latest(start, len);
            return Ok(start);
        }
        let block = self.enter(start, len);
        if check::is_on() {
            checked::allocated(stream, &block);
        }
        Ok(start)
    }

    /// Enters an allocation in the pointer map.
    fn enter(self: &Arc<Self>, start: usize, len: usize) -> Block {
        let block = Block {
            pool: self.handle(),
            ..Block::new(Origin::Pooled, self.device, start, len)
        };
        map::insert(block, Some(Arc::clone(self) as _));
        block
    }

    /// Takes `len` bytes for the work behind this place in `stream`, or with none for any work.
    pub(super) fn take(&self, stream: Option<&Arc<Stream>>, len: usize) -> Result<usize> {
        let clock = stream.map(Stream::clock).unwrap_or_default();
        let attempt = || self.take_at_once(stream.map(Arc::as_ref), &clock, len);
        match attempt() {
            Err(error) if error.code == hipError_t::hipErrorOutOfMemory => {}
            result => return result,
        }
        self.admit(&self.state(), len)?;
        check::empty_quarantine();
        if let Some(stream) = stream
            && let Some(start) = self.take_with_wait(stream, len)?
        {
            return Ok(start);
        }
        let may_wait = self.state().allows(Reuse::WithAddedWait);
        let is_awaited = |free: &Free| may_wait || stream.is_some_and(|own| free.is_on(own));
        self.device.make_room(is_awaited, attempt)
    }

    fn admit(&self, state: &State, len: usize) -> Result<()> {
        // Under the lock, so that a pool which has left its device's list stays empty.
        if self.is_destroyed.load(Ordering::Relaxed) {
            bail!(hipErrorInvalidValue, "the pool has been destroyed");
        }
        let used = state.attributes.used.now;
        let most = self.device.properties.memory_bytes;
        let most = self.options.limit.map_or(most, |limit| limit.min(most));
        if len > most.saturating_sub(used) {
            bail!(
                hipErrorOutOfMemory,
                "{len} bytes on top of {used} are more than the {most} that the pool can have"
            );
        }
        Ok(())
    }

    fn take_at_once(&self, stream: Option<&Stream>, clock: &Clock, len: usize) -> Result<usize> {
        let mut state = self.state();
        self.admit(&state, len)?;
        let room = footprint(0, len).len();
        let deadline = OnceCell::new();
        let is_passed = |free: &Free| free.passes_by(|| *deadline.get_or_init(|| free.patience()));
        let is_behind = |free: &Free| {
            stream.is_some_and(|stream| free.is_on(stream))
                || (state.allows(Reuse::AfterEvent) && free.is_known_to(clock))
                || (state.allows(Reuse::WhenPassed) && is_passed(free))
        };
        let range = match state.store.heap.find(room, is_behind) {
            Some(range) => state.store.spare_large_block(range),
            None => {
                let peak = state.peak.max(state.attributes.used.now + len);
                if state.allows(Reuse::WhenPassed) {
                    state.store.heap.forget(Free::has_passed);
                }
                state.store.grow(room, peak)?
            }
        };
        Ok(state.hand_out(range, len))
    }

    /// Takes memory that other streams may still use, and has `stream` wait for them.
    fn take_with_wait(&self, stream: &Arc<Stream>, len: usize) -> Result<Option<usize>> {
        let mut locked = stream.lock_for_work()?;
        let mut state = self.state();
        self.admit(&state, len)?;
        let range = state.store.heap.find(footprint(0, len).len(), |_| true);
        let Some(range) = range.filter(|_| state.allows(Reuse::WithAddedWait)) else {
            return Ok(None);
        };
        for (_, free) in state.store.heap.hazards_in(range.clone()) {
            for point in free.points()? {
                locked.wait_for(point)?;
            }
        }
        Ok(Some(state.hand_out(range, len)))
    }

    /// Takes back what [`take`](Self::take) gave.
    pub(super) fn give_back(&self, start: usize, len: usize, free: Free) {
        let mut state = self.state();
        state.store.heap.give(footprint(start, len), Some(free));
        state.attributes.used.now -= len;
        self.device.pool_list.note_free();
    }

    /// A free behind all work so far on the devices that can use the pool.
    pub(super) fn free_after_all(&self) -> Result<Free> {
        let users = self.state().store.users().to_vec();
        Free::after_all(users)
    }

    /// Forgets the frees that have passed, and gives back what is beyond the release threshold.
    /// Gives whether any free is still ahead.
    fn settle(&self) -> bool {
        let mut state = self.state();
        state.store.heap.forget(Free::has_passed);
        let keep = match self.is_destroyed.load(Ordering::Relaxed) {
            true => 0,
            false => state.attributes.release_threshold,
        };
        state.shrink(|reserved, _| reserved as u64 > keep);
        state.store.heap.hazards().next().is_some()
    }
}

/// Frees `address`, in a pool's or a graph's `block`, at this place in `stream`, or with none behind
/// all work so far.
pub(super) fn free(block: &Block, address: usize, stream: Option<&Arc<Stream>>) -> Result<()> {
    let place = |pool: &MemoryPool| stream.map_or_else(|| pool.free_after_all(), Free::on);
    if block.origin == Origin::Graph {
        graph::memory::free(block, address, place(block.device.graph_pool())?)?;
        if check::is_on() {
            checked::freed(stream, address);
        }
        return Ok(());
    }
    let freed_already = || error!(hipErrorInvalidValue, "{address:#x} was freed already");
    let pool = block.backing::<MemoryPool>().ok_or_else(freed_already)?;
    let free = place(&pool)?;
    map::take(block).ok_or_else(freed_already)?;
    if check::is_on() {
        checked::freed(stream, address);
        checked::hold_back(pool, block, free);
    } else {
        pool.give_back(address, block.len, free);
    }
    Ok(())
}

/// `hipFreeAsync`. Memory that is no pool's and no graph's is freed as by `hipFree`.
pub fn free_in_order(
    runtime: &'static Runtime,
    stream: &Arc<Stream>,
    address: usize,
) -> Result<()> {
    match memory::find(address).filter(|block| block.is_stream_ordered(address)) {
        Some(block) => free(&block, address, Some(stream)),
        None => memory::free(runtime, address),
    }
}
