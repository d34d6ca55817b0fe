//! The runtime's locks. Each has a [rank](rank), and builds with debug assertions end the process
//! when one is taken out of order. In other builds they are the plain locks that they wrap.

mod held;
pub mod rank;

use std::marker::PhantomData;

use parking_lot::lock_api::{self, RawMutex, RawMutexTimed, RawRwLock};

pub use held::check_none_held;
use rank::{Leaf, Ranking};

pub type Mutex<T, R = Leaf> = lock_api::Mutex<Ranked<parking_lot::RawMutex, R>, T>;
pub type MutexGuard<'a, T, R = Leaf> =
    lock_api::MutexGuard<'a, Ranked<parking_lot::RawMutex, R>, T>;
pub type RwLock<T, R = Leaf> = lock_api::RwLock<Ranked<parking_lot::RawRwLock, R>, T>;

/// A raw lock of the rank `R`.
pub struct Ranked<Raw, R> {
    raw: Raw,
    #[cfg(debug_assertions)]
    rank: rank::Rank,
    ranking: PhantomData<R>,
}

impl<Raw, R> Ranked<Raw, R> {
    /// For a lock whose rank is `Own`, unlike that of others of its type.
    pub const fn with_rank<Own: Ranking>(raw: Raw) -> Self {
        Self {
            raw,
            #[cfg(debug_assertions)]
            rank: Own::RANK,
            ranking: PhantomData,
        }
    }

    /// `None` if the order is not checked.
    #[inline(always)]
    fn rank(&self) -> Option<rank::Rank> {
        #[cfg(debug_assertions)]
        return Some(self.rank);
        #[cfg(not(debug_assertions))]
        None
    }

    #[inline(always)]
    fn count(&self, change: i16) {
        self.rank().inspect(|&rank| held::count(rank, change));
    }

    /// Before the thread waits for this lock.
    #[inline(always)]
    fn enter(&self) {
        self.rank().inspect(|&rank| held::check_order(rank));
        self.count(1);
    }

    /// An attempt that gives up cannot deadlock, so it may come in any order.
    #[inline(always)]
    fn tried<Guard>(&self, guard: Option<Guard>) -> Option<Guard> {
        guard.inspect(|_| self.count(1))
    }
}

// SAFETY: every call goes on to `Raw`.
unsafe impl<Raw: RawMutex, R: Ranking> RawMutex for Ranked<Raw, R> {
    const INIT: Self = Self::with_rank::<R>(Raw::INIT);

    type Guard = Raw::Guard;

    #[inline(always)]
    fn lock(&self) -> Self::Guard {
        self.enter();
        self.raw.lock()
    }

    #[inline(always)]
    fn try_lock(&self) -> Option<Self::Guard> {
        self.tried(self.raw.try_lock())
    }

    #[inline(always)]
    unsafe fn unlock(&self, guard: Self::Guard) {
        self.count(-1);
        // SAFETY: the caller's promise.
        unsafe { self.raw.unlock(guard) }
    }

    fn is_locked(&self) -> bool {
        self.raw.is_locked()
    }
}

// SAFETY: as above.
unsafe impl<Raw: RawMutexTimed, R: Ranking> RawMutexTimed for Ranked<Raw, R> {
    type Duration = Raw::Duration;
    type Instant = Raw::Instant;

    fn try_lock_for(&self, timeout: Self::Duration) -> Option<Self::Guard> {
        self.tried(self.raw.try_lock_for(timeout))
    }

    fn try_lock_until(&self, timeout: Self::Instant) -> Option<Self::Guard> {
        self.tried(self.raw.try_lock_until(timeout))
    }
}

// SAFETY: as above.
unsafe impl<Raw: RawRwLock, R: Ranking> RawRwLock for Ranked<Raw, R> {
    const INIT: Self = Self::with_rank::<R>(Raw::INIT);

    type SharedGuard = Raw::SharedGuard;
    type ExclusiveGuard = Raw::ExclusiveGuard;

    #[inline(always)]
    fn lock_shared(&self) -> Self::SharedGuard {
        self.enter();
        self.raw.lock_shared()
    }

    fn try_lock_shared(&self) -> Option<Self::SharedGuard> {
        self.tried(self.raw.try_lock_shared())
    }

    #[inline(always)]
    unsafe fn unlock_shared(&self, guard: Self::SharedGuard) {
        self.count(-1);
        // SAFETY: the caller's promise.
        unsafe { self.raw.unlock_shared(guard) }
    }

    #[inline(always)]
    fn lock_exclusive(&self) -> Self::ExclusiveGuard {
        self.enter();
        self.raw.lock_exclusive()
    }

    fn try_lock_exclusive(&self) -> Option<Self::ExclusiveGuard> {
        self.tried(self.raw.try_lock_exclusive())
    }

    #[inline(always)]
    unsafe fn unlock_exclusive(&self, guard: Self::ExclusiveGuard) {
        self.count(-1);
        // SAFETY: the caller's promise.
        unsafe { self.raw.unlock_exclusive(guard) }
    }

    fn is_locked(&self) -> bool {
        self.raw.is_locked()
    }

    fn is_locked_exclusive(&self) -> bool {
        self.raw.is_locked_exclusive()
    }
}

#[cfg(not(debug_assertions))]
const _: () = assert!(size_of::<Mutex<()>>() == size_of::<parking_lot::RawMutex>());

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::held::in_the_way_of;
    use super::rank::Rank;
    use super::*;

    #[test]
    fn a_held_lock_forbids_its_own_rank_and_earlier_ones() {
        let pool = Mutex::<(), rank::Pool>::new(());
        let guard = pool.lock();
        assert_eq!(in_the_way_of(Rank::Stream), Some(Rank::Pool));
        assert_eq!(in_the_way_of(Rank::Pool), Some(Rank::Pool));
        assert_eq!(in_the_way_of(Rank::Queue), None);
        drop(guard);
        assert_eq!(in_the_way_of(Rank::Stream), None);
    }

    #[test]
    fn graphs_nest_and_may_be_released_in_any_order() {
        let [parent, child] = [(); 2].map(RwLock::<(), rank::Graph>::new);
        let (outer, _inner) = (parent.write(), child.read());
        drop(outer);
        assert_eq!(in_the_way_of(Rank::Captures), Some(Rank::Graph));
    }
}
