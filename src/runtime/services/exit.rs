//! Letting kernels that print, or that are checked, finish when the program exits without waiting for them.

use std::sync::{Once, mpsc};
use std::time::Duration;

use crate::lifecycle;
use crate::runtime::{Runtime, Thread, check, workers};

/// A kernel may be waiting for the program, and then never finishes.
const PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE_OF_CHECKER: Duration = Duration::from_secs(10);

/// From now on, exit waits a while for the devices. The handler is registered after ROCr's static
/// objects were made, so it runs before they go.
pub fn wait_at_exit() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| lifecycle::at_exit(at_exit));
}

extern "C" fn at_exit() {
    let _ = std::panic::catch_unwind(|| {
        // A callback that exits would wait for itself.
        let is_callback = Thread::with(|thread| thread.serving.get().is_some());
        let Some(runtime) = Runtime::get().ok().filter(|_| !is_callback) else {
            return;
        };
        // Even asking a busy device can block, so another thread does.
        let (done, is_done) = mpsc::channel();
        if workers::spawn(move || _ = done.send(runtime.synchronize())).is_ok() {
            let patience = if check::is_on() {
                PATIENCE_OF_CHECKER
            } else {
                PATIENCE
            };
            let _ = is_done.recv_timeout(patience);
        }
    });
}
