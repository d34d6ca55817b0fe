//! Atomics that can be made in a constant, and that loom follows. Each starts as 0.

pub use std::sync::atomic::Ordering;

use crate::execution::atomic_for;

/// It holds only its first value.
#[repr(transparent)]
pub struct Atomic<T>(T);

pub type AtomicBool = Atomic<bool>;
pub type AtomicU32 = Atomic<u32>;
pub type AtomicU64 = Atomic<u64>;
pub type AtomicPtr<T> = Atomic<*mut T>;

// SAFETY: after the first value, all go through loom's atomics.
unsafe impl<T: Value> Sync for Atomic<T> {}

pub trait Value: Copy {
    fn from_word(word: u64) -> Self;
    fn word(self) -> u64;
}

macro_rules! values {
    ($($type:ty $(, $pointee:ident)?: $from_word:expr;)+) => {
        $(impl<$($pointee)?> Value for $type {
            fn from_word(word: u64) -> Self {
                $from_word(word)
            }

            fn word(self) -> u64 {
                self as u64
            }
        })+
    };
}

values! {
    bool: |word| word != 0;
    u32: |word| word as u32;
    u64: |word| word;
    *mut T, T: |word| word as *mut T;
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
            self.0.word(),
            0,
            "only atomics that start as 0 are modelled"
        );
        atomic_for(self)
    }

    pub fn load(&self, order: Ordering) -> T {
        T::from_word(self.modelled().load(order))
    }

    pub fn store(&self, value: T, order: Ordering) {
        self.modelled().store(value.word(), order);
    }

    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        T::from_word(self.modelled().fetch_add(value.word(), order))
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
            .compare_exchange(old.word(), new.word(), success, failure);
        found.map(T::from_word).map_err(T::from_word)
    }
}
