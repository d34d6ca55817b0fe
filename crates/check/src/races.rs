//! Races between operations of different timelines, whatever order they ran in.
//!
//! An operation is judged once its footprint is known and all that it is behind have been judged.
//! Whatever was judged earlier is then either before it or beside it. So it is enough to keep, for
//! each timeline and byte, the last operation that made each kind of access.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeMap;
use rosehip_check_interface::Timeline;

use crate::order::Order;
use crate::{Access, Footprint, Operation, Serial, Site, Witness};

/// An operation that has been judged. Clones are equal.
#[derive(Clone)]
pub struct Toucher(Arc<(Arc<Operation>, Option<Witness>)>);

impl Toucher {
    pub fn operation(&self) -> &Operation {
        &self.0.0
    }

    pub fn site(&self, address: u64, access: Access) -> Option<Site> {
        self.0.1.as_ref()?(address, access)
    }
}

impl PartialEq for Toucher {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Toucher {}

/// Two accesses to the same bytes with no order between them.
pub struct Conflict<'a> {
    pub range: Range<u64>,
    /// The one that was submitted later comes first.
    pub sides: [(&'a Toucher, Access); 2],
}

impl Conflict<'_> {
    pub fn serials(&self) -> [Serial; 2] {
        self.sides.map(|(side, _)| side.operation().serial)
    }

    fn is_poll(&self) -> bool {
        self.sides.iter().any(|&(_, access)| access == Access::Poll)
            && self.sides.iter().all(|(side, _)| side.operation().is_use())
    }
}

struct Waiting {
    operation: Arc<Operation>,
    /// `None` until a launch has ended.
    footprint: Option<Footprint>,
}

/// By [`Access`].
type Ranges = [Vec<Range<u64>>; Access::COUNT];

#[derive(Default)]
struct History {
    /// By [`Access`].
    touchers: [RangeMap<u64, Toucher>; Access::COUNT],
    /// Later than those, oldest first. Most are dropped before anything runs beside them.
    unindexed: Vec<(Toucher, Ranges)>,
    /// About the bytes that these take.
    unindexed_size: usize,
    last: Serial,
}

impl History {
    fn add(&mut self, toucher: Toucher, ranges: Ranges) {
        const MOST_BYTES: usize = 64 << 20;
        const BYTES_OF_TOUCHER: usize = 1 << 10;
        if self.unindexed_size > MOST_BYTES {
            self.index();
        }
        let bytes = ranges.iter().map(|ranges| size_of_val(ranges.as_slice()));
        self.unindexed_size += BYTES_OF_TOUCHER + bytes.sum::<usize>();
        self.last = toucher.operation().serial;
        self.unindexed.push((toucher, ranges));
    }

