//! Allocation and free nodes.
//!
//! A node's address is fixed when the node is made, so that is when its memory is taken from the
//! device's pool for graphs. It stays for as long as a graph has the node or a launch has left it
//! allocated. A launch only keeps the books; no packet stands for these nodes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use hsa_rs::Permission;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lock::{Mutex, MutexGuard, rank};
use crate::runtime::error::despite_errors;
use crate::runtime::memory::{self, Backing, Block, Origin, map};
use crate::runtime::pool::{self, Free, Gauge, Heap, footprint};
use crate::runtime::stream::Point;
use crate::runtime::{Device, Error, Result, Runtime, Stream, bail, error};

/// What a node asks for.
#[derive(Clone)]
pub struct Request {
    pub device: &'static Device,
    pub len: usize,
    /// The other devices that are to use it.
    pub guests: Vec<(&'static Device, Permission)>,
}

#[derive(Clone)]
pub enum MemoryNode {
    Allocate(Arc<Allocation>),
    Free(Arc<Allocation>),
    /// A captured free of memory that no node allocated.
    FreeOutside(Block),
}

pub struct Allocation {
    pub address: usize,
    pub request: Request,
    /// The id of the [`Arena`] that made it.
    arena: u64,
    /// Whether it has addresses of an earlier allocation, so that the graph's edges must stay.
    is_reuse: bool,
    has_free_node: AtomicBool,
    /// The one executable graph that has it, or the last that had.
    user: Mutex<Option<Weak<()>>, rank::AllocationUser>,
    /// The one executable graph that frees it without having allocated it.
    heir: Mutex<Weak<()>>,
    /// What the next launch has to wait for: a free from outside its graph, or the launches of an
    /// executable graph that has been destroyed.
    last_free: Mutex<Option<Free>, rank::Ledger>,
    _lease: Arc<Lease>,
}

/// Memory of the pool for graphs. The pointer map knows it as one block.
struct Lease {
    block: Block,
    directory: Arc<Directory>,
}

/// The latest allocation at each address of a lease.
struct Directory {
    device: &'static Device,
    allocations: Mutex<FxHashMap<usize, Weak<Allocation>>>,
}

impl Backing for Directory {
    fn open_to(&self, device: &'static Device) -> Result<bool> {
        self.device.graph_pool().open_to(device)
    }
}

impl Lease {
    fn new(device: &'static Device, len: usize) -> Result<Arc<Self>> {
        let start = device.graph_pool().take(None, len)?;
        let block = Block::new(Origin::Graph, device, start, len);
        let directory = Arc::new(Directory {
            device,
            allocations: Mutex::default(),
        });
        map::insert(block, Some(Arc::clone(&directory) as _));
        Ok(Arc::new(Self { block, directory }))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        map::take(&self.block);
        let pool = self.block.device.graph_pool();
        // After a fault nothing tells when the memory is idle, so it is never used again.
        if let Ok(free) = pool.free_after_all() {
            pool.give_back(self.block.base, self.block.len, free);
        }
    }
}

fn allocation_at(block: &Block, address: usize) -> Result<Arc<Allocation>> {
    let directory = block.backing::<Directory>();
    let found = directory.and_then(|all| all.allocations.lock().get(&address)?.upgrade());
    found.ok_or_else(|| {
        error!(
            hipErrorInvalidValue,
            "{address:#x} is not the start of a graph's allocation"
        )
    })
}

impl MemoryNode {
    /// The node that frees `address`. Only a capture may free memory that is `outside` graphs.
    pub fn free_of(address: usize, outside: bool) -> Result<Self> {
        let block = memory::require(address)?;
        match block.origin {
            Origin::Graph => allocation_at(&block, address).map(Self::Free),
            Origin::Pooled | Origin::Device if outside && block.base == address => {
                Ok(Self::FreeOutside(block))
            }
            _ => bail!(hipErrorInvalidValue, "no node allocates {address:#x}"),
        }
    }

    pub fn address(&self) -> usize {
        match self {
            Self::Allocate(allocation) | Self::Free(allocation) => allocation.address,
            Self::FreeOutside(block) => block.base,
        }
    }

