//! Facts about the calling thread that need no thread-local storage. To find that takes a call of the
//! dynamic loader, which is half the cost of the shortest calls.
//!
//! All accesses are relaxed, since a thread only has to see what it has noted itself.

use std::arch::asm;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Whether some thread has ever had something. Until one has, all threads have the default.
pub struct Ever(AtomicBool);

impl Ever {
    pub const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    #[inline(always)]
    pub fn has_been(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Stores only once, so that the line stays in each core's cache.
    pub fn note(&self) {
        if !self.has_been() {
            self.0.store(true, Relaxed);
        }
    }
}

const PLACES: usize = 128;

/// The thread pointer of one thread, or 0. It has a cache line to itself.
#[repr(align(64))]
struct Place(AtomicU64);

/// Some of the threads that are in a certain state. A thread whose place is taken is left out.
///
/// A new thread must begin in that state, since it may inherit the entry of one that has ended.
pub struct Roll([Place; PLACES]);

/// A number that no other living thread has, and that is not 0.
#[inline(always)]
fn thread_pointer() -> u64 {
    let pointer;
    // SAFETY: by the x86-64 ABI, the first word of the `fs` segment holds that segment's address.
    unsafe {
        asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags, pure))
    };
    pointer
}

impl Roll {
    pub const fn new() -> Self {
        Self([const { Place(AtomicU64::new(0)) }; PLACES])
    }

    #[inline(always)]
    fn place(&self, thread: u64) -> &AtomicU64 {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        &self.0[(thread.wrapping_mul(GOLDEN_RATIO) >> (64 - PLACES.ilog2())) as usize].0
    }

    #[inline(always)]
    pub fn has_caller(&self) -> bool {
        let caller = thread_pointer();
        self.place(caller).load(Relaxed) == caller
    }

    #[inline(always)]
    pub fn join(&self) {
        self.replace(0, thread_pointer());
    }

    pub fn leave(&self) {
        self.replace(thread_pointer(), 0);
    }

    /// It need not be atomic: a race can only leave a thread out, since none stores another's pointer.
    #[inline(always)]
    fn replace(&self, old: u64, new: u64) {
        let place = self.place(thread_pointer());
        if place.load(Relaxed) == old {
            place.store(new, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    #[test]
    fn a_thread_is_on_the_roll_from_joining_to_leaving() {
        let roll = Roll::new();
        assert!(!roll.has_caller());
        roll.join();
        assert!(roll.has_caller());
        roll.leave();
        assert!(!roll.has_caller());
    }

    #[test]
    fn threads_that_share_a_place_are_not_taken_for_each_other() {
        const THREADS: usize = 2 * PLACES;
        let (roll, all) = (Roll::new(), Barrier::new(THREADS));
        let is_listed = |stays: bool| {
            roll.join();
            all.wait();
            let was_listed = roll.has_caller();
            if !stays {
                roll.leave();
            }
            all.wait();
            (roll.has_caller(), stays && was_listed)
        };
        thread::scope(|scope| {
            let spawn = |number| scope.spawn(move || is_listed(number % 2 == 0));
            let threads: Vec<_> = (0..THREADS).map(spawn).collect();
            let (found, expected): (Vec<_>, Vec<_>) =
                threads.into_iter().map(|each| each.join().unwrap()).unzip();
            assert!(found == expected && found.contains(&true));
        });
    }
}
