//! Stands in for `parking_lot`, with loom's locks.

use std::execution::object_for;
use std::time::{Duration, Instant};

pub use lock_api;
use loom::sync;

pub type Mutex<T> = lock_api::Mutex<RawMutex, T>;

/// Each has a size, and so an address of its own.
pub struct RawMutex(u8);
pub struct RawRwLock(u8);

impl RawMutex {
    fn modelled(&self) -> &'static sync::Mutex<()> {
        object_for(self, sync::Mutex::default)
    }
}

impl RawRwLock {
    fn modelled(&self) -> &'static sync::RwLock<()> {
        object_for(self, sync::RwLock::default)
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

// SAFETY: as above.
unsafe impl lock_api::RawRwLock for RawRwLock {
    const INIT: Self = Self(0);

    type SharedGuard = sync::RwLockReadGuard<'static, ()>;
    type ExclusiveGuard = sync::RwLockWriteGuard<'static, ()>;

    fn lock_shared(&self) -> Self::SharedGuard {
        self.modelled().read().unwrap()
    }

    fn try_lock_shared(&self) -> Option<Self::SharedGuard> {
        self.modelled().try_read().ok()
    }

    unsafe fn unlock_shared(&self, _: Self::SharedGuard) {}

    fn lock_exclusive(&self) -> Self::ExclusiveGuard {
        self.modelled().write().unwrap()
    }

    fn try_lock_exclusive(&self) -> Option<Self::ExclusiveGuard> {
        self.modelled().try_write().ok()
    }

    unsafe fn unlock_exclusive(&self, _: Self::ExclusiveGuard) {}

    fn is_locked(&self) -> bool {
        self.try_lock_exclusive().is_none()
    }

    fn is_locked_exclusive(&self) -> bool {
        self.try_lock_shared().is_none()
    }
}

// SAFETY: as above. A model has no time, so any wait may have run out.
unsafe impl lock_api::RawRwLockTimed for RawRwLock {
    type Duration = Duration;
    type Instant = Instant;

    fn try_lock_shared_for(&self, _: Duration) -> Option<Self::SharedGuard> {
        self.modelled().try_read().ok()
    }

    fn try_lock_shared_until(&self, _: Instant) -> Option<Self::SharedGuard> {
        self.modelled().try_read().ok()
    }

    fn try_lock_exclusive_for(&self, _: Duration) -> Option<Self::ExclusiveGuard> {
        self.modelled().try_write().ok()
    }

    fn try_lock_exclusive_until(&self, _: Instant) -> Option<Self::ExclusiveGuard> {
        self.modelled().try_write().ok()
    }
}
