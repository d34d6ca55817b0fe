//! The map from any address to the allocation around it.
//!
//! Addresses are dealt out to shards, each with a lock and a tree, and a block is entered in the
//! shard of every granule that it touches. Large blocks have shards with larger granules, so that
//! few touch many. No lock is common to all, and none is held while another is taken.
//! A block's [outline](outlines) changes under the lock of the shard of its first byte.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crossbeam::utils::CachePadded;

use super::{Backing, Block, Origin, downcast, outlines, vacated};
use crate::brief_lock::BriefLock;
use crate::lock::rank;
use crate::runtime::Device;
use crate::runtime::check;

/// Only the shard of a block's first byte has its backing.
type Tree = BTreeMap<usize, (Block, Option<Arc<dyn Backing>>)>;

struct Shard {
    tree: BriefLock<Tree, rank::MapShard>,
    /// How many blocks have left the tree. It changes under the lock.
    removals: AtomicU64,
}

impl Shard {
    const fn new() -> Self {
        Self {
            tree: BriefLock::new(Tree::new()),
            removals: AtomicU64::new(0),
        }
    }

    /// Takes `block` out if it is here, and gives its backing. `then` runs under the lock if it was.
    #[inline(always)]
    fn remove(&self, block: &Block, then: impl FnOnce()) -> Option<Taken> {
        let mut tree = self.tree.lock();
        let (_, backing) = match tree.entry(block.base) {
            Entry::Occupied(entry) if entry.get().0.id == block.id => entry.remove(),
            _ => return None,
        };
        let removals = self.removals.load(Ordering::Relaxed);
        self.removals.store(removals + 1, Ordering::Relaxed);
        then();
        Some(Taken(backing))
    }
}

/// Tells without a lock that a block is still in the map. It may also end while the block stays.
#[derive(Clone, Copy)]
pub struct Lease {
    removals: &'static AtomicU64,
    seen: u64,
}

impl Lease {
    /// A program that orders a call after a free orders the count's store too.
    #[inline(always)]
    pub fn is_valid(&self) -> bool {
        self.removals.load(Ordering::Relaxed) == self.seen
    }
}

const SHARDS: usize = 32;
const LARGEST_SMALL_BLOCK: usize = 2 << 20;

struct Level {
    granule_bits: u32,
    shards: [CachePadded<Shard>; SHARDS],
}

static SMALL: Level = Level::new(21);
static LARGE: Level = Level::new(28);

impl Level {
    const fn new(granule_bits: u32) -> Self {
        Self {
            granule_bits,
            shards: [const { CachePadded::new(Shard::new()) }; SHARDS],
        }
    }

    fn of(block: &Block) -> &'static Self {
        if block.len <= LARGEST_SMALL_BLOCK {
            &SMALL
        } else {
            &LARGE
        }
    }

    #[inline]
    fn shard(&self, address: usize) -> &Shard {
        &self.shards[(address >> self.granule_bits) % SHARDS]
    }

    /// The shards that `block` touches, but for that of its first byte.
    fn later_shards(&self, block: &Block) -> impl Iterator<Item = &Shard> {
        let first = block.base >> self.granule_bits;
        let last = (block.base + block.len.saturating_sub(1)) >> self.granule_bits;
        let granules = (first + 1..=last).take(SHARDS - 1);
        granules.map(|granule| &*self.shards[granule % SHARDS])
    }

    #[inline]
    fn find(&'static self, address: usize) -> Option<(Block, Lease)> {
        let Shard { tree, removals } = self.shard(address);
        let tree = tree.lock();
        let (_, (block, _)) = tree.range(..=address).next_back()?;
        let seen = removals.load(Ordering::Relaxed);
        (address - block.base < block.len).then_some((*block, Lease { removals, seen }))
    }
}

fn all_shards() -> impl Iterator<Item = &'static Shard> {
    SMALL
        .shards
        .iter()
        .chain(&LARGE.shards)
        .map(|shard| &**shard)
}

/// The allocation that holds `address`.
#[inline]
pub fn find(address: usize) -> Option<Block> {
    lease(address).map(|(block, _)| block)
}

/// As [`find`], for a caller that keeps the answer.
#[inline]
pub fn lease(address: usize) -> Option<(Block, Lease)> {
    SMALL.find(address).or_else(|| LARGE.find(address))
}

