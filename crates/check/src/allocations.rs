//! The program's allocations, live and freed.
//!
//! A kernel may run after a later `hipFreeAsync` has been called. So each question says as of which
//! operation it is asked, and freed allocations stay known for as long as such a one may come.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rosehip_check_interface::MemoryKind;

use crate::stack::Stack;
use crate::{Operation, Serial, finding, unpoisoned};

/// How many released allocations are remembered at least, to explain faults.
const LEAST_REMEMBERED: usize = 4096;

/// What is kept about an allocation's contents.
#[derive(Debug, Default)]
struct Contents {
    attachment: Option<Arc<dyn Any + Send + Sync>>,
    /// Whether work on other memory at the same addresses could be taken for work on it.
    is_ambiguous: bool,
    /// The latest copy that was asked to read them.
    last_copy: Option<Arc<Operation>>,
}

#[derive(Debug)]
pub struct Allocation {
    /// When it was made. No other has the same.
    pub serial: Serial,
    pub kind: MemoryKind,
    /// As GPUs see it, with the size that the program asked for.
    pub range: Range<u64>,
    is_shared: AtomicBool,
    name: String,
    stack: Stack,
    freed: OnceLock<(Serial, Stack)>,
    contents: Mutex<Contents>,
}

impl Allocation {
    pub(crate) fn new(
        serial: Serial,
        kind: MemoryKind,
        range: Range<u64>,
        name: String,
        stack: Stack,
    ) -> Self {
        Self {
            serial,
            kind,
            range,
            is_shared: AtomicBool::new(false),
            name,
            stack,
            freed: OnceLock::new(),
            contents: Mutex::default(),
        }
    }

    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Whether it is meant for the host's own loads and stores.
    pub fn is_for_host(&self) -> bool {
        use MemoryKind::{Managed, ManagedVariable, Pinned, Registered};
        matches!(self.kind, Pinned | Registered | Managed | ManagedVariable)
    }

    /// Whether other processes may use it, of which the checker sees nothing.
    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Ordering::Relaxed)
    }

    pub(crate) fn share(&self) {
        self.is_shared.store(true, Ordering::Relaxed);
    }

    /// The device's record of it, which `make` is asked for once. There is none if its addresses pass
    /// from or to another allocation while work is in flight, since the device knows copies only by
    /// their addresses.
    pub fn attachment<T: Any + Send + Sync>(
        &self,
        make: impl FnOnce() -> Option<T>,
    ) -> Option<Arc<T>> {
        let mut contents = unpoisoned(self.contents.lock());
        if contents.attachment.is_none() && !contents.is_ambiguous {
            contents.attachment = Some(Arc::new(make()?));
        }
        contents.attachment.clone()?.downcast().ok()
    }

    fn make_ambiguous(&self) {
        let mut contents = unpoisoned(self.contents.lock());
        (contents.attachment, contents.is_ambiguous) = (None, true);
    }

    pub(crate) fn note_copy(&self, copy: &Arc<Operation>) {
        unpoisoned(self.contents.lock()).last_copy = Some(Arc::clone(copy));
    }

    /// The latest copy from it that the program has asked for.
    pub fn last_copy(&self) -> Option<Arc<Operation>> {
        unpoisoned(self.contents.lock()).last_copy.clone()
    }

    pub(crate) fn is_freed_before(&self, serial: Serial) -> bool {
        self.freed.get().is_some_and(|&(freed, _)| freed < serial)
    }

    pub(crate) fn note_free(&self, serial: Serial, stack: Stack) {
        let _ = self.freed.set((serial, stack));
    }

    /// Whether it is up to the program to free it, and it has not.
    pub(crate) fn is_leaked(&self) -> bool {
        use MemoryKind::{ManagedVariable, Variable};
        self.freed.get().is_none() && !matches!(self.kind, Variable | ManagedVariable)
    }

    pub(crate) fn describe(&self) -> finding::Memory {
        let kind = match self.kind {
            MemoryKind::Device => "device memory",
            MemoryKind::Pooled => "pool memory",
            MemoryKind::Graph => "graph memory",
            MemoryKind::Mapped => "mapped virtual memory",
            MemoryKind::Imported => "imported memory",
            MemoryKind::Variable => &format!("the variable {}", self.name),
            MemoryKind::Pinned => "pinned host memory",
            MemoryKind::Registered => "registered host memory",
            MemoryKind::Managed => "managed memory",
            MemoryKind::ManagedVariable => "a managed variable",
        };
        finding::Memory {
            kind: kind.to_owned(),
            address: self.range.start,
            size: self.size(),
            stack: self.stack.frames(),
            freed: self.freed.get().map(|(_, stack)| stack.frames()),
        }
    }
}

/// What an address is to one operation.
#[derive(Clone, Debug)]
pub enum Place {
    Inside(Arc<Allocation>),
    /// The runtime still holds the memory back, so nothing else is there.
    Freed(Arc<Allocation>),
    /// It may be in a gap, in the runtime's own memory, or in none. The neighbours may be freed.
    Between {
        below: Option<Arc<Allocation>>,
        above: Option<Arc<Allocation>>,
    },
}

#[derive(Default)]
pub struct Allocations {
    /// Those that have not been released, by their starts. None overlaps another.
    held: BTreeMap<u64, Arc<Allocation>>,
    /// Oldest first.
    released: VecDeque<Arc<Allocation>>,
    /// No released allocation was freed later.
    last_released_free: Serial,
}

