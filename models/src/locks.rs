//! Stands in for `parking_lot`, with loom's locks.

use std::execution::object_for;

pub use lock_api;
use loom::sync;

pub type Mutex<T> = lock_api::Mutex<RawMutex, T>;

/// It has a size, and so an address of its own.
pub struct RawMutex(u8);
/// No model takes one.
pub enum RawRwLock {}

impl RawMutex {
    fn modelled(&self) -> &'static sync::Mutex<()> {
        object_for(self, sync::Mutex::default)
    }
}

// SAFETY: it is held for as long as loom's guard lives.
unsafe impl lock_api::RawMutex for RawMutex {
    const INIT: Self = Self(0);

    type Guard = sync::MutexGuard<'static, ()>;

    fn lock(&self) -> Self::Guard {
        self.modelled().lock().unwrap()
    }

    fn try_lock(&self) -> Option<Self::Guard> {
        self.modelled().try_lock().ok()
    }

    unsafe fn unlock(&self, _: Self::Guard) {}

    fn is_locked(&self) -> bool {
        self.try_lock().is_none()
    }
}
