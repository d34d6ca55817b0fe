//! Atomics that can be made in a constant, and that loom follows. Each starts as 0.

pub use std::sync::atomic::Ordering;

use crate::execution::atomic_for;

/// It holds only its first value.
#[repr(transparent)]
pub struct Atomic<T>(T);

pub type AtomicBool = Atomic<bool>;
pub type AtomicU32 = Atomic<u32>;
pub type AtomicU64 = Atomic<u64>;

pub trait Value: Copy + Into<u64> {
    fn from_word(word: u64) -> Self;
}

impl Value for bool {
    fn from_word(word: u64) -> Self {
        word != 0
    }
}

impl Value for u32 {
    fn from_word(word: u64) -> Self {
        word as Self
    }
}

impl Value for u64 {
    fn from_word(word: u64) -> Self {
        word
    }
}

impl<T: Value + Default> Default for Atomic<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Value> Atomic<T> {
    pub const fn new(first: T) -> Self {
        Self(first)
    }

    /// # Safety
    /// `place` must be valid for `'a`, hold 0, and be written in no other way.
    pub unsafe fn from_ptr<'a>(place: *mut T) -> &'a Self {
        // SAFETY: the caller's promise, and the type is transparent.
        unsafe { &*place.cast() }
    }

    fn modelled(&self) -> &'static loom::sync::atomic::AtomicU64 {
        assert_eq!(
            self.0.into(),
            0,
            "only atomics that start as 0 are modelled"
        );
        atomic_for(self)
    }

    pub fn load(&self, order: Ordering) -> T {
        T::from_word(self.modelled().load(order))
    }

    pub fn store(&self, value: T, order: Ordering) {
        self.modelled().store(value.into(), order);
    }

    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        T::from_word(self.modelled().fetch_add(value.into(), order))
    }

    pub fn compare_exchange(
        &self,
        old: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let found = self
            .modelled()
            .compare_exchange(old.into(), new.into(), success, failure);
        found.map(T::from_word).map_err(T::from_word)
    }
}
