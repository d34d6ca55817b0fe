//! The bytes of allocations that a launch has touched, for the races between streams.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rosehip_check::{Access, Footprint};
use rosehip_isa::{Site, lines_of, runs_of};
use rustc_hash::FxHashMap;

const PAGE_LINES: usize = 64;
const PAGE_BYTES: u64 = 64 * PAGE_LINES as u64;

/// Pages count from their allocation's start, so none has bytes of two.
struct Page {
    /// A bit for each byte.
    lines: [u64; PAGE_LINES],
    /// The first to touch it.
    site: Site,
}

/// By the kind of access, and by their first address.
#[derive(Default)]
pub struct Touches([FxHashMap<u64, Box<Page>>; Access::COUNT]);

impl Touches {
    /// Adds `bytes` of the allocation that starts at `origin`.
    #[inline]
    pub fn insert(
        &mut self,
        access: Access,
        origin: u64,
        bytes: Range<u64>,
        site: impl Fn() -> Site,
    ) {
        let mut start = bytes.start;
        while start < bytes.end {
            let first = start - (start - origin) % PAGE_BYTES;
            let end = bytes.end.min(first + PAGE_BYTES);
            let page = self.0[access as usize].entry(first).or_insert_with(|| {
                Box::new(Page {
                    lines: [0; _],
                    site: site(),
                })
            });
            for (line, bits) in lines_of(start - first..end - first) {
                page.lines[line % PAGE_LINES] |= bits;
            }
            start = end;
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            for (first, page) in theirs {
                match ours.entry(first) {
                    Entry::Vacant(entry) => drop(entry.insert(page)),
                    Entry::Occupied(mut entry) => {
                        let lines = entry.get_mut().lines.iter_mut().zip(page.lines);
                        lines.for_each(|(ours, theirs)| *ours |= theirs);
                    }
                }
            }
        }
        self
    }

    /// Its witness is the first access of the same kind to the same page, as `describe` gives it.
    pub fn into_footprint(
        self,
        describe: impl Fn(&Site) -> rosehip_check::Site + Send + Sync + 'static,
    ) -> Footprint {
        let (mut footprint, mut sites) =
            (Footprint::default(), [const { Vec::new() }; Access::COUNT]);
        for (access, pages) in Access::ALL.into_iter().zip(self.0) {
            let mut pages: Vec<_> = pages.into_iter().collect();
            pages.sort_unstable_by_key(|&(first, _)| first);
            for (first, page) in pages {
                let lines = (first..).step_by(64).zip(page.lines);
                for run in lines.flat_map(|(start, bits)| runs_of(start, bits)) {
                    footprint.add(access, run);
                }
                sites[access as usize].push((first, page.site));
            }
        }
        footprint.witness = Some(Box::new(move |address, access| {
            let sites = &sites[access as usize];
            let after = sites.partition_point(|&(first, _)| first <= address);
            Some(describe(&sites[after.checked_sub(1)?].1))
        }));
        footprint
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_footprint_has_the_exact_bytes_of_all_threads() {
        let at = |pc| {
            let mut site = Site::default();
            site.pc = pc;
            move || site
        };
        let (mut one, mut other) = (Touches::default(), Touches::default());
        one.insert(Access::Write, 100, 103..9000, at(1));
        other.insert(Access::Write, 100, 9000..9001, at(2));
        other.insert(Access::Write, 9100, 9100..9104, at(3));
        other.insert(Access::Read, 100, 100..101, at(4));
        let footprint = one.merge(other).into_footprint(|site| rosehip_check::Site {
            offset: site.pc,
            ..Default::default()
        });
        assert_eq!(
            footprint.ranges[Access::Write as usize],
            [103..9001, 9100..9104]
        );
        assert!(
            footprint.ranges[Access::Read as usize]
                .iter()
                .eq([&(100..101)])
        );
        let witness = footprint.witness.unwrap();
        let pc = |address, access| witness(address, access).map(|site| site.offset);
        assert_eq!(pc(5000, Access::Write), Some(1));
        assert_eq!(pc(9103, Access::Write), Some(3));
        assert_eq!(pc(100, Access::Read), Some(4));
        assert_eq!(pc(100, Access::Atomic), None);
    }
}
