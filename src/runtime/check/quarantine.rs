//! Freed memory that is kept from reuse for a while, so that a stale pointer leads to no other.

use std::collections::VecDeque;
use std::ops::Range;

use super::{is_on, memory, tell};
use crate::lock::Mutex;

const MOST_BYTES: usize = 256 << 20;
const MOST_ALLOCATIONS: usize = 1024;

struct Held {
    range: Range<usize>,
    _keeper: Box<dyn Send>,
}

impl Drop for Held {
    fn drop(&mut self) {
        memory::released(self.range.clone());
    }
}

/// Oldest first. Nothing is dropped under its lock.
static QUARANTINE: Mutex<VecDeque<Held>> = Mutex::new(VecDeque::new());

/// Dropping `keeper` gives the memory back. The caller holds no pool's lock.
pub fn hold_back(range: Range<usize>, keeper: impl Send + 'static) {
    let mut all = QUARANTINE.lock();
    all.push_back(Held {
        range,
        _keeper: Box::new(keeper),
    });
    let mut bytes = 0;
    let fits = |held: &&Held| {
        bytes += held.range.len();
        bytes <= MOST_BYTES
    };
    let staying = all.iter().rev().take(MOST_ALLOCATIONS).take_while(fits);
    let leaving = all.len() - staying.count();
    let _left: Vec<Held> = all.drain(..leaving).collect();
    drop(all);
}

/// For when memory is short, or the program asks how much there is. The caller holds no pool's lock.
#[inline(always)]
pub fn empty_quarantine() {
    tell(|_| {
        let _left = std::mem::take(&mut *QUARANTINE.lock());
    });
}

#[inline(always)]
pub fn is_held_back(address: usize) -> bool {
    is_on() && (QUARANTINE.lock().iter()).any(|held| held.range.contains(&address))
}
