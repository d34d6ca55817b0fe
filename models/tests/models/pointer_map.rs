//! The map is a static, so these take turns, and each leaves it empty.

use std::sync::Mutex;

use loom::thread;
use rosehip_models::runtime::memory::{Block, Origin, map};

const GRANULE: usize = 2 << 20;
/// Its first byte is in one shard, and its last in the next.
const BLOCK: Block = Block {
    base: GRANULE - 16,
    len: 32,
    id: 1,
    origin: Origin::Device,
};
const LAST_BYTE: usize = BLOCK.base + BLOCK.len - 1;

fn check_with_block(model: fn()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    crate::check(move || {
        map::insert(BLOCK, None);
        model();
        assert_eq!([BLOCK.base, LAST_BYTE].map(map::find), [None; 2]);
    });
}

#[test]
fn of_two_frees_one_succeeds() {
    check_with_block(|| {
        let free = || map::take(&BLOCK).is_some();
        let other = thread::spawn(free);
        assert_ne!(free(), other.join().unwrap());
    });
}

#[test]
fn a_late_free_leaves_the_next_block_at_its_address_alone() {
    check_with_block(|| {
        let other = thread::spawn(|| map::take(&BLOCK).is_some());
        let next = Block { id: 2, ..BLOCK };
        let has_freed = map::take(&BLOCK).is_some();
        if has_freed {
            map::insert(next, None);
        }
        other.join().unwrap();
        let expected = has_freed.then_some(next);
        assert_eq!([BLOCK.base, LAST_BYTE].map(map::find), [expected; 2]);
        map::take(&next);
    });
}

#[test]
fn a_lease_that_is_taken_during_a_free_ends_with_it() {
    check_with_block(|| {
        let other = thread::spawn(|| map::take(&BLOCK).is_some());
        let leases = [BLOCK.base, LAST_BYTE].map(map::lease);
        assert!(other.join().unwrap());
        assert!(!leases.iter().flatten().any(|(_, lease)| lease.is_valid()));
    });
}
