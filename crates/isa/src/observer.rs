//! Tells a checker what a kernel does to GPU memory.

use std::ops::Range;

use crate::lanes::{Pair, join, lanes_of};
use crate::memory::Request;

/// What an instruction does to some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Touch {
    Load,
    /// A load that goes past the compute unit's cache, as atomic and volatile ones do.
    CoherentLoad,
    Store,
    Atomic,
}

/// An instruction that acts on caches, as part of a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheControl {
    /// On the compute unit's own caches.
    Local,
    WriteBackL2,
    InvalidateL2,
}

/// Sees each access that succeeds, other than to LDS and instruction fetches.
pub trait Observer {
    /// The accesses that follow are of a wave whose private memory is `scratch`.
    fn wave_resumed(&self, scratch: Range<u64>);

    /// Neighbouring lanes' bytes come as one range.
    fn touched(&self, bytes: Range<u64>, touch: Touch);

    fn fenced(&self, control: CacheControl);
}

#[inline(never)]
pub(crate) fn report_lanes(
    observer: &dyn Observer,
    addresses: &Pair,
    lanes: u64,
    request: Request,
) {
    let starts = lanes_of(lanes).map(|lane| join(addresses[0][lane], addresses[1][lane]));
    report(observer, starts, request.size, request.touch());
}

/// Reports `size` bytes at each of `starts`.
pub(crate) fn report(
    observer: &dyn Observer,
    starts: impl Iterator<Item = u64>,
    size: u32,
    touch: Touch,
) {
    let mut runs = starts.map(|start| start..start.saturating_add(size.into()));
    let Some(mut run) = runs.next() else { return };
    for next in runs {
        if (run.start..=run.end).contains(&next.start) {
            run.end = run.end.max(next.end);
        } else {
            observer.touched(std::mem::replace(&mut run, next), touch);
        }
    }
    observer.touched(run, touch);
}