impl Allocations {
    /// A live one at its address is freed by this, as when a graph is launched again.
    pub fn insert(&mut self, allocation: Allocation) {
        if let Some(earlier) = self.held.get(&allocation.range.start) {
            earlier.note_free(allocation.serial, allocation.stack.clone());
        }
        self.release(&allocation.range);
        self.held
            .insert(allocation.range.start, Arc::new(allocation));
    }

    /// The allocation at `start` is stream-ordered, so copies from earlier ones there may be yet to run.
    pub fn mind_predecessors(&self, start: u64, has_ended: impl Fn(&Operation) -> bool) {
        let Some(new) = self.held.get(&start) else {
            return;
        };
        let is_still_read = |old: &Arc<Allocation>| {
            old.range.start < new.range.end
                && new.range.start < old.range.end
                && old.last_copy().is_some_and(|copy| !has_ended(&copy))
        };
        if self.released.iter().rev().any(is_still_read) {
            new.make_ambiguous();
        }
    }

    pub fn starting_at(&self, start: u64) -> Option<Arc<Allocation>> {
        self.held.get(&start).cloned()
    }

    pub fn held(&self) -> impl Iterator<Item = &Arc<Allocation>> {
        self.held.values()
    }

    pub fn release(&mut self, range: &Range<u64>) {
        while let Some((&start, last)) = self.held.range(..range.end).next_back()
            && last.range.end > range.start
        {
            let freed = last.freed.get().map_or(0, |&(freed, _)| freed);
            self.last_released_free = self.last_released_free.max(freed);
            last.make_ambiguous();
            self.released.extend(self.held.remove(&start));
        }
    }

    /// Forgets old allocations that no operation from `oldest` on can see.
    pub fn forget_before(&mut self, oldest: Serial) {
        let is_seen = |it: &Allocation| it.freed.get().is_some_and(|&(freed, _)| freed > oldest);
        while self.released.len() > LEAST_REMEMBERED
            && self.released.pop_front_if(|it| !is_seen(it)).is_some()
        {}
    }

    /// An allocation that was made after the operation counts too, since a kernel that is running
    /// can be told of it.
    pub fn place_of(&self, address: u64, as_of: Serial) -> Place {
        let was_live = |it: &&Arc<Allocation>| {
            it.range.contains(&address)
                && it
                    .freed
                    .get()
                    .is_some_and(|&(freed, _)| (it.serial..=freed).contains(&as_of))
        };
        if as_of <= self.last_released_free
            && let Some(released) = self.released.iter().rfind(was_live)
        {
            return Place::Inside(Arc::clone(released));
        }
        let neighbour = |entry: Option<(_, &Arc<Allocation>)>| entry.map(|(_, it)| Arc::clone(it));
        match neighbour(self.held.range(..=address).next_back()) {
            Some(it) if address < it.range.end && it.is_freed_before(as_of) => Place::Freed(it),
            Some(it) if address < it.range.end => Place::Inside(it),
            below => Place::Between {
                below,
                above: neighbour(self.held.range(address..).next()),
            },
        }
    }

    pub fn last_released_at(&self, address: u64) -> Option<Arc<Allocation>> {
        let holds = |it: &&Arc<Allocation>| it.range.contains(&address);
        self.released.iter().rfind(holds).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allocate(all: &mut Allocations, serial: Serial, range: Range<u64>) {
        let (name, stack) = Default::default();
        all.insert(Allocation::new(
            serial,
            MemoryKind::Pooled,
            range,
            name,
            stack,
        ));
    }

    fn free(all: &Allocations, serial: Serial, start: u64) {
        all.starting_at(start)
            .unwrap()
            .note_free(serial, Stack::default());
    }

    #[test]
    fn an_operation_sees_what_was_allocated_when_it_was_submitted() {
        let mut all = Allocations::default();
        allocate(&mut all, 1, 100..200);
        free(&all, 3, 100);
        assert!(matches!(all.place_of(199, 2), Place::Inside(it) if it.serial == 1));
        assert!(matches!(all.place_of(199, 4), Place::Freed(it) if it.serial == 1));

        allocate(&mut all, 5, 100..150);
        assert!(matches!(all.place_of(199, 2), Place::Inside(it) if it.serial == 1));
        assert!(matches!(all.place_of(149, 6), Place::Inside(it) if it.serial == 5));
        let Place::Between { below, above } = all.place_of(150, 6) else {
            panic!("the byte is behind the new allocation");
        };
        assert_eq!((below.unwrap().serial, above.is_none()), (5, true));
        assert_eq!(all.last_released_at(150).unwrap().serial, 1);
    }

    #[test]
    fn an_allocation_frees_the_one_that_it_replaces() {
        let mut all = Allocations::default();
        allocate(&mut all, 1, 0..8);
        allocate(&mut all, 3, 0..8);
        assert!(matches!(all.place_of(0, 2), Place::Inside(it) if it.serial == 1));
        assert!(matches!(all.place_of(0, 4), Place::Inside(it) if it.serial == 3));
    }

    #[test]
    fn released_allocations_stay_while_an_earlier_launch_may_run() {
        let mut all = Allocations::default();
        allocate(&mut all, 1, 0..8);
        free(&all, 3, 0);
        for serial in 4..LEAST_REMEMBERED as u64 + 9 {
            allocate(&mut all, serial, 0..4);
        }
        all.forget_before(2);
        assert!(matches!(all.place_of(7, 2), Place::Inside(_)));
        all.forget_before(Serial::MAX);
        assert_eq!(all.released.len(), LEAST_REMEMBERED);
    }
}
