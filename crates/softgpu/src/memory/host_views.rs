//! Where the CPU has virtual memory mapped. In Linux such a mapping keeps its buffer, whatever its
//! rights, and after every handle has gone.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use rangemap::RangeMap;

use super::buffer::Buffer;
use super::unmapped::Unmapped;
use crate::os::Unpoisoned;

#[derive(Clone)]
struct Kept(Arc<Buffer>);

impl PartialEq for Kept {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Kept {}

#[derive(Default)]
pub struct HostViews {
    kept: Mutex<RangeMap<u64, Kept>>,
    /// All views lie between these, so that few of the program's own unmappings need a note.
    start: AtomicU64,
    end: AtomicU64,
    ended: Unmapped,
}

impl HostViews {
    pub fn begin(&self, range: Range<u64>, buffer: Arc<Buffer>) {
        self.update(|kept| kept.insert(range, Kept(buffer)));
    }

    /// Ends the views in `range` at the next [`Self::release`]. An allocator may call this.
    pub fn end(&self, range: Range<u64>) {
        if range.start < self.end.load(Ordering::Relaxed)
            && self.start.load(Ordering::Relaxed) < range.end
        {
            self.ended.add(range);
        }
    }

    /// Lets go of the buffers whose views have ended.
    pub fn release(&self) {
        if self.end.load(Ordering::Relaxed) != 0 {
            self.update(|_| ());
        }
    }

    fn update(&self, change: impl FnOnce(&mut RangeMap<u64, Kept>)) {
        let mut kept = self.kept.lock().unpoisoned();
        while let Some(range) = self.ended.take_one() {
            kept.remove(range);
        }
        change(&mut kept);
        let start = kept.first_range_value().map_or(0, |(range, _)| range.start);
        let end = kept.last_range_value().map_or(0, |(range, _)| range.end);
        self.start.store(start, Ordering::Relaxed);
        self.end.store(end, Ordering::Relaxed);
    }
}
