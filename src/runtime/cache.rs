//! A thread's own references to the objects that it used last, so that a launch takes no shared
//! lock and touches no shared reference count.

use std::cell::{Cell, Ref, RefCell};
use std::ops::Deref;
use std::sync::Arc;

use super::handle::HANDLE_STEP;
use super::{Object, Result};
use crate::prefetch::prefetch;

/// What an object is found by.
pub trait Key: Copy + Eq {
    /// A number whose low bits differ between keys that are used together.
    fn spread(self) -> usize;
}

/// A handle.
impl Key for u64 {
    /// Handles count up from their fifth bit. The fold is for those at a round stride.
    #[inline(always)]
    fn spread(self) -> usize {
        (self >> 4 ^ self >> 10) as usize
    }
}

/// A function's handle or host address, and the index of a device.
impl Key for (u64, usize) {
    /// Compilers put the host addresses of kernels as little as 8 bytes apart.
    #[inline(always)]
    fn spread(self) -> usize {
        (self.0 >> 3 ^ self.0 >> 10) as usize ^ self.1
    }
}

struct Entry<T, K> {
    key: K,
    value: Arc<T>,
}

type Entries<T, K> = Vec<Option<Entry<T, K>>>;

/// No cache grows beyond this many places.
const MOST_PLACES: usize = 4096;
const GROWTH: usize = 4;

/// Each key has one place. There are `N` at first, a power of two, and more if keys keep pushing each other out.
pub struct Cache<T, const N: usize, K = u64> {
    entries: RefCell<Entries<T, K>>,
    /// That in which all the entries were found.
    epoch: Cell<u64>,
    /// Since the number of places last changed.
    evictions: Cell<usize>,
}

/// An object for the length of one call.
pub enum Cached<'a, T> {
    Lent(Ref<'a, Arc<T>>),
    /// It was not in the cache.
    Found(Arc<T>),
}

#[inline(always)]
fn place_of(key: impl Key, places: usize) -> usize {
    key.spread() & places.wrapping_sub(1)
}

impl<T: Object, const N: usize, K: Key> Cache<T, N, K> {
    pub const fn new() -> Self {
        Self {
            entries: RefCell::new(Vec::new()),
            epoch: Cell::new(0),
            evictions: Cell::new(0),
        }
    }

    /// The object for `key`, if it is here. `epoch` must change whenever an object of this kind
    /// goes away.
    #[inline(always)]
    pub fn recall(&self, key: K, epoch: u64) -> Option<Ref<'_, Arc<T>>> {
        self.find_in(self.entries.try_borrow().ok()?, key, epoch)
    }

    #[inline(always)]
    fn find_in<'a>(
        &self,
        entries: Ref<'a, Entries<T, K>>,
        key: K,
        epoch: u64,
    ) -> Option<Ref<'a, Arc<T>>> {
        let hit = Ref::filter_map(entries, |entries| {
            let entry = entries.get(place_of(key, entries.len()))?.as_ref()?;
            (entry.key == key && self.epoch.get() == epoch).then_some(&entry.value)
        });
        hit.ok()
    }

    /// As [`recall`](Self::recall), or else from `find`.
    #[inline(always)]
    pub fn get(
        &self,
        key: K,
        epoch: u64,
        find: impl FnOnce() -> Result<Arc<T>>,
    ) -> Result<Cached<'_, T>> {
        match self.recall(key, epoch) {
            Some(value) => Ok(Cached::Lent(value)),
            None => self.miss(key, epoch, find).map(Cached::Found),
        }
    }

    #[cold]
    fn miss(&self, key: K, epoch: u64, find: impl FnOnce() -> Result<Arc<T>>) -> Result<Arc<T>> {
        if self.epoch.get() != epoch {
            self.begin(epoch);
        }
        super::thread::clean_up_at_exit();
        let value = find()?;
        if value.may_linger() && self.epoch.get() == epoch {
            let value = Arc::clone(&value);
            self.keep(Entry { key, value });
        }
        Ok(value)
    }

    /// While an entry is lent, the cache stays as it is. What leaves it is dropped after the borrow,
    /// since that may run the program's code.
    fn keep(&self, entry: Entry<T, K>) {
        let (_outgrown, evicted);
        let Ok(mut entries) = self.entries.try_borrow_mut() else {
            return;
        };
        if self.evictions.get() >= entries.len() && entries.len() < MOST_PLACES {
            let places = (entries.len() * GROWTH).clamp(N, MOST_PLACES);
            _outgrown = std::mem::replace(&mut *entries, (0..places).map(|_| None).collect());
            self.evictions.set(0);
        }
        let place = place_of(entry.key, entries.len());
        evicted = entries[place].replace(entry);
        self.evictions
            .update(|count| count + usize::from(evicted.is_some()));
    }

    pub fn clear(&self) {
        self.begin(self.epoch.get());
    }

    /// Lets go of all entries and moves on to `epoch`, unless one is lent.
    fn begin(&self, epoch: u64) {
        let _evicted = self.entries.try_borrow_mut().map(|mut entries| {
            self.epoch.set(epoch);
            std::mem::take(&mut *entries)
        });
    }
}

