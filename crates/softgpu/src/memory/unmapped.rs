//! What the program has lately unmapped. Linux tells KFD, which then forgets the attributes there.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;

use crate::os::Unpoisoned;

/// Of more ranges than this between two calls about shared memory, the oldest keep their attributes.
const CAPACITY: usize = 1024;

/// An allocator may unmap at any time, so nothing allocates or takes another lock under this one.
pub struct Unmapped(Mutex<VecDeque<Range<u64>>>);

impl Default for Unmapped {
    fn default() -> Self {
        Self(Mutex::new(VecDeque::with_capacity(CAPACITY)))
    }
}

impl Unmapped {
    pub fn add(&self, range: Range<u64>) {
        let mut ranges = self.0.lock().unpoisoned();
        if ranges.len() == CAPACITY {
            ranges.pop_front();
        }
        ranges.push_back(range);
    }

    pub fn take_one(&self) -> Option<Range<u64>> {
        self.0.lock().unpoisoned().pop_front()
    }
}
