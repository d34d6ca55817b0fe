//! What the runtime tells the checker. [`Table`](crate::Table) says what each call means.

use std::ops::Range;
use std::sync::{Arc, RwLockWriteGuard};

use rosehip_check_interface::{self as interface, Slice, Timeline, WorkKind};

use super::{Checker, Work};
use crate::allocations::Allocations;
use crate::finding::Action;
use crate::host_buffers::Use;
use crate::operation::OperationKind;
use crate::stack::Stack;
use crate::{
    Access, Allocation, Check, Code, Description, Finding, Footprint, Kind, Operation, Place,
    Serial, errors, unpoisoned,
};

fn text(bytes: &Slice<'_, u8>) -> String {
    String::from_utf8_lossy(bytes.get()).into_owned()
}

impl Checker {
    pub(crate) fn allocated(&self, timeline: Timeline, memory: &interface::Memory<'_>) {
        let (range, stack) = (memory.start..memory.start + memory.len, Stack::capture());
        let work = &mut *self.work();
        let serial = self.place_in(work, timeline, OperationKind::Allocation, &range);
        let allocation = Allocation::new(serial, memory.kind, range, text(&memory.name), stack);
        let mut allocations = self.allocations_to_change(work);
        allocations.insert(allocation);
        if timeline != Timeline::HOST {
            allocations.mind_predecessors(memory.start, |copy| work.order.has_ended(copy));
        }
        drop(allocations);
        self.judge(work);
    }

    pub(crate) fn freed(&self, timeline: Timeline, start: u64) {
        let Some(allocation) = self.allocations().starting_at(start) else {
            return;
        };
        let stack = Stack::capture();
        let work = &mut *self.work();
        let serial = self.place_in(work, timeline, OperationKind::Free, &allocation.range);
        allocation.note_free(serial, stack);
        self.judge(work);
    }

    /// Numbers an allocation or a free. In a stream, it is like a write of all the memory.
    fn place_in(
        &self,
        work: &mut Work,
        timeline: Timeline,
        kind: OperationKind,
        range: &Range<u64>,
    ) -> Serial {
        if timeline == Timeline::HOST || !self.checks.has(Check::StreamRaces) {
            return work.order.next_serial();
        }
        let operation = work.order.add(timeline, kind, Description::default());
        let (serial, mut footprint) = (operation.serial, Footprint::default());
        footprint.add(Access::Write, range.clone());
        work.races.expect(operation, Some(footprint));
        serial
    }

    pub(crate) fn released(&self, range: Range<u64>) {
        self.allocations_to_change(&self.work()).release(&range);
    }

    fn allocations_to_change(&self, work: &Work) -> RwLockWriteGuard<'_, Allocations> {
        let oldest = work.launches.keys().next().copied();
        let mut allocations = unpoisoned(self.allocations.write());
        allocations.forget_before(oldest.unwrap_or(Serial::MAX));
        allocations
    }

    pub(crate) fn shared(&self, start: u64) {
        if let Place::Inside(allocation) = self.place_of(start, Serial::MAX) {
            allocation.share();
        }
    }

    pub(crate) fn code_unloaded(&self, code: &[u8]) {
        self.work().code.remove(&code.as_ptr().addr());
    }

    pub(crate) fn host_memory_freed(&self, range: Range<u64>) {
        let taken = self.work().host_buffers.take(&range);
        let Some(Use {
            copy,
            access,
            gpu_start,
            ..
        }) = taken
        else {
            return;
        };
        let message = "nothing has waited for a copy that uses this host memory".to_owned();
        let mut finding = Finding::new(Kind::HostBufferInUse, message);
        finding.actions.push(Action::of_host("given back"));
        finding = finding.by(access.verb(), &copy, None);
        if let Place::Inside(allocation) = self.place_of(gpu_start, copy.serial) {
            finding = finding.about(&allocation);
        }
        self.report(finding, 1);
    }

    pub(crate) fn submitted(&self, timeline: Timeline, new: &interface::Work<'_>) -> Serial {
        let kind = match new.kind {
            WorkKind::Launch => OperationKind::Launch,
            WorkKind::Copy | WorkKind::Fill => OperationKind::Transfer,
            WorkKind::OutsideWait => OperationKind::OutsideWait,
            WorkKind::HostFunction => OperationKind::HostFunction,
        };
        let sibling = (new.sibling != 0)
            .then(|| self.launch(new.sibling))
            .flatten();
        let stack = sibling.map_or_else(Stack::capture, |it| it.description.stack.clone());
        let work = &mut *self.work();
        let code = Some(new.code.get())
            .filter(|code| !code.is_empty())
            .map(|code| {
                let known = work.code.entry(code.as_ptr().addr());
                Arc::clone(known.or_insert_with(|| Arc::new(Code::new(code))))
            });
        let description = Description {
            name: text(&new.name),
            code,
            stream: text(&new.stream),
            stack,
        };
        let operation = work.order.add(timeline, kind, description);
        let (serial, rows) = (operation.serial, new.rows.get());
        let runs_code = matches!(kind, OperationKind::Launch | OperationKind::HostFunction);
        if runs_code {
            work.launches.insert(serial, Arc::clone(&operation));
        }
        if new.kind == WorkKind::Copy && self.checks.has(Check::HostBuffers) {
            work.host_buffers.add(&operation, rows);
        }
        if new.kind == WorkKind::Copy && self.checks.has(Check::Uninitialized) {
            for source in rows.iter().filter(|end| !end.is_written) {
                if let Place::Inside(allocation) = self.place_of(source.start, serial) {
                    allocation.note_copy(&operation);
                }
            }
        }
        if self.checks.has(Check::Memory) {
            self.look_for_freed_ends(&operation, rows);
        }
        if self.checks.has(Check::StreamRaces) {
            let footprint = (!runs_code).then(|| Footprint::of_transfer(rows));
            work.races.expect(operation, footprint);
        }
        self.judge(work);
        serial
    }

    pub(crate) fn returned(&self, label: Serial) {
        if let Some(function) = self.launch(label) {
            self.end(&function, Footprint::default(), true);
        }
    }

    fn look_for_freed_ends(&self, transfer: &Operation, ends: &[interface::Rows]) {
        for end in ends {
            if let Place::Freed(allocation) = self.place_of(end.start, transfer.serial) {
                let offset = end.start - allocation.range.start;
                let message = format!("a transfer uses freed memory at offset {offset}");
                let finding = Finding::new(Kind::UseAfterFree, message).about(&allocation);
                self.report(finding.by(Access::of(end).verb(), transfer, None), 1);
            }
        }
    }

    pub(crate) fn follow(&self, later: Timeline, earlier: Timeline) {
        let work = &mut *self.work();
        work.order.follow(later, earlier);
        if later == Timeline::HOST {
            work.launches
                .retain(|_, launch| !work.order.has_ended(launch));
            work.host_buffers.forget_ended(&work.order);
            work.races.give_up_on_ended(&work.order);
            self.judge(work);
            work.races.tidy(&mut work.order);
        }
    }

    pub(crate) fn forget(&self, timeline: Timeline) {
        self.work().order.forget(timeline);
    }

    pub(crate) fn failed(&self, code: u32, description: &Slice<'_, u8>) {
        if self.checks.has(Check::Errors) {
            errors::note_failure(&self.journal, code, text(description));
        }
    }

    pub(crate) fn error_read(&self, code: u32) {
        errors::note_read(&self.journal, code);
    }
}