/// The allocation whose first byte is at `address`, and its backing's [users](Backing::users).
#[inline(always)]
pub fn starting_at(address: usize) -> Option<(Block, Vec<&'static Device>)> {
    [&SMALL, &LARGE].into_iter().find_map(|level| {
        let tree = level.shard(address).tree.lock();
        let (block, backing) = tree.get(&address)?;
        Some((
            *block,
            backing.as_deref().map_or_else(Vec::new, Backing::users),
        ))
    })
}

/// What keeps the memory of `block`, unless that has left the map.
pub fn backing(block: &Block) -> Option<Arc<dyn Backing>> {
    let tree = Level::of(block).shard(block.base).tree.lock();
    let (found, backing) = tree.get(&block.base)?;
    backing.clone().filter(|_| found.id == block.id)
}

/// Enters a block that overlaps no other.
#[inline]
pub fn insert(block: Block, backing: Option<Arc<dyn Backing>>) {
    check::block_entered(&block);
    let level = Level::of(&block);
    for shard in level.later_shards(&block) {
        shard.tree.lock().insert(block.base, (block, None));
    }
    let mut first = level.shard(block.base).tree.lock();
    outlines::enter(&block.outline());
    first.insert(block.base, (block, backing));
}

/// A block that has left the map. Its memory goes when this does, unless others share it.
pub struct Taken(Option<Arc<dyn Backing>>);

impl Taken {
    /// What keeps the memory, if that is a `T`.
    #[inline]
    pub(super) fn into_backing<T: Backing>(self) -> Option<Arc<T>> {
        downcast(self.0?)
    }
}

/// Takes `block` out. Of several threads that try, one succeeds.
#[inline]
pub fn take(block: &Block) -> Option<Taken> {
    let level = Level::of(block);
    let taken = level
        .shard(block.base)
        .remove(block, || outlines::remove(&block.outline()))?;
    for shard in level.later_shards(block) {
        shard.remove(block, || ());
    }
    // Device memory, which comes and goes often, is noted when it comes from ROCr.
    if !matches!(
        block.origin,
        Origin::Device | Origin::Pooled | Origin::Registered
    ) {
        vacated::note(block.base..block.base + block.len);
    }
    check::block_left(block, &taken.0);
    Some(taken)
}

/// Changes what the map says of `block`, but not its outline.
pub fn update(block: &Block, change: impl Fn(&mut Block)) {
    let level = Level::of(block);
    for shard in level.later_shards(block).chain([level.shard(block.base)]) {
        if let Some((found, _)) = shard.tree.lock().get_mut(&block.base)
            && found.id == block.id
        {
            change(found);
        }
    }
}

/// All blocks that are `wanted`, in the order of their addresses.
pub fn select(wanted: impl Fn(&Block) -> bool) -> Vec<Block> {
    let mut blocks = Vec::new();
    for shard in all_shards() {
        let tree = shard.tree.lock();
        blocks.extend(tree.values().map(|(block, _)| *block).filter(&wanted));
    }
    blocks.sort_unstable_by_key(|block| block.base);
    blocks.dedup_by_key(|block| block.base);
    blocks
}

/// A block that has a byte of `range`.
pub fn overlapping(range: std::ops::Range<usize>) -> Option<Block> {
    all_shards().find_map(|shard| {
        let tree = shard.tree.lock();
        let (_, (block, _)) = tree.range(..range.end).next_back()?;
        (block.base + block.len > range.start).then_some(*block)
    })
}

/// The allocation with the least distance to `address`. It passes over a shard that stays locked,
/// since it is for the report of a fault.
pub fn nearest(address: usize) -> Option<Block> {
    let distance = |block: &Block| match address.checked_sub(block.base) {
        Some(offset) => offset.saturating_sub(block.len),
        None => block.base - address,
    };
    let nearest_in = |shard: &Shard| {
        let tree = shard.tree.try_lock_for(Duration::from_millis(100))?;
        let below = tree.range(..=address).next_back();
        let around = below.into_iter().chain(tree.range(address..).next());
        around.map(|(_, (block, _))| *block).min_by_key(distance)
    };
    all_shards().filter_map(nearest_in).min_by_key(distance)
}
