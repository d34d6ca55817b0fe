//! Allocations and frees under a checker, which hears of their places in their streams.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Free, MemoryPool, footprint};
use crate::runtime::Stream;
use crate::runtime::check::{self, Lane, Name};
use crate::runtime::memory::Block;

#[cold]
pub(super) fn allocated(stream: &Stream, block: &Block) {
    Lane::enter(stream, |lane| lane.allocate(block.base, block.len));
}

/// With no stream, the free is behind all work so far.
#[cold]
pub(super) fn freed(stream: Option<&Arc<Stream>>, address: usize) {
    match stream {
        Some(stream) => Lane::enter(stream, |lane| lane.name.free(address)),
        None => Name::Host.free(address),
    }
}

/// As [`MemoryPool::give_back`], but the pool hands the memory out again only after its quarantine.
#[cold]
pub(super) fn hold_back(pool: Arc<MemoryPool>, &Block { base, len, .. }: &Block, free: Free) {
    struct Keeper(Arc<MemoryPool>, std::ops::Range<usize>, Free);

    impl Drop for Keeper {
        fn drop(&mut self) {
            let Self(pool, range, free) = self;
            pool.state()
                .store
                .heap
                .give(range.clone(), Some(free.clone()));
            pool.device.pool_list.note_free();
        }
    }

    pool.state().attributes.used.now -= len;
    let is_destroyed = pool.is_destroyed.load(Ordering::Relaxed);
    check::hold_back(base..base + len, Keeper(pool, footprint(base, len), free));
    if is_destroyed {
        check::empty_quarantine();
    }
}
