//! The host's side of the fence audit. Its loads and stores cannot be seen, so:
//!
//! - its stores are found by comparing cached pages with copies of them;
//! - its loads get wrong bytes while the right ones would still be in the GPU's cache.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};

use rosehip_isa::Access;

use super::byte_set::ByteSet;
use crate::memory::{Caching, View};
use crate::os::PAGE;

/// Each is compared before each dispatch, which is what limits them.
const MOST_PAGES: usize = 64;

type Contents = [u8; PAGE as usize];

/// Copies of pages that one GPU has cached and that the CPU can reach.
#[derive(Default)]
pub struct HostPages {
    copies: BTreeMap<u64, Box<Contents>>,
    /// Bytes that are inverted, in memory and in the copies.
    withheld: ByteSet,
}

impl HostPages {
    /// Takes what `page` holds now to be no work of the host's.
    pub fn watch(&mut self, view: &View<'_>, page: u64) {
        if self.copies.len() < MOST_PAGES || self.copies.contains_key(&page) {
            let copy = self.copies.entry(page).or_insert_with(|| Box::new([0; _]));
            if view.read(page, &mut **copy).is_err() {
                self.copies.remove(&page);
            }
        }
    }

    pub fn retain(&mut self, keep: impl Fn(Range<u64>) -> bool) {
        self.copies.retain(|&page, _| keep(page..page + PAGE));
        self.withheld
            .retain_pages(|page| self.copies.contains_key(&page));
    }

    /// The bytes that changed since the last call.
    pub fn take_changes(&mut self, view: &View<'_>) -> ByteSet {
        let (mut changes, mut now) = (ByteSet::default(), [0; _]);
        for (&page, copy) in &mut self.copies {
            if view.read(page, &mut now).is_ok() && now != **copy {
                // Another process may have imported the page since it was first watched.
                let by_host = view.caching(page) == Caching::Visible;
                for (address, _) in (page..)
                    .zip(now.iter().zip(&**copy))
                    .filter(|(_, (a, b))| by_host && a != b)
                {
                    changes.insert(&(address..address + 1));
                }
                **copy = now;
            }
        }
        changes
    }

    pub fn is_withholding(&self) -> bool {
        !self.withheld.is_empty()
    }

    /// Spoils the watched bytes of `dirty` until [`Self::restore`]. No kernel may run meanwhile.
    pub fn withhold(&mut self, view: &View<'_>, dirty: &ByteSet) {
        if !self.is_withholding() {
            let mut watched = ByteSet::default();
            self.copies
                .keys()
                .filter(|&&page| dirty.overlaps(&(page..page + PAGE)))
                .filter(|&&page| view.caching(page) == Caching::Visible)
                .for_each(|&page| watched.insert(&(page..page + PAGE)));
            self.withheld = dirty.common(&watched);
            self.invert(view);
        }
    }

    pub fn restore(&mut self, view: &View<'_>) {
        self.invert(view);
        self.withheld = ByteSet::default();
    }

    fn invert(&mut self, view: &View<'_>) {
        for page in self.withheld.pages() {
            let memory = view.object::<[AtomicU8; PAGE as usize]>(page, Access::Write);
            let (Ok(memory), Some(copy)) = (memory, self.copies.get_mut(&page)) else {
                continue;
            };
            for offset in self
                .withheld
                .in_page(page)
                .map(|address| (address - page) as usize)
            {
                memory[offset].store(!memory[offset].load(Ordering::Relaxed), Ordering::Relaxed);
                copy[offset] = !copy[offset];
            }
        }
    }
}
