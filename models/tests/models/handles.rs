use std::sync::Arc;

use rosehip_models::runtime::cache::Cache;
use rosehip_models::runtime::handle::{Kind, Object, Table};

use crate::{beside, check};

struct Number(u32);

impl Object for Number {
    const KIND: Kind = Kind::Event;
    const NAME: &str = "number";

    fn table() -> &'static Table<Self> {
        unreachable!("each model has its own table")
    }
}

/// With the handle of the number 1.
fn table() -> (Arc<Table<Number>>, u64) {
    let table = Arc::new(Table::new());
    let handle = table.insert(Arc::new(Number(1))).unwrap();
    (table, handle)
}

#[test]
fn of_two_removals_one_succeeds_and_frees_the_slot_once() {
    check(|| {
        let (table, handle) = table();
        let replace = move |table: &Table<Number>| {
            let has_removed = table.remove(handle).is_ok();
            (has_removed, table.insert(Arc::new(Number(2))).unwrap())
        };
        let other = beside(&table, replace);
        let (ours, theirs) = (replace(&table), other.join().unwrap());
        assert_ne!(ours.0, theirs.0);
        assert!(table.get(ours.1).is_ok() && table.get(theirs.1).is_ok());
        assert_ne!(ours.1, theirs.1);
    });
}

#[test]
fn a_stale_handle_never_finds_the_next_user_of_its_slot() {
    check(|| {
        let (table, handle) = table();
        let other = beside(&table, move |table| {
            table.remove(handle).unwrap();
            table.insert(Arc::new(Number(2))).unwrap();
        });
        assert!(table.get(handle).ok().is_none_or(|found| found.0 == 1));
        other.join().unwrap();
    });
}

#[test]
fn a_cache_that_is_filled_during_a_removal_forgets_the_object() {
    check(|| {
        let (table, handle) = table();
        let cache = Cache::<Number, 2>::new();
        let is_found = || {
            let found = cache.get(handle, table.removals(), || table.get(handle));
            found.is_ok()
        };
        let other = beside(&table, move |table| table.remove(handle).is_ok());
        is_found();
        assert!(other.join().unwrap());
        assert!(!is_found());
    });
}
