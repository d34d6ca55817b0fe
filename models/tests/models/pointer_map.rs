//! The map is a static, so these take turns, and each leaves it empty.

use std::sync::Mutex;

use loom::thread;
use rosehip_models::runtime::memory::{Block, Origin, map, outlines};

const PAGE: usize = 4 << 10;
const GRANULE: usize = 2 << 20;
/// Its first byte is in one shard, and its last in the next.
const BLOCK: Block = Block {
    base: GRANULE - PAGE,
    len: PAGE + 32,
    id: 1,
    origin: Origin::Device,
};
const LAST_BYTE: usize = BLOCK.base + BLOCK.len - 1;

/// Both of the map's ways give `expected` for each of its ends.
fn assert_map_has(expected: Option<Block>) {
    for address in [BLOCK.base, LAST_BYTE] {
        assert_eq!(map::find(address), expected);
        assert_eq!(outlines::find(address), expected.map(|it| it.outline()));
    }
}

fn check_in_turn(model: impl Fn() + Send + Sync + 'static) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    crate::check(model);
}

fn check_with_block(model: fn()) {
    check_in_turn(move || {
        map::insert(BLOCK, None);
        model();
        assert_map_has(None);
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
        assert_map_has(has_freed.then_some(next));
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

#[test]
fn two_blocks_that_need_one_new_table_both_get_their_outlines() {
    check_in_turn(|| {
        let blocks = [0, GRANULE].map(|base| Block {
            base,
            len: 1,
            ..BLOCK
        });
        let other = thread::spawn(move || map::insert(blocks[0], None));
        map::insert(blocks[1], None);
        other.join().unwrap();
        for block in blocks {
            assert_eq!(outlines::find(block.base), Some(block.outline()));
            map::take(&block);
        }
    });
}
