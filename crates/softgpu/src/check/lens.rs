//! Memory as one thread shows it to a kernel under inspection, for one turn.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::ops::Range;

use rosehip_check::Check;
use rosehip_isa::{
    Access, Accessed, Checks, Defect, GpuMemory, Inspector, LaneAccess, Region, Site, Touch,
};

use super::escapes::Source;
use super::findings::access_of;
use super::inspection::{Inspection, Notes};
use super::stretch::Stretch;
use crate::memory::View;

/// How many stretches are remembered.
const RECENT: usize = 16;

pub struct Lens<'a> {
    inspection: &'a Inspection,
    view: &'a View<'a>,
    checks: Checks,
    keeps_touches: bool,
    recent: RefCell<Vec<Stretch>>,
    oldest: Cell<usize>,
    notes: RefCell<Option<Notes>>,
}

impl<'a> Lens<'a> {
    pub fn new(inspection: &'a Inspection, view: &'a View<'a>) -> Self {
        Self {
            inspection,
            view,
            checks: Checks {
                bounds: inspection.has(Check::Memory),
                lds_races: inspection.has(Check::LdsRaces),
            },
            keeps_touches: inspection.has(Check::StreamRaces),
            recent: RefCell::default(),
            oldest: Cell::new(0),
            notes: RefCell::default(),
        }
    }

    /// Gives the inspection what has been gathered so far.
    pub fn hand_in(&self) {
        if let Some(notes) = self.notes.take() {
            self.inspection.take_back(notes);
        }
    }

    #[inline]
    fn notes(&self) -> RefMut<'_, Notes> {
        RefMut::map(self.notes.borrow_mut(), |notes| {
            notes.get_or_insert_with(|| self.inspection.lend_notes())
        })
    }

    /// `None` if the kernel may not use `address`. The answer must be dropped before the next question.
    #[inline]
    fn stretch(&self, address: u64) -> Option<Ref<'_, Stretch>> {
        let known = (self.recent.borrow().iter()).position(|it| it.range.contains(&address));
        let index = known.or_else(|| self.learn(address))?;
        Some(Ref::map(self.recent.borrow(), |recent| &recent[index]))
    }

    fn look_up(&self, address: u64) -> Option<Stretch> {
        self.inspection.stretch(self.view, address)
    }

    /// What is forbidden is not remembered, since it may be allocated while the kernel runs.
    #[cold]
    fn learn(&self, address: u64) -> Option<usize> {
        let stretch = self
            .look_up(address)
            .filter(|it| it.is_allowed || !self.checks.bounds)?;
        self.inspection.note_use(&stretch);
        let mut recent = self.recent.borrow_mut();
        let index = self.oldest.replace((self.oldest.get() + 1) % RECENT);
        match recent.get_mut(index) {
            Some(oldest) => *oldest = stretch,
            None => recent.push(stretch),
        }
        Some(index)
    }
}

impl GpuMemory for Lens<'_> {
    fn region(&self, address: u64, access: Access) -> Option<Region<'_>> {
        let region = self.view.region(address, access)?;
        if access == Access::Execute {
            return Some(region);
        }
        Some(region.within(self.stretch(address)?.range.clone()))
    }
}

impl Inspector for Lens<'_> {
    fn checks(&self) -> Checks {
        self.checks
    }

    fn touched(&self, bytes: Accessed, touch: Touch, wave: &Site) -> bool {
        let Some(stretch) = self.stretch(bytes.first()) else {
            return false;
        };
        if stretch.is_on_host && touch == Touch::Store {
            self.notes().escapes.stored += bytes.byte_count();
        }
        let written = stretch.partly_written();
        let allocation = stretch.allocation.as_ref().filter(|_| self.keeps_touches);
        if written.is_none() && allocation.is_none() {
            return false;
        }
        let mut touches = allocation.map(|it| (it.range.start, self.notes()));
        let mut meets_unwritten = false;
        for run in bytes.runs() {
            match written {
                Some(written) if touch == Touch::Store => written.insert(run.bytes.clone()),
                Some(written) => meets_unwritten |= !written.has_all(run.bytes.clone()),
                None => {}
            }
            if let Some((origin, notes)) = &mut touches {
                (notes.touches).insert(access_of(touch), *origin, run.bytes, || {
                    wave.of_lane(run.lane)
                });
            }
        }
        meets_unwritten
    }

    fn unwritten(&self, bytes: Range<u64>) -> u16 {
        let stretch = self.stretch(bytes.start);
        let written = stretch.as_ref().and_then(|it| it.partly_written());
        written.map_or(0, |it| it.missing(bytes) as u16)
    }

    fn is_all_unwritten(&self, bytes: Accessed) -> bool {
        let stretch = self.stretch(bytes.first());
        let written = stretch.as_ref().and_then(|it| it.partly_written());
        written.is_some_and(|it| bytes.runs().all(|run| it.has_none(run.bytes)))
    }

    fn set_written(&self, bytes: Range<u64>) {
        if let Some(written) = self
            .stretch(bytes.start)
            .as_ref()
            .and_then(|it| it.partly_written())
        {
            written.insert(bytes);
        }
    }

    fn copied_unwritten(&self, bytes: Range<u64>, store: &Site, load: &LaneAccess) {
        let Some(target) = self.stretch(bytes.start) else {
            return;
        };
        let reporter = self.inspection.reporter.as_ref();
        if let Some(written) = &target.written {
            written.remove(bytes);
            if let Some(reporter) = reporter {
                written
                    .carrier
                    .get_or_init(|| reporter.action("copied there", store));
            }
        } else if target.is_on_host {
            self.notes().escapes.add(bytes, || {
                let stretch = self.look_up(load.address)?;
                let loaded = load.address..load.address + u64::from(load.size);
                let address = stretch.written.as_ref()?.gaps(loaded).next()?.start;
                let actions = reporter
                    .map(|it| vec![it.action("stored", store), it.action("read", &load.site)]);
                Some(Source {
                    address,
                    stretch,
                    actions: actions.unwrap_or_default(),
                })
            });
        }
    }

    fn found(&self, defect: Defect) {
        self.inspection.report(self.view, &defect);
    }
}
