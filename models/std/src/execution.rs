//! One of the executions that loom tries. Its objects cannot be made in a constant, as the runtime's
//! are, so they are found by the address of what they stand for.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;

use loom::sync::atomic::AtomicU64;

const MOST_ATOMICS: usize = 16;
/// Few bugs need more, and each one more multiplies the executions.
const MOST_PREEMPTIONS: usize = 3;

#[derive(Default)]
struct Objects {
    by_address: HashMap<usize, Box<dyn Any>>,
    /// Made before any other thread, since loom wants their first value ordered before all uses.
    unused_atomics: Vec<AtomicU64>,
}

thread_local!(static OBJECTS: RefCell<Objects> = RefCell::default());

/// Runs `model` once for each way in which its threads and atomics can behave.
pub fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(MOST_PREEMPTIONS);
    builder.max_branches = 100_000;
    builder.check(move || {
        OBJECTS.set(Objects {
            by_address: HashMap::new(),
            unused_atomics: (0..MOST_ATOMICS).map(|_| AtomicU64::new(0)).collect(),
        });
        model();
    });
}

/// This execution's object for `place`, which must not move or go meanwhile. It is valid until the
/// next execution begins.
pub fn object_for<T: 'static, Place>(place: *const Place, make: impl FnOnce() -> T) -> &'static T {
    let find = |all: &Objects| Some(&raw const *all.by_address.get(&place.addr())?.downcast_ref()?);
    let object: *const T = OBJECTS.with_borrow(find).unwrap_or_else(|| {
        let new = Box::new(make());
        OBJECTS.with_borrow_mut(|all| {
            all.by_address.insert(place.addr(), new);
            find(all).expect("it has just been entered")
        })
    });
    // SAFETY: it is boxed, and dropped only when the threads that use it have ended.
    unsafe { &*object }
}

/// As [`object_for`], for an atomic that starts as 0.
pub(crate) fn atomic_for<Place>(place: *const Place) -> &'static AtomicU64 {
    let unused = || OBJECTS.with_borrow_mut(|all| all.unused_atomics.pop());
    object_for(place, || unused().expect("MOST_ATOMICS is too low"))
}
