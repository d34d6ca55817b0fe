use std::sync::Arc;

use loom::cell::Cell;
use rosehip_models::brief_lock::BriefLock;
use rosehip_models::seldom::Seldom;

use crate::{beside, check};

/// Loom fails a use of a cell that is not ordered after the one before.
#[test]
fn a_brief_lock_orders_its_holders() {
    check(|| {
        let count = Arc::new(BriefLock::<_>::new(Cell::new(0)));
        let add_one = |count: &BriefLock<Cell<u32>>| {
            let count = count.lock();
            count.set(count.get() + 1);
        };
        let others = [(); 2].map(|()| beside(&count, add_one));
        add_one(&count);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_eq!(count.lock().get(), 3);
    });
}

#[test]
fn who_finds_a_seldom_list_empty_sees_what_its_emptier_did() {
    check(|| {
        let shared = Arc::new((Seldom::<Vec<()>>::default(), Cell::new(false)));
        shared.0.with(|list| list.push(()));
        let emptier = beside(&shared, |(list, is_done)| {
            list.with(|list| is_done.set(list.pop().is_some()));
        });
        assert!(!shared.0.is_empty() || shared.1.get());
        emptier.join().unwrap();
    });
}
