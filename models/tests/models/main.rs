//! Each test is a small concurrent program, which loom runs in every order that it allows.

mod handles;
mod locks;
mod pointer_map;
mod rings;

use std::execution::check;
use std::sync::Arc;

use loom::thread::{self, JoinHandle};

/// Runs `body` on another thread, with a reference to `shared`.
fn beside<T: 'static, R: 'static>(
    shared: &Arc<T>,
    body: impl FnOnce(&T) -> R + 'static,
) -> JoinHandle<R> {
    let shared = Arc::clone(shared);
    thread::spawn(move || body(&shared))
}

fn spin_until(mut is_done: impl FnMut() -> bool) {
    while !is_done() {
        thread::yield_now();
    }
}