    pub(super) fn relies_on_edges(&self) -> bool {
        matches!(self, Self::Allocate(allocation) if allocation.is_reuse)
    }
}

/// One graph's memory. What a node frees goes to allocations behind that node.
pub(super) struct Arena {
    id: u64,
    /// For each device, with the handles of free nodes as hazards.
    heaps: FxHashMap<usize, Heap<u64>>,
    leases: BTreeMap<usize, Arc<Lease>>,
}

impl Default for Arena {
    fn default() -> Self {
        static IDS: AtomicU64 = AtomicU64::new(1);
        Self {
            id: IDS.fetch_add(1, Ordering::Relaxed),
            heaps: FxHashMap::default(),
            leases: BTreeMap::new(),
        }
    }
}

impl Arena {
    /// Memory for a node behind `dependencies`. `before` gives those of any node.
    pub fn allocate<'a>(
        &mut self,
        request: Request,
        dependencies: &[u64],
        before: impl Fn(u64) -> &'a [u64],
    ) -> Result<Arc<Allocation>> {
        let Request { device, len, .. } = request;
        let len = footprint(0, len.min(isize::MAX as usize)).len();
        device.graph_pool().check_reach(&request.guests)?;
        for (guest, _) in &request.guests {
            device.graph_pool().open_to(guest)?;
        }
        // The nodes before the new one are visited only as far as it takes to find one.
        let mut seen: FxHashSet<u64> = dependencies.iter().copied().collect();
        let mut unvisited: VecDeque<u64> = dependencies.iter().copied().collect();
        let is_before = |node: &u64| {
            while !seen.contains(node)
                && let Some(next) = unvisited.pop_front()
            {
                unvisited.extend(before(next).iter().filter(|&&other| seen.insert(other)));
            }
            seen.contains(node)
        };
        let heap = self.heaps.entry(device.index()).or_default();
        let reused = heap.find(len, is_before);
        let address = match reused.clone() {
            Some(range) => {
                heap.take(range.clone());
                range.start
            }
            None => {
                let lease = Lease::new(device, len)?;
                let start = lease.block.base;
                heap.add_wall(start);
                self.leases.insert(start, lease);
                start
            }
        };
        let (_, lease) = self
            .leases
            .range(..=address)
            .next_back()
            .expect("it has one");
        let allocation = Arc::new(Allocation {
            address,
            request,
            arena: self.id,
            is_reuse: reused.is_some(),
            has_free_node: AtomicBool::new(false),
            user: Mutex::default(),
            heir: Mutex::default(),
            last_free: Mutex::default(),
            _lease: Arc::clone(lease),
        });
        let mut directory = lease.directory.allocations.lock();
        directory.insert(address, Arc::downgrade(&allocation));
        Ok(allocation)
    }

    /// Notes the one node that frees `allocation`.
    pub fn free(&mut self, allocation: &Allocation, node: u64) -> Result<()> {
        let Allocation { address, .. } = *allocation;
        if allocation.has_free_node.swap(true, Ordering::Relaxed) {
            bail!(hipErrorInvalidValue, "a node frees {address:#x} already");
        }
        if allocation.arena == self.id {
            let Request { device, len, .. } = allocation.request;
            let heap = self.heaps.entry(device.index()).or_default();
            heap.give(footprint(address, len), Some(node));
        }
        Ok(())
    }
}

/// What launches have allocated on one device and not freed.
#[derive(Default)]
pub struct Ledger(Mutex<Live, rank::Ledger>);

#[derive(Default)]
struct Live {
    allocations: FxHashMap<usize, Arc<Allocation>>,
    used: Gauge,
}

impl Ledger {
    pub fn with_used<R>(&self, use_it: impl FnOnce(&mut Gauge) -> R) -> R {
        use_it(&mut self.0.lock().used)
    }

    fn of(allocation: &Allocation) -> MutexGuard<'static, Live, rank::Ledger> {
        allocation.request.device.graph_ledger.0.lock()
    }

    fn has(allocation: &Arc<Allocation>) -> bool {
        let live = Self::of(allocation);
        let found = live.allocations.get(&allocation.address);
        found.is_some_and(|found| Arc::ptr_eq(found, allocation))
    }

    fn enter(allocation: &Arc<Allocation>) {
        let live = &mut *Self::of(allocation);
        let (address, len) = (allocation.address, allocation.request.len);
        let earlier = live.allocations.insert(address, Arc::clone(allocation));
        let earlier = earlier.map_or(0, |earlier| earlier.request.len);
        live.used.set(live.used.now - earlier + len);
    }

    /// Gives whether it was there.
    fn remove(allocation: &Allocation) -> bool {
        let live = &mut *Self::of(allocation);
        let removed = live.allocations.remove(&allocation.address);
        live.used.now -= removed.as_ref().map_or(0, |removed| removed.request.len);
        removed.is_some()
    }

    pub fn reset(&self) {
        let live = std::mem::take(&mut *self.0.lock());
        drop(live);
    }
}

fn not_allocated(address: usize) -> Error {
    error!(
        hipErrorInvalidValue,
        "{address:#x} was freed already, or its graph has not been launched"
    )
}

/// Frees what a launch has left allocated at `address`, in `block`.
pub fn free(block: &Block, address: usize, free: Free) -> Result<()> {
    let allocation = allocation_at(block, address)?;
    if !Ledger::remove(&allocation) {
        return Err(not_allocated(address));
    }
    *allocation.last_free.lock() = Some(free);
    Ok(())
}

