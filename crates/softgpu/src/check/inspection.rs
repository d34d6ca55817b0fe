//! The checks on one dispatch, shared by the threads that run it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, Once};

use rosehip_check::{Check, Checker};
use rosehip_isa::Defect;

use super::escapes::Escapes;
use super::findings::{Identity, Reporter};
use super::stretch::{LATEST, Stretch};
use super::touches::Touches;
use crate::memory::View;
use crate::os::Unpoisoned;

/// What one thread has gathered.
#[derive(Default)]
pub struct Notes {
    pub touches: Touches,
    pub escapes: Escapes,
}

pub struct Inspection {
    checker: &'static Checker,
    /// `None` for a kernel of the runtime's own, which only moves written and unwritten bytes.
    pub(super) reporter: Option<Reporter>,
    /// Those that no thread is adding to.
    notes: Mutex<Vec<Notes>>,
    reported: Mutex<HashSet<Identity>>,
    use_of_host_memory: Once,
}

impl Inspection {
    /// For the dispatch of the kernel at `descriptor` whose packet has `label`, if anything about it
    /// is checked.
    pub fn new(view: &View<'_>, label: u64, descriptor: u64) -> Option<Self> {
        let checker = Checker::get()?;
        let launch = checker.launch(label);
        (launch.is_some() || checker.checks.has(Check::Uninitialized)).then(|| Self {
            checker,
            reporter: launch.map(|launch| Reporter::new(checker, view, launch, descriptor)),
            notes: Mutex::default(),
            reported: Mutex::default(),
            use_of_host_memory: Once::new(),
        })
    }

    /// Whether `check` applies to it.
    pub(super) fn has(&self, check: Check) -> bool {
        self.reporter.is_some() && self.checker.checks.has(check)
    }

    pub(super) fn stretch(&self, view: &View<'_>, address: u64) -> Option<Stretch> {
        let (as_of, code) = (self.reporter.as_ref())
            .map_or((LATEST, None), |it| (it.launch.serial, it.code.as_ref()));
        Stretch::at(self.checker, view, address, as_of, code)
    }

    /// The kernel is about to use `stretch`.
    pub(super) fn note_use(&self, stretch: &Stretch) {
        if let Some(reporter) = self
            .reporter
            .as_ref()
            .filter(|_| self.has(Check::StreamRaces))
            && stretch
                .allocation
                .as_ref()
                .is_some_and(|it| it.is_for_host())
        {
            let tell = || self.checker.note_use_of_host_memory(&reporter.launch);
            self.use_of_host_memory.call_once(tell);
        }
    }

    pub(super) fn lend_notes(&self) -> Notes {
        self.notes.lock().unpoisoned().pop().unwrap_or_default()
    }

    pub(super) fn take_back(&self, notes: Notes) {
        self.notes.lock().unpoisoned().push(notes);
    }

    /// Reports a defect at once, since the kernel may never end, but only the first of its kind.
    pub(super) fn report(&self, view: &View<'_>, defect: &Defect) {
        if let Some(reporter) = &self.reporter
            && self
                .reported
                .lock()
                .unpoisoned()
                .insert(Identity::of(defect))
        {
            self.checker.report(reporter.finding(view, defect), 1);
        }
    }

    /// To be called when the dispatch has ended or failed, before anybody is told.
    pub fn finish(&self) {
        let all = std::mem::take(&mut *self.notes.lock().unpoisoned());
        let merged = all.into_iter().reduce(|a, b| Notes {
            touches: a.touches.merge(b.touches),
            escapes: a.escapes.merge(b.escapes),
        });
        let Notes { touches, escapes } = merged.unwrap_or_default();
        if let Some(finding) = escapes.into_finding() {
            self.checker.report(finding, 1);
        }
        if let Some(reporter) = self.reporter.clone() {
            let launch = Arc::clone(&reporter.launch);
            let footprint = touches.into_footprint(move |site| reporter.site(site));
            self.checker.end_launch(&launch, footprint);
        }
    }
}
