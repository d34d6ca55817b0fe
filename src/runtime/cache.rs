//! A thread's own references to the objects that it used last, so that a launch takes no shared
//! lock and touches no shared reference count.

use std::cell::Cell;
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
    entries: [Cell<Option<Entry<T>>>; N],
    epoch: Cell<u64>,
}

/// An entry on loan. Its place is empty meanwhile, so the cache may be entered again.
pub struct Cached<'a, T> {
    place: &'a Cell<Option<Entry<T>>>,
    entry: Option<Entry<T>>,
}

impl<T, const N: usize> Cache<T, N> {
    pub const fn new() -> Self {
        Self {
            entries: [const { Cell::new(None) }; N],
            epoch: Cell::new(0),
        }
    }

    /// The object for `key`, from `find` unless it is here. `epoch` must change whenever an object
    /// of this kind goes away.
    #[inline]
    pub fn get(
        &self,
        key: Key,
        epoch: u64,
        find: impl FnOnce() -> Result<Arc<T>>,
    ) -> Result<Cached<'_, T>> {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let hash = ((key.0 >> 4).wrapping_add(key.1 as u64)).wrapping_mul(GOLDEN_RATIO);
        let place = &self.entries[(hash >> (u64::BITS - N.ilog2())) as usize];
        let entry = match place.take() {
            Some(entry) if entry.key == key && entry.epoch == epoch => entry,
            _ => Entry {
                key,
                epoch,
                value: self.miss(epoch, find)?,
            },
        };
        Ok(Cached {
            place,
            entry: Some(entry),
        })
    }

    #[cold]
    fn miss(&self, epoch: u64, find: impl FnOnce() -> Result<Arc<T>>) -> Result<Arc<T>> {
        if self.epoch.replace(epoch) != epoch {
            self.clear();
        }
        super::thread::clean_up_at_exit();
        find()
    }

    pub fn clear(&self) {
        self.entries.iter().for_each(|place| place.set(None));
    }
}

impl<T> Deref for Cached<'_, T> {
    type Target = Arc<T>;

    #[inline]
    fn deref(&self) -> &Arc<T> {
        &self
            .entry
            .as_ref()
            .expect("the entry is taken only on drop")
            .value
    }
}

impl<T> Drop for Cached<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.place.set(self.entry.take());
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
