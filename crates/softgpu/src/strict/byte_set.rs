//! Sets of GPU addresses, exact to the byte however scattered they are.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use rosehip_isa::{lines_of, runs_of};

use crate::os::PAGE;

const WORDS: usize = PAGE as usize / 64;

/// One bit for each byte of a page.
type Bits = [u64; WORDS];

/// Bitmaps by the address of their page. None is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ByteSet(BTreeMap<u64, Box<Bits>>);

fn page_of(address: u64) -> u64 {
    address & !(PAGE - 1)
}

/// The words of `page`'s bitmap that `range` reaches, each with its bits for the range.
fn masks(page: u64, range: &Range<u64>) -> impl Iterator<Item = (usize, u64)> + use<> {
    lines_of(range.start.saturating_sub(page)..(range.end - page).min(PAGE))
}

fn addresses(page: u64, bits: Bits) -> impl Iterator<Item = u64> {
    let words = (page..).step_by(64).zip(bits);
    words
        .flat_map(|(start, word)| runs_of(start, word))
        .flatten()
}

impl From<Range<u64>> for ByteSet {
    fn from(range: Range<u64>) -> Self {
        let mut set = Self::default();
        set.insert(&range);
        set
    }
}

impl ByteSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn insert(&mut self, range: &Range<u64>) {
        let mut at = range.start;
        while at < range.end {
            let page = page_of(at);
            let bits = self.0.entry(page).or_insert_with(|| Box::new([0; WORDS]));
            masks(page, range).for_each(|(word, mask)| bits[word] |= mask);
            at = page.saturating_add(PAGE);
        }
    }

    pub fn remove(&mut self, range: &Range<u64>) {
        let emptied = self
            .0
            .extract_if(page_of(range.start)..range.end, |&page, bits| {
                masks(page, range).for_each(|(word, mask)| bits[word] &= !mask);
                **bits == [0; WORDS]
            });
        emptied.for_each(drop);
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        let mut pages = self.0.range(page_of(range.start)..range.end);
        pages.any(|(&page, bits)| masks(page, range).any(|(word, mask)| bits[word] & mask != 0))
    }

    pub fn add(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
            return;
        }
        for (page, theirs) in other.0 {
            match self.0.entry(page) {
                Entry::Vacant(entry) => drop(entry.insert(theirs)),
                Entry::Occupied(mut ours) => {
                    (ours.get_mut().iter_mut().zip(*theirs))
                        .for_each(|(ours, theirs)| *ours |= theirs);
                }
            }
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        self.0.retain(|page, ours| {
            if let Some(theirs) = other.0.get(page) {
                (ours.iter_mut().zip(**theirs)).for_each(|(ours, theirs)| *ours &= !theirs);
            }
            **ours != [0; WORDS]
        });
    }

    /// The bytes that are in both.
    pub fn common(&self, other: &Self) -> Self {
        let (few, many) = if self.0.len() < other.0.len() {
            (self, other)
        } else {
            (other, self)
        };
        let pages = few.0.iter().filter_map(|(page, ours)| {
            let theirs = many.0.get(page)?;
            let both: Bits = std::array::from_fn(|word| ours[word] & theirs[word]);
            (both != [0; WORDS]).then(|| (*page, Box::new(both)))
        });
        Self(pages.collect())
    }

    pub fn first(&self) -> Option<u64> {
        self.in_page(self.pages().next()?).next()
    }

    /// The addresses of the pages that it has bytes of.
    pub fn pages(&self) -> impl Iterator<Item = u64> {
        self.0.keys().copied()
    }

    pub fn in_page(&self, page: u64) -> impl Iterator<Item = u64> {
        self.0
            .get(&page)
            .into_iter()
            .flat_map(move |bits| addresses(page, **bits))
    }

    pub fn retain_pages(&mut self, mut keep: impl FnMut(u64) -> bool) {
        self.0.retain(|&page, _| keep(page));
    }

    /// Grows to whole aligned blocks of `size` bytes, a power of two from 64 to a page.
    pub fn widen(&mut self, size: u64) {
        let blocks = self
            .0
            .values_mut()
            .flat_map(|bits| bits.chunks_mut(size as usize / 64));
        for block in blocks.filter(|block| block.iter().any(|&word| word != 0)) {
            block.fill(u64::MAX);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn listed(set: &ByteSet) -> BTreeSet<u64> {
        assert!(set.pages().all(|page| set.in_page(page).next().is_some()));
        set.pages().flat_map(|page| set.in_page(page)).collect()
    }

    #[test]
    fn it_agrees_with_a_set_of_addresses() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut set, mut model) = (ByteSet::default(), BTreeSet::new());
        for _ in 0..200 {
            let (start, longest) = (random.u64(..3 * PAGE), 1 << random.u32(..14));
            let range = start..start + random.u64(..longest);
            let (other, inside) = (ByteSet::from(range.clone()), model.range(range.clone()));
            let inside: BTreeSet<u64> = inside.copied().collect();
            assert_eq!(listed(&set.common(&other)), inside);
            assert_eq!(set.overlaps(&range), !inside.is_empty());
            let operation = random.u8(..4);
            match operation {
                0 => set.insert(&range),
                1 => set.add(other),
                2 => set.remove(&range),
                _ => set.subtract(&other),
            }
            if operation < 2 {
                model.extend(range);
            } else {
                model.retain(|address| !range.contains(address));
            }
            assert_eq!(listed(&set), model);
            assert_eq!(set.first(), model.first().copied());
        }
    }

    #[test]
    fn widening_gives_whole_blocks() {
        let mut set = ByteSet::from(255..257);
        set.widen(128);
        assert_eq!(set, ByteSet::from(128..384));
    }
}
