//! The checker of this process, and what the software GPU asks of it.

mod calls;
mod conflicts;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, RwLock, RwLockReadGuard};

use crate::allocations::Allocations;
use crate::host_buffers::HostBuffers;
use crate::journal::Journal;
use crate::order::Order;
use crate::races::Races;
use crate::settings::Settings;
use crate::{
    Access, Allocation, Check, Checks, Code, Finding, Footprint, Kind, Operation, Place, Serial,
    unpoisoned,
};

/// Its locks are taken in the order of its fields, and it calls nothing that takes another's.
pub struct Checker {
    pub checks: Checks,
    work: Mutex<Work>,
    allocations: RwLock<Allocations>,
    journal: Journal,
}

#[derive(Default)]
struct Work {
    order: Order,
    /// The kernels and host functions that have not ended.
    launches: BTreeMap<Serial, Arc<Operation>>,
    /// Copies of code objects, by where the runtime has them.
    code: BTreeMap<usize, Arc<Code>>,
    races: Races,
    host_buffers: HostBuffers,
}

/// A child has a copy of the checker, of which any lock may be held for good, and no GPU.
static IS_FORKED: AtomicBool = AtomicBool::new(false);

static CHECKER: LazyLock<Option<Checker>> = LazyLock::new(|| {
    let Settings { checks, journals } = Settings::from_environment()?;
    extern "C" fn note_fork() {
        IS_FORKED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe { libc::pthread_atfork(None, None, Some(note_fork)) };
    Some(Checker {
        checks,
        work: Mutex::default(),
        allocations: RwLock::default(),
        journal: Journal::create(&journals),
    })
});

impl Checker {
    /// `None` unless the process runs under `rosehip check`.
    pub fn get() -> Option<&'static Self> {
        CHECKER
            .as_ref()
            .filter(|_| !IS_FORKED.load(Ordering::Relaxed))
    }

    /// The launch whose dispatch packet has `label`. The runtime's own kernels have 0, and no launch.
    pub fn launch(&self, label: u64) -> Option<Arc<Operation>> {
        self.work().launches.get(&label).cloned()
    }

    /// To be called before the launch first uses an allocation that [is for the host](Allocation::is_for_host).
    pub fn note_use_of_host_memory(&self, launch: &Operation) {
        self.work().order.note_visible(launch);
    }

    /// To be called before the launch's end is signalled, also if it has faulted.
    pub fn end_launch(&self, launch: &Operation, footprint: Footprint) {
        let polls_host = footprint.ranges[Access::Poll as usize].iter().any(|polled| {
            matches!(self.place_of(polled.start, launch.serial), Place::Inside(it) if it.is_for_host())
        });
        self.end(launch, footprint, polls_host);
    }

    fn end(&self, operation: &Operation, footprint: Footprint, is_gate: bool) {
        let work = &mut *self.work();
        work.launches.remove(&operation.serial);
        if is_gate && self.checks.has(Check::StreamRaces) {
            work.order.note_end_of_gate(operation);
        }
        work.races.complete(operation, footprint);
        self.judge(work);
    }

    /// What `address` is to the operation with this serial. `Inside` holds for all that operation.
    pub fn place_of(&self, address: u64, as_of: Serial) -> Place {
        self.allocations().place_of(address, as_of)
    }

    /// The last allocation that had `address`, of those whose memory has gone. It explains a fault.
    pub fn last_released_at(&self, address: u64) -> Option<Arc<Allocation>> {
        self.allocations().last_released_at(address)
    }

    /// Notes something that happened so many `times`. Each call writes to a file.
    pub fn report(&self, finding: Finding, times: u64) {
        self.journal.add(finding, times as i64);
    }

    pub(crate) fn report_leaks(&self) {
        let leaked: Vec<_> = (self.allocations().held())
            .filter(|allocation| allocation.is_leaked())
            .cloned()
            .collect();
        for allocation in leaked {
            let message = format!("{} bytes were never freed", allocation.size());
            self.report(Finding::new(Kind::Leak, message).about(&allocation), 1);
        }
    }

    fn work(&self) -> MutexGuard<'_, Work> {
        unpoisoned(self.work.lock())
    }

    fn allocations(&self) -> RwLockReadGuard<'_, Allocations> {
        unpoisoned(self.allocations.read())
    }
}
