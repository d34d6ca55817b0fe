//! The map from any address to the allocation around it.
//!
//! Addresses are dealt out to shards, each with a lock and a tree, and a block is entered in the
//! shard of every granule that it touches. Large blocks have shards with larger granules, so that
//! few touch many. No lock is common to all, and none is held while another is taken.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crossbeam::utils::CachePadded;
use parking_lot::RwLock;

use super::{Backing, Block};

/// Only the shard of a block's first byte has its backing.
type Tree = BTreeMap<usize, (Block, Option<Arc<dyn Backing>>)>;
type Shard = CachePadded<RwLock<Tree>>;

const SHARDS: usize = 32;
const LARGEST_SMALL_BLOCK: usize = 2 << 20;

struct Level {
    granule_bits: u32,
    shards: [Shard; SHARDS],
}

static SMALL: Level = Level::new(21);
static LARGE: Level = Level::new(28);

impl Level {
    const fn new(granule_bits: u32) -> Self {
        Self {
            granule_bits,
            shards: [const { CachePadded::new(RwLock::new(Tree::new())) }; SHARDS],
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
        granules.map(|granule| &self.shards[granule % SHARDS])
    }

    #[inline]
    fn find(&self, address: usize) -> Option<Block> {
        let tree = self.shard(address).read();
        let (_, (block, _)) = tree.range(..=address).next_back()?;
        (address - block.base < block.len).then_some(*block)
    }
}

fn all_shards() -> impl Iterator<Item = &'static Shard> {
    SMALL.shards.iter().chain(&LARGE.shards)
}

/// The allocation that holds `address`.
#[inline]
pub fn find(address: usize) -> Option<Block> {
    SMALL.find(address).or_else(|| LARGE.find(address))
}

/// What keeps the memory of `block`, unless that has left the map.
pub fn backing(block: &Block) -> Option<Arc<dyn Backing>> {
    let tree = Level::of(block).shard(block.base).read();
    let (found, backing) = tree.get(&block.base)?;
    backing.clone().filter(|_| found.id == block.id)
}

/// Enters a block that overlaps no other.
pub fn insert(block: Block, backing: Option<Arc<dyn Backing>>) {
    let level = Level::of(&block);
    for shard in level.later_shards(&block) {
        shard.write().insert(block.base, (block, None));
    }
    let first = level.shard(block.base);
    first.write().insert(block.base, (block, backing));
}

/// A block that has left the map. Its memory goes when this does, unless others share it.
pub struct Taken {
    _backing: Option<Arc<dyn Backing>>,
}

/// Takes `block` out. Of several threads that try, one succeeds.
pub fn take(block: &Block) -> Option<Taken> {
    use std::collections::btree_map::Entry;
    let level = Level::of(block);
    let (_, backing) = match level.shard(block.base).write().entry(block.base) {
        Entry::Occupied(entry) if entry.get().0.id == block.id => entry.remove(),
        _ => return None,
    };
    for shard in level.later_shards(block) {
        shard.write().remove(&block.base);
    }
    Some(Taken { _backing: backing })
}

/// Changes what the map says of `block`, which keeps its place and size.
pub fn update(block: &Block, change: impl Fn(&mut Block)) {
    let level = Level::of(block);
    for shard in level.later_shards(block).chain([level.shard(block.base)]) {
        if let Some((found, _)) = shard.write().get_mut(&block.base)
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
        let tree = shard.read();
        blocks.extend(tree.values().map(|(block, _)| *block).filter(&wanted));
    }
    blocks.sort_unstable_by_key(|block| block.base);
    blocks.dedup_by_key(|block| block.base);
    blocks
}

/// A block that has a byte of `range`.
pub fn overlapping(range: std::ops::Range<usize>) -> Option<Block> {
    all_shards().find_map(|shard| {
        let tree = shard.read();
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
        let tree = shard.try_read_for(Duration::from_millis(100))?;
        let below = tree.range(..=address).next_back();
        let around = below.into_iter().chain(tree.range(address..).next());
        around.map(|(_, (block, _))| *block).min_by_key(distance)
    };
    all_shards().filter_map(nearest_in).min_by_key(distance)
}
