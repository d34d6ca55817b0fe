//! A mutex for what every launch locks, and holds for a moment.
//!
//! Releasing it is a plain store. A usual mutex needs an atomic exchange there to find sleepers, and
//! that waits until the packet's stores have left the core. Here nobody is woken: threads that find
//! the lock taken line up, and the first of them polls it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::lock_api::{self, RawMutex, RawMutexTimed};

use crate::lock::Ranked;
use crate::lock::rank::{Leaf, Ranking};
use crate::nap::nap;

pub type BriefLock<T, R = Leaf> = lock_api::Mutex<Ranked<RawBriefLock, R>, T>;
pub type BriefGuard<'a, T, R> = lock_api::MutexGuard<'a, Ranked<RawBriefLock, R>, T>;
pub type MappedBriefGuard<'a, T, R> = lock_api::MappedMutexGuard<'a, Ranked<RawBriefLock, R>, T>;

/// A lock whose rank is `Own`, unlike that of others of its type.
pub fn with_rank<Own: Ranking, T, R: Ranking>(value: T) -> BriefLock<T, R> {
    BriefLock::from_raw(Ranked::with_rank::<Own>(RawBriefLock::INIT), value)
}

/// Longer than the lock is held, unless its holder waits for the GPU or has lost its core.
const SPIN_TIME: Duration = Duration::from_micros(20);

pub struct RawBriefLock {
    is_held: AtomicBool,
    /// Whether a thread is polling. Others then line up behind it, so that it cannot starve.
    is_awaited: AtomicBool,
    line: parking_lot::Mutex<()>,
}

impl RawBriefLock {
    #[inline(always)]
    fn take(&self) -> bool {
        self.is_held
            .compare_exchange(false, true, Ordering::Acquire, Ordering::Relaxed)
            .is_ok()
    }

    #[cold]
    fn wait_in_line(&self) {
        let _first = self.line.lock();
        self.is_awaited.store(true, Ordering::Relaxed);
        let since = Instant::now();
        while self.is_held.load(Ordering::Relaxed) || !self.take() {
            match since.elapsed() {
                waited if waited < SPIN_TIME => std::hint::spin_loop(),
                waited => nap(waited, Duration::ZERO),
            }
        }
        self.is_awaited.store(false, Ordering::Relaxed);
    }
}

// SAFETY: only the thread that has changed `is_held` from false to true holds the lock, and that
// change acquires what the last holder's store released.
unsafe impl RawMutex for RawBriefLock {
    const INIT: Self = Self {
        is_held: AtomicBool::new(false),
        is_awaited: AtomicBool::new(false),
        line: parking_lot::Mutex::new(()),
    };

    type Guard = ();

    #[inline(always)]
    fn lock(&self) {
        self.try_lock().unwrap_or_else(|| self.wait_in_line());
    }

    #[inline(always)]
    fn try_lock(&self) -> Option<()> {
        (!self.is_awaited.load(Ordering::Relaxed) && self.take()).then_some(())
    }

    #[inline(always)]
    unsafe fn unlock(&self, (): ()) {
        self.is_held.store(false, Ordering::Release);
    }

    fn is_locked(&self) -> bool {
        self.is_held.load(Ordering::Relaxed)
    }
}

// SAFETY: as above.
unsafe impl RawMutexTimed for RawBriefLock {
    type Duration = Duration;
    type Instant = Instant;

    fn try_lock_for(&self, timeout: Duration) -> Option<()> {
        self.try_lock_until(Instant::now() + timeout)
    }

    /// It does not line up, since those in the line wait for good.
    fn try_lock_until(&self, deadline: Instant) -> Option<()> {
        let since = Instant::now();
        while !self.take() {
            deadline.checked_duration_since(Instant::now())?;
            nap(since.elapsed(), Duration::ZERO);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    type BriefLock<T> = lock_api::Mutex<RawBriefLock, T>;

    #[test]
    fn a_timed_attempt_fails_only_while_it_is_held() {
        let lock = BriefLock::new(());
        let held = lock.try_lock_for(Duration::ZERO);
        assert!(held.is_some() && lock.try_lock_for(Duration::from_millis(1)).is_none());
    }

    #[test]
    fn one_thread_holds_it_at_a_time() {
        let count = BriefLock::new(0);
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..20_000).for_each(|_| *count.lock() += 1));
            }
        });
        assert_eq!(count.into_inner(), 80_000);
    }

    #[test]
    fn a_holder_that_locks_again_at_once_lets_a_waiting_thread_in() {
        let has_entered = BriefLock::new(false);
        let held = has_entered.lock();
        thread::scope(|scope| {
            scope.spawn(|| *has_entered.lock() = true);
            // SAFETY: the raw lock is only looked at.
            while !unsafe { has_entered.raw() }
                .is_awaited
                .load(Ordering::Relaxed)
            {
                thread::yield_now();
            }
            drop(held);
            assert!(*has_entered.lock());
        });
    }
}
