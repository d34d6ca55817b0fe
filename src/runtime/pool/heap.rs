//! Free address ranges, and what may still be using parts of them.
//!
//! Neighbouring ranges always merge. Who used a range last is kept apart from that, as a *hazard*,
//! so ranges that different streams have freed merge too, and each part is judged alone.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rangemap::RangeMap;
use rustc_hash::FxHashSet;

pub struct Heap<Hazard> {
    /// The end of each free range, by its start.
    ends: BTreeMap<usize, usize>,
    /// The size and the start of each.
    by_size: BTreeSet<(usize, usize)>,
    /// Addresses across which nothing merges.
    walls: FxHashSet<usize>,
    hazards: RangeMap<usize, Hazard>,
}

impl<Hazard> Default for Heap<Hazard> {
    fn default() -> Self {
        Self {
            ends: BTreeMap::new(),
            by_size: BTreeSet::new(),
            walls: FxHashSet::default(),
            hazards: RangeMap::new(),
        }
    }
}

impl<Hazard: Clone + Eq> Heap<Hazard> {
    fn list(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.ends.insert(range.start, range.end);
            self.by_size.insert((range.len(), range.start));
        }
    }

    fn unlist(&mut self, range: &Range<usize>) {
        self.ends.remove(&range.start);
        self.by_size.remove(&(range.len(), range.start));
    }

    /// The free range that has `address`.
    pub fn around(&self, address: usize) -> Option<Range<usize>> {
        let (&start, &end) = self.ends.range(..=address).next_back()?;
        (address < end).then_some(start..end)
    }

    pub fn is_free(&self, range: &Range<usize>) -> bool {
        self.around(range.start)
            .is_some_and(|free| free.end >= range.end)
    }

    /// Keeps what is before `address` apart from what is behind it.
    pub fn add_wall(&mut self, address: usize) {
        self.walls.insert(address);
    }

    pub fn remove_wall(&mut self, address: usize) {
        self.walls.remove(&address);
    }

    /// Makes `range` free.
    pub fn give(&mut self, range: Range<usize>, hazard: Option<Hazard>) {
        let Range { mut start, mut end } = range;
        if let Some(before) = self.around(start - 1)
            && !self.walls.contains(&start)
        {
            self.unlist(&before);
            start = before.start;
        }
        if let Some(&after) = self.ends.get(&end)
            && !self.walls.contains(&end)
        {
            self.unlist(&(end..after));
            end = after;
        }
        self.list(start..end);
        if let Some(hazard) = hazard {
            self.hazards.insert(range, hazard);
        }
    }

    /// Takes a free range out, with its hazards.
    pub fn take(&mut self, range: Range<usize>) {
        let free = self.around(range.start).expect("the range is free");
        self.unlist(&free);
        self.list(free.start..range.start);
        self.list(range.end..free.end);
        self.hazards.remove(range);
    }

    /// The best fit for `len` bytes among the places whose hazards are all `harmless`.
    pub fn find(
        &self,
        len: usize,
        mut harmless: impl FnMut(&Hazard) -> bool,
    ) -> Option<Range<usize>> {
        self.by_size.range((len, 0)..).find_map(|&(size, first)| {
            let (mut start, end) = (first, first + size);
            for (range, hazard) in self.hazards.overlapping(first..end) {
                if range.start >= start + len || end - start < len {
                    break;
                }
                if !harmless(hazard) {
                    start = range.end.min(end);
                }
            }
            (end - start >= len).then(|| start..start + len)
        })
    }

    pub fn hazards_in(
        &self,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (&Range<usize>, &Hazard)> {
        self.hazards.overlapping(range)
    }

    pub fn hazards(&self) -> impl Iterator<Item = &Hazard> {
        self.hazards.iter().map(|(_, hazard)| hazard)
    }

    /// Forgets the hazards that are `over`.
    pub fn forget(&mut self, over: impl Fn(&Hazard) -> bool) {
        let all = std::mem::take(&mut self.hazards).into_iter();
        self.hazards = all.filter(|(_, hazard)| !over(hazard)).collect();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Heap;

    proptest! {
        #![proptest_config(crate::seeded())]

        /// Each cell of the model is `None` while taken, and else has the stream that freed it.
        #[test]
        fn a_fit_is_found_exactly_when_the_model_has_one(
            steps in prop::collection::vec((any::<bool>(), 1..24usize, 1..4u8), 0..200),
        ) {
            const WALL: usize = 41;
            let (mut heap, mut cells, mut taken) = (Heap::default(), vec![Some(0); 101], Vec::new());
            cells[0] = None;
            heap.add_wall(WALL);
            heap.give(1..WALL, None);
            heap.give(WALL..cells.len(), None);
            for (allocates, len, stream) in steps {
                let fits = |start: usize| {
                    (start >= WALL || start + len <= WALL)
                        && cells[start..][..len].iter().all(|cell| [Some(0), Some(stream)].contains(cell))
                };
                if allocates {
                    let found = heap.find(len, |&last| last == stream);
                    prop_assert_eq!(found.is_some(), (0..=cells.len() - len).any(fits));
                    if let Some(range) = found {
                        prop_assert!(range.len() == len && fits(range.start));
                        heap.take(range.clone());
                        cells[range.clone()].fill(None);
                        taken.push(range);
                    }
                } else if !taken.is_empty() {
                    let range = taken.swap_remove(len % taken.len());
                    cells[range.clone()].fill(Some(stream));
                    heap.give(range, Some(stream));
                }
            }
        }
    }
}