/// The memory nodes of an executable graph, as what each launch does.
#[derive(Default)]
pub(super) struct Books {
    /// In the order in which they run.
    nodes: Vec<MemoryNode>,
    /// Allocated here, and left so.
    lasting: Vec<Arc<Allocation>>,
    /// Freed here, and allocated elsewhere.
    inherited: Vec<Arc<Allocation>>,
}

impl Books {
    /// `user` stands for the executable graph. No other may have the same allocations.
    pub fn new(nodes: Vec<MemoryNode>, user: &Arc<()>) -> Result<Self> {
        let (mut all, mut lasting) = (FxHashSet::default(), FxHashMap::default());
        let mut inherited = Vec::new();
        for node in &nodes {
            match node {
                MemoryNode::Allocate(allocation) => {
                    let mut known = allocation.user.lock();
                    let holder = known.as_ref().map(Weak::upgrade);
                    if matches!(&holder, Some(Some(holder)) if !Arc::ptr_eq(holder, user))
                        || !all.insert(Arc::as_ptr(allocation))
                    {
                        bail!(
                            hipErrorNotSupported,
                            "an allocation node can be instantiated only once at a time"
                        );
                    }
                    if let Some(None) = holder {
                        let pool = allocation.request.device.graph_pool();
                        *allocation.last_free.lock() = Some(pool.free_after_all()?);
                    }
                    *known = Some(Arc::downgrade(user));
                    lasting.insert(Arc::as_ptr(allocation), Arc::clone(allocation));
                }
                MemoryNode::Free(allocation) => {
                    if lasting.remove(&Arc::as_ptr(allocation)).is_none() {
                        let mut heir = allocation.heir.lock();
                        if heir.upgrade().is_some_and(|heir| !Arc::ptr_eq(&heir, user)) {
                            bail!(
                                hipErrorNotSupported,
                                "a free node can be instantiated only once at a time"
                            );
                        }
                        *heir = Arc::downgrade(user);
                        inherited.push(Arc::clone(allocation));
                    }
                }
                MemoryNode::FreeOutside(_) => {}
            }
        }
        Ok(Self {
            nodes,
            lasting: lasting.into_values().collect(),
            inherited,
        })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Checks that a launch may go ahead, and gives the frees that it has to wait for. They are
    /// forgotten only when it is [entered](Self::enter), since it may yet fail.
    pub fn admit(&self, stream: &Stream, frees_on_launch: bool) -> Result<Vec<Point>> {
        if let Some(missing) = self.inherited.iter().find(|one| !Ledger::has(one)) {
            return Err(not_allocated(missing.address));
        }
        let is_in_the_way = |one: &&Arc<Allocation>| !frees_on_launch && Ledger::has(one);
        if let Some(kept) = self.lasting.iter().find(is_in_the_way) {
            bail!(
                hipErrorInvalidValue,
                "{:#x} is still allocated by the graph's last launch; free it, or instantiate with \
                 hipGraphInstantiateFlagAutoFreeOnLaunch",
                kept.address
            );
        }
        let mut points = Vec::new();
        for node in &self.nodes {
            if let MemoryNode::Allocate(allocation) = node
                && let Some(free) = &*allocation.last_free.lock()
                && !free.is_on(stream)
            {
                points.extend(free.points()?);
            }
        }
        Ok(points)
    }

    /// Enters a launch that has just gone into `stream`. Gives the blocks for [`free_outside`].
    pub fn enter(&self, stream: &Arc<Stream>) -> Result<Vec<Block>> {
        let mut outside = Vec::new();
        self.lasting.iter().for_each(|one| _ = Ledger::remove(one));
        for node in &self.nodes {
            match node {
                MemoryNode::Allocate(allocation) => {
                    *allocation.last_free.lock() = None;
                    Ledger::enter(allocation);
                }
                MemoryNode::Free(allocation) => _ = Ledger::remove(allocation),
                MemoryNode::FreeOutside(block) => outside.push(*block),
            }
        }
        for allocation in &self.inherited {
            *allocation.last_free.lock() = Some(Free::on(stream)?);
        }
        Ok(outside)
    }
}

/// Frees the `blocks` that are still there, behind the work of `stream`. That waits for the device
/// unless they are a pool's, so the caller holds no lock.
pub(super) fn free_outside(blocks: &[Block], stream: &Arc<Stream>) -> Result<()> {
    let is_there = |block: &&Block| memory::find(block.base).is_some_and(|now| now.id == block.id);
    let freed = (blocks.iter().filter(is_there))
        .map(|block| pool::free_in_order(Runtime::get()?, stream, block.base));
    despite_errors(freed)
}
