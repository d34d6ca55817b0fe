//! Threads for work that may block for as long as it likes: callbacks, and waits on the host.
//!
//! Each job gets a thread at once, so none can hold up another. Threads that find nothing more to
//! do end.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Result, error};
use crate::queue::health::{self, Failure, FailureKind};

const LINGER: Duration = Duration::from_secs(2);
/// What callbacks get on any other thread of a C program.
const STACK_BYTES: usize = 8 << 20;

struct Pool {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    /// Threads that are not running a job; never fewer than there are jobs.
    free: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    jobs: VecDeque::new(),
    free: 0,
});
static JOB_ADDED: Condvar = Condvar::new();

pub fn spawn(job: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut pool = POOL.lock();
    if pool.free == pool.jobs.len() {
        let builder = std::thread::Builder::new()
            .name("rosehip-host".into())
            .stack_size(STACK_BYTES);
        builder
            .spawn(work)
            .map_err(|cause| error!(hipErrorOutOfMemory, "cannot start a thread: {cause}"))?;
        pool.free += 1;
    }
    pool.jobs.push_back(Box::new(job));
    JOB_ADDED.notify_one();
    Ok(())
}

/// Has a worker drop `kept` once `wait` has returned `true`. If it returns `false`, or there is no
/// thread to run it, work may still be using `kept`, which then stays for good.
pub fn drop_after<T: Send + 'static>(kept: T, wait: impl FnOnce(&T) -> bool + Send + 'static) {
    if let Err(error) = spawn(dropping(kept, wait)) {
        let cause = error.cause().unwrap_or_default();
        tracing::warn!("what unfinished work is using will never be released: {cause}");
    }
}

fn dropping<T>(kept: T, wait: impl FnOnce(&T) -> bool) -> impl FnOnce() {
    let kept = ManuallyDrop::new(kept);
    move || {
        if wait(&kept) {
            drop(ManuallyDrop::into_inner(kept));
        }
    }
}

/// Whoever waits for a job that has panicked must not wait for good.
fn run(job: Box<dyn FnOnce() + Send>) {
    if catch_unwind(AssertUnwindSafe(job)).is_err() {
        let message = "rosehip has a bug; please report it".into();
        health::fail(Failure {
            kind: FailureKind::Stopped,
            message,
        });
    }
}

fn work() {
    let mut pool = POOL.lock();
    loop {
        if let Some(job) = pool.jobs.pop_front() {
            pool.free -= 1;
            MutexGuard::unlocked(&mut pool, || run(job));
            pool.free += 1;
        } else if JOB_ADDED.wait_for(&mut pool, LINGER).timed_out() && pool.jobs.is_empty() {
            pool.free -= 1;
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Barrier};

    #[test]
    fn jobs_that_wait_for_each_other_all_run() {
        for _ in 0..3 {
            let all = Arc::new(Barrier::new(21));
            for _ in 0..20 {
                let all = Arc::clone(&all);
                assert!(super::spawn(move || _ = all.wait()).is_ok());
            }
            all.wait();
        }
    }

    #[test]
    fn only_a_wait_that_succeeds_drops_what_is_kept() {
        let kept = Arc::new(());
        super::dropping(Arc::clone(&kept), |_| true)();
        assert_eq!(Arc::strong_count(&kept), 1);
        super::dropping(Arc::clone(&kept), |_| false)();
        assert_eq!(Arc::strong_count(&kept), 2);
        // As a job for which no thread could be started.
        drop(super::dropping(Arc::clone(&kept), |_| true));
        assert_eq!(Arc::strong_count(&kept), 3);
    }
}
