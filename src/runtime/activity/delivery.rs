//! When records go to the tracer: as a wait returns, as launches pile up, when the process ends, and
//! otherwise from a worker.

use std::sync::{Arc, Once, mpsc};
use std::time::Duration;

use parking_lot::ReentrantMutex;
use smallvec::SmallVec;

use super::Ledger;
use crate::lock::Mutex;
use crate::queue::health;
use crate::runtime::{Result, Thread, workers};
use crate::{lifecycle, trace};

/// How long the record of finished work may wait. A crash loses those that do.
const PERIOD: Duration = Duration::from_millis(10);

/// How long the end of the process waits for a tracer.
const PATIENCE: Duration = Duration::from_secs(1);

/// The ledgers that expect records. `Some` for as long as a worker looks after them.
static LISTED: Mutex<Option<Vec<Arc<Ledger>>>> = Mutex::new(None);
/// Held from when records leave a ledger until the tracer has them.
static DELIVERING: ReentrantMutex<()> = ReentrantMutex::new(());

/// The caller holds the ledger's lock.
#[cold]
pub(super) fn list(ledger: &Arc<Ledger>) -> Result<()> {
    static AT_EXIT: Once = Once::new();
    // ROCr's static objects have been made, so this runs before they go.
    AT_EXIT.call_once(|| lifecycle::at_exit(at_exit));
    let mut listed = LISTED.lock();
    if listed.is_none() {
        workers::spawn(deliver_until_none_is_listed)?;
    }
    listed.get_or_insert_default().push(Arc::clone(ledger));
    Ok(())
}

fn listed() -> SmallVec<[Arc<Ledger>; 8]> {
    LISTED.lock().iter().flatten().cloned().collect()
}

fn deliver_until_none_is_listed() {
    while health::check().is_ok() {
        std::thread::sleep(PERIOD);
        deliver_all();
        for ledger in listed() {
            ledger.close_if_idle(|| {
                if let Some(listed) = &mut *LISTED.lock() {
                    listed.retain(|other| !Arc::ptr_eq(other, &ledger));
                }
            });
        }
        if LISTED.lock().take_if(|listed| listed.is_empty()).is_some() {
            return;
        }
    }
}

/// Tracers expect the records of finished work by the time that a wait for it returns.
#[inline]
pub fn deliver() {
    if trace::is_active() {
        deliver_all();
    }
}

#[cold]
fn deliver_all() {
    let _delivering = DELIVERING.lock();
    listed().iter().for_each(|ledger| ledger.report_finished());
}

/// For a thread that has launched, and holds no lock unless the launch was the runtime's own. It
/// keeps the signals few, and in its cache.
#[inline]
pub fn deliver_if_due(ledger: &Ledger) {
    if ledger.is_due()
        && !Thread::with(|thread| thread.is_untraced.get())
        && let Some(_delivering) = DELIVERING.try_lock()
    {
        ledger.report_finished();
    }
}

/// For when a GPU has failed, and a tracer that waits for it would never return.
pub fn deliver_before_failure() {
    if !trace::is_active() {
        return;
    }
    let (sender, end) = mpsc::channel::<()>();
    let _ = workers::spawn(move || {
        deliver_last();
        drop(sender);
    });
    let _ = end.recv_timeout(2 * PATIENCE);
}

/// For when the process may be about to end, which a tracer that is stuck must not prevent.
fn deliver_last() {
    if health::check().is_ok()
        && let Some(_delivering) = DELIVERING.try_lock_for(PATIENCE)
    {
        deliver();
    }
}

extern "C" fn at_exit() {
    let _ = std::panic::catch_unwind(deliver_last);
}
