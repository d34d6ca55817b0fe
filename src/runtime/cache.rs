//! A thread's own references to the objects that it used last, so that a launch takes no shared
//! lock and touches no shared reference count.

use std::cell::{Cell, Ref, RefCell};
use std::ops::Deref;
use std::sync::Arc;

use super::{Object, Result};

/// A handle or host address, and a device.
pub type Key = (u64, usize);

struct Entry<T> {
    key: Key,
    epoch: u64,
    value: Arc<T>,
}

/// No cache grows beyond this many places.
const MOST_PLACES: usize = 4096;
const GROWTH: usize = 4;

/// Each key has one place. There are `N` at first, a power of two, and more if keys keep pushing each other out.
pub struct Cache<T, const N: usize> {
    entries: RefCell<Vec<Option<Entry<T>>>>,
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

/// Handles count up from their fifth bit. The fold is for addresses at a round stride.
#[inline(always)]
fn place_of(key: Key, places: usize) -> usize {
    ((key.0 >> 4 ^ key.0 >> 10) as usize ^ key.1) & places.wrapping_sub(1)
}

impl<T: Object, const N: usize> Cache<T, N> {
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
    pub fn recall(&self, key: Key, epoch: u64) -> Option<Ref<'_, Arc<T>>> {
        let hit = Ref::filter_map(self.entries.try_borrow().ok()?, |entries| {
            let entry = entries.get(place_of(key, entries.len()))?.as_ref()?;
            (entry.key == key && entry.epoch == epoch).then_some(&entry.value)
        });
        hit.ok()
    }

    /// As [`recall`](Self::recall), or else from `find`.
    #[inline(always)]
    pub fn get(
        &self,
        key: Key,
        epoch: u64,
        find: impl FnOnce() -> Result<Arc<T>>,
    ) -> Result<Cached<'_, T>> {
        match self.recall(key, epoch) {
            Some(value) => Ok(Cached::Lent(value)),
            None => self.miss(key, epoch, find).map(Cached::Found),
        }
    }

    #[cold]
    fn miss(&self, key: Key, epoch: u64, find: impl FnOnce() -> Result<Arc<T>>) -> Result<Arc<T>> {
        if self.epoch.replace(epoch) != epoch {
            self.clear();
        }
        super::thread::clean_up_at_exit();
        let value = find()?;
        if value.may_linger() {
            let value = Arc::clone(&value);
            self.keep(Entry { key, epoch, value });
        }
        Ok(value)
    }

    /// While an entry is lent, the cache stays as it is. What leaves it is dropped after the borrow,
    /// since that may run the program's code.
    fn keep(&self, entry: Entry<T>) {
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
        let entries = self.entries.try_borrow_mut();
        let _evicted = entries.map(|mut entries| std::mem::take(&mut *entries));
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
            **cache
                .get((key, 0), epoch, || Ok(Arc::clone(value)))
                .unwrap()
        };
        assert_eq!(get(16, 0, &first), 1);
        assert_eq!(get(16, 0, &Arc::new(2)), 1);
        assert_eq!(get(32, 1, &Arc::new(3)), 3);
        assert_eq!(Arc::strong_count(&first), 1);
        assert_eq!(get(16, 1, &Arc::new(4)), 4);
    }

    #[test]
    fn it_grows_to_hold_what_is_used_in_turn() {
        let cache = Cache::<usize, 8>::new();
        let keys = || (1..=1000).map(|number| (16 * number, 0));
        for key in keys().cycle().take(10_000) {
            let found = cache.get(key, 0, || Ok(Arc::new(key.0 as usize)));
            assert_eq!(**found.unwrap(), key.0 as usize);
        }
        assert!(keys().all(|key| cache.recall(key, 0).is_some()));
    }
}
