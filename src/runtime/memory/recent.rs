//! The allocations that a thread copied or filled last, so that it finds them again with no lock.
//! Those with an [outline](outlines) need no place here.

use std::cell::Cell;

use super::map::{self, Lease};
use super::{Origin, Region, outlines};
use crate::runtime::Runtime;

const PLACES: usize = 4;

#[derive(Clone, Copy)]
struct Entry {
    /// The address that the program has.
    base: usize,
    whole: Region,
    lease: Lease,
}

pub struct Recent {
    entries: [Cell<Option<Entry>>; PLACES],
    /// The place that is given away next.
    next: Cell<usize>,
}

impl Recent {
    pub const fn new() -> Self {
        Self {
            entries: [const { Cell::new(None) }; PLACES],
            next: Cell::new(0),
        }
    }

    /// `len` bytes at `address`, if they lie within one allocation of the map. Mapped virtual
    /// memory is never found, since its access may change.
    #[inline(always)]
    pub fn region(&self, address: usize, len: usize) -> Option<Region> {
        let (base, whole) = match outlines::find(address) {
            Some(outline) => {
                let device = Runtime::if_started()?.devices.get(outline.device)?;
                (outline.base, Region::whole(outline, device))
            }
            None => self.recall(address)?,
        };
        let offset = address - base;
        (len <= whole.len - offset).then(|| whole.slice(offset, len))
    }

    /// The address that the program has for the allocation around `address`, and all of it.
    #[inline(always)]
    fn recall(&self, address: usize) -> Option<(usize, Region)> {
        let holds = |entry: &Entry| {
            address.wrapping_sub(entry.base) < entry.whole.len && entry.lease.is_valid()
        };
        let known = self.entries.iter().find_map(|at| at.get().filter(holds));
        let entry = known.or_else(|| self.look_up(address)?.get())?;
        Some((entry.base, entry.whole))
    }

    #[inline(never)]
    fn look_up(&self, address: usize) -> Option<&Cell<Option<Entry>>> {
        let (block, lease) = map::lease(address)?;
        if block.origin == Origin::Mapped {
            return None;
        }
        let place = &self.entries[self.next.get() % PLACES];
        self.next.set(self.next.get().wrapping_add(1));
        place.set(Some(Entry {
            base: block.base,
            whole: block.whole(),
            lease,
        }));
        Some(place)
    }
}
