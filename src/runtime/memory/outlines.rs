//! What most questions need to know of a small allocation, in four bytes for each of its pages.
//!
//! The [map](super::map)'s trees grow deeper and outgrow the CPU's caches when a program has many
//! allocations, and then most of those are small. This finds one in three loads and with no lock.
//! It is only a short cut: what it does not have may still be in the trees.

use std::alloc::{self, Layout};
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use super::Origin;
use crate::foreign::PAGE_BYTES;

/// A part of a [`Block`](super::Block), with the same meanings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outline {
    pub base: usize,
    pub device_base: usize,
    pub len: usize,
    pub origin: Origin,
    /// The index of the device.
    pub device: usize,
    pub flags: u32,
}

/// Some bits of a page's word, which is 0 for no block.
#[derive(Clone, Copy)]
struct Field {
    start: u32,
    bits: u32,
}

/// The number of the page within its block.
const DISTANCE: Field = Field { start: 0, bits: 5 };
/// Longer blocks would take longer to enter than the trees take to find them.
const LEN: Field = DISTANCE.next(DISTANCE.bits + PAGE_BYTES.ilog2());
const ORIGIN: Field = LEN.next(4);
const DEVICE: Field = ORIGIN.next(6);

impl Field {
    const fn next(self, bits: u32) -> Self {
        let start = self.start + self.bits;
        assert!(start + bits <= u32::BITS);
        Self { start, bits }
    }

    #[inline(always)]
    fn of(self, word: u32) -> usize {
        (word >> self.start) as usize & ((1 << self.bits) - 1)
    }

    #[inline(always)]
    fn holding(self, value: usize) -> Option<u32> {
        (value >> self.bits == 0).then_some((value as u32) << self.start)
    }
}

/// Of the addresses that Linux gives a program unless it asks for more.
const ADDRESS_BITS: u32 = 47;
const LEVEL_BITS: u32 = 12;
const PLACES: usize = 1 << LEVEL_BITS;
const ROOT_PLACES: usize = 1 << (ADDRESS_BITS - PAGE_BYTES.ilog2() - 2 * LEVEL_BITS);

type Leaf = [AtomicU32; PLACES];
type Branch = [Link<Leaf>; PLACES];

static ROOT: [Link<Branch>; ROOT_PLACES] = [const { Link(AtomicPtr::new(ptr::null_mut())) }; _];

/// Leads to a table, which starts as zeros and is never freed. A leaf is 1/1024 of what it covers.
#[repr(transparent)]
struct Link<T>(AtomicPtr<T>);

impl<T> Link<T> {
    #[inline(always)]
    fn get(&self) -> Option<&'static T> {
        // SAFETY: it is null, or was set for good to a table that is all atomics.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    /// `None` if there is no memory.
    #[inline(always)]
    fn get_or_make(&self) -> Option<&'static T> {
        self.get().or_else(|| self.make())
    }

    #[cold]
    fn make(&self) -> Option<&'static T> {
        let layout = Layout::new::<T>();
        // SAFETY: a table has a size.
        let table = ptr::NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?.as_ptr();
        let (null, ours) = (ptr::null_mut(), table.cast());
        // Pairs with `get`, whose caller must see the zeros.
        let set = (self.0).compare_exchange(null, ours, Ordering::Release, Ordering::Relaxed);
        if set.is_err() {
            // SAFETY: it was allocated above, and nobody else has seen it.
            unsafe { alloc::dealloc(table, layout) };
        }
        self.get()
    }
}

/// The places of the page around `address` in the root, its branch and its leaf.
#[inline(always)]
fn places(address: usize) -> [usize; 3] {
    let page = address / PAGE_BYTES;
    let branch = page >> LEVEL_BITS;
    [branch >> LEVEL_BITS, branch % PLACES, page % PLACES]
}

