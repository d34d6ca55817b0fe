//! Moves of managed pages, which a host thread asks of the driver when a stream gets to them.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use hsa_rs::{Agent, SharedRange};
use rangemap::{RangeMap, RangeSet};

use crate::foreign::{self, PAGE_BYTES};
use crate::lock::{Mutex, rank};

/// The latest request for each page, until the driver has had it.
static WAITING: LazyLock<Mutex<RangeMap<usize, (u64, Agent)>>> = LazyLock::new(Mutex::default);

fn pages(SharedRange { address, len }: SharedRange) -> Range<usize> {
    address - address % PAGE_BYTES..(address + len).next_multiple_of(PAGE_BYTES)
}

#[derive(Clone, Copy)]
pub struct Prefetch {
    id: u64,
    range: SharedRange,
    target: Agent,
}

impl Prefetch {
    pub(super) fn request(range: SharedRange, target: Agent) -> Self {
        static IDS: AtomicU64 = AtomicU64::new(0);
        let id = IDS.fetch_add(1, Ordering::Relaxed);
        WAITING.lock().insert(pages(range), (id, target));
        Self { id, range, target }
    }

    /// Moves the pages, but for those that a later request has moved already. It is a hint, so a
    /// failure is only logged.
    pub(in crate::runtime) fn run(self) {
        static MOVING: Mutex<(), rank::Addresses> = Mutex::new(());
        let _one_at_a_time = MOVING.lock();
        let SharedRange { address, len } = self.range;
        // Ordinary memory may have been unmapped since the call.
        let is_mapped =
            super::find(address).is_some() || foreign::is_readable(address..address + len);
        let all = pages(self.range);
        let waiting: RangeSet<_> = (WAITING.lock().overlapping(&all))
            .map(|(piece, _)| piece.start.max(all.start)..piece.end.min(all.end))
            .collect();
        for piece in waiting.into_iter().filter(|_| is_mapped) {
            let (address, len) = (piece.start, piece.len());
            if let Err(cause) = (SharedRange { address, len }).prefetch(self.target) {
                tracing::warn!("cannot prefetch {len} bytes at {address:#x}: {cause}");
            }
        }
        self.forget();
    }

    pub(super) fn forget(self) {
        let mut waiting = WAITING.lock();
        let pieces = waiting.overlapping(pages(self.range));
        let own = pieces.filter(|(_, (id, _))| *id == self.id);
        let own: Vec<_> = own.map(|(piece, _)| piece.clone()).collect();
        own.into_iter().for_each(|piece| waiting.remove(piece));
    }
}

/// Where all of `range` was last asked to go, whether or not it has moved yet.
pub(super) fn last_target(range: SharedRange) -> hsa_rs::Result<Option<Agent>> {
    let (pages, waiting) = (pages(range), WAITING.lock());
    let requested = waiting.overlapping(&pages);
    let mut targets: Vec<_> = requested.map(|(_, &(_, target))| Some(target)).collect();
    let settled: Vec<_> = waiting.gaps(&pages).collect();
    drop(waiting);
    for piece in settled {
        let (address, len) = (piece.start, piece.len());
        targets.push(SharedRange { address, len }.prefetched()?);
    }
    targets.dedup();
    Ok(if let [target] = *targets {
        target
    } else {
        None
    })
}