    fn index(&mut self) {
        self.unindexed_size = 0;
        for (toucher, ranges) in self.unindexed.drain(..) {
            for (touchers, ranges) in self.touchers.iter_mut().zip(ranges) {
                for range in ranges.into_iter().filter(|range| !range.is_empty()) {
                    touchers.insert(range, toucher.clone());
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Races {
    /// Oldest first, and never empty.
    waiting: BTreeMap<Timeline, VecDeque<Waiting>>,
    judged: BTreeMap<Timeline, History>,
}

impl Races {
    pub fn expect(&mut self, operation: Arc<Operation>, footprint: Option<Footprint>) {
        let queue = self.waiting.entry(operation.timeline).or_default();
        queue.push_back(Waiting {
            operation,
            footprint,
        });
    }

    pub fn complete(&mut self, launch: &Operation, footprint: Footprint) {
        if let Some(queue) = self.waiting.get_mut(&launch.timeline)
            && let Ok(index) = queue.binary_search_by_key(&launch.serial, |it| it.operation.serial)
        {
            queue[index].footprint = Some(footprint);
        }
    }

    /// Takes the launches that the host has waited for, and that never ran, to have touched nothing.
    pub fn give_up_on_ended(&mut self, order: &Order) {
        for queue in self.waiting.values_mut() {
            for waiting in queue
                .iter_mut()
                .take_while(|it| order.has_ended(&it.operation))
            {
                waiting.footprint.get_or_insert_default();
            }
        }
    }

    /// Judges all that can be.
    pub fn judge(&mut self, order: &Order, mut found: impl FnMut(Conflict<'_>)) {
        while let Some(Waiting {
            operation,
            footprint,
        }) = self.take_ready()
        {
            let Footprint { ranges, witness } = footprint.unwrap_or_default();
            let toucher = Toucher(Arc::new((operation, witness)));
            let clock = &toucher.operation().clock;
            for (&timeline, history) in &mut self.judged {
                if !history.unindexed.is_empty() && clock.last_of(timeline) < history.last {
                    history.index();
                }
            }
            let mut conflicts = Vec::new();
            for (access, ranges) in Access::ALL.into_iter().zip(&ranges) {
                self.find_conflicts(order, (&toucher, access), ranges, &mut conflicts);
            }
            // An atomic store looks like any other. Where one operation polls what another writes,
            // the two have a protocol of their own, which may guard any of their bytes.
            let polls = conflicts.iter().filter(|it| it.is_poll());
            let partners: HashSet<_> = polls.map(Conflict::serials).collect();
            conflicts.retain(|it| !partners.contains(&it.serials()));
            conflicts.into_iter().for_each(&mut found);
            let operation = toucher.operation();
            let history = self.judged.entry(operation.timeline).or_default();
            history.add(toucher, ranges);
        }
    }

    fn take_ready(&mut self) -> Option<Waiting> {
        let is_ready = |head: &&Waiting| {
            let Waiting {
                operation,
                footprint,
            } = head;
            let is_before = |other: &Waiting| {
                other.operation.serial != operation.serial
                    && operation.clock.is_behind(&other.operation)
            };
            footprint.is_some() && !self.heads().any(is_before)
        };
        let timeline = self.heads().find(is_ready)?.operation.timeline;
        let queue = self.waiting.get_mut(&timeline)?;
        let ready = queue.pop_front();
        if queue.is_empty() {
            self.waiting.remove(&timeline);
        }
        ready
    }

    fn heads(&self) -> impl Iterator<Item = &Waiting> {
        self.waiting.values().filter_map(VecDeque::front)
    }

    fn find_conflicts<'a>(
        &'a self,
        order: &Order,
        ours: (&'a Toucher, Access),
        ranges: &[Range<u64>],
        found: &mut Vec<Conflict<'a>>,
    ) {
        if ranges.is_empty() {
            return;
        }
        let operation = ours.0.operation();
        let beside = (self.judged.iter())
            .filter(|&(&timeline, history)| operation.clock.last_of(timeline) < history.last)
            .flat_map(|(_, history)| Access::ALL.into_iter().zip(&history.touchers))
            .filter(|(access, _)| access.conflicts_with(ours.1));
        for (access, touchers) in beside {
            for range in ranges {
                for (theirs, other) in touchers.overlapping(range) {
                    if !order.may_be_ordered([operation, other.operation()]) {
                        let mut sides = [ours, (other, access)];
                        sides.sort_by_key(|(it, _)| std::cmp::Reverse(it.operation().serial));
                        let range = range.start.max(theirs.start)..range.end.min(theirs.end);
                        found.push(Conflict { range, sides });
                    }
                }
            }
        }
    }

    /// Drops what no operation can race with any more.
    pub fn tidy(&mut self, order: &mut Order) {
        let is_needed = |timeline, last| {
            let is_beside = |head: &Waiting| head.operation.clock.last_of(timeline) < last;
            self.waiting.contains_key(&timeline) || self.heads().any(is_beside)
        };
        for timeline in order.close_ended(is_needed) {
            self.judged.remove(&timeline);
        }
    }
}

#[cfg(test)]
mod tests;
