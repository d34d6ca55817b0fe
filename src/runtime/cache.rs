//! A thread's own references to the objects that it used last, so that a launch takes no shared
//! lock and touches no shared reference count.

use std::cell::{Cell, Ref, RefCell};
use std::ops::Deref;
use std::sync::Arc;

use super::Result;

/// A handle or host address, and a device.
pub type Key = (u64, usize);

struct Entry<T> {
    key: Key,
    epoch: u64,
    value: Arc<T>,
}

/// `N` entries, a power of two, each key having one place.
pub struct Cache<T, const N: usize> {
    entries: RefCell<[Option<Entry<T>>; N]>,
    epoch: Cell<u64>,
}

/// An object for the length of one call.
pub enum Cached<'a, T> {
    Lent(Ref<'a, Arc<T>>),
    /// It was not in the cache.
    Found(Arc<T>),
}

impl<T, const N: usize> Cache<T, N> {
    pub const fn new() -> Self {
        Self {
            entries: RefCell::new([const { None }; N]),
            epoch: Cell::new(0),
        }
    }

    /// The object for `key`, from `find` unless it is here. `epoch` must change whenever an object
    /// of this kind goes away.
    #[inline(always)]
    pub fn get(
        &self,
        key: Key,
        epoch: u64,
        find: impl FnOnce() -> Result<Arc<T>>,
    ) -> Result<Cached<'_, T>> {
        self.get_keeping_if(key, epoch, find, |_| true)
    }

    /// As [`get`](Self::get), but only objects that `may_linger` are kept, since a thread may hold
    /// those long after they were destroyed.
    #[inline(always)]
    pub fn get_keeping_if(
        &self,
        key: Key,
        epoch: u64,
        find: impl FnOnce() -> Result<Arc<T>>,
        may_linger: fn(&T) -> bool,
    ) -> Result<Cached<'_, T>> {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let hash = ((key.0 >> 4).wrapping_add(key.1 as u64)).wrapping_mul(GOLDEN_RATIO);
        let place = (hash >> (u64::BITS - N.ilog2())) as usize;
        let hit = Ref::filter_map(self.entries.borrow(), |entries| {
            let entry = entries[place].as_ref()?;
            (entry.key == key && entry.epoch == epoch).then_some(&entry.value)
        });
        match hit.ok() {
            Some(value) => Ok(Cached::Lent(value)),
            None => self
                .miss(place, key, epoch, find, may_linger)
                .map(Cached::Found),
        }
    }

    /// While an entry is lent, the cache stays as it is.
    #[cold]
    fn miss(
        &self,
        place: usize,
        key: Key,
        epoch: u64,
        find: impl FnOnce() -> Result<Arc<T>>,
        may_linger: fn(&T) -> bool,
    ) -> Result<Arc<T>> {
        if self.epoch.replace(epoch) != epoch {
            self.clear();
        }
        super::thread::clean_up_at_exit();
        let value = find()?;
        if !may_linger(&value) {
            return Ok(value);
        }
        let entry = Entry {
            key,
            epoch,
            value: Arc::clone(&value),
        };
        let _evicted = self
            .entries
            .try_borrow_mut()
            .map(|mut entries| entries[place].replace(entry));
        Ok(value)
    }

    pub fn clear(&self) {
        let _evicted = self
            .entries
            .try_borrow_mut()
            .map(|mut entries| std::mem::replace(&mut *entries, [const { None }; N]));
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
        let cache = Cache::<i32, 8>::new();
        let first = Arc::new(1);
        let get = |key, epoch, value: &Arc<i32>| {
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
}
