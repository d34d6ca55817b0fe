//! A lock around a list that is nearly always empty, and can be seen to be so without the lock.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::lock::Mutex;

/// What a [`Seldom`] holds. Its default is empty.
pub trait Contents: Default {
    fn is_empty(&self) -> bool;
}

impl<T> Contents for Vec<T> {
    #[inline]
    fn is_empty(&self) -> bool {
        Vec::is_empty(self)
    }
}

#[derive(Default)]
pub struct Seldom<T> {
    has_any: AtomicBool,
    contents: Mutex<T>,
}

impl<T: Contents> Seldom<T> {
    /// As of the last [`with`](Self::with) that has ended.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        // Pairs with the store below: who finds the list empty sees what its emptier has done.
        !self.has_any.load(Ordering::Acquire)
    }

    /// Runs `use_it` under the lock.
    #[inline(always)]
    pub fn with<R>(&self, use_it: impl FnOnce(&mut T) -> R) -> R {
        let mut contents = self.contents.lock();
        let result = use_it(&mut contents);
        self.has_any.store(!contents.is_empty(), Ordering::Release);
        result
    }

    /// As [`with`](Self::with), but gives the default at once if the list is empty.
    #[inline(always)]
    pub fn with_any<R: Default>(&self, use_it: impl FnOnce(&mut T) -> R) -> R {
        match self.is_empty() {
            true => R::default(),
            false => self.with(use_it),
        }
    }
}
