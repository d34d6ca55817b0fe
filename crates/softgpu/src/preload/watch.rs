//! The one export that stands in for no other library's.

use crate::queue::watch::{WATCHER, Watcher};

/// Has every later dispatch shown to `watcher`. Returns false if it is null, or there is one already.
#[unsafe(no_mangle)]
extern "C" fn rosehip_softgpu_watch_dispatches(watcher: Option<Watcher>) -> bool {
    watcher.is_some_and(|watcher| WATCHER.set(watcher).is_ok())
}