/// A program that orders a call after an allocation or a free orders the words' stores too.
#[inline(always)]
pub fn find(address: usize) -> Option<Outline> {
    let [root, branch, leaf] = places(address);
    let word = ROOT.get(root)?.get()?[branch].get()?[leaf].load(Ordering::Relaxed);
    let offset = DISTANCE.of(word) * PAGE_BYTES + address % PAGE_BYTES;
    if offset >= LEN.of(word) {
        return None;
    }
    Some(Outline {
        base: address - offset,
        device_base: address - offset,
        len: LEN.of(word),
        origin: Origin::from_repr(ORIGIN.of(word))?,
        device: DEVICE.of(word),
        flags: 0,
    })
}

/// The words of the pages of `block`, and the value of the first, if it is plain enough to have any.
/// An alias stands for another block, and the access to mapped virtual memory may change.
#[inline(always)]
fn words_of(block: &Outline) -> Option<(&'static [AtomicU32], u32)> {
    let is_plain = block.base.is_multiple_of(PAGE_BYTES)
        && (block.device_base, block.flags) == (block.base, 0)
        && !matches!(block.origin, Origin::Alias | Origin::Mapped);
    let first = LEN.holding(block.len).filter(|_| is_plain)?
        | ORIGIN.holding(block.origin as usize)?
        | DEVICE.holding(block.device)?;
    let [root, branch, leaf] = places(block.base);
    let words = ROOT.get(root)?.get_or_make()?[branch].get_or_make()?;
    let pages = block.len.div_ceil(PAGE_BYTES);
    Some((words.get(leaf..leaf + pages)?, first))
}

#[inline(always)]
pub(super) fn enter(block: &Outline) {
    let (words, first) = words_of(block).unwrap_or_default();
    for (word, distance) in words.iter().zip(0..) {
        word.store(first | distance << DISTANCE.start, Ordering::Relaxed);
    }
}

#[inline(always)]
pub(super) fn remove(block: &Outline) {
    let (words, _) = words_of(block).unwrap_or_default();
    for word in words {
        word.store(0, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn block(base: usize, len: usize) -> Outline {
        Outline {
            base,
            device_base: base,
            len,
            origin: Origin::Device,
            device: 0,
            flags: 0,
        }
    }

    #[test]
    fn a_plain_block_is_found_at_each_of_its_bytes_until_it_is_removed() {
        let block = Outline {
            origin: Origin::Imported,
            device: 63,
            ..block(1 << 40, (128 << 10) - 1)
        };
        let around = block.base - PAGE_BYTES..block.base + block.len + PAGE_BYTES;
        enter(&block);
        for address in around.clone() {
            let is_inside = address.wrapping_sub(block.base) < block.len;
            assert_eq!(find(address), is_inside.then_some(block));
        }
        remove(&block);
        assert_eq!(around.filter_map(find).count(), 0);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whatever_is_found_is_right(
            leaf in prop::sample::select(&[2usize << 40, 1 << 47, 1 << 60][..]),
            (pages_before, skew) in (0..40usize, prop::sample::select(&[0, 0, 0, 256][..])),
            (len, moved_by) in (0..200usize << 10, prop::sample::select(&[0, 0, 0, 1 << 30][..])),
            (origin, device, flags) in (0..15usize, 0..80usize, prop::sample::select(&[0, 0, 0, 2][..])),
        ) {
            let base = leaf - pages_before * PAGE_BYTES + skew;
            let origin = Origin::from_repr(origin).unwrap();
            let block = Outline { base, device_base: base + moved_by, len, origin, device, flags };
            let around = (base - 300..base + len + 300).step_by(255);
            enter(&block);
            let found: Vec<_> = around.clone().filter_map(|at| Some((at, find(at)?))).collect();
            remove(&block);
            for (address, outline) in found {
                prop_assert!(outline == block && address.wrapping_sub(base) < len);
            }
            prop_assert_eq!(around.filter_map(find).count(), 0);
        }
    }
}