impl<T: Object, const N: usize> Cache<T, N> {
    /// As [`recall`](Self::recall). If the cache has had to grow, the processor also fetches the start of
    /// the object with the next handle: programs go through many objects in the order in which they
    /// made them, and each is cold when its turn comes.
    #[inline(always)]
    pub fn recall_in_turn(&self, handle: u64, epoch: u64) -> Option<Ref<'_, Arc<T>>> {
        let entries = self.entries.try_borrow().ok()?;
        if entries.len() > N {
            let later =
                |turns| &entries[place_of(handle.wrapping_add(turns * HANDLE_STEP), entries.len())];
            // Its entry has to be fetched earlier still.
            prefetch(later(8));
            if let Some(next) = later(1) {
                prefetch(Arc::as_ptr(&next.value).cast::<[u8; 128]>());
            }
        }
        self.find_in(entries, handle, epoch)
    }
}

impl<T> Deref for Cached<'_, T> {
    type Target = Arc<T>;

    #[inline(always)]
    fn deref(&self) -> &Arc<T> {
        match self {
            Self::Lent(value) => value,
            Self::Found(value) => value,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_serves_until_the_epoch_changes_and_is_then_let_go() {
        let cache = Cache::<usize, 8>::new();
        let first = Arc::new(1);
        let get = |key, epoch, value: &Arc<usize>| {
            **cache.get(key, epoch, || Ok(Arc::clone(value))).unwrap()
        };
        assert_eq!(get(16, 0, &first), 1);
        assert_eq!(get(16, 0, &Arc::new(2)), 1);
        assert_eq!(get(32, 1, &Arc::new(3)), 3);
        assert_eq!(Arc::strong_count(&first), 1);
        assert_eq!(get(16, 1, &Arc::new(4)), 4);
    }

    #[test]
    fn an_entry_that_was_lent_while_the_epoch_changed_does_not_serve_again() {
        let cache = Cache::<usize, 8>::new();
        let get = |key, epoch, value| cache.get(key, epoch, || Ok(Arc::new(value))).unwrap();
        get(16, 0, 1);
        let lent = cache.recall(16, 0).unwrap();
        assert_eq!(**get(32, 1, 2), 2);
        drop(lent);
        assert_eq!(**get(16, 1, 3), 3);
    }

    #[test]
    fn it_grows_to_hold_what_is_used_in_turn() {
        let cache = Cache::<usize, 8>::new();
        let keys = || (1..=1000).map(|number| 16 * number);
        for key in keys().cycle().take(10_000) {
            let found = cache.get(key, 0, || Ok(Arc::new(key as usize)));
            assert_eq!(**found.unwrap(), key as usize);
        }
        assert!(keys().all(|key| cache.recall(key, 0).is_some()));
    }

    #[test]
    fn neighbouring_kernels_do_not_push_each_other_out() {
        for stride in [8, HANDLE_STEP] {
            let cache = Cache::<usize, 128, (u64, usize)>::new();
            let keys = || (0..128).map(|number| (0x40_0000 + stride * number, 0));
            for key in keys() {
                cache.get(key, 0, || Ok(Arc::new(0))).unwrap();
            }
            assert!(keys().all(|key| cache.recall(key, 0).is_some()));
        }
    }
}
