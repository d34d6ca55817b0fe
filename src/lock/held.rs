//! The ranks of the locks that a thread holds. Only builds with debug assertions keep track.

use std::backtrace::Backtrace;
use std::cell::Cell;

use strum::VariantArray;

use super::rank::Rank;

thread_local! {
    /// How many of each rank. It has no destructor, so it works until the thread is gone.
    static HELD: [Cell<u16>; Rank::VARIANTS.len()] = const { [const { Cell::new(0) }; _] };
}

/// Notes that this thread has taken a lock, or with -1 that it has released one.
pub(super) fn count(rank: Rank, change: i16) {
    HELD.with(|held| held[rank as usize].update(|count| count.wrapping_add_signed(change)));
}

fn innermost() -> Option<Rank> {
    let index = HELD.with(|held| held.iter().rposition(|count| count.get() > 0));
    index.map(|index| Rank::VARIANTS[index])
}

/// A lock of this thread's that forbids it to wait for one of `rank`.
pub(super) fn in_the_way_of(rank: Rank) -> Option<Rank> {
    innermost().filter(|&held| held > rank || (held == rank && !rank.nests()))
}

/// Before a thread waits for a lock of `rank`.
pub(super) fn check_order(rank: Rank) {
    if let Some(held) = in_the_way_of(rank) {
        give_up(&format!("a lock of rank {rank:?} is taken"), held);
    }
}

/// Before a function of the program runs, which may make any call.
#[inline(always)]
pub fn check_none_held() {
    if cfg!(debug_assertions)
        && let Some(held) = innermost()
    {
        give_up("a function of the program is called", held);
    }
}

/// A panic would become an error, which a caller might pass over.
fn give_up(what: &str, held: Rank) {
    let callers = Backtrace::force_capture();
    eprintln!("rosehip: lock order: {what} under one of rank {held:?}\n{callers}");
    std::process::abort();
}
